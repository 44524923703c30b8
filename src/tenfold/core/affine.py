"""(x - shift) * scale + offset for each column, in one pass."""

import numpy as np

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.shards import row_ranges
from tenfold.native.jit import kernel, unsigned
from tenfold.native.simd import add_any_order, lane, lanes_of, load, load_line, select, splat_line
from tenfold.native.threads import parallel_map

# Enough to share out evenly among threads.
_MANY_COLUMNS = 32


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


def rescaled(X: Matrix, terms: Array) -> tuple[Matrix, list[float]]:
    """All of X, mapped on several threads, and the witnesses. Sparse X is only scaled."""
    if not isinstance(X, np.ndarray):
        return _scaled_sparse(X, terms[1])
    out = empty_like_order(X, X.shape, X.dtype)

    def by_rows(span: tuple[int, int]) -> float:
        return rescale_into(X, *span, terms, out, span[0])

    def by_columns(span: tuple[int, int]) -> float:
        part = slice(*span)
        return _rescale_columns(X.T[part], 0, len(X), terms[:, part].copy(), out.T[part], 0)

    if X.flags.c_contiguous or X.shape[1] < _MANY_COLUMNS:
        return out, parallel_map(by_rows, row_ranges(*X.shape))
    return out, parallel_map(by_columns, row_ranges(*X.T.shape))


def _scaled_sparse(X: Matrix, scale: Array) -> tuple[Matrix, list[float]]:
    values, columns = np.empty(X.nnz, X.dtype), np.empty(X.nnz, X.indices.dtype)

    def fill(span: tuple[int, int]) -> float:
        part = slice(*span)
        columns[part] = X.indices[part]
        return _scale_stored(read_only(X.data[part]), columns[part], scale, values[part])

    witnesses = parallel_map(fill, row_ranges(X.nnz, 1))
    return type(X)((values, columns, X.indptr.copy()), X.shape), witnesses


@kernel
def _scale_stored(values: Array, columns: Array, scale: Array, out: Array) -> float:
    witness = 0.0
    for entry in range(len(values)):
        value = values[entry]
        out[entry] = value * scale[unsigned(columns[entry])]
        witness = add_any_order(witness, value if value == value else 0.0)
    return witness


@kernel
def _rescale_rows(X: Array, terms: Array, out: Array) -> float:
    shift, scale, offset = terms[0], terms[1], terms[2]
    lanes, nothing = lanes_of(X), splat_line(X, 0)
    # A sum within each row would cost a narrow table more than the rest.
    witnesses, seen, whole = nothing, 0, X.size - X.size % lanes
    for row in range(len(X)):
        source, target = X[row], out[row]
        for column in range(len(source)):
            target[column] = (source[column] - shift[column]) * scale[column] + offset[column]
        while seen < min((row + 1) * len(source), whole):
            values = load_line(X, seen)
            witnesses, seen = witnesses + select(values == values, values, nothing), seen + lanes
    witness = 0.0
    for place in range(lanes):
        witness += lane(witnesses, place)
    for place in range(whole, X.size):
        value = lane(load(X, place, 1), 0)
        witness += value if value == value else 0.0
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
