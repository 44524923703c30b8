"""Looking for NaN and infinity, for work that would not meet them on its way."""

import math

import numpy as np

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.checks import refuse_non_finite
from tenfold.core.shards import row_ranges
from tenfold.native.jit import kernel
from tenfold.native.simd import add_any_order
from tenfold.native.threads import parallel_map

# Adding is so quick that a thread needs this many times the usual number of cells.
_CHEAPNESS = 4


def check_finite(X: Matrix, *, allow_nan: bool = False) -> None:
    """For X as `check_features` gives it."""
    values = read_only(X.ravel("K") if isinstance(X, np.ndarray) else X.data)
    spans = row_ranges(len(values) // _CHEAPNESS, 1)
    parts = np.array_split(values, len(spans)) if len(spans) > 1 else [values]
    if not math.isfinite(total := sum(parallel_map(_total, parts))):
        refuse_non_finite(X, total, allow_nan=allow_nan)


@kernel
def _total(values: Array) -> float:
    total = values.dtype.type(0)
    for place in range(len(values)):
        total = add_any_order(total, values[place])
    return total
