"""The best column of each row. NumPy spends longer on starting a short row than on reading it."""

import numpy as np

from tenfold.core.arrays import Array, read_only
from tenfold.core.shards import row_ranges
from tenfold.native.jit import kernel
from tenfold.native.threads import parallel_map

_FEWEST_ROWS, _MOST_COLUMNS = 500, 24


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
