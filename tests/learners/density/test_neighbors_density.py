import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tenfold import KNeighborsDensity


@pytest.mark.parametrize("k", [1, 7, 300])
@pytest.mark.parametrize(("d", "ball"), [(1, 2), (2, np.pi), (3, 4 / 3 * np.pi)])
def test_it_is_k_over_n_times_the_volume(d, ball, k, rng):
    X, queries = rng.normal(size=(200, d))[rng.integers(200, size=300)], rng.normal(size=(50, d))
    radii = np.sort(cdist(queries, X))[:, k - 1]
    logs = KNeighborsDensity(k).fit(X).score_samples(queries)
    np.testing.assert_allclose(np.exp(logs), k / (300 * ball * radii**d))


def test_piles_of_copies_stay_finite_and_in_proportion():
    X = np.repeat([[0.0], [1.0]], [10, 30], axis=0)
    small, large = KNeighborsDensity().fit(X).score_samples([[0.0], [1.0]])
    assert large - small == pytest.approx(np.log(3))


def test_more_neighbours_than_rows_are_refused():
    with pytest.raises(ValueError, match="Lower n_neighbors"):
        KNeighborsDensity().fit(np.eye(4))
