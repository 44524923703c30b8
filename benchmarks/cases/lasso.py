"""The lasso, L1 logistic regression, and the learners that choose their own penalty."""

import numpy as np

from benchmarks import data
from benchmarks.case import extra, on_table
from benchmarks.contenders import named, same_name

_SCIKIT_LEARN = ("scikit-learn",)
_WITH_GRAM = ("scikit-learn", "precompute")
_VARIANTS = {"precompute": {"precompute": True}, "saga": {"solver": "saga"}}


def with_variants(name, **settings):
    """Also takes, in place of a library, one of scikit-learn's other methods."""

    def make(library):
        if library in _VARIANTS:
            return named("scikit-learn", name)(**settings | _VARIANTS[library])
        return named(library, name)(**settings)

    return make


def lasso(alpha):
    return with_variants("Lasso", alpha=alpha)


def l1_logistic(solver, C=1.0):
    return with_variants("LogisticRegression", l1_ratio=1, C=C, solver=solver)


liblinear, lasso_cv = l1_logistic("liblinear"), same_name("LassoCV")
ridge_cv = same_name("RidgeCV", alphas=np.logspace(-2, 4, 20))
logistic_cv = same_name("LogisticRegressionCV", scoring="neg_log_loss")

CASES = [
    on_table("lasso, dense", (10_000, 1000), lasso(0.01), _WITH_GRAM),
    on_table("LassoCV, dense", (20_000, 500), lasso_cv, _SCIKIT_LEARN),
    extra("lasso, tall", (300_000, 40), lasso(0.01), _WITH_GRAM),
    extra("lasso, wide", (500, 10_000), lasso(0.1), _SCIKIT_LEARN),
    extra("lasso, text", (100_000, 50_000), lasso(1e-4), _SCIKIT_LEARN, source=data.text),
    extra("lasso, unscaled", (20_000, 300), lasso(0.01), _WITH_GRAM, source=data.unscaled),
    extra("lasso, 100 small fits", (100, 10), lasso(0.01), _WITH_GRAM, calls=100),
    extra("LassoCV, wide", (100, 1000), lasso_cv, _SCIKIT_LEARN),
    extra("RidgeCV", (50_000, 200), ridge_cv, _SCIKIT_LEARN),
    extra("L1 logistic, dense", (50_000, 100, 2), liblinear, ("scikit-learn", "saga")),
    extra("L1 logistic, text", (50_000, 50_000, 2), liblinear, _SCIKIT_LEARN, source=data.text),
    extra("L1 logistic, 5 classes", (10_000, 50, 5), l1_logistic("saga"), _SCIKIT_LEARN),
    extra("LogisticRegressionCV", (20_000, 50, 2), logistic_cv, _SCIKIT_LEARN),
]
