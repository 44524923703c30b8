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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("l1_ratio", [1, 0.4])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(5000, 60, 2), (500, 10, 4), (60, 400, 3)])
def test_the_optimality_conditions_hold_with_l1(shape, container, l1_ratio, rng):
    X, y = classes(rng, *shape)
    X, weight = X * (rng.random(X.shape) < 0.6), rng.integers(0, 3, len(y))
    model = LogisticRegression(C=0.2, l1_ratio=l1_ratio, tol=1e-7, max_iter=300)
    coef = model.fit(container(X), y, weight).coef_
    residuals = (np.eye(shape[2])[y] - model.predict_proba(X))[:, -len(coef) :] * weight[:, None]
    pull, used = 0.2 * residuals.T @ X - (1 - l1_ratio) * coef, coef != 0
    assert 0 < used.sum() < used.size
    np.testing.assert_allclose(pull[used], l1_ratio * np.sign(coef[used]), atol=1e-4)
    assert (abs(pull[~used]) <= l1_ratio + 1e-4).all()
    np.testing.assert_allclose(residuals.sum(axis=0), 0, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("params", [{"l1_ratio": 1}, {"l1_ratio": 0.5, "fit_intercept": False}])
def test_l1_agrees_with_scikit_learn(n_classes, params, rng):
    X, y = classes(rng, 200, 8, n_classes)
    theirs = linear_model.LogisticRegression(
        C=0.1, solver="saga", tol=1e-9, max_iter=9999, **params
    )
    ours = LogisticRegression(C=0.1, **params).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.fit(X, y).coef_, atol=1e-3)


def test_the_older_penalty_overrules_the_ratio(rng):
    X, y = classes(rng, 100, 8, 2)
    for penalty, l1_ratio in [("l1", 1), ("l2", 0), ("elasticnet", 0.3)]:
        np.testing.assert_array_equal(
            LogisticRegression(penalty, l1_ratio=0.3).fit(X, y).coef_,
            LogisticRegression(l1_ratio=l1_ratio).fit(X, y).coef_,
        )


def test_the_path_equals_separate_fits(rng):
    X, y = classes(rng, 200, 4, 3)
    for params, probabilities in predictions_along(
        LogisticRegression(), "C", X, y, None, X, [0.01, 1, 100]
    ):
        np.testing.assert_allclose(
            probabilities, LogisticRegression(**params).fit(X, y).predict_proba(X), atol=1e-3
        )


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("C", [1e-3, 1, 1e4])
def test_few_rows_of_many_unscaled_columns(n_classes, C, rng):
    X = (rng.normal(size=(60, 300)) + 5) * 10 ** rng.uniform(-2, 2, 300)
    y = np.arange(60) % n_classes
    model = LogisticRegression(C=C, tol=1e-8).fit(X, y)
    residuals = (model.predict_proba(X) - np.eye(n_classes)[y])[:, -len(model.coef_) :]
    pull = -C * residuals.T @ (X - X.mean(axis=0))
    np.testing.assert_allclose(model.coef_, pull, atol=1e-4 * abs(model.coef_).max())
    assert abs(residuals.sum(axis=0)).max() < 1e-4 * abs(residuals).sum()


def test_a_warning_points_at_the_callers_line(rng):
    with pytest.warns(UserWarning, match="did not converge") as warned:
        LogisticRegression(max_iter=1).fit(rng.normal(size=(50, 3)), np.arange(50) % 3)
    assert warned[0].filename == __file__
