import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from tenfold import ElasticNet, Lasso, LinearRegression, Ridge, lasso_path

pytestmark = pytest.mark.filterwarnings("error")


def table(rng, n, d, density=1.0):
    X = (rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) + 1) * (rng.random((n, d)) < density)
    return X, X[:, :8] @ np.linspace(2, -1, min(d, 8)) + rng.normal(size=n) + 3


def assert_optimal(model, X, y, weight, atol):
    residuals = weight * (y - model.predict(X)) / weight.sum()
    l1, l2 = model.alpha * model.l1_ratio, model.alpha * (1 - model.l1_ratio)
    pull, used = X.T @ residuals - l2 * model.coef_, model.coef_ != 0
    np.testing.assert_allclose(pull[used], l1 * np.sign(model.coef_[used]), atol=atol)
    assert ((pull if model.positive else abs(pull))[~used] <= l1 + atol).all()
    assert not model.fit_intercept or abs(residuals.sum()) < atol


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csc_array])
@pytest.mark.parametrize("shape", [(60, 5), (3000, 200), (50, 900)])
@pytest.mark.parametrize(
    "params",
    [{"l1_ratio": 1}, {"l1_ratio": 0.02}, {"positive": True}, {"fit_intercept": False}],
)
def test_the_optimality_conditions_hold(container, shape, params, rng):
    X, y = table(rng, *shape, density=0.5)
    X[:, 2], weight = 4.0, rng.integers(0, 4, len(y)).astype(float)
    model = ElasticNet(0.02, tol=1e-10, max_iter=20_000, **params).fit(container(X), y, weight)
    assert model.coef_.any()
    assert_optimal(model, X, y, weight, 1e-7)


@pytest.mark.parametrize("shape", [(200, 20), (80, 400)])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_the_gap_bounds_the_distance_from_the_minimum(shape, l1_ratio, rng):
    X, y = table(rng, *shape)

    def objective(model):
        penalty = l1_ratio * abs(model.coef_).sum() + (1 - l1_ratio) * (model.coef_**2).sum() / 2
        return np.mean((y - model.predict(X)) ** 2) / 2 + 0.1 * penalty

    best = ElasticNet(0.1, l1_ratio=l1_ratio, tol=1e-9, max_iter=20_000).fit(X, y)
    rough = ElasticNet(0.1, l1_ratio=l1_ratio, tol=0.03).fit(X, y)
    assert -1e-12 < objective(rough) - objective(best) <= rough.dual_gap_ <= 0.03 * y.var()


def test_orthonormal_columns_are_soft_thresholded(rng):
    X, y = np.linalg.qr(rng.normal(size=(40, 10)))[0], rng.normal(size=40)
    expected = np.sign(X.T @ y) * np.maximum(abs(X.T @ y) - 0.6, 0)
    np.testing.assert_allclose(Lasso(0.6 / 40, fit_intercept=False).fit(X, y).coef_, expected)


@pytest.mark.parametrize("n_targets", [(), (1,), (3,)])
@pytest.mark.parametrize("cls", [Lasso, ElasticNet])
def test_agrees_with_scikit_learn(cls, n_targets, rng):
    X = table(rng, 150, 12)[0]
    y = X @ rng.normal(size=(12, *n_targets)) + rng.normal(size=(150, *n_targets))
    ours = cls(0.2).fit(X, y)
    theirs = getattr(linear_model, cls.__name__)(0.2, tol=1e-10).fit(X, y)
    for name in ("coef_", "intercept_", "dual_gap_", "n_iter_"):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-2)


