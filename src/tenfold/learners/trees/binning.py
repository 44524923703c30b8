"""Numbers as bytes, by a table of edges.

A value's distance from its column's middle edge, as a float with few digits, is a *cell*. Each
cell knows the first bin that it reaches into, so one look-up and a comparison place most values.
"""

from typing import NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.edges import MAX_BINS
from tenfold.learners.trees.layout import LARGEST
from tenfold.native.jit import inline, kernel, signed, unsigned
from tenfold.native.simd import prefetch, reinterpret

# On each side of the middle: 16 powers of two, of 64 cells each.
_SIDE = 1024
_DROPPED_BITS = 23 - 6
_BLANK_CELL = 2 * _SIDE
_TILE_ROWS = 128
_CACHE_LINE = 64


class Binner(NamedTuple):
    columns: Array  # which of X's columns each row of the tables is for
    edges: Array
    middles: Array
    nearest: Array  # the bits of the smallest distance that has a cell of its own
    first_bins: Array  # (columns, cells)

    @classmethod
    def build(cls, columns: Array, edges: Array) -> Self:
        n = len(columns)
        first_bins = np.empty((n, _BLANK_CELL + 1), np.uint8)
        binner = cls(columns, edges, np.empty(n), np.empty(n, np.int32), first_bins)
        _index_cells(binner)
        return binner

    def bin_into(self, X: Array, start: int, stop: int, bins: Array, at: int) -> None:
        """Fill `bins[i, at:]` with the bins of X[start:stop, columns[i]]."""
        scratch = np.empty(_TILE_ROWS), np.empty(_TILE_ROWS, np.int32)
        _bin_rows(self, X, start, stop, bins, at, *scratch)


@inline
def _coarse_bits(distance: float | np.float32) -> np.int32:
    return np.int32(reinterpret(abs(np.float32(distance)), np.int32) >> _DROPPED_BITS)


@inline
def _cell(value: float, middle: float, nearest: np.int32) -> np.int32:
    """It never falls as the value rises."""
    distance = np.float32(value - middle)
    out = min(max(np.int32(_coarse_bits(distance) - nearest), np.int32(0)), np.int32(_SIDE - 1))
    cell = np.int32(_SIDE - 1 - out) if distance < 0 else np.int32(_SIDE + out)
    return cell if distance == distance else np.int32(_BLANK_CELL)


@kernel
def _index_cells(binner: Binner) -> None:
    for column in range(len(binner.columns)):
        edges, first_bins = binner.edges[column], binner.first_bins[column]
        n_edges = 0
        while edges[n_edges + 1] < LARGEST:
            n_edges += 1
        middle = edges[(n_edges + 1) // 2] if abs(edges[(n_edges + 1) // 2]) < LARGEST else 0.0
        # A few far edges may share the outermost cells, and leave the rest their resolution.
        reach = max(edges[n_edges - n_edges // 16] - middle, middle - edges[1 + n_edges // 16])
        nearest = np.int32(_coarse_bits(4 * reach) - _SIDE)
        binner.middles[column], binner.nearest[column] = middle, nearest
        start = 0
        for bin_ in range(1, n_edges + 2):
            stop = (
                signed(_cell(edges[bin_], middle, nearest)) + 1 if bin_ <= n_edges else _BLANK_CELL
            )
            cells = first_bins[start:stop]
            for cell in range(len(cells)):
                cells[cell] = bin_
            start = stop
        first_bins[_BLANK_CELL] = 0


@kernel
def _bin_rows(
    binner: Binner,
    X: Array,
    start: int,
    stop: int,
    bins: Array,
    at: int,
    values: Array,
    cells: Array,
) -> None:
    n_columns, per_line = len(binner.columns), _CACHE_LINE // X.itemsize
    # Reading X by columns hides from the processor which rows come next, so each column asks for
    # its share of the next tile.
    share = -(-_TILE_ROWS * X.shape[1] // max(n_columns, 1))
    share = share if X.strides[1] == X.itemsize and 8 * n_columns >= X.shape[1] else 0
    for first in range(start, stop, _TILE_ROWS):
        n_rows = min(_TILE_ROWS, stop - first)
        for index in range(n_columns):
            source, target = X[first:, binner.columns[index]], bins[index, at + first - start :]
            for row in range(n_rows):
                values[row] = source[row]
            for offset in range(0, share, per_line):
                prefetch(X, (first + _TILE_ROWS) * X.shape[1] + index * share + offset)
            middle, nearest = binner.middles[index], binner.nearest[index]
            for row in range(n_rows):
                values[row] = LARGEST if values[row] > LARGEST else values[row]
                cells[row] = _cell(values[row], middle, nearest)
            edges, first_bins = binner.edges[index], binner.first_bins[index]
            for row in range(n_rows):
                value, bin_ = values[row], unsigned(first_bins[unsigned(cells[row])])
                bin_ += unsigned(value > edges[bin_])
                if value > edges[bin_]:
                    bin_ = _search(edges, value)
                target[row] = bin_


@inline
def _search(edges: Array, value: float) -> int:
    """For a cell that holds several edges."""
    bin_, step = unsigned(0), unsigned((MAX_BINS + 1) // 2)
    while step:
        bin_ += step * unsigned(value > edges[bin_ + step])
        step >>= unsigned(1)
    return bin_ + unsigned(1)
