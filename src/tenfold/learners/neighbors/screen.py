"""A scan that rules out most rows in 16-bit integers, and measures the rest exactly.

Rows are shifted, scaled by s, clipped to a cube and rounded. Clipping brings no two rows further
apart, and rounding moves each by at most √d / 2, so the rounded rows Q and X of q and x obey

    ‖Q - X‖ ≤ s ‖q - x‖ + √d.

So x can lie within r of q only if Q·X - ‖X‖²/2 ≥ (‖Q‖² - (s r + √d)²) / 2. The left side is exact
in 32 bits. A poor shift or scale lets more rows through, but never loses one.
"""

import math

import numpy as np

from tenfold.core.arrays import Array, aligned_empty, read_only, round_up
from tenfold.core.distances import to_panels
from tenfold.learners.neighbors.found import Found, bound, keep, would_keep
from tenfold.learners.neighbors.measures import COSINE, EUCLIDEAN, Measure, pair_key
from tenfold.native.jit import inline, kernel, signed, stage
from tenfold.native.simd import clamp, load_line, lowest_bit, mask_bits, pair_products
from tenfold.native.threads import parallel_map

SCREEN_KINDS = (EUCLIDEAN, COSINE)
_LANES, _TILE_ROWS = 16, 4
_LEAST, _MOST = -(2**31), 2**31 - 1
_SAMPLE_ROWS = 100
_PIECE_VALUES = 1 << 18
# The panels that all queries of a batch pass over stay in the second-level cache.
_STRETCH_BYTES = 1 << 17
# Covers the floating-point rounding of keys and of scaled rows.
_SLACK = 1 + 1e-6


