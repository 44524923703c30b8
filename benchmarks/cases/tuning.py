"""Searches, curves and sequential selection, each library with its own learners."""

import numpy as np
from sklearn.pipeline import make_pipeline

from benchmarks.case import extra, on_table
from benchmarks.contenders import named

PEERS = ("scikit-learn",)
ALPHAS = np.logspace(-3, 3, 20)


def grid(learner, values, scaled=False):
    def make(library):
        model, space = named(library, learner)(), values
        if scaled:
            model = make_pipeline(named(library, "StandardScaler")(), model)
            space = {f"{learner.lower()}__{name}": each for name, each in values.items()}
        return named(library, "GridSearchCV")(model, space)

    return make


def curve(name, **settings):
    def make(library):
        return lambda X, y: named(library, name)(named(library, "Ridge")(), X, y, **settings)

    return make


def selector(library):
    return named(library, "SequentialFeatureSelector")(named(library, "LinearRegression")())


def unexplained_by_selection(selector, X, y):
    chosen = np.column_stack([selector.transform(X), np.ones(len(y))])
    return np.std(y - chosen @ np.linalg.lstsq(chosen, y)[0])


ridge, scaled_ridge = (grid("Ridge", {"alpha": ALPHAS}, scaled) for scaled in (False, True))
svc = grid("SVC", {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1, 1]})
logistic = grid("LogisticRegression", {"C": ALPHAS}, scaled=True)
as_curve = {
    "work": lambda draw, X, y: draw(X, y),
    "quality": lambda scores, *_: 1 - scores[-1].mean(),
}

CASES = [
    on_table("ridge grid of 20", (20_000, 100), ridge, PEERS),
    on_table("SVC, 4 × 4 grid", (2_000, 20, 2), svc, PEERS, by_error_rate=True),
    extra("ridge grid, small", (200, 10), ridge, PEERS),
    extra("ridge grid, wide", (300, 2_000), ridge, PEERS),
    extra("ridge grid, pipeline, pandas", (3_000, 30), scaled_ridge, PEERS, container="pandas"),
    extra("logistic grid, pipeline", (5_000, 30, 2), logistic, PEERS),
    extra(
        "validation curve",
        (5_000, 40),
        curve("validation_curve", param_name="alpha", param_range=ALPHAS),
        PEERS,
        **as_curve,
    ),
    extra("learning curve", (20_000, 50), curve("learning_curve"), PEERS, **as_curve),
    extra("forward selection", (2_000, 14), selector, PEERS, quality=unexplained_by_selection),
]
