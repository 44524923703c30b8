"""An interior-point method for a working set that is too ill-conditioned for pairwise steps.

Unscaled columns under a linear or polynomial kernel, or a very large C, would take SMO hours. This
takes some twenty factorisations whatever the conditioning.
"""

import numpy as np
from scipy import linalg

from tenfold.core.arrays import Array

_EPSILON = np.finfo(np.float64).eps
_MOST_ITERATIONS = 60
_ACCURACY = 1e-12
_TO_BOUNDARY = 0.995
# Without an upper bound, how many times larger the coefficients may grow in one go.
_GROWTH = 100


def solve_box(
    K: Array, residual: Array, coef: Array, low: Array, high: Array, epsilon: float
) -> Array | None:
    """Better coefficients with the same sum, each on its present side of 0, if it finds any."""
    between = (coef > low) & (coef < high) & (coef != 0)
    level = np.median(residual[between] if between.any() else residual)
    wants_up = (high > 0) & ((low == 0) | (residual < level))
    side = np.where(coef != 0, np.sign(coef), np.where(wants_up, 1.0, -1.0))
    room = np.where(side > 0, high, -low)
    room = np.where(np.isinf(room), _GROWTH * abs(coef).max(), room)
    # In terms of x = |β| / room, which lies between 0 and 1.
    unit, start = side * room, abs(coef) / room
    Q, slope = K * np.outer(unit, unit), unit * (residual - level + epsilon * side)
    with np.errstate(all="ignore"):
        x = _minimise(Q, slope, start, unit / room.max())
        step = x - start
        rounding = _EPSILON * (np.sqrt(abs(Q.diagonal())) @ abs(step)) ** 2
        return x * unit if slope @ step + step @ Q @ step / 2 < -rounding else None


def _minimise(Q: Array, slope: Array, start: Array, normal: Array) -> Array:
    """Mehrotra's predictor and corrector, for the quadratic around `start`, with normal·x fixed."""
    n, total, scale = len(start), float(normal @ start), abs(slope).max()
    # Each variable's distance from its two bounds, and their multipliers.
    gaps, prices, shift = np.full((2, n), 0.5), np.full((2, n), scale), 0.0
    signs = np.array([[1.0], [-1.0]])
    jitter = 8 * np.sqrt(n) * _EPSILON * Q.diagonal()
    for _ in range(_MOST_ITERATIONS):
        mean = (gaps * prices).mean()
        if mean < _ACCURACY * scale:
            break
        system = Q + np.diag((prices / gaps).sum(axis=0) + jitter)
        factor, failed = linalg.lapack.dpotrf(system, overwrite_a=True)
        if failed:
            break
        gradient = slope + Q @ (gaps[0] - start) + shift * normal
        along = linalg.lapack.dpotrs(factor, normal)[0]
        wanted = np.zeros((2, n))
        for _ in ("predictor", "corrector"):
            free = linalg.lapack.dpotrs(factor, (signs * wanted / gaps).sum(axis=0) - gradient)[0]
            shift_step = (normal @ (gaps[0] + free) - total) / (normal @ along)
            gap_steps = signs * (free - shift_step * along)
            price_steps = (wanted - prices * gap_steps) / gaps - prices
            steepest = max((-gap_steps / gaps).max(), (-price_steps / prices).max())
            length = _TO_BOUNDARY / max(steepest, _TO_BOUNDARY)
            reached = ((gaps + length * gap_steps) * (prices + length * price_steps)).mean()
            wanted = (reached / mean) ** 3 * mean - gap_steps * price_steps
        gaps, prices = gaps + length * gap_steps, prices + length * price_steps
        shift += length * shift_step
    return _onto_bounds(gaps, prices / scale, normal, total, start)


def _onto_bounds(gaps: Array, prices: Array, normal: Array, total: float, start: Array) -> Array:
    """Put on its bound each variable that presses on one. The rest keep the sum as it was."""
    at_zero, at_one = gaps < prices
    x = np.where(at_zero, 0.0, np.where(at_one, 1.0, gaps[0]))
    freedom = x * (1 - x) * normal
    if freedom.any():
        x += freedom * (total - normal @ x) / (normal @ freedom)
    holds = abs(normal @ x - total) < _ACCURACY and ((x >= 0) & (x <= 1)).all()
    return x if holds else start
