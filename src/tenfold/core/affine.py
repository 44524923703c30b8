"""(x - shift) * scale + offset for each column, in one pass."""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.jit import kernel
from tenfold.native.simd import add_any_order


def empty_like_order(X: Array, shape: tuple[int, int], dtype: np.dtype | type) -> Array:
    """An array that `rescale_into` can fill from X."""
    return np.empty(shape, dtype, order="C" if X.flags.c_contiguous else "F")


def rescale_into(X: Array, start: int, stop: int, terms: Array, out: Array, at: int) -> float:
    """Map rows `start` to `stop` of X into the leading columns of `out`, from its row `at` on.

    The three rows of `terms` are the shift, the scale and the offset. The sum of the values that
    are not NaN is returned, as a cheap witness of infinity.
    """
    if X.flags.c_contiguous:
        return _rescale_rows(X[start:stop], terms, out[at:])
    return _rescale_columns(X.T, start, stop, terms, out.T, at)


@kernel
def _rescale_rows(X: Array, terms: Array, out: Array) -> float:
    shift, scale, offset = terms[0], terms[1], terms[2]
    witness = 0.0
    for row in range(len(X)):
        source, target = X[row], out[row]
        for column in range(len(source)):
            value = source[column]
            target[column] = (value - shift[column]) * scale[column] + offset[column]
            witness = add_any_order(witness, value if value == value else 0.0)
    return witness


@kernel
def _rescale_columns(
    columns: Array, start: int, stop: int, terms: Array, out: Array, at: int
) -> float:
    witness = 0.0
    for column in range(len(columns)):
        source, target = columns[column, start:stop], out[column, at:]
        shift, scale, offset = terms[0, column], terms[1, column], terms[2, column]
        for row in range(len(source)):
            value = source[row]
            target[row] = (value - shift) * scale + offset
            witness = add_any_order(witness, value if value == value else 0.0)
    return witness
