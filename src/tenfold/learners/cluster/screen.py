"""Finding most rows' nearest centre in 16-bit integers, and knowing which rows are left in doubt.

Rows and centres are shifted, scaled and rounded, which changes no distance by more than √d. So a
centre that is nearer than the rest by over 2√d is truly the nearest. To keep the sums within 32
bits, points outside a ball are first drawn in to its surface. That takes a centre no farther from
any row inside, so only answers that involve such a point are in doubt.
"""

import math

import numpy as np

from tenfold.core.arrays import Array, aligned_empty, read_only, round_up
from tenfold.core.shards import Rows
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.simd import add_any_order, load_line, pair_products, select, splat_line, store

IN_DOUBT = -1
_LANES, _TILE_CENTRES = 16, 4
_RADIUS = 32_000
# Below x·c - ‖c‖²/2 for any two points of the ball.
_NO_SCORE = -3 * _RADIUS**2 // 2 - 1
_BLOCK_PANELS = 16


class Screen:
    """A shard's rounded rows, in panels. Each int32 holds two coordinates."""

    def __init__(self, rows: Rows) -> None:
        X, count = rows.X, rows.stop - rows.start
        sample = X[rows.start : rows.stop : count // 64 + 1].astype(np.float64)
        self._origin = np.sort(sample, axis=0)[len(sample) // 2]
        # A few outliers must not make the grid coarse for all.
        lengths = np.sort(np.linalg.norm(sample - self._origin, axis=1))
        reach = 3 * float(lengths[len(lengths) * 9 // 10])
        self._scale = _RADIUS / reach if reach > 1e-140 else 1.0
        # The scan compares distances over √2. The 4 allows for the halving of odd squares.
        self._count, self._margin = count, np.float32((2 * math.sqrt(X.shape[1]) + 4) / 2**0.5)
        self._panels, self._halves, self._inside = self._rounded(X, rows.start, count)

    def _rounded(self, X: Array, start: int, count: int) -> tuple[Array, Array, Array]:
        """The panels, half the squared length of each point, and whether it lay in the ball."""
        padded, width = round_up(count, _LANES), round_up(X.shape[1], 2)
        panels = aligned_empty((padded // _LANES, width // 2, _LANES), np.int32)
        halves, inside = np.full(padded, -_NO_SCORE, np.int32), np.zeros(padded, bool)
        scratch = np.zeros(width), np.zeros((_LANES, width), np.int16)
        grid = self._origin, self._scale
        _round(X, start, *grid, *scratch, scratch[1].view(np.int32), panels, halves[:count], inside)
        return panels, halves, inside

    def nearest(self, points: Array) -> Array:
        """The nearest of the points to each row, or `IN_DOUBT`."""
        panels, halves, inside = self._rounded(read_only(points), 0, len(points))
        count, label = round_up(len(points), _TILE_CENTRES), np.empty(len(self._halves), np.int32)
        centres = panels.transpose(0, 2, 1).reshape(len(halves), -1)[:count].copy()
        centres[len(points) :] = 0
        rows = self._panels, self._halves, self._inside
        best, second = np.empty((2, _BLOCK_PANELS * _LANES), np.int32)
        _scan(*rows, centres, halves, inside, self._margin, best, second, label)
        return label[: self._count]


@kernel
def _round(
    X: Array,
    start: int,
    origin: Array,
    scale: float,
    scaled: Array,
    block: Array,
    pairs: Array,
    panels: Array,
    halves: Array,
    inside: Array,
) -> None:
    """`pairs` is `block`, read as int32."""
    radius = _RADIUS - np.sqrt(X.shape[1])
    for panel in range(len(panels)):
        for row in range(panel * _LANES, min((panel + 1) * _LANES, len(halves))):
            x, rounded, squares, total = X[start + row], block[row % _LANES], 0.0, np.int32(0)
            for column in range(len(x)):
                scaled[column] = (x[column] - origin[column]) * scale
                squares = add_any_order(squares, scaled[column] * scaled[column])
            inside[row] = squares <= radius * radius
            shrink = 1.0 if inside[row] else radius / np.sqrt(squares)
            for column in range(len(x)):
                value = np.int32(np.rint(scaled[column] * shrink))
                rounded[column], total = value, np.int32(total + value * value)
            halves[row] = total >> 1
        for pair in range(pairs.shape[1]):
            for place in range(_LANES):
                panels[unsigned(panel), pair, place] = pairs[place, pair]


@inline
def _rank(ranking: tuple, score: Array, centre: int) -> tuple:
    best, second, label = ranking
    lower = select(score > best, best, score)
    second = select(lower > second, lower, second)
    return select(score > best, score, best), second, select(score > best, centre, label)


@inline
def _two_best(panels: Array, panel: int, centres: Array, halves: Array) -> tuple:
    """For 16 rows: the two largest x·c - ‖c‖²/2, and the centre that has the largest."""
    width, nothing = panels.shape[1], splat_line(panels, _NO_SCORE)
    ranking = nothing, nothing, splat_line(panels, 0)
    for c in range(0, len(centres), _TILE_CENTRES):
        c0, c1, c2, c3 = centres[c], centres[c + 1], centres[c + 2], centres[c + 3]
        s0 = s1 = s2 = s3 = splat_line(panels, 0)
        for k in range(width):
            x = load_line(panels, (panel * width + k) * _LANES)
            s0, s1 = s0 + pair_products(x, c0[k]), s1 + pair_products(x, c1[k])
            s2, s3 = s2 + pair_products(x, c2[k]), s3 + pair_products(x, c3[k])
        ranking = _rank(_rank(ranking, s0 - halves[c], c), s1 - halves[c + 1], c + 1)
        ranking = _rank(_rank(ranking, s2 - halves[c + 2], c + 2), s3 - halves[c + 3], c + 3)
    return ranking


@kernel
def _scan(
    panels: Array,
    halves: Array,
    inside: Array,
    centres: Array,
    centre_halves: Array,
    centre_inside: Array,
    margin: np.float32,
    best: Array,
    second: Array,
    label: Array,
) -> None:
    for first in range(0, len(panels), _BLOCK_PANELS):
        n_panels, top = min(_BLOCK_PANELS, len(panels) - first), first * _LANES
        for at in range(n_panels):
            largest, next_largest, winner = _two_best(panels, first + at, centres, centre_halves)
            # Half the squared distances.
            store(best, at * _LANES, load_line(halves, top + at * _LANES) - largest)
            store(second, at * _LANES, load_line(halves, top + at * _LANES) - next_largest)
            store(label, top + at * _LANES, winner)
        labels, trusted = label[top:], inside[top:]
        for row in range(n_panels * _LANES):
            labels[row] = labels[row] if centre_inside[unsigned(labels[row])] else IN_DOUBT
        for row in range(n_panels * _LANES):
            lead = np.sqrt(np.float32(second[row])) - np.sqrt(abs(np.float32(best[row])))
            labels[row] = labels[row] if (lead > margin) & trusted[row] else IN_DOUBT
