import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit, log_softmax
from sklearn import neural_network
from sklearn.base import clone

import tenfold
from tenfold import InputError, MLPClassifier, MLPRegressor
from tenfold.learners.neural.activations import ACTIVATIONS, drop
from tenfold.learners.neural.full_batch import FullBatch

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FORMULAS = {
    "identity": lambda z: z,
    "relu": lambda z: np.maximum(z, 0),
    "leaky_relu": lambda z: np.maximum(z, 0.01 * z),
    "logistic": expit,
    "tanh": np.tanh,
    "elu": lambda z: np.where(z > 0, z, np.expm1(z)),
    "silu": lambda z: z * expit(z),
}
TASKS = ("binary", "classes", "amounts", "counts")


def problem(task, rng, n_rows=40, n_columns=5, **settings):
    X = rng.normal(size=(n_rows, n_columns))
    signal = X[:, 0] + X[:, -1] ** 2
    y = {
        "binary": signal > 0.7,
        "classes": np.digitize(signal, [0, 1.2]),
        "amounts": np.column_stack([signal, X[:, 0]]),
        "counts": rng.poisson(np.exp(signal / 4)),
    }[task]
    cls = MLPClassifier if task in TASKS[:2] else MLPRegressor
    settings |= {"loss": "poisson"} if task == "counts" else {}
    return cls(**{"random_state": 0} | settings), X, y


def objective_of(model, X, y, weight=None):
    model.set_params(solver="lbfgs")
    data = model._examples(X, y, weight, fresh=True)
    return FullBatch(model._begin(data, fresh=True, validates=False), data, model.alpha)


@given(
    task=st.sampled_from(TASKS),
    activation=st.sampled_from(ACTIVATIONS),
    widths=st.lists(st.sampled_from([1, 7, 33, 70]), max_size=3),
    dropout=st.sampled_from([0, 0.4]),
    batch_norm=st.booleans(),
    seed=st.integers(0, 99),
)
def test_every_gradient_matches_finite_differences(
    task, activation, widths, dropout, batch_norm, seed
):
    rng = np.random.default_rng(seed)
    settings = {"activation": activation, "dropout": dropout, "batch_norm": batch_norm}
    model, X, y = problem(task, rng, hidden_layer_sizes=widths, alpha=0.3, **settings)
    objective = objective_of(model, X, y, rng.random(len(y)))
    net = objective.trainer.net
    point = net.weights.copy()
    for matrix in net.matrices(point):
        matrix += rng.normal(0, 0.05, matrix.shape)
    gradient = objective.evaluate(point)[1]
    for layer in range(len(net.layers)):
        for rows in (slice(-3), -3, -2, -1):  # weights, bias, scale, shift
            step = np.zeros_like(point)
            part = net.matrices(step)[layer][rows]
            part += 1e-7 * rng.normal(size=part.shape)
            rise = objective.evaluate(point + step)[0] - objective.evaluate(point - step)[0]
            assert rise / 2 == pytest.approx(gradient @ step, rel=1e-4, abs=1e-13)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_forward_pass_is_the_formula(activation, dtype, rng):
    settings = {"hidden_layer_sizes": (200, 70), "activation": activation, "batch_norm": True}
    model, X, y = problem("classes", rng, 230, 90, max_iter=2, **settings)
    X = (X * (rng.random(X.shape) < 0.3)).astype(dtype)
    model.fit(X, y)
    units, tol = X.astype(np.float64), 300 * np.finfo(dtype).eps
    for layer, (scale, shift, mean, variance) in enumerate(model.batch_norms_):
        z = units @ model.coefs_[layer] + model.intercepts_[layer]
        units = FORMULAS[activation]((z - mean) / np.sqrt(variance + 1e-5) * scale + shift)
        np.testing.assert_allclose(model.transform(X, layer), units, atol=tol)
    expected = np.exp(log_softmax(units @ model.coefs_[-1] + model.intercepts_[-1], axis=1))
    np.testing.assert_allclose(model.predict_proba(sparse.csr_array(X)), expected, atol=tol)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "settings", [{}, {"solver": "sgd", "nesterovs_momentum": False}, {"solver": "sgd"}]
)
def test_steps_are_scikit_learns_from_the_same_start(task, settings, rng):
    settings = settings | {"hidden_layer_sizes": (40, 6), "batch_size": 16, "shuffle": False}
    ours, X, y = problem(task, rng, 70, alpha=0.1, max_iter=1, warm_start=True, **settings)
    cls = getattr(neural_network, type(ours).__name__)
    theirs = cls(**{name: getattr(ours, name) for name in cls().get_params()})
    weight = rng.random(70) + 0.5
    ours.fit(X, y), theirs.fit(X, y)
    ours.coefs_ = [coef.copy() for coef in theirs.coefs_]
    ours.intercepts_ = [bias.copy() for bias in theirs.intercepts_]
    for model in (ours, theirs):
        model.set_params(max_iter=4).fit(X, y, weight)
    for got, expected in zip(ours.coefs_, theirs.coefs_, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-9)


