import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

import tenfold
from tenfold import SVC, SVR
from tenfold.core.kernel_functions import Formula, kernel_matrix

KERNELS = [
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "linear"},
    {"kernel": "poly", "gamma": 0.2, "coef0": 1, "degree": 3},
    {"kernel": "poly", "gamma": 0.1, "coef0": 1, "degree": 6},
]


def table(rng, n_rows, n_columns=4, n_classes=2):
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, 0] + np.sin(2 * X[:, -1]) + 0.4 * rng.normal(size=n_rows)
    if not n_classes:
        return X, y
    return X, np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))


def gram(X, Z, kernel, **settings):
    return pairwise_kernels(X, Z, metric=kernel, **settings)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("settings", [*KERNELS, {"kernel": "sigmoid", "gamma": 0.1, "coef0": -1}])
def test_kernel_values(settings, dtype, rng):
    X, Z = rng.normal(size=(23, 5)), rng.normal(size=(601, 5))
    shape = [settings.get(name, 0) for name in ("gamma", "coef0", "degree")]
    formula, tol = Formula.named(settings["kernel"], *shape), 30 * np.finfo(dtype).eps
    for points in (Z, sparse.csr_array(Z)):
        got = kernel_matrix(formula, X, points, dtype)
        np.testing.assert_allclose(got, gram(X, Z, **settings), rtol=tol, atol=tol)


def assert_optimal(model, X, y, settings, weight, tol):
    """The Karush-Kuhn-Tucker conditions and the duality gap, from the kernel's definition."""
    coef, bound = np.zeros(len(y)), model.C * weight
    coef[model.support_] = model.dual_coef_[0]
    K = gram(X, X[model.support_], **settings)
    f = K @ model.dual_coef_[0] + model.intercept_[0]
    if isinstance(model, SVC):
        sign = 2 * y - 1
        excess, dual = 1 - sign * f, abs(coef).sum()
        assert (coef * sign >= 0).all()
    else:
        excess, dual = abs(y - f) - model.epsilon, coef @ y - model.epsilon * abs(coef).sum()
        assert (np.sign(coef) * (y - f) >= -tol).all()
    assert abs(coef.sum()) < 1e-8 * bound.max() * len(y)
    assert (abs(coef) <= bound).all()
    assert (excess[abs(coef) < bound] < tol).all()
    assert (excess[coef != 0] > -tol).all()
    slack, squared_norm = np.maximum(excess, 0) * (weight > 0), coef @ (f - model.intercept_[0])
    gap = squared_norm + bound @ slack - dual
    np.testing.assert_allclose(model.slack_, slack, atol=tol)
    assert model.duality_gap_ == pytest.approx(gap, abs=1e-4 * bound.sum())
    assert model.margin_**-2 == pytest.approx(squared_norm, rel=1e-3, abs=1e-6)


@given(
    seed=st.integers(0, 1000),
    n_rows=st.integers(6, 90),
    settings=st.sampled_from(KERNELS),
    C=st.sampled_from([0.01, 1, 100]),
    cls=st.sampled_from([SVC, SVR]),
)
def test_the_solution_is_optimal(seed, n_rows, settings, C, cls):
    rng = np.random.default_rng(seed)
    X, y = table(rng, n_rows, n_classes=2 * (cls is SVC))
    X[-1] = X[0]
    weight = rng.choice([0.5, 1, 3], n_rows)
    weight[1] = 0
    assert_optimal(cls(C=C, **settings).fit(X, y, weight), X, y, settings, weight, 2e-3)


@pytest.mark.parametrize("cls", [SVC, SVR])
@pytest.mark.parametrize(
    ("shape", "cache_size"),
    [((1500, 4), 200), ((500, 130), 200), ((3000, 4), 200), ((2200, 50), 1)],
)
def test_larger_problems_are_optimal_too(cls, shape, cache_size, rng):
    X, y = table(rng, *shape, n_classes=2 * (cls is SVC))
    settings = {"kernel": "rbf", "gamma": 1 / shape[1]}
    model = cls(C=5, cache_size=cache_size, **settings).fit(X, y)
    assert_optimal(model, X, y, settings, np.ones(len(y)), 2e-3)
    f = gram(X, model.support_vectors_, **settings) @ model.dual_coef_[0] + model.intercept_
    np.testing.assert_allclose(
        getattr(model, "decision_function", model.predict)(X), f, atol=model.tol / 2
    )


