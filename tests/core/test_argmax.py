import numpy as np
import pytest

from tenfold.core.argmax import best_columns


@pytest.mark.parametrize("shape", [(3, 4), (700, 1), (200_000, 5), (700, 40)])
@pytest.mark.parametrize("order", "CF")
def test_the_first_of_the_highest(shape, order, rng):
    scores = np.asarray(rng.integers(0, 4, shape), np.float32, order=order)
    np.testing.assert_array_equal(best_columns(scores), scores.argmax(axis=1))
