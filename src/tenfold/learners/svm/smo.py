"""Sequential minimal optimisation of the dual, on a few variables whose kernel matrix is at hand.

Each step raises one coefficient and lowers another by as much. The first has the least slope, and
the second is the partner that gains most (Fan, Chen and Lin, 2005).
"""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.jit import inline, kernel
from tenfold.native.simd import (
    clamp,
    fma,
    lane,
    largest_lane,
    load_line,
    lowest_bit,
    mask_bits,
    select,
    splat_line,
    store,
)

# The rows of the work array, which is padded like the matrix to whole vectors.
RESIDUAL, RISE, FALL, DIAGONAL = range(4)
_LEAST_CURVATURE = 1e-12


@inline
def rise_offset(coef: float, high: float, epsilon: float) -> float:
    """What the slope for raising a coefficient adds to its residual; infinite at its bound."""
    return np.inf if coef >= high else (epsilon if coef >= 0 else -epsilon)


@inline
def fall_offset(coef: float, low: float, epsilon: float) -> float:
    return -np.inf if coef <= low else (epsilon if coef > 0 else -epsilon)


@kernel
def slopes(
    residual: Array, coef: Array, low: Array, high: Array, epsilon: float, out: Array
) -> tuple[float, float]:
    """Fill in the slopes for rising and for falling, and return the least and the greatest."""
    least, greatest = np.inf, -np.inf
    for i in range(len(coef)):
        out[0, i] = residual[i] + rise_offset(coef[i], high[i], epsilon)
        out[1, i] = residual[i] + fall_offset(coef[i], low[i], epsilon)
        least, greatest = min(least, out[0, i]), max(greatest, out[1, i])
    return least, greatest


@kernel
def take_steps(
    K: Array,
    work: Array,
    coef: Array,
    low: Array,
    high: Array,
    epsilon: float,
    tol: float,
    most_steps: int,
) -> int:
    """Improve `coef` and its residuals until no pair's slopes differ by `tol`. Counts the steps."""
    residual, rise, fall, diagonal = work[RESIDUAL], work[RISE], work[FALL], work[DIAGONAL]
    for i in range(len(residual)):
        rise[i], fall[i], diagonal[i] = np.inf, -np.inf, 1
    for i in range(len(coef)):
        rise[i] = rise_offset(coef[i], high[i], epsilon)
        fall[i], diagonal[i] = fall_offset(coef[i], low[i], epsilon), K[i, i]
    i = _update_and_find_least(residual, rise, K[0], K[0], 0.0)
    for n_steps in range(most_steps):
        least = residual[i] + rise[i]
        j, widest = _best_partner(residual, fall, diagonal, K[i], least, diagonal[i])
        if not widest > tol or i >= len(coef) or j >= len(coef):
            return n_steps
        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2 * K[i, j], _LEAST_CURVATURE)
        # The slope changes at 0, so a step stops there as at a bound.
        top, bottom = 0.0 if coef[i] < 0 else high[i], 0.0 if coef[j] > 0 else low[j]
        step = min((residual[j] + fall[j] - least) / curvature, top - coef[i], coef[j] - bottom)
        coef[i] = top if step == top - coef[i] else coef[i] + step
        coef[j] = bottom if step == coef[j] - bottom else coef[j] - step
        for k in (i, j):
            rise[k] = rise_offset(coef[k], high[k], epsilon)
            fall[k] = fall_offset(coef[k], low[k], epsilon)
        i = _update_and_find_least(residual, rise, K[i], K[j], step)
    return most_steps


@inline
def _update_and_find_least(
    residual: Array, rise: Array, raised: Array, lowered: Array, step: float
) -> int:
    best, starts = splat_line(rise, -np.inf), splat_line(rise, 0)
    for start in range(0, len(residual), 64 // residual.itemsize):
        change = load_line(raised, start) - load_line(lowered, start)
        updated = fma(change, step, load_line(residual, start))
        store(residual, start, updated)
        descent = 0 - updated - load_line(rise, start)
        better = descent > best
        best, starts = select(better, descent, best), select(better, start, starts)
    return _position_of_largest(best, starts)


@inline
def _best_partner(
    residual: Array, fall: Array, diagonal: Array, row: Array, least: float, own: float
) -> tuple[int, float]:
    """The j with the largest gap² / curvature, and the widest gap of all."""
    best = starts = widest = splat_line(fall, 0)
    for start in range(0, len(residual), 64 // residual.itemsize):
        gap = clamp(load_line(residual, start) + load_line(fall, start) - least, 0, np.inf)
        curvature = fma(load_line(row, start), -2, load_line(diagonal, start) + own)
        gain = gap * gap / clamp(curvature, _LEAST_CURVATURE, np.inf)
        better = gain > best
        best, starts = select(better, gain, best), select(better, start, starts)
        widest = select(gap > widest, gap, widest)
    return _position_of_largest(best, starts), largest_lane(widest)


@inline
def _position_of_largest(best: Array, starts: Array) -> int:
    position = lowest_bit(mask_bits(best == largest_lane(best)))
    return int(lane(starts, position)) + position
