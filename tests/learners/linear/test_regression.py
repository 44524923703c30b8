import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import linear_model

from tenfold import LinearRegression, Ridge
from tenfold.core.paths import predictions_along

NIST = [
    "norris",
    "pontius",
    "noint1",
    "noint2",
    "filip",
    "longley",
    *(f"wampler{i}" for i in range(1, 6)),
]


@pytest.mark.parametrize("name", NIST)
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(alpha=0)])
def test_five_digits_on_the_nist_sets(model, name, public_data):
    facts = json.loads((public_data / "nist" / "certified.json").read_text())[name]
    data = np.loadtxt(public_data / "nist" / facts["file"], delimiter=",", skiprows=1)
    X = data[:, 1:] ** np.arange(1, facts["degree"] + 1) if data.shape[1] == 2 else data[:, 1:]
    model.set_params(fit_intercept=facts["intercept"]).fit(X, data[:, 0])
    found = [model.intercept_, *model.coef_] if facts["intercept"] else model.coef_
    np.testing.assert_allclose(found, facts["coefficients"], rtol=1e-5)


def test_an_ill_conditioned_polynomial_is_recovered():
    x = np.arange(30.0, 70.0)
    coef = [Fraction(1, 4**power) for power in range(1, 7)]
    y = [float(sum(c * int(value) ** power for power, c in enumerate(coef, 1))) for value in x]
    model = LinearRegression().fit(x[:, None] ** np.arange(1, 7), y)
    assert model.rank_ == 6
    np.testing.assert_allclose(model.coef_, np.array(coef, float), rtol=1e-4)


def by_pseudo_inverse(X, y, weight, alpha, fit_intercept):
    x_mean, y_mean = (np.average(a, axis=0, weights=weight) * fit_intercept for a in (X, y))
    root = np.sqrt(weight)
    left = np.vstack([(X - x_mean) * root[:, None], np.sqrt(alpha) * np.eye(X.shape[1])])
    coef = np.linalg.lstsq(left, np.append((y - y_mean) * root, np.zeros(X.shape[1])), rcond=1e-11)[
        0
    ]
    return coef, y_mean - x_mean @ coef


@given(
    st.integers(2, 40),
    st.integers(1, 12),
    st.sampled_from([0, 1e-3, 5]),
    st.booleans(),
    st.booleans(),
    st.integers(0, 999),
)
def test_any_shape_and_rank_gives_the_minimum_norm_answer(
    n, d, alpha, fit_intercept, collinear, seed
):
    rng = np.random.default_rng(seed)
    X = rng.normal(2, 1, (n, d)) * rng.choice([0.1, 1, 30], d)
    if collinear:
        X = np.column_stack([X, X[:, 0] - 2 * X[:, -1], np.full(n, 0.3)])
    y, weight = rng.normal(size=n), np.append(rng.integers(0, 3, n - 1), 1.0)
    model = Ridge(alpha, fit_intercept=fit_intercept).fit(X, y, weight)
    coef, intercept = by_pseudo_inverse(X, y, weight, alpha, fit_intercept)
    if not fit_intercept or np.count_nonzero(weight) > 1:
        np.testing.assert_allclose(model.coef_, coef, rtol=1e-6, atol=1e-7)
    assert model.intercept_ == pytest.approx(intercept, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("columns", ["plain", "one-hot", "nearly collinear", "outlier"])
def test_large_problems_have_float64_accuracy(columns, order, rng):
    X = rng.normal(size=(22_000, 100)) + 1000
    if columns == "one-hot":
        X[:, :5] = np.eye(5)[rng.integers(5, size=len(X))]
    X[:, 9] = X[:, 8] + 1e-4 * X[:, 9] if columns == "nearly collinear" else X[:, 9]
    X[1, 20] = 1e6 if columns == "outlier" else 1000
    y = X @ rng.normal(size=100) + rng.normal(size=len(X))
    model = LinearRegression().fit(np.array(X, order=order), y)
    np.testing.assert_allclose(
        model.coef_, by_pseudo_inverse(X, y, np.ones(len(y)), 0, True)[0], atol=1e-7
    )
    assert model.rank_ == 100 - (columns == "one-hot")


def test_rank_does_not_depend_on_units(rng):
    X = rng.normal(size=(50, 3)) * [1e-12, 1, 1e12] + [0, 1.7e9, 0]
    model = LinearRegression().fit(X, X[:, 0] * 1e12 + (X[:, 1] - 1.7e9) + X[:, 2] * 1e-12)
    assert model.rank_ == 3
    np.testing.assert_allclose(model.coef_, [1e12, 1, 1e-12], rtol=1e-6)


def test_collinearity_is_judged_at_the_inputs_precision(rng):
    X = rng.normal(size=(500, 2)).astype(np.float32)
    model = LinearRegression().fit(
        np.column_stack([X, X[:, 0] + X[:, 1]]), X[:, 0] + rng.normal(size=500)
    )
    assert (model.rank_, model.coef_.dtype) == (2, np.float32)
    assert np.abs(model.coef_).max() < 1


@pytest.mark.parametrize("shape", [(60, 5), (5, 60)])
def test_attributes_are_scikit_learns(shape, rng):
    X, Y = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    ours, theirs = LinearRegression().fit(X, Y), linear_model.LinearRegression().fit(X, Y)
    for name in ("coef_", "intercept_", "rank_", "singular_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    np.testing.assert_allclose(
        Ridge([1, 9]).fit(X, Y).coef_, linear_model.Ridge(np.array([1, 9])).fit(X, Y).coef_
    )


def test_large_sparse_equals_dense(rng):
    X, weight = sparse.random_array((3000, 200), density=0.05, rng=0), rng.random(3000)
    y = X @ rng.normal(size=200) + 3
    ours, dense = Ridge(tol=1e-12).fit(X, y, weight), Ridge().fit(X.toarray(), y, weight)
    assert ours.solver_ == "lsqr"
    np.testing.assert_allclose(ours.predict(X), dense.predict(X), atol=1e-8)


def test_the_path_equals_separate_fits(rng):
    X, y = rng.normal(size=(50, 4)), rng.normal(size=50)
    for params, predictions in predictions_along(Ridge(), "alpha", X, y, None, X, [100, 1, 0]):
        np.testing.assert_allclose(predictions, Ridge(**params).fit(X, y).predict(X))


@pytest.mark.parametrize("units", [0, 4])
@pytest.mark.parametrize("shape", [(200, 8), (300, 70), (20, 60)])
def test_a_long_path_equals_separate_fits(shape, units, rng):
    X = (rng.normal(size=shape) + 3) * np.logspace(-units, units, shape[1])
    y, weight, alphas = rng.normal(size=len(X)), rng.random(len(X)), [*np.logspace(3, -3, 8), 0]
    for alpha, model in zip(alphas, Ridge().fit_path(X, y, weight, alphas), strict=True):
        alone = Ridge(alpha).fit(X, y, weight)
        np.testing.assert_allclose(model.predict(X * 1.1), alone.predict(X * 1.1), atol=1e-7)