@pytest.mark.parametrize("shape", [(300, 6), (4000, 150)])
def test_the_limits_are_least_squares_and_ridge(shape, rng):
    X, y = table(rng, *shape)
    for ours, expected in [
        (Lasso(0, tol=1e-9), LinearRegression()),
        (ElasticNet(0.1, l1_ratio=0, tol=1e-7), Ridge(0.1 * len(y))),
    ]:
        np.testing.assert_allclose(ours.fit(X, y).coef_, expected.fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize("shape", [(500, 10), (4000, 150)])
def test_unscaled_and_nearly_collinear_columns_converge(shape, rng):
    X, y = table(rng, *shape)
    X[:, 1] = X[:, 0] + 1e-4 * y
    X = (X + 50) * 10 ** rng.uniform(-3, 3, shape[1])
    assert_optimal(Lasso(1e-3, tol=1e-7).fit(X, y), X, y, np.ones(len(y)), 1e-5)


def test_too_few_sweeps_warn_and_a_warm_start_goes_on(rng):
    X, y = table(rng, 100, 20)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = Lasso(0.01, max_iter=2, warm_start=True).fit(X, y)
    assert model.set_params(max_iter=1000).fit(X, y).n_iter_ > 1
    assert model.fit(X, y).n_iter_ == 1


@pytest.mark.parametrize("shape", [(100, 10), (40, 200)])
def test_paths_equal_separate_fits(shape, rng):
    X, y = table(rng, *shape)
    alphas, coefs, _ = lasso_path(X, y, alphas=8, eps=0.02, tol=1e-9)
    expected = linear_model.lasso_path(X, y, alphas=8, eps=0.02, tol=1e-10, max_iter=100_000)
    np.testing.assert_allclose(alphas, expected[0])
    np.testing.assert_allclose(coefs, expected[1], atol=1e-5)
    for alpha, model in zip(alphas, Lasso(tol=1e-9).fit_path(X, y, None, alphas), strict=True):
        np.testing.assert_allclose(model.coef_, Lasso(alpha, tol=1e-9).fit(X, y).coef_, atol=1e-5)


@pytest.mark.parametrize("shape", [(30, 4), (30, 300)])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (1e200, "overflow")])
def test_unusable_values_are_named(shape, value, message, rng):
    X, y = table(rng, *shape)
    X[3, 3] = value
    with pytest.raises(ValueError, match=message):
        Lasso().fit(X, y)


def test_a_start_of_the_wrong_shape_is_refused(rng):
    with pytest.raises(ValueError, match="coef_init must be 4 finite"):
        lasso_path(*table(rng, 20, 4), coef_init=[1.0])


def test_prostate_as_in_the_elements_of_statistical_learning(public_data):
    """Tables 3.2 and 3.3 of the second edition."""
    frame = pd.read_csv(public_data / "prostate.csv")
    X, y = frame.loc[:, "lcavol":"pgg45"], frame["lpsa"]
    X, train = (X - X.mean()) / X.std(), frame["train"] == "T"
    model = LinearRegression().fit(X[train], y[train])
    published = [0.680, 0.263, -0.141, 0.210, 0.305, -0.288, -0.021, 0.267]
    np.testing.assert_allclose([model.intercept_, *model.coef_], [2.465, *published], atol=5e-4)
    assert np.mean((model.predict(X[~train]) - y[~train]) ** 2) == pytest.approx(0.521, abs=5e-4)

    # The book's lasso rescales the training rows, and gives no penalty: match its ‖β‖₁ instead.
    published, scale = np.array([0.533, 0.169, 0, 0.002, 0.094, 0, 0, 0]), X[train].std().to_numpy()
    path = Lasso().fit_path(X[train] / scale, y[train], None, np.linspace(0.3, 0.1, 800).tolist())
    coef = min((m.coef_ / scale for m in path), key=lambda b: abs(abs(b).sum() - published.sum()))
    np.testing.assert_allclose(coef, published, atol=1e-3)


@pytest.mark.parametrize("shape", [(40, 1500), (90, 330)])
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(1e-3, 1), (1e-2, 0.5), (0.1, 0.05)])
def test_a_wide_table_with_a_weak_penalty_converges_by_default(shape, alpha, l1_ratio, rng):
    X, y = table(rng, *shape)
    model = ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-7).fit(X, y)
    assert_optimal(model, X, y, np.ones(len(y)), 1e-5)
