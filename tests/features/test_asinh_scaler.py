import numpy as np
import pytest

from tenfold import AsinhScaler


@pytest.mark.parametrize("center", ["median", "zero"])
def test_it_keeps_the_order_tames_the_tail_and_can_be_undone(center, rng):
    X = np.column_stack([rng.lognormal(5, 2, 3000), rng.standard_cauchy(3000), np.full(3000, 7.0)])
    scaler = AsinhScaler(center).fit(X)
    scaled = scaler.transform(X)
    np.testing.assert_array_equal(scaled[:, :2].argsort(axis=0), X[:, :2].argsort(axis=0))
    assert abs(scaled).max() < 10
    np.testing.assert_allclose(scaler.inverse_transform(scaled), X, rtol=1e-9, atol=1e-9)


def test_a_mostly_zero_column_keeps_its_zeros_and_stays_small():
    X = np.zeros((1000, 1))
    X[:3] = 255
    scaled = AsinhScaler().fit_transform(X)
    assert not scaled[3:].any()
    assert scaled[0, 0] == pytest.approx(np.arcsinh(0.5) / 0.4)


@pytest.mark.parametrize("value", [0, 0.1])
def test_a_constant_column_is_only_centred(value):
    scaler = AsinhScaler("zero").fit(np.full((7, 1), value))
    expected = np.arcsinh(2 / (value or 1)) - np.arcsinh(value > 0, dtype=float)
    np.testing.assert_allclose(scaler.transform([[value], [2]]), [[0], [expected]], atol=1e-12)


def test_undoing_needs_every_column(rng):
    with pytest.raises(ValueError, match="1 features; expected 3"):
        AsinhScaler().fit(rng.normal(size=(9, 3))).inverse_transform([[0.5]])
