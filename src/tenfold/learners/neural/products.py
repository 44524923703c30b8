"""Matrix products inside a kernel.

Each entry's sum runs in order, so it has the same bits whichever thread computes it, and whether
or not zeros are skipped. Skipping them pays after ReLU or dropout, and for pixels and indicators.
"""

from typing import NamedTuple

from tenfold.core.arrays import Array
from tenfold.learners.neural.layout import TILE
from tenfold.native.jit import inline, signed, stage, unsigned
from tenfold.native.simd import (
    count_bits,
    fma,
    lanes_of,
    load_line,
    lowest_bit,
    mask_bits,
    prefetch,
    splat_line,
    store,
)

# This many cache lines of the right factor stay in the first-level cache.
_DEPTH = 176
_MASK_BITS, _STRIP_LINES = 64, 4
# Where more of the left factor than this is not zero, whole tiles are quicker.
_FULLEST = 0.62


class Factor(NamedTuple):
    """A left factor, which may be read transposed."""

    values: Array
    down: int  # the step to its next row
    along: int  # and to its next term; one of the two is 1


@stage
def multiply(
    left: Factor, right: Array, out: Array, stride: int, shape: tuple[int, int, int], masks: Array
) -> None:
    """out = left @ right, for a `shape` of (rows, terms, columns), up to whole tiles.

    `right` and `out` share the row `stride`. `masks` is scratch, with an entry for each row.
    """
    n_rows, n_terms, n_columns = shape
    strip = _STRIP_LINES * lanes_of(out)
    n_sparse, count = (
        n_columns // strip * strip * (n_terms >= _MASK_BITS // 4),
        min(n_terms, _MASK_BITS),
    )
    if n_sparse:
        n_probed = min(n_rows, 16)
        if _mark(left, 0 * count, count, masks[:n_probed]) > _FULLEST * count * n_probed:
            n_sparse = 0
    for first in range(0, n_terms if n_sparse else 0, _MASK_BITS):
        _mark(left, first, min(n_terms - first, _MASK_BITS), masks[:n_rows])
        for column in range(0, n_sparse, strip):
            _add_marked(
                left, first, masks[:n_rows], right[first * stride + column :], out[column:], stride
            )
    _multiply_tiles(
        left, right[n_sparse:], out[n_sparse:], stride, (n_rows, n_terms, n_columns - n_sparse)
    )


@stage
def _mark(left: Factor, first: int, count: int, masks: Array) -> int:
    """A bit for each of `count` terms from `first` that is not zero. Returns how many are set."""
    values, down, along = left
    for row in range(len(masks)):
        masks[row] = 0
    if along == 1:
        for row in range(len(masks)):
            zeros = 0
            for term in range(0, count, lanes_of(values)):
                zeros |= mask_bits(load_line(values, row * down + first + term) == 0) << term
            masks[row] = ~zeros & signed(unsigned(-1) >> unsigned(_MASK_BITS - count))
    else:
        for term in range(count):
            column, bit = values[(first + term) * along :], 1 << term
            for row in range(len(masks)):
                masks[row] |= bit if column[row] != 0 else 0
    total = 0
    for row in range(len(masks)):
        total += count_bits(masks[row])
    return total


@inline
def _add_marked(
    left: Factor, first: int, masks: Array, right: Array, out: Array, stride: int
) -> None:
    """Add the marked terms to a strip of four lines of every row."""
    (values, down, along), lanes = left, lanes_of(out)
    for row in range(len(masks)):
        at, start, mask = row * stride, row * down + first * along, masks[row]
        for line in range(_STRIP_LINES):
            prefetch(out, at + 2 * stride + line * lanes)
            prefetch(values, start + 2 * down + line * lanes)
        s0 = s1 = s2 = s3 = splat_line(out, 0)
        if first:
            s0, s1 = load_line(out, at), load_line(out, at + lanes)
            s2, s3 = load_line(out, at + 2 * lanes), load_line(out, at + 3 * lanes)
        while mask:
            term = lowest_bit(mask)
            x, z, mask = _at(values, start + term * along), term * stride, mask & (mask - 1)
            s0, s1 = fma(load_line(right, z), x, s0), fma(load_line(right, z + lanes), x, s1)
            s2 = fma(load_line(right, z + 2 * lanes), x, s2)
            s3 = fma(load_line(right, z + 3 * lanes), x, s3)
        for line, sums in enumerate((s0, s1, s2, s3)):
            store(out, at + line * lanes, sums)


@stage
def _multiply_tiles(
    left: Factor, right: Array, out: Array, stride: int, shape: tuple[int, int, int]
) -> None:
    (n_rows, n_terms, n_columns), (values, down, along) = shape, left
    n_parts = n_terms // (_DEPTH + 1) + 1
    for part in range(n_parts):
        first, last = n_terms * part // n_parts, n_terms * (part + 1) // n_parts
        for column in range(0, n_columns, lanes_of(out)):
            for row in range(0, n_rows, TILE):
                at = row * stride + column
                s0 = s1 = s2 = s3 = s4 = s5 = splat_line(out, 0)
                if part:
                    s0, s1 = load_line(out, at), load_line(out, at + stride)
                    s2, s3 = load_line(out, at + 2 * stride), load_line(out, at + 3 * stride)
                    s4, s5 = load_line(out, at + 4 * stride), load_line(out, at + 5 * stride)
                x = values[row * down :]
                for term in range(first, last):
                    z, k = load_line(right, term * stride + column), term * along
                    s0, s1 = fma(z, _at(x, k), s0), fma(z, _at(x, k + down), s1)
                    s2, s3 = fma(z, _at(x, k + 2 * down), s2), fma(z, _at(x, k + 3 * down), s3)
                    s4, s5 = fma(z, _at(x, k + 4 * down), s4), fma(z, _at(x, k + 5 * down), s5)
                for offset, sums in enumerate((s0, s1, s2, s3, s4, s5)):
                    store(out, at + offset * stride, sums)


@inline
def _at(values: Array, position: int) -> float:
    return values[unsigned(position)]
