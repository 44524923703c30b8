"""Each class's means, variances and covariances, as sums over shards of dense rows."""

from collections.abc import Iterator

import numpy as np

from tenfold.core.arrays import Array, read_only
from tenfold.core.checks import refuse_non_finite
from tenfold.core.moments import Spread
from tenfold.core.scatter import block_length, square_shards
from tenfold.core.shards import Rows, shard_rows
from tenfold.native.jit import kernel
from tenfold.native.threads import stop_if_abandoned

_BLOCK_CELLS = 1 << 16
# A cache line of each column, in case X is in Fortran order.
_FEWEST_BLOCK_ROWS = 8
_SHARD_ROWS_PER_CLASS = 64


def row_major_blocks(rows: Rows) -> Iterator[tuple[Array, Rows]]:
    """The rows in C order, so that one kernel serves both orders. Only a block is ever copied."""
    size = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // rows.X.shape[1])
    for block in [rows] if rows.X.flags.c_contiguous else rows.blocks(size):
        yield read_only(np.ascontiguousarray(block.features)), block


def class_spreads(X: Array, codes: Array, weight: Array | None, n_classes: int) -> Spread:
    """Means and scatters of shape (classes, features), and weights of shape (classes, 1)."""
    shards = shard_rows(X, codes, weight, min_rows=_SHARD_ROWS_PER_CLASS * n_classes)
    with np.errstate(invalid="ignore", over="ignore"):
        spread = shards.sum(_shard_spreads, n_classes)
    refuse_non_finite(X, spread.scatter)
    if not np.isfinite(spread.scatter).all():
        raise ValueError("The values of X are too large to square. Scale X down.")
    return spread


def overall(spread: Spread) -> Spread:
    """The spread of all the classes together."""
    weight, origin = spread.weight[:, 0], spread.mean[spread.weight.argmax()]
    gaps = np.where(spread.weight > 0, spread.mean - origin, 0)
    weighted = gaps * spread.weight
    squares = (spread.scatter + weighted * gaps).sum(axis=0)
    return Spread.from_sums(weight.sum(keepdims=True), origin, weighted.sum(axis=0), squares)


def deviation_products(
    X: Array, codes: Array, means: Array, factors: Array, fourth_scale: Array | None = None
) -> tuple[Array, float]:
    """Σ f d dᵀ and Σ f² ‖fourth_scale · d‖⁴, for d = x - mean and the factor f of each row's class.

    The rows of a class whose factor is 0 are not read.
    """
    sums = square_shards(X, codes).sum(_shard_products, means, np.sqrt(factors), fourth_scale)
    return sums[:-1], sums[-1, 0]


def _shard_products(rows: Rows, means: Array, roots: Array, fourth_scale: Array | None) -> Array:
    width = rows.X.shape[1]
    sums, wanted = np.zeros((width + 1, width)), np.flatnonzero(roots[rows.y])
    for start in range(0, len(wanted), size := block_length(width)):
        stop_if_abandoned()
        chosen = wanted[start : start + size]
        codes = rows.y[chosen]
        block = means[codes]
        block -= rows.features[chosen]
        block *= roots[codes, None]
        sums[:-1] += block.T @ block
        if fourth_scale is not None:
            sums[-1, 0] += ((block**2 @ fourth_scale**2) ** 2).sum()
    return sums


def _shard_spreads(rows: Rows, n_classes: int) -> Spread:
    totals = np.zeros(n_classes)
    origin, offsets, squares = np.zeros((3, n_classes, rows.X.shape[1]))
    for X, block in row_major_blocks(rows):
        _add_rows(X, block.y, block.weight, totals, origin, offsets, squares)
    return Spread.from_sums(totals[:, None], origin, offsets, squares)


@kernel
def _add_rows(
    X: Array,
    codes: Array,
    weight: Array | None,
    totals: Array,
    origins: Array,
    offsets: Array,
    squares: Array,
) -> None:
    for row in range(len(X)):
        k, values, row_weight = codes[row], X[row], 1.0 if weight is None else weight[row]
        origin, class_offsets, class_squares = origins[k], offsets[k], squares[k]
        # Sums are taken from the class's first row, so that a large mean costs no digits.
        if totals[k] == 0 and row_weight > 0:
            for column in range(len(values)):
                origin[column] = values[column]
        totals[k] += row_weight
        for column in range(len(values)):
            offset = values[column] - origin[column]
            class_offsets[column] += row_weight * offset
            class_squares[column] += row_weight * offset * offset
