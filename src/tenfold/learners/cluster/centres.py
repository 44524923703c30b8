"""Squared distances from rows, dense or sparse, to a few centres."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.distances import (
    SQUARED_DISTANCE,
    TILE_ROWS,
    empty_tile,
    fill_tile,
    panels_per_tile,
    to_panels,
)
from tenfold.core.pairwise import fill
from tenfold.core.shards import Rows
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.simd import (
    fma,
    lane,
    largest_lane,
    load_line,
    lowest_bit,
    mask_bits,
    prefetch,
    select,
    splat_line,
    store,
)

_GATHERED_ROWS = 4 * TILE_ROWS
_BLOCK_CELLS = 1 << 17


class Nearest(NamedTuple):
    """For some rows: the nearest centre, and the squared distances to it and to the next."""

    label: Array
    best: Array
    second: Array

    @classmethod
    def unknown(cls, count: int, dtype: np.dtype) -> "Nearest":
        return cls(np.zeros(count, np.int32), *np.full((2, count), np.inf, dtype))


class DenseCentres:
    """Distances are summed from differences, in the type of the points, which is the rows'."""

    def __init__(self, points: Array) -> None:
        self.points, self._panels = points, to_panels(points)
        # The lanes that pad the last panel must never be nearest.
        self._panels[-1, :, (len(points) - 1) % self._panels.shape[2] + 1 :] = np.inf

    def distances(self, rows: Rows, out: Array) -> None:
        X, tile = rows.features, empty_tile(out.dtype)
        step = len(X) if X.flags.c_contiguous else max(_BLOCK_CELLS // X.shape[1], TILE_ROWS)
        for start in range(0, len(X), step):
            block = read_only(np.ascontiguousarray(X[start : start + step]))
            fill(SQUARED_DISTANCE, block, self._panels, tile, out[start:])

    def nearest(self, X: Array, chosen: Array) -> Nearest:
        found = Nearest.unknown(len(chosen), X.dtype)
        block = np.empty((min(_GATHERED_ROWS, len(chosen)), X.shape[1]), X.dtype)
        _search_dense(X, chosen, self._panels, block, empty_tile(X.dtype), *found)
        return found


class SparseCentres:
    """‖x - c‖² = ‖c‖² + Σ xⱼ (xⱼ - 2 cⱼ) over the stored entries, in float64."""

    def __init__(self, points: Array) -> None:
        self.points, self._panels = points, to_panels(points.astype(np.float64, copy=False))
        self._lengths = np.einsum("pjl,pjl->pl", self._panels, self._panels).ravel()
        self._lengths[len(points) :] = np.inf

    def distances(self, rows: Rows, out: Array) -> None:
        _fill_sparse(_stored(rows.X), self._panels, self._lengths, self._lengths.copy(), out)

    def nearest(self, X: Matrix, chosen: Array) -> Nearest:
        found = Nearest.unknown(len(chosen), np.dtype(np.float64))
        scratch = self._lengths.copy()
        _search_sparse(_stored(X), chosen, self._panels, self._lengths, scratch, *found)
        return found


Centres = DenseCentres | SparseCentres


def _stored(X: Matrix) -> tuple[Array, Array, Array]:
    return read_only(X.data), read_only(X.indices), X.indptr


@inline
def _two_least(values: Array, n_panels: int, lanes: int) -> tuple[int, float, float]:
    """The first position of the least value, that value, and the next. NaN counts as infinite."""
    low = high = splat_line(values, np.inf)
    panel_of = splat_line(values, 0)
    for panel in range(n_panels):
        value = load_line(values, panel * lanes)
        lower = low > value
        high = select(lower, low, select(high > value, value, high))
        low, panel_of = select(lower, value, low), select(lower, panel, panel_of)
    best = -largest_lane(0 - low)
    second = -largest_lane(0 - select(low == best, high, low))
    ties = mask_bits(low == best)
    position = int(lane(panel_of, lowest_bit(ties))) * lanes + lowest_bit(ties)
    while ties & (ties - 1):
        ties &= ties - 1
        position = min(position, int(lane(panel_of, lowest_bit(ties))) * lanes + lowest_bit(ties))
        second = best
    return position, best, second


@inline
def _gather(X: Array, chosen: Array, start: int, block: Array) -> None:
    width, lanes = X.shape[1], 64 // X.itemsize
    whole = width - width % lanes if X.strides[1] == X.itemsize else 0
    for row in range(len(block)):
        source, ahead = chosen[start + row], chosen[min(start + row + len(block), len(chosen) - 1)]
        for column in range(0, whole, lanes):
            prefetch(X, ahead * width + column + lanes - 1)
            store(block, row * width + column, load_line(X, source * width + column))
        prefetch(X, ahead * width)
        for column in range(whole, width):
            block[unsigned(row), unsigned(column)] = X[unsigned(source), unsigned(column)]


@kernel
def _search_dense(
    X: Array,
    chosen: Array,
    panels: Array,
    scratch: Array,
    tile: Array,
    label: Array,
    best: Array,
    second: Array,
) -> None:
    step, lanes = panels_per_tile(panels), panels.shape[2]
    for start in range(0, len(chosen), _GATHERED_ROWS):
        block = scratch[: len(chosen) - start]
        _gather(X, chosen, start, block)
        for panel in range(0, len(panels), step):
            some = panels[panel : panel + step]
            for first in range(0, len(block), TILE_ROWS):
                fill_tile(SQUARED_DISTANCE, block, first, some, tile)
                for row in range(min(TILE_ROWS, len(block) - first)):
                    at = unsigned(start + first + row)
                    position, least, runner_up = _two_least(tile[row], len(some), lanes)
                    second[at] = min(second[at], runner_up, max(best[at], least))
                    if least < best[at]:
                        label[at], best[at] = panel * lanes + position, least


@inline
def _sparse_row(stored: tuple, row: int, panels: Array, lengths: Array, out: Array) -> None:
    (values, columns, row_starts), (n_panels, width, lanes) = stored, panels.shape
    for panel in range(n_panels):
        products, squares = splat_line(panels, 0), 0.0
        for entry in range(row_starts[row], row_starts[row + 1]):
            value, column = np.float64(values[unsigned(entry)]), columns[unsigned(entry)]
            products = fma(load_line(panels, (panel * width + column) * lanes), value, products)
            squares += value * value
        total = load_line(lengths, panel * lanes) + squares - products * 2
        store(out, panel * lanes, select(splat_line(out, 0) > total, 0, total))


@kernel
def _fill_sparse(stored: tuple, panels: Array, lengths: Array, scratch: Array, out: Array) -> None:
    for row in range(len(stored[2]) - 1):
        _sparse_row(stored, row, panels, lengths, scratch)
        for centre in range(out.shape[1]):
            out[row, centre] = scratch[centre]


@kernel
def _search_sparse(
    stored: tuple,
    chosen: Array,
    panels: Array,
    lengths: Array,
    scratch: Array,
    label: Array,
    best: Array,
    second: Array,
) -> None:
    for at in range(len(chosen)):
        _sparse_row(stored, chosen[at], panels, lengths, scratch)
        label[at], best[at], second[at] = _two_least(scratch, len(panels), panels.shape[2])
