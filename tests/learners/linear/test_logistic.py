import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from tenfold import LogisticRegression
from tenfold.core.paths import predictions_along


def classes(rng, n, d, n_classes):
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1))
    scores = X @ rng.normal(size=(d, n_classes)) / np.sqrt(d)
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"C": 0.01},
        {"C": np.inf},
        {"fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {0: 5}},
    ],
)
def test_agrees_with_scikit_learn(n_classes, params, rng):
    X, y = classes(rng, 400, 5, n_classes)
    weight = rng.random(400)
    ours = LogisticRegression(tol=1e-7, **params).fit(X, y, weight)
    theirs = linear_model.LogisticRegression(tol=1e-10, max_iter=2000, **params).fit(X, y, weight)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(30_000, 20, 2), (6000, 30, 5), (150, 900, 3)])
def test_the_gradient_vanishes(shape, container, rng):
    X, y = classes(rng, *shape)
    X[:, 0] = np.arange(len(X)) == 77
    model = LogisticRegression(tol=1e-7, max_iter=500).fit(container(X), y)
    residuals = (model.predict_proba(X) - np.eye(shape[2])[y])[:, -len(model.coef_) :]
    np.testing.assert_allclose(residuals.T @ X + model.coef_, 0, atol=1e-6 * len(X))
    np.testing.assert_allclose(residuals.sum(axis=0), 0, atol=1e-6 * len(X))


@pytest.mark.filterwarnings("error")
def test_columns_need_no_scaling(rng):
    X, y = classes(rng, 3000, 4, 2)
    raw = X * [1e-6, 1, 1e6, 10] + [0, 0, 0, 1.7e9]
    expected = LogisticRegression(C=np.inf).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        LogisticRegression(C=np.inf).fit(raw, y).predict_proba(raw), expected, atol=1e-4
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_separable_classes_without_a_penalty_stay_finite():
    X, y = np.arange(10.0)[:, None], np.arange(10) > 4
    model = LogisticRegression(C=np.inf).fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert (model.predict(X) == y).all()


def test_too_few_iterations_warn_and_a_warm_start_goes_on(rng):
    X, y = classes(rng, 300, 5, 3)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = LogisticRegression(max_iter=2, warm_start=True).fit(X, y)
    model.set_params(max_iter=100).fit(X, y)
    assert model.fit(X, y).n_iter_[0] == 1


def test_an_unsupported_penalty_raises():
    with pytest.raises(ValueError, match="l1_ratio.*supports nothing else"):
        LogisticRegression(l1_ratio=0.5).fit([[0], [1]], [0, 1])


def test_the_path_equals_separate_fits(rng):
    X, y = classes(rng, 200, 4, 3)
    for params, probabilities in predictions_along(
        LogisticRegression(), "C", X, y, None, X, [0.01, 1, 100]
    ):
        np.testing.assert_allclose(
            probabilities, LogisticRegression(**params).fit(X, y).predict_proba(X), atol=1e-3
        )