class ScreenIndex:
    def __init__(self, X: Array, measure: Measure) -> None:
        self.measure, self.shape, self.cost, self._X = measure, X.shape, X.size // 8, X
        self._grid = _choose_grid(X)
        n_panels = -(-len(X) // _LANES)
        # If sorted rows came in order, each would be the nearest so far.
        places = np.argsort(np.arange(n_panels) * (math.sqrt(5) - 1) / 2 % 1)
        firsts = np.argsort(places) * _LANES
        panels = aligned_empty((n_panels, (X.shape[1] + 1) // 2, _LANES), np.int32)
        offsets = np.empty((n_panels, _LANES), np.int32)
        step = max(1, _PIECE_VALUES // (_LANES * X.shape[1]))

        def pack(first: int) -> None:
            pairs, squares = self._round(X[first * _LANES : (first + step) * _LANES], _LANES)
            panels[places[first : first + step]] = to_panels(pairs)
            offsets[places[first : first + step]] = -(squares // 2).reshape(-1, _LANES)

        parallel_map(pack, range(0, n_panels, step))
        self._screen: tuple[Array, Array, Array] = panels, offsets, firsts

    def search(self, queries: Array, found: Found) -> None:
        pairs, squares = self._round(queries, _TILE_ROWS)
        floors = np.empty(len(pairs), np.int32)
        scale = self._grid[1]
        _scan(self.measure, self._X, *self._screen, queries, scale, pairs, squares, floors, found)

    def _round(self, X: Array, multiple: int) -> tuple[Array, Array]:
        """Rounded rows with two coordinates in each int32, and their squared lengths; padded."""
        rounded = np.zeros((round_up(len(X), multiple), round_up(X.shape[1], 2)), np.int16)
        squares = np.zeros(len(rounded), np.int64)
        _round_rows(X, *self._grid, rounded, squares)
        return rounded.view(np.int32), squares


def _choose_grid(X: Array) -> tuple[Array, float, float]:
    """The cube's centre, the scale, and the largest coordinate L, for which 3 d L² / 2 < 2³¹."""
    largest = min(2**15 - 1, math.isqrt(2**32 // (3 * X.shape[1] + 1)))
    sample = X[:: -(-len(X) // _SAMPLE_ROWS)].astype(np.float64)
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    with np.errstate(over="ignore"):
        reaches = np.sort(abs(sample - centre).max(axis=1))
    # A few outliers must not make the grid coarse for all.
    reaches = reaches[reaches > 0]
    reach = 4 * float(reaches[len(reaches) * 9 // 10]) if len(reaches) else 1.0
    return read_only(centre), largest / min(max(reach, 1e-140), 1e300), float(largest)


@kernel
def _round_rows(
    X: Array, centre: Array, scale: float, largest: float, rounded: Array, squares: Array
) -> None:
    for row in range(len(X)):
        total = 0
        for k in range(X.shape[1]):
            value = np.int32(np.rint(clamp((X[row, k] - centre[k]) * scale, -largest, largest)))
            rounded[row, k] = value
            total += signed(value * value)
        squares[row] = total


@kernel
def _scan(
    measure: Measure,
    X: Array,
    panels: Array,
    offsets: Array,
    firsts: Array,
    queries: Array,
    scale: float,
    pairs: Array,
    squares: Array,
    floors: Array,
    found: Found,
) -> None:
    factor = 2 if measure.kind == COSINE else 1
    for query in range(len(floors)):
        floors[query] = _LEAST if query < len(queries) else _MOST
    stretch = max(1, _STRETCH_BYTES // (64 * panels.shape[1]))
    for start in range(0, len(panels), stretch):
        end = min(start + stretch, len(panels))
        for top in range(0, len(pairs), _TILE_ROWS):
            panel, passed = _next_to_pass(panels, offsets, start, end, pairs, floors, top)
            while passed:
                for row in range(_TILE_ROWS):
                    query, lanes = top + row, (passed >> (row * _LANES)) & 0xFFFF
                    if lanes:
                        _measure(measure, X, firsts[panel], lanes, queries[query], found, query)
                        reach = math.sqrt(bound(found, query) * factor)
                        floors[query] = _floor(squares[query], scale * reach, X.shape[1])
                panel, passed = _next_to_pass(panels, offsets, panel + 1, end, pairs, floors, top)


@inline
def _floor(square: int, reach: float, width: int) -> float:
    """What Q·X - ‖X‖²/2 exceeds for every row within the scaled `reach`."""
    return max((square - ((reach + math.sqrt(width)) * _SLACK) ** 2) / 2 - 2, _LEAST)


@stage
def _next_to_pass(
    panels: Array, offsets: Array, start: int, end: int, pairs: Array, floors: Array, top: int
) -> tuple[int, int]:
    """The first panel with a row that passes for one of four queries, and 16 bits for each."""
    width = panels.shape[1]
    q0, q1, q2, q3 = pairs[top], pairs[top + 1], pairs[top + 2], pairs[top + 3]
    f0, f1, f2, f3 = floors[top], floors[top + 1], floors[top + 2], floors[top + 3]
    for panel in range(start, end):
        s0 = s1 = s2 = s3 = load_line(offsets, panel * _LANES)
        for k in range(width):
            z = load_line(panels, (panel * width + k) * _LANES)
            s0, s1 = s0 + pair_products(z, q0[k]), s1 + pair_products(z, q1[k])
            s2, s3 = s2 + pair_products(z, q2[k]), s3 + pair_products(z, q3[k])
        if mask_bits((s0 > f0) | (s1 > f1) | (s2 > f2) | (s3 > f3)):
            low = mask_bits(s0 > f0) | mask_bits(s1 > f1) << 16
            return panel, low | mask_bits(s2 > f2) << 32 | mask_bits(s3 > f3) << 48
    return end, 0


@inline
def _measure(
    measure: Measure, X: Array, first: int, lanes: int, x: Array, found: Found, query: int
) -> None:
    while lanes:
        index = first + lowest_bit(lanes)
        lanes &= lanes - 1
        # Once k copies of the query are found, no later row can win.
        if index >= len(X) or not would_keep(found, query, 0.0, index):
            return
        key = pair_key(measure, x, X[index])
        if would_keep(found, query, key, index):
            keep(found, query, key, index)
