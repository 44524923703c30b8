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
