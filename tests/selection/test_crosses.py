import numpy as np
import pytest

from tenfold import FeatureCrosses


@pytest.mark.parametrize("cross", [np.subtract, np.divide, np.multiply])
def test_the_cross_behind_the_target_comes_first(cross, rng):
    X = rng.normal(size=(3000, 12))
    hidden = cross(X[:, 4], X[:, 9])
    y = np.sin(3 * np.clip(hidden, -3, 3)) + 2 * np.tanh(hidden) + X[:, 4] + X[:, 9]
    X[0, 4] = np.nan
    crosses = FeatureCrosses(3).fit(X, y)
    assert set(crosses.pairs_[0]) == {4, 9}
    first = crosses.transform(X)[:, 0]
    assert np.isnan(first[0])
    assert any(
        np.allclose(abs(first[1:]), abs(each[1:]), atol=0.3) for each in (hidden, 1 / hidden)
    )
