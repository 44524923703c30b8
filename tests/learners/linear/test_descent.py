import re

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning

import tenfold
from tenfold import (
    GradientDescentClassifier,
    GradientDescentRegressor,
    InputError,
    SGDClassifier,
    SGDRegressor,
)
from tenfold.core.row_losses import REGRESSION_LOSSES, ROW_LOSSES, row_loss
from tenfold.core.steps import shuffle
from tenfold.native.jit import kernel

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def table(rng, n_classes=0, n_rows=300):
    X = rng.normal(size=(n_rows, 5)) + rng.normal(size=(n_rows, 1))
    y = X @ [1, -2, 0, 0.5, 0] + 3 + rng.normal(size=n_rows)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    return X, y


def unscaled(X):
    return (X + np.array([0, 50, -20, 1000, 3])) * [1e-3, 1, 1e4, 10, 0.1]


def suggested(message, name):
    return float(re.findall(rf"{name}=([\d.e+-]*\d)", str(message))[-1])


@kernel
def one_row(kind, y, raw):
    return row_loss(kind, 0.3, y, raw)


@pytest.mark.parametrize("kind", ROW_LOSSES.values())
def test_slopes_match_finite_differences(kind, rng):
    for y, raw in zip(rng.integers(2, size=100) * 1.0, 2 * rng.normal(size=100), strict=True):
        rise = one_row(kind, y, raw + 1e-6)[0] - one_row(kind, y, raw - 1e-6)[0]
        assert one_row(kind, y, raw)[1] == pytest.approx(rise / 2e-6, abs=1e-6)


def test_every_order_is_equally_likely():
    orders = np.tile(np.arange(3), (6000, 1))
    for seed, order in enumerate(orders):
        shuffle(order, seed)
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    np.testing.assert_allclose(counts, np.full(6, 1000), atol=120)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_descent_reaches_the_normal_equations_on_unscaled_columns(fit_intercept, rng):
    X, y = table(rng)
    X, weight = unscaled(X) if fit_intercept else X * [1e-3, 1, 1e4, 10, 0.1], rng.random(len(y))
    model = GradientDescentRegressor(tol=1e-9, fit_intercept=fit_intercept).fit(X, y, weight)
    design = np.column_stack([X, np.ones(len(y))]) if fit_intercept else X
    truth = np.linalg.solve(design.T * weight @ design, design.T * weight @ y)
    np.testing.assert_allclose(model.coef_, truth[:5], rtol=1e-4)
    mean_loss = np.average((design @ truth - y) ** 2, weights=weight) / 2
    assert model.loss_curve_[-1] == pytest.approx(mean_loss)


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("batch_size", [None, 1, 50])
def test_a_given_rate_takes_the_textbook_steps(batch_size, convert, rng):
    X, y = table(rng)
    design, point, velocity = np.column_stack([X, np.ones(300)]), np.zeros(6), np.zeros(6)
    for rows in np.tile(np.arange(300), 3).reshape(-1, batch_size or 300):
        gradient = design[rows].T @ (design[rows] @ point - y[rows]) / len(rows)
        gradient[:5] += 0.1 * point[:5]
        velocity = 0.5 * velocity - 0.01 * gradient
        point += 0.5 * velocity - 0.01 * gradient
    model = GradientDescentRegressor(
        alpha=0.1, batch_size=batch_size, learning_rate=0.01, momentum=0.5, shuffle=False
    )
    model.set_params(max_iter=3, tol=None).fit(convert(X), y)
    np.testing.assert_allclose([*model.coef_, model.intercept_], point)


@pytest.mark.parametrize("batch_size", [None, 1, 32])
def test_every_batch_size_finds_the_elastic_net(batch_size, rng):
    X, y = table(rng)
    X = X * [1, 10, 0.1, 100, 1] + 5
    truth = linear_model.ElasticNet(alpha=0.2, l1_ratio=0.7, tol=1e-12, max_iter=10**5).fit(X, y)
    model = GradientDescentRegressor(
        penalty="elasticnet", alpha=0.2, l1_ratio=0.7, batch_size=batch_size, random_state=0
    ).fit(X, y)
    np.testing.assert_allclose(model.predict(X), truth.predict(X), atol=0.1 if batch_size else 1e-4)
    assert model.coef_[2] == truth.coef_[2] == 0


@pytest.mark.parametrize("batch_size", [None, 32])
def test_absolute_error_reaches_the_linear_programme(batch_size, rng):
    X, y = table(rng)
    costs, identity = np.r_[np.zeros(6), np.full(600, 1 / 300)], np.eye(300)
    bounds = [(None, None)] * 6 + [(0, None)] * 600
    equations = np.column_stack([X, np.ones(300), identity, -identity])
    least = optimize.linprog(costs, A_eq=equations, b_eq=1000 * y, bounds=bounds).fun
    model = GradientDescentRegressor("absolute_error", batch_size=batch_size, random_state=0)
    errors = model.fit(unscaled(X), 1000 * y).predict(unscaled(X)) - 1000 * y
    assert np.abs(errors).mean() == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("batch_size", [None, 32])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_cross_entropy_reaches_logistic_regression(n_classes, batch_size, rng):
    X, y = table(rng, n_classes)
    truth = linear_model.LogisticRegression(C=1 / 3, tol=1e-10).fit(X, y).predict_proba(X)
    model = GradientDescentClassifier(alpha=0.01, batch_size=batch_size, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), truth, atol=0.02 if batch_size else 1e-4)


