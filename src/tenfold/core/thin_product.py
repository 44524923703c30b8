"""Centred rows times a few columns, in float64. BLAS would spend half of its time on copying.

The columns are held in strips of `LANES`. While one block of rows is multiplied, the next is
fetched from memory.
"""

import numpy as np

from tenfold.core.affine import empty_like_order
from tenfold.core.arrays import Array, read_only
from tenfold.core.shards import Rows
from tenfold.native.jit import inline, kernel, signed, stage, unsigned
from tenfold.native.simd import add_any_order, fma, load, prefetch, store
from tenfold.native.threads import stop_if_abandoned

# Four rows of this many sums fill the registers of AVX2.
LANES = 12
# Eight lanes and four: LLVM takes a vector apart unless its length is a power of two.
_Row = tuple[Array, Array]
# Rows in a block. Columns in Fortran order are read quickly only in long runs.
_C_ROWS, _FORTRAN_ROWS = 32, 248
_CALL_ROWS = 1 << 14


def thin_product(rows: Rows, centre: Array, columns: Array, out: Array) -> None:
    """Set these rows of `out` to C columns, where C = rows - centre."""
    if out.shape != (len(rows.X), columns.shape[1]):
        raise ValueError(f"A product with {columns.shape[1]} columns cannot fill {out.shape}.")
    _run(rows, centre, _to_strips(columns), out, np.empty((0, 0, LANES)))


def thin_scatter(rows: Rows, centre: Array, columns: Array) -> tuple[Array, Array, float]:
    """CᵀC columns, the column sums of C, and Σ C², where C = rows - centre."""
    strips = _to_strips(np.pad(columns, ((0, 0), (0, 1))))
    sums = np.zeros_like(strips)
    squares = _run(rows, centre, strips, np.empty((0, 0)), sums)
    joined = np.hstack(list(sums))
    return joined[:, : columns.shape[1]], joined[:, -1], squares


def _to_strips(columns: Array) -> Array:
    strips = np.zeros((-(-columns.shape[1] // LANES), len(columns), LANES))
    for strip, first in zip(strips, range(0, columns.shape[1], LANES), strict=True):
        strip[:, : columns.shape[1] - first] = columns[:, first : first + LANES]
    return strips


def _run(rows: Rows, centre: Array, strips: Array, out: Array, sums: Array) -> float:
    X, centre, squares = read_only(rows.X), np.array(centre, np.float64), 0.0
    if not centre.shape == X.shape[1:] == strips.shape[1:2]:
        raise ValueError(f"The centre and the columns must have {X.shape[1]} entries, as X does.")
    length = _C_ROWS if X.flags.c_contiguous else _FORTRAN_ROWS
    scratch = empty_like_order(X, (length, len(centre)), np.float64), np.empty((length, LANES))
    for part in rows.blocks(_CALL_ROWS):
        stop_if_abandoned()
        squares += _pass(X, part.start, part.stop, centre, strips, scratch, out, sums)
    return squares


@kernel
def _pass(
    X: Array,
    start: int,
    stop: int,
    centre: Array,
    strips: Array,
    scratch: tuple[Array, Array],
    out: Array,
    sums: Array,
) -> float:
    """Fill `out`, or add to `sums`; the other one is empty. Returns Σ C²."""
    (block, scores), squares = scratch, 0.0
    for first in range(start, stop, len(block)):
        count = min(len(block), stop - first)
        squares += _centre(X, first, count, centre, block)
        ahead = (first + count) * len(centre)
        for strip in range(len(strips)):
            scores[:] = 0
            _add_product(block, count, strips[strip], scores, X, ahead)
            if len(sums):
                if strip == len(strips) - 1:
                    scores[:, -1] = 1
                _add_product(block.T, len(centre), scores[:count], sums[strip], X, ahead)
            else:
                for row in range(count):
                    source, target = scores[row], out[first + row, strip * LANES :]
                    for lane in range(min(LANES, len(target))):
                        target[lane] = source[lane]
    return squares


@inline
def _centre(X: Array, first: int, count: int, centre: Array, block: Array) -> float:
    squares = 0.0
    if X.strides[1] == X.itemsize:
        for row in range(count):
            for column in range(len(centre)):
                value = block[row, column] = X[unsigned(first + row), column] - centre[column]
                squares = add_any_order(squares, value * value)
    else:
        for column in range(len(centre)):
            mean = centre[column]
            for row in range(count):
                value = block[row, column] = X[unsigned(first + row), column] - mean
                squares = add_any_order(squares, value * value)
    return squares


@stage
def _add_product(left: Array, n_rows: int, strip: Array, out: Array, X: Array, ahead: int) -> None:
    """out += left @ strip, while as many cells of X as `left` has are fetched from `ahead` on."""
    last = n_rows - 1
    for row in range(0, n_rows, 4):
        # Past the last row, it is repeated.
        r0, r1 = unsigned(row), unsigned(min(row + 1, last))
        r2, r3 = unsigned(min(row + 2, last)), unsigned(min(row + 3, last))
        s0, s1, s2, s3 = _row(out, r0), _row(out, r1), _row(out, r2), _row(out, r3)
        for term in range(len(strip)):
            prefetch(X, ahead + row * len(strip) + 4 * term)
            z, k = _row(strip, term), unsigned(term)
            s0, s1 = _add(s0, z, left[r0, k]), _add(s1, z, left[r1, k])
            s2, s3 = _add(s2, z, left[r2, k]), _add(s3, z, left[r3, k])
        for at, total in ((r0, s0), (r1, s1), (r2, s2), (r3, s3)):
            store(out, signed(at) * LANES, total[0])
            store(out, signed(at) * LANES + 8, total[1])


@inline
def _row(strip: Array, row: int) -> _Row:
    return load(strip, signed(row) * LANES, 8), load(strip, signed(row) * LANES + 8, 4)


@inline
def _add(total: _Row, terms: _Row, factor: float) -> _Row:
    return fma(terms[0], factor, total[0]), fma(terms[1], factor, total[1])
