import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from sklearn import preprocessing

import tenfold
from tenfold import InputError, SplineTransformer

BASES = ["bspline", "natural", "truncated_power"]


@pytest.mark.parametrize("include_bias", [True, False])
@pytest.mark.parametrize("knots", ["uniform", "quantile"])
@pytest.mark.parametrize("extrapolation", ["constant", "linear", "continue", "periodic"])
@pytest.mark.parametrize("degree", [2, 3, 5])
def test_b_splines_are_scikit_learns(degree, extrapolation, knots, include_bias, rng):
    X, new = rng.normal(size=(60, 3)), 2 * rng.normal(size=(80, 3))
    X[3, 0] = new[5, 1] = np.nan
    weight = rng.integers(3, size=60) if degree == 3 else None
    options = {"knots": knots, "extrapolation": extrapolation, "include_bias": include_bias}
    ours, theirs = (
        kind(7, degree, handle_missing="zeros", **options).fit(X, sample_weight=weight)
        for kind in (SplineTransformer, preprocessing.SplineTransformer)
    )
    expected = pytest.approx(theirs.transform(new), rel=1e-9, abs=1e-10)
    assert ours.transform(new) == expected
    assert ours.set_params(sparse_output=True).transform(new).toarray() == expected
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    np.testing.assert_allclose(ours.bsplines_[1].t, theirs.bsplines_[1].t, atol=1e-12)
    np.testing.assert_array_equal(ours.bsplines_[1].c, theirs.bsplines_[1].c)


@pytest.mark.parametrize("degree", [0, 1, 3])
@pytest.mark.parametrize("knots", ["uniform", "quantile"])
def test_tied_and_constant_columns_are_scikit_learns(knots, degree, rng):
    X = np.column_stack([rng.random(90) < 0.4, rng.poisson(0.7, 90), np.full(90, 3.0)])
    expected = preprocessing.SplineTransformer(6, degree, knots=knots).fit_transform(X)
    got = SplineTransformer(6, degree, knots=knots).fit_transform(X)
    np.testing.assert_allclose(got, expected, atol=1e-12)
    for basis in BASES[1:]:
        model = SplineTransformer(6, degree, knots=knots, basis=basis)
        assert np.isfinite(model.fit_transform(X)).all()


@pytest.mark.parametrize(("M", "K"), [(1, 2), (2, 0), (2, 3), (4, 2), (6, 5)])
def test_the_truncated_power_basis_is_the_textbooks(M, K):
    x, knots = np.linspace(-1.01, 3, 50)[:, None], np.linspace(0, 2, K + 2)
    model = SplineTransformer(
        degree=M - 1, knots=knots[:, None], basis="truncated_power", extrapolation="continue"
    )
    expected = np.hstack([x ** np.arange(M), (x > knots[1:-1]) * (x - knots[1:-1]) ** (M - 1)])
    assert expected.shape[1] == M + K
    np.testing.assert_allclose(model.fit_transform(x), expected)
    np.testing.assert_allclose(
        model.set_params(include_bias=False).fit_transform(x), expected[:, 1:]
    )


@pytest.mark.parametrize("extrapolation", ["constant", "linear", "continue"])
@pytest.mark.parametrize("degree", [0, 1, 2, 3, 4])
def test_truncated_powers_and_b_splines_span_the_same_curves(degree, extrapolation, rng):
    X, new = rng.random((20, 1)), np.linspace(-1, 2, 200)[:, None]
    B, T = (
        SplineTransformer(6, degree, basis=basis, extrapolation=extrapolation).fit(X).transform(new)
        for basis in ("bspline", "truncated_power")
    )
    assert np.linalg.matrix_rank(T) == T.shape[1] == B.shape[1]
    np.testing.assert_allclose(B @ np.linalg.lstsq(B, T)[0], T, atol=1e-9)


@pytest.mark.parametrize("n_knots", [2, 3, 8])
def test_natural_cubics_interpolate_as_scipys_do(n_knots, rng):
    knots, y = np.sort(rng.random((n_knots, 1)), axis=0), rng.normal(size=n_knots)
    model = SplineTransformer(knots=knots, basis="natural", extrapolation="linear").fit(knots)
    coefficients = np.linalg.solve(model.transform(knots), y)
    truth, x = CubicSpline(knots[:, 0], y, bc_type="natural"), np.linspace(-1, 2, 90)
    held = x.clip(knots[0], knots[-1])
    expected = truth(held) + (x - held) * truth(held, 1)
    np.testing.assert_allclose(model.transform(x[:, None]) @ coefficients, expected, atol=1e-8)


@pytest.mark.parametrize("degree", [2, 3, 4, 5, 7])
def test_natural_splines_of_any_degree_leave_as_lines(degree, rng):
    X = rng.random((200, 1))
    model = SplineTransformer(9, degree, knots="quantile", basis="natural")
    out, (splines,) = model.fit_transform(X), model.bsplines_
    assert np.linalg.matrix_rank(out) == out.shape[1] == 12 - degree
    np.testing.assert_allclose(out.sum(axis=1), 1)
    np.testing.assert_allclose(splines(X[:, 0]), out, atol=1e-10)
    for nu in range(2, degree):
        assert abs(splines([X.min(), X.max()], nu)).max() < 1e-9 * abs(splines(X, nu)).max()


@pytest.mark.parametrize("basis", BASES)
def test_every_form_of_output_agrees(basis, rng, tmp_path):
    X = pd.DataFrame(rng.normal(size=(9000, 12))).add_prefix("c")
    X.iloc[0, 0] = np.nan
    model = SplineTransformer(basis=basis, include_bias=False, handle_missing="zeros").fit(X)
    out = model.transform(X)
    assert not out[0, : out.shape[1] // 12].any()
    tenfold.save(model, tmp_path / "model")
    loaded = tenfold.load(tmp_path / "model").set_params(sparse_output=True)
    np.testing.assert_allclose(loaded.transform(X).toarray(), out, atol=1e-14)
    frame = model.set_params(order="F").set_output(transform="pandas").transform(X)
    assert frame.columns[1] == "c0_sp_1"
    np.testing.assert_array_equal(frame, out)
    with pytest.raises(ValueError, match="beyond the limits"):
        model.set_params(extrapolation="error").transform(2 * X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"knots": [[0, 0], [1, 1]]}, "must have shape"),
        ({"knots": [[1], [1]]}, "without duplicates"),
        ({"extrapolation": "periodic", "n_knots": 3}, "at least 4"),
        ({"extrapolation": "periodic", "basis": "natural"}, "needs basis"),
        ({"degree": 7, "basis": "natural"}, "at least 6"),
    ],
)
def test_impossible_splines_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        SplineTransformer(**options).fit([[0.0], [1.0]])


def test_too_large_an_expansion_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"1,000,000 × 1,000,002 would need 8.0 TB"):
        SplineTransformer(10**6).fit_transform(np.arange(1e6)[:, None])


@pytest.mark.parametrize("change", [{"degree": 4}, {"knots_": np.eye(5)}, {"basis": "natural"}])
def test_a_state_that_does_not_fit_never_reaches_a_kernel(change):
    model = SplineTransformer().fit(np.eye(2))
    vars(model).update(change)
    with pytest.raises(ValueError, match="'fit' again"):
        model.transform(np.eye(2))
