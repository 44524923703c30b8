import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import covariance, discriminant_analysis

from tenfold import LinearDiscriminantAnalysis as LDA
from tenfold import QuadraticDiscriminantAnalysis as QDA


def classes(rng, n_rows=300, width=6, n_classes=3):
    y = np.minimum(np.arange(n_rows) % (n_classes + 1), n_classes - 1)
    X = rng.normal(size=(n_rows, width)) * rng.uniform(0.5, 2, (n_classes, width))[y]
    return (X + rng.normal(size=(n_classes, width))[y]) @ rng.normal(size=(width, width)), y


def both(cls, settings, X, y):
    theirs = getattr(discriminant_analysis, cls.__name__)
    return cls(**settings).fit(X, y), theirs(**settings).fit(X, y)


def assert_same(ours, theirs, X, names):
    for name in names:
        if hasattr(theirs, name):
            assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, 1e-8, err_msg=name)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), 1e-6, 1e-7)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)


SHARED = [
    {},
    {"store_covariance": True, "priors": [0.5, 0.3, 0.2]},
    {"solver": "eigen"},
    {"solver": "eigen", "shrinkage": 0.3, "priors": [0.5, 0.3, 0.2]},
    {"solver": "eigen", "shrinkage": "auto"},
    {"solver": "eigen", "covariance_estimator": covariance.OAS()},
]
LINEAR = ["coef_", "intercept_", "means_", "xbar_", "covariance_", "explained_variance_ratio_"]


@pytest.mark.parametrize("settings", [*SHARED, {"n_components": 1}, {"solver": "lsqr"}])
def test_linear_matches_scikit_learn(settings, rng):
    X, y = classes(rng)
    ours, theirs = both(LDA, settings, X, y)
    assert_same(ours, theirs, X, LINEAR)
    if theirs.solver != "lsqr":
        assert_allclose(abs(ours.transform(X)), abs(theirs.transform(X)), atol=1e-7)


@pytest.mark.parametrize("shape", [(200, 5, 2), (40, 150, 3), (60_000, 10, 4)])
def test_linear_on_other_shapes_with_collinear_and_constant_columns(shape, rng):
    X, y = classes(rng, *shape)
    X = np.column_stack([X, X[:, 0] - X[:, 1], np.full(len(X), 2.0)])
    assert_same(*both(LDA, {}, X, y), X, LINEAR)


@pytest.mark.parametrize("settings", [*SHARED, {"reg_param": 0.2, "store_covariance": True}])
def test_quadratic_matches_scikit_learn(settings, rng):
    X, y = classes(rng)
    assert_same(*both(QDA, settings, X, y), X, ["means_", "scalings_", "covariance_"])


def test_quadratic_gives_normal_densities(rng):
    X, y = classes(rng, 60_000, 10, 2)
    joint = QDA().fit(X, y).predict_joint_log_proba(X)
    for k in range(2):
        normal = stats.multivariate_normal(X[y == k].mean(axis=0), np.cov(X[y == k].T, bias=True))
        assert_allclose(joint[:, k], normal.logpdf(X) + np.log(np.mean(y == k)))


@pytest.mark.parametrize("cls", [LDA, QDA])
def test_units_and_origins_do_not_matter(cls, rng):
    X, y = classes(rng)
    moved = X * [1e-5, 1, 1e4, 1, 1e-3, 1] + [0, 1.7e9, 0, 0, 0, 0]
    assert_allclose(
        cls().fit(moved, y).predict_proba(moved), cls().fit(X, y).predict_proba(X), atol=1e-4
    )


@pytest.mark.parametrize("flaw", ["collinear", "constant", "few rows"])
def test_a_singular_class_needs_reg_param(flaw, rng):
    X, y = classes(rng, 16 if flaw == "few rows" else 300)
    X[:, 0] = {"collinear": 1e3 * (X[:, 1] + X[:, 2]), "constant": 0.1}.get(flaw, X[:, 0])
    with pytest.raises(np.linalg.LinAlgError, match=r"class 0 .* reg_param"):
        QDA().fit(X, y)
    assert QDA(reg_param=0.01).fit(X, y).score(X, y) > 0.7
