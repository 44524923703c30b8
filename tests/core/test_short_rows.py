import numpy as np
import pytest

from tenfold.core.short_rows import add_to_rows, best_columns, gram


@pytest.mark.parametrize("shape", [(3, 4), (700, 1), (200_000, 5), (700, 40)])
@pytest.mark.parametrize("order", "CF")
def test_the_first_of_the_highest(shape, order, rng):
    scores = np.asarray(rng.integers(0, 4, shape), np.float32, order=order)
    np.testing.assert_array_equal(best_columns(scores), scores.argmax(axis=1))


@pytest.mark.parametrize("shape", [(3, 4), (700, 1), (1025, 5), (700, 40)])
@pytest.mark.parametrize("order", "CF")
def test_sums_and_products(shape, order, rng):
    matrix, row = np.asarray(rng.normal(size=shape), order=order), rng.normal(size=shape[1])
    np.testing.assert_allclose(gram(matrix), np.einsum("ri,rj->ij", matrix, matrix), atol=1e-10)
    expected = matrix + row
    add_to_rows(matrix, row)
    np.testing.assert_array_equal(matrix, expected)
