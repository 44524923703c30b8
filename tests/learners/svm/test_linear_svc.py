import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from tenfold import LinearSVC

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def table(rng, shape, n_classes=2):
    X = rng.normal(size=shape) * (rng.random(shape) < 0.3) / np.sqrt(shape[1] / 8)
    scores = X @ rng.normal(size=(shape[1], n_classes)) + np.arange(n_classes) / 2
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def smooth_gradient(model, X, y):
    signs = 2 * y - 1
    slopes = -2 * model.C * signs * np.maximum(0, 1 - signs * model.decision_function(X))
    return slopes @ X, slopes.sum()


@pytest.mark.parametrize(
    ("shape", "convert"),
    [
        ((200, 8), np.array),
        ((60, 250), sparse.csr_array),
        ((400, 250), np.array),
        ((600, 250), sparse.csr_array),
        ((210, 400), np.array),
    ],
)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "hinge", "C": 0.3, "intercept_scaling": 2},
        {"class_weight": "balanced", "intercept_scaling": 0.3},
        {"fit_intercept": False, "class_weight": {0: 3}},
        {"penalty": "l1", "fit_intercept": False},
    ],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_model_is_scikit_learns(n_classes, settings, shape, convert, rng):
    X, y = table(rng, shape, n_classes)
    weight = rng.integers(4, size=len(y)) / 2
    options = settings | {"max_iter": 10**5, "random_state": 0}
    ours = LinearSVC(tol=1e-8, **options).fit(convert(X), y, weight)
    theirs = svm.LinearSVC(tol=1e-7, **options).fit(X, y, weight)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3, strict=True)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3, strict=True)


@pytest.mark.parametrize("shape", [(300, 10), (20_000, 30), (100, 300), (210, 400)])
def test_the_gradient_vanishes_on_unscaled_columns(shape, rng):
    X, y = table(rng, shape)
    X = (X + rng.normal(size=shape[1])) * 10 ** rng.uniform(-2, 2, shape[1])
    model = LinearSVC(tol=1e-7, random_state=0).fit(X, y)
    by_coef, by_intercept = smooth_gradient(model, X, y)
    np.testing.assert_allclose((by_coef + model.coef_[0]) / np.abs(X).mean(axis=0), 0, atol=1e-3)
    assert by_intercept + model.intercept_[0] == pytest.approx(0, abs=1e-3)


def test_the_hinge_needs_no_scaling_of_columns(rng):
    # With units this large the penalty is negligible, and the problem is a linear programme.
    X, y = table(rng, (200, 8))
    signed = (2 * y - 1)[:, None] * X
    bounds = [(None, None)] * 8 + [(0, None)] * 200
    costs, rows = np.r_[np.zeros(8), np.ones(200)], -np.hstack([signed, np.eye(200)])
    least = optimize.linprog(costs, rows, -np.ones(200), bounds=bounds).fun
    X *= 10 ** rng.uniform(3, 6, 8)
    scores = LinearSVC(loss="hinge", fit_intercept=False).fit(X, y).decision_function(X)
    assert np.maximum(0, 1 - (2 * y - 1) * scores).sum() == pytest.approx(least, rel=1e-4)


def test_the_l1_penalty_meets_its_optimality_conditions(rng):
    X, y = table(rng, (300, 30))
    model = LinearSVC("l1", C=0.2, tol=1e-7).fit(X, y)
    (by_coef, by_intercept), used = smooth_gradient(model, X, y), model.coef_[0] != 0
    assert 0 < used.sum() < 30
    np.testing.assert_allclose(by_coef[used], -np.sign(model.coef_[0, used]), atol=1e-4)
    assert np.abs(by_coef[~used]).max() <= 1
    assert by_intercept == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("settings", [{}, {"loss": "hinge"}, {"penalty": "l1"}])
@pytest.mark.parametrize("shape", [(200, 8), (210, 400)])
def test_the_path_gives_each_fit(shape, settings, rng):
    X, y = table(rng, shape, 3)
    model, values = LinearSVC(tol=1e-8, max_iter=10**5, **settings), [0.01, 0.1, 1.0, 0.05]
    for C, fitted in zip(values, list(model.fit_path(X, y, None, values)), strict=True):
        alone = LinearSVC(**fitted.get_params()).fit(X, y)
        assert fitted.C == C
        np.testing.assert_allclose(fitted.coef_, alone.coef_, atol=1e-3)
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_too_few_iterations_warn(loss, rng):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        LinearSVC(loss=loss, max_iter=1).fit(*table(rng, (200, 8)))
