"""Distances and inner products between many rows and many points, a tile at a time.

The points are stored in panels: a cache line holds one coordinate of 16 float32 or 8 float64
points. Every pair's sum runs over the coordinates in order, so it has the same bits in any tile.
Distances are summed from differences, which lose no digits far from the origin.
"""

import numpy as np

from tenfold.core.arrays import Array, aligned_empty
from tenfold.native.jit import inline, stage
from tenfold.native.simd import fma, load_line, splat_line, store

PRODUCT, SQUARED_DISTANCE = range(2)
TILE_ROWS = 6
TILE_POINTS = 512
# The panels that every row of a block passes over stay in the second-level cache.
_STRETCH_BYTES = 1 << 18


def to_panels(points: Array) -> Array:
    """The points as (panels, coordinates, lanes). The last panel is padded with zeros."""
    (n_points, width), lanes = points.shape, 64 // points.itemsize
    n_full, rest = divmod(n_points, lanes)
    panels = aligned_empty((n_full + (rest > 0), width, lanes), points.dtype)
    panels[:n_full] = points[: n_points - rest].reshape(n_full, lanes, width).transpose(0, 2, 1)
    if rest:
        panels[-1, :, :rest], panels[-1, :, rest:] = points[-rest:].T, 0
    return panels


def empty_tile(dtype: np.dtype) -> Array:
    return aligned_empty((TILE_ROWS, TILE_POINTS), dtype)


@inline
def panels_per_tile(panels: Array) -> int:
    return max(1, min(TILE_POINTS // panels.shape[2], _STRETCH_BYTES // (64 * panels.shape[1])))


@stage
def fill_tile(measure: int, rows: Array, first: int, panels: Array, tile: Array) -> None:
    """tile[r, j] = the measure between row `first` + r and point j of these few panels.

    The rows are C-contiguous and of the panels' type. Past the last row, it is repeated.
    """
    last, (n_panels, width, lanes) = len(rows) - 1, panels.shape
    x0, x1, x2 = rows[first], rows[min(first + 1, last)], rows[min(first + 2, last)]
    x3, x4 = rows[min(first + 3, last)], rows[min(first + 4, last)]
    x5 = rows[min(first + 5, last)]
    for panel in range(n_panels):
        s0 = s1 = s2 = s3 = s4 = s5 = splat_line(panels, 0)
        if measure == PRODUCT:
            for k in range(width):
                z = load_line(panels, (panel * width + k) * lanes)
                s0, s1, s2 = fma(z, x0[k], s0), fma(z, x1[k], s1), fma(z, x2[k], s2)
                s3, s4, s5 = fma(z, x3[k], s3), fma(z, x4[k], s4), fma(z, x5[k], s5)
        else:
            for k in range(width):
                z = load_line(panels, (panel * width + k) * lanes)
                s0, s1 = _add_square(s0, z - x0[k]), _add_square(s1, z - x1[k])
                s2, s3 = _add_square(s2, z - x2[k]), _add_square(s3, z - x3[k])
                s4, s5 = _add_square(s4, z - x4[k]), _add_square(s5, z - x5[k])
        for row, sums in enumerate((s0, s1, s2, s3, s4, s5)):
            store(tile, row * TILE_POINTS + panel * lanes, sums)


@inline
def _add_square(total: Array, difference: Array) -> Array:
    return fma(difference, difference, total)
