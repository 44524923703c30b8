import numpy as np
import pytest

from tenfold.core.kd_tree import BLOCK, arrange


@pytest.mark.parametrize("n_values", [1, 3, 10**6])
@pytest.mark.parametrize("n_rows", [1, 16, 17, 33, 1000, 100_000])
def test_nodes_are_tight_boxes_that_do_not_overlap(n_rows, n_values, rng):
    X = rng.integers(n_values, size=(n_rows, 3)).astype(float)
    order, starts, ends, lows, highs = arrange(X, 16)
    points = X[order]
    np.testing.assert_array_equal(np.sort(order), np.arange(n_rows))
    np.testing.assert_array_equal(points, X[order])
    leaves = slice(len(starts) // 2, None)
    assert (ends > starts).all()
    assert (ends - starts)[leaves].max() <= 16
    assert not (starts % BLOCK).any()
    assert (highs[1::2] <= lows[2::2]).any(axis=1).all()
    for node in rng.integers(len(starts), size=30):
        held = points[starts[node] : ends[node]]
        np.testing.assert_array_equal([lows[node], highs[node]], [held.min(0), held.max(0)])
