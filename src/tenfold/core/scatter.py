"""Products of centred rows. Blocks are centred in the cache, so a large mean costs no digits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tenfold.core.affine import empty_like_order, rescale_into
from tenfold.core.arrays import Array, read_only
from tenfold.core.checks import refuse_non_finite
from tenfold.core.shards import Rows, Shards, shard_rows
from tenfold.core.short_rows import gram
from tenfold.core.thin_product import LANES, thin_product
from tenfold.native.blas import serial_blas, serial_product
from tenfold.native.threads import stop_if_abandoned

_BLOCK_CELLS = 1 << 16
_FEWEST_BLOCK_ROWS = 256
# A shard answers with a square matrix, which is worth this many rows for each column.
_SHARD_ROWS_PER_COLUMN = 64
_ORIGIN_ROWS = 64
# A block's square product must outweigh the making and adding of its square answer.
_SCATTER_BLOCK_ROWS = 1024
# With fewer columns of X than this, BLAS is as quick as `thin_product`.
_NARROWEST_THIN = 32


@dataclass(frozen=True)
class Scatter:
    """Σ (x - mean)(x - mean)ᵀ. That of two sets of rows adds up to that of their union."""

    count: int
    mean: Array
    matrix: Array

    def __add__(self, other: "Scatter") -> "Scatter":
        count = self.count + other.count
        gap, share = other.mean - self.mean, other.count / max(count, 1)
        matrix = np.outer(gap, gap * share * self.count)
        matrix += self.matrix
        matrix += other.matrix
        return Scatter(count, self.mean + gap * share, matrix)


def block_length(width: int) -> int:
    return max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // width)


def square_shards(X: Array, y: Array | None = None) -> Shards[Rows]:
    """Few enough shards that a square matrix from each takes little memory beside X."""
    n_rows, width = X.shape
    return shard_rows(X, y, min_rows=max(width, min(n_rows // 2, _SHARD_ROWS_PER_COLUMN * width)))


def centred_blocks(
    rows: Rows, centre: Array, dtype: np.dtype | type, length: int | None = None
) -> Iterator[Array]:
    """The dense rows less `centre`, in blocks that share one buffer."""
    width = rows.X.shape[1]
    size = min(length or block_length(width), rows.stop - rows.start)
    buffer = empty_like_order(rows.X, (size, width), dtype)
    terms = np.zeros((3, width))
    terms[0], terms[1] = centre, 1
    for start in range(rows.start, rows.stop, size):
        stop_if_abandoned()
        stop = min(start + size, rows.stop)
        rescale_into(rows.X, start, stop, terms, buffer, 0)
        yield buffer[: stop - start]


def shard_scatter(rows: Rows, precision: type = np.float64) -> Scatter:
    """The scatter of dense rows, whose products are taken in `precision` and added in float64."""
    count, width = rows.stop - rows.start, rows.X.shape[1]
    sample = rows.features[:: max(1, count // _ORIGIN_ROWS)]
    # Measured from a row, a constant column's mean is exact.
    origin = sample[0] + np.subtract(sample, sample[0], dtype=np.float64).mean(axis=0)
    total, products = np.zeros(width), np.zeros((width, width))
    length = min(count, max(block_length(width), _SCATTER_BLOCK_ROWS))
    ones: Array = np.ones(length, precision)
    for block in centred_blocks(rows, origin, precision, length):
        total += ones[: len(block)] @ block
        products += gram(block)
    products -= np.outer(total, total / count)
    return Scatter(count, origin + total / count, products)


def centred_product(X: Array, centre: Array, matrix: Array) -> Array:
    """(X - centre) matrix, for dense X, which is checked for NaN and infinity on the way."""
    dtype = np.result_type(X, matrix)
    with np.errstate(invalid="ignore", over="ignore"):
        if X.size <= _BLOCK_CELLS:
            product = serial_product((X - centre).astype(dtype, copy=False), matrix)
            refuse_non_finite(X, product.sum())
            return product
        product = np.empty((len(X), matrix.shape[1]), dtype)

        def fill(rows: Rows) -> float:
            if 0 < matrix.shape[1] <= LANES and X.shape[1] >= _NARROWEST_THIN:
                thin_product(rows, centre, matrix, product)
            else:
                _blocked_product(rows, centre, matrix, product)
            return product[rows.start : rows.stop, :1].sum()

        with serial_blas:
            refuse_non_finite(X, shard_rows(read_only(X), min_rows=_ORIGIN_ROWS).sum(fill))
    return product


def _blocked_product(rows: Rows, centre: Array, matrix: Array, out: Array) -> None:
    at = rows.start
    for block in centred_blocks(rows, centre, out.dtype):
        np.matmul(block, matrix, out=out[at : at + len(block)])
        at += len(block)