@pytest.mark.parametrize("settings", [{}, {"solver": "sgd"}, {"average": True, "batch_norm": True}])
def test_partial_fit_and_the_path_retrace_fit(settings, rng, tmp_path):
    settings = settings | {"shuffle": False, "batch_size": 13, "n_iter_no_change": math.inf}
    model, X, y = problem("amounts", rng, max_iter=3, **settings)
    stepped = clone(model)
    for _ in range(3):
        tenfold.save(stepped.partial_fit(X, y), tmp_path / "model")
        stepped = tenfold.load(tmp_path / "model")
    *_, last = model.predict_path(X, y, None, X, [1, 3])
    np.testing.assert_array_equal(last.predictions, model.fit(X, y).predict(X))
    np.testing.assert_allclose(stepped.predict(X), last.predictions, atol=1e-12)


def test_dropout_silences_its_share_and_keeps_the_mean():
    @numba.njit
    def run(key, units, slopes):
        drop(0.3, key, units, slopes)

    units = np.ones((400, 500), np.float32)
    for key, row in zip(np.random.default_rng(0).integers(2**62, size=400), units, strict=True):
        run(key, row, row.copy())
    assert (units == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert units.mean() == pytest.approx(1, abs=0.01)
    assert abs(np.corrcoef(units[:, :-1].ravel(), units[:, 1:].ravel())[0, 1]) < 0.01


def test_running_statistics_are_those_of_the_rows(rng):
    model, X, y = problem("binary", rng, 4001, batch_norm=True, learning_rate_init=1e-9, max_iter=2)
    z = X @ model.fit(X, y).coefs_[0] + model.intercepts_[0]
    np.testing.assert_allclose(model.batch_norms_[0][2], z.mean(axis=0), atol=0.03)
    np.testing.assert_allclose(model.batch_norms_[0][3], z.var(axis=0), rtol=0.1)


@pytest.mark.parametrize(
    "curb", [{"alpha": 10}, {"weight_decay": 5}, {"dropout": 0.8}, {"early_stopping": True}]
)
def test_each_curb_lowers_the_loss_on_new_rows(curb, rng):
    model, X, y = problem("binary", rng, 1200, 20, learning_rate_init=0.01, max_iter=60)
    y ^= rng.random(1200) < 0.2
    losses = []
    for settings in ({}, curb):
        model.set_params(monitor="loss", **settings).fit(
            X[:200], y[:200], X_val=X[200:], y_val=y[200:]
        )
        losses.append(tenfold.metrics.log_loss(y[200:], model.predict_proba(X[200:])))
    assert losses[1] < 0.8 * losses[0]
    curve = model.validation_loss_curve_
    assert losses[1] == pytest.approx(min(curve) if "early_stopping" in curb else curve[-1])
    assert len(curve) == len(model.loss_curve_) == model.n_iter_


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "lbfgs"},
        {"learning_rate": "cosine"},
        {"solver": "sgd", "learning_rate": "adaptive"},
    ],
)
def test_each_way_to_train_learns_a_curve(settings, rng):
    model, X, y = problem("amounts", rng, 1500, 2, learning_rate_init=0.02, **settings)
    assert model.fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize(("solver", "rate"), [("sgd", 5), ("adam", 1e4)])
def test_divergence_names_the_learning_rate(solver, rate, rng):
    model, X, y = problem("amounts", rng, 300, solver=solver, learning_rate_init=rate, max_iter=20)
    with pytest.raises(InputError, match=f"diverged.*learning_rate_init={rate:g}"):
        model.fit(X, y)


def test_threads_change_nothing(rng):
    settings = {"hidden_layer_sizes": (130, 64), "dropout": 0.2, "batch_norm": True, "max_iter": 2}
    model, X, y = problem("classes", rng, 801, 30, **settings)
    fits = set()
    for threads in (1, 2, 4):
        with tenfold.thread_limit(threads):
            fits.add(model.fit(X, y).predict_proba(X).tobytes())
    assert len(fits) == 1