@pytest.mark.parametrize("cls", [SVC, SVR])
def test_unscaled_columns_under_a_linear_kernel_converge(cls):
    X, y = load_breast_cancer(return_X_y=True)
    model = cls(kernel="linear").fit(X, y)
    assert_optimal(model, X, y, {"kernel": "linear"}, np.ones(len(y)), 2e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("settings", KERNELS)
def test_it_agrees_with_scikit_learn(settings, n_classes, rng):
    X, y = table(rng, 150, n_classes=n_classes)
    settings = settings | {"tol": 1e-7, "class_weight": "balanced"}
    ours, theirs = (cls(**settings).fit(X[:120], y[:120]) for cls in (SVC, svm.SVC))
    names = ["support_", "n_support_", "dual_coef_", "intercept_", "class_weight_"]
    for name in names + ["coef_"] * (settings["kernel"] == "linear"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    for ours.decision_function_shape in ("ovr", "ovo"):
        theirs.decision_function_shape = ours.decision_function_shape
        np.testing.assert_allclose(
            ours.decision_function(X), theirs.decision_function(X), atol=2e-3
        )


def test_every_way_to_give_the_kernel_agrees(rng):
    X, y = table(rng, 120, 60, 3)
    X *= rng.random(X.shape) < 0.04
    X_new, stored = X[:40] * 0.9, sparse.csr_matrix(X)
    gamma = 1 / (60 * X.var())
    expected = svm.SVC(tol=1e-8).fit(X, y).decision_function(X_new)
    for kernel, train, new in [
        ("rbf", X, sparse.csr_matrix(X_new)),
        ("rbf", stored, X_new),
        ("rbf", X + 1.7e9, X_new + 1.7e9),
        ("precomputed", rbf_kernel(X, gamma=gamma), rbf_kernel(X_new, X, gamma)),
        (lambda a, b: rbf_kernel(a, b, gamma), X, X_new),
    ]:
        got = SVC(kernel=kernel, tol=1e-8).fit(train, y).decision_function(new)
        np.testing.assert_allclose(got, expected, atol=1e-4)


def test_a_hard_margin_is_half_the_gap_between_the_classes():
    X, y = np.array([[0, 0], [0, 4], [-3, 1], [0.01, 1], [5, 5.0]]) + 100, [0, 0, 0, 1, 1]
    model = SVC(kernel="linear", C=np.inf, tol=1e-6).fit(X, y)
    assert model.margin_ == pytest.approx(0.005, rel=1e-4)
    np.testing.assert_allclose(model.coef_, [[200, 0]], atol=0.02)
    assert model.slack_.max() < 1e-5


@pytest.mark.parametrize("n_rows", [60, 3000])
def test_an_impossible_hard_margin_is_an_error(n_rows):
    X, y = make_moons(n_rows, noise=0.05, random_state=0)
    assert SVC(C=np.inf).fit(X, y).score(X, y) == 1
    with pytest.raises(ValueError, match="0 and 1 cannot be separated.*finite C"):
        SVC(kernel="linear", C=np.inf).fit(X, y)
    with pytest.raises(ValueError, match="cannot be separated"):
        SVC(C=np.inf).fit(np.vstack([X, X[:1]]), [*y, 1 - y[0]])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_near_the_true_ones(n_classes, rng):
    X = rng.normal(size=(2000, 3))
    truth = np.exp(1.5 * X[:, :n_classes])
    truth /= truth.sum(axis=1, keepdims=True)
    y = (truth.cumsum(axis=1) < rng.random((2000, 1))).sum(axis=1)
    model = SVC(gamma=0.05, probability=True, random_state=0).fit(X[:1500], y[:1500])
    assert abs(model.predict_proba(X[1500:]) - truth[1500:]).mean() < 0.03
    assert not hasattr(SVC(), "predict_proba")


def test_calibration_obeys_the_callers_folds(rng):
    """Copies of a row with a random label look predictable unless they are held out together."""
    X, y = np.tile(rng.normal(size=(80, 10)), (4, 1)), np.tile(rng.integers(2, size=80), 4)
    fold_of = np.tile(np.arange(80) % 4, 4)
    folds = [(fold_of != fold, fold_of == fold) for fold in range(4)]
    model = SVC(C=10, probability=True, random_state=0)
    assert model.fit(X, y).predict_proba(X).max(axis=1).mean() > 0.9
    assert model.set_params(cv=folds).fit(X, y).predict_proba(X).max(axis=1).mean() < 0.8


def test_the_cache_is_bounded_and_changes_nothing(rng):
    X, y = table(rng, 4000, 50)
    roomy = SVC().fit(X, y)
    tracemalloc.start()
    tight = SVC(cache_size=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 4000**2 / 3
    np.testing.assert_array_equal(tight.dual_coef_, roomy.dual_coef_)


@pytest.mark.parametrize(("cls", "n_classes"), [(SVC, 2), (SVC, 3), (SVR, 0)])
def test_the_path_equals_separate_fits(cls, n_classes, rng):
    X, y = table(rng, 500, n_classes=n_classes)
    values = [0.1, 10, 5000]
    for C, model in zip(values, list(cls().fit_path(X, y, None, values)), strict=True):
        np.testing.assert_array_equal(model.dual_coef_, cls(C=C).fit(X, y).dual_coef_)


def test_stopping_short_warns(rng):
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        model = SVC(max_iter=3).fit(*table(rng, 100))
    assert (model.fit_status_, model.n_iter_[0]) == (1, 3)


def test_a_tube_that_holds_every_row_leaves_no_support_vector(rng, tmp_path):
    X = rng.normal(size=(20, 2))
    tenfold.save(SVR(epsilon=5).fit(X, np.arange(20) / 19), tmp_path / "model")
    np.testing.assert_allclose(tenfold.load(tmp_path / "model").predict(X), 0.5)
