"""Work on many short rows, where NumPy and BLAS spend longer on starting a row than on it."""

import numpy as np

from tenfold.core.arrays import Array, read_only
from tenfold.core.shards import row_ranges
from tenfold.native.jit import kernel
from tenfold.native.simd import add_any_order
from tenfold.native.threads import parallel_map

_FEWEST_ROWS, _MOST_COLUMNS = 500, 24
_RUN_ROWS = 256


def add_to_rows(matrix: Array, row: Array | float) -> None:
    """matrix += row."""
    has_rows = matrix.ndim == 2 and matrix.size and matrix.flags.c_contiguous
    if len(matrix) < _FEWEST_ROWS or not has_rows:
        matrix += row
        return
    run = np.tile(np.broadcast_to(row, matrix.shape[1:]), _RUN_ROWS).astype(matrix.dtype)
    rest = len(matrix) % _RUN_ROWS
    matrix[:rest] += row
    runs = matrix[rest:].reshape(-1, len(run))
    runs += run


def gram(block: Array) -> Array:
    """blockᵀ block."""
    if len(block) < _FEWEST_ROWS or block.shape[1] > _MOST_COLUMNS or not block.flags.f_contiguous:
        return block.T @ block
    products = np.zeros((block.shape[1], block.shape[1]))
    _add_products(block.T, products)
    return products


def best_columns(scores: Array) -> Array:
    """The first of the highest, for scores that are not NaN."""
    if len(scores) < _FEWEST_ROWS or not 0 < scores.shape[1] <= _MOST_COLUMNS:
        return scores.argmax(axis=1)
    rows, best = read_only(np.ascontiguousarray(scores)), np.empty(len(scores), np.intp)
    spans = [slice(*span) for span in row_ranges(*rows.shape)]
    parallel_map(lambda span: _find(rows[span], best[span]), spans)
    return best


@kernel
def _find(scores: Array, best: Array) -> None:
    for row in range(len(scores)):
        place, highest = 0, scores[row, 0]
        for column in range(1, scores.shape[1]):
            value = scores[row, column]
            place += (column - place) * (value > highest)
            highest = value if value > highest else highest
        best[row] = place


@kernel
def _add_products(columns: Array, products: Array) -> None:
    for start in range(0, columns.shape[1], _RUN_ROWS):
        for i in range(len(columns)):
            left = columns[i, start : start + _RUN_ROWS]
            for j in range(i + 1):
                right, total = columns[j, start:], columns.dtype.type(0)
                for row in range(len(left)):
                    total = add_any_order(total, left[row] * right[row])
                products[i, j] += total
                products[j, i] = products[i, j]