@pytest.mark.parametrize("batch_size", [None, 32])
def test_hinge_reaches_the_support_vector_machine(batch_size, rng):
    X, y = table(rng, 2)

    def objective(model):
        hinges = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
        return hinges.mean() + 0.01 * (model.coef_**2).sum() / 2

    truth = svm.SVC(kernel="linear", C=1 / 3, tol=1e-8).fit(X, y)
    model = GradientDescentClassifier("hinge", alpha=0.01, batch_size=batch_size, random_state=0)
    assert objective(model.fit(X, y)) == pytest.approx(objective(truth), rel=1e-3)
    assert model.loss_curve_[-1] == pytest.approx(objective(model))
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("batch_size", [None, 1, 32])
def test_a_rate_that_diverges_suggests_one_that_works(batch_size, rng):
    X, y = table(rng)
    model = GradientDescentRegressor(learning_rate=2.0, batch_size=batch_size, random_state=0)
    with pytest.raises(InputError, match="diverged") as error:
        model.fit(X, y)
    model.set_params(learning_rate=suggested(error.value, "learning_rate")).fit(X, y)
    best = linear_model.LinearRegression().fit(X, y).score(X, y)
    assert model.score(X, y) == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("batch_size", [None, 32])
def test_a_rate_that_is_too_small_warns(batch_size, loss, rng):
    model = GradientDescentRegressor(loss, learning_rate=1e-9, batch_size=batch_size, max_iter=300)
    with pytest.warns(ConvergenceWarning, match="too small"):
        model.fit(*table(rng))


def test_sgd_reports_a_bad_rate(rng):
    X, y = table(rng)
    y -= y.mean()
    with pytest.warns(ConvergenceWarning, match="diverged") as caught:
        SGDRegressor(random_state=0).fit(100 * X, y)
    rate = suggested(caught[0].message, "eta0")
    model = SGDRegressor(learning_rate="adaptive", eta0=rate, random_state=0)
    assert model.fit(100 * X, y).score(100 * X, y) > 0.7
    with pytest.warns(ConvergenceWarning, match="too small"):
        SGDRegressor(eta0=1e-10).fit(X, y)


@pytest.mark.parametrize("convert", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize(
    "settings",
    [{"loss": loss, "learning_rate": "invscaling"} for loss in ROW_LOSSES]
    + [
        {"penalty": "l1", "alpha": 0.01},
        {"penalty": "elasticnet", "alpha": 0.01, "class_weight": {0: 2, 1: 0.5}},
        {"average": 100, "fit_intercept": False, "class_weight": "balanced"},
        {"average": True, "alpha": 5.0, "learning_rate": "constant"},
        {"penalty": None, "learning_rate": "invscaling", "power_t": 0.3},
    ],
)
def test_unshuffled_sgd_takes_scikit_learns_steps(settings, convert, rng):
    for n_classes in (0, 2, 3):
        X, y = table(rng, n_classes)
        X, weight = convert(X * (rng.random(X.shape) < 0.6)), rng.random(len(y))
        options = settings | {"shuffle": False, "max_iter": 3, "tol": None}
        if not n_classes:
            options.pop("class_weight", None)
            if options.get("loss", "huber") not in REGRESSION_LOSSES:
                continue
        name = "SGDClassifier" if n_classes else "SGDRegressor"
        ours, theirs = (
            getattr(library, name)(**options).fit(X, y, sample_weight=weight)
            for library in (tenfold, linear_model)
        )
        for attribute in ("coef_", "intercept_", "t_", "n_iter_"):
            np.testing.assert_allclose(
                getattr(ours, attribute), getattr(theirs, attribute), 1e-5, 1e-7, strict=True
            )
        if hasattr(theirs, "predict_proba"):
            np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize("average", [False, True])
def test_partial_fits_add_up_to_an_epoch_across_saves(average, rng, tmp_path):
    X, y = table(rng, 3)
    model = SGDClassifier(shuffle=False, average=average)
    for rows in np.arange(300).reshape(3, -1):
        tenfold.save(model.partial_fit(X[rows], y[rows], [0, 1, 2]), tmp_path / "model")
        model = tenfold.load(tmp_path / "model")
    whole = SGDClassifier(shuffle=False, average=average, max_iter=1, tol=None).fit(X, y)
    np.testing.assert_allclose(model.coef_, whole.coef_)
    with pytest.raises(ValueError, match="not in classes"):
        model.partial_fit(X, y + 1)
    model.coef_ = model.coef_[:, :2]
    with pytest.raises(ValueError, match="does not match"):
        model.partial_fit(X, y)


def test_early_stopping_learns_from_the_other_rows(rng):
    X, y = table(rng, n_rows=1000)
    model = SGDRegressor(early_stopping=True, validation_fraction=0.2, random_state=0).fit(X, y)
    assert model.t_ == 1 + 800 * model.n_iter_
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("cls", [SGDRegressor, GradientDescentRegressor, tenfold.LinearSVC])
def test_a_sparse_index_outside_the_shape_is_refused(cls):
    X = sparse.csr_matrix(np.eye(3))
    X.indices[1] = 7
    with pytest.raises(ValueError, match="outside its shape"):
        cls().fit(X, [1, 2, 3])
