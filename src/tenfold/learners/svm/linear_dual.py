"""A linear machine by coordinate ascent on its dual, after Hsieh and others (2008).

With signs s and costs c, it maximises Σ α - ‖β‖² / 2 - Σ α² / 4c over α ≥ 0, where β = Σ α s x.
For the plain hinge, the last term is replaced by the bound α ≤ c.
"""

import math
from typing import Any

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import refuse_non_finite
from tenfold.core.steps import shuffle
from tenfold.core.stored import canonical
from tenfold.learners.linear.rows import FlatRows, add_row, dot, fetch_ahead, span, stretches
from tenfold.native.jit import kernel
from tenfold.native.simd import prefetch

# What is known of a row lies together, so that a visit misses the cache once.
_ALPHA, _SIGN, _COST, _LENGTH = range(4)
_GAP, _DUAL, _VIOLATION = range(3)
# Rows that were set aside come back once the gap of the others has fallen by this factor.
_RECALL = 30


class DualRows:
    """What every class and every C shares. `scaling` is the constant column, or 0 for none."""

    def __init__(self, X: Matrix, scaling: float) -> None:
        X = X if isinstance(X, np.ndarray) else canonical(X)
        self.flat, self.scaling, self.width = FlatRows.of(X), scaling, X.shape[1]
        ones = np.ones(self.width)
        self.lengths = self.flat.squared_lengths(X.shape, ones, 0 * ones) + scaling**2
        refuse_non_finite(X, self.lengths.sum())


class DualAscent:
    """One class against the rest. Each call of `solve` starts from the last one's α."""

    def __init__(self, rows: DualRows, y: Array, weight: Array | None, squared: bool) -> None:
        self.rows, self.weight, self.squared, self.C = rows, weight, squared, 0.0
        self._state = np.zeros((len(y), 4))
        self._state[:, _SIGN], self._state[:, _LENGTH] = np.where(y, 1.0, -1.0), rows.lengths
        self._point = np.zeros(rows.width + 1)

    @property
    def answer(self) -> tuple[Array, float]:
        return self._point[:-1].copy(), self._point[-1] * self.rows.scaling

    def solve(self, C: float, gap: float, max_iter: int, seed: int) -> tuple[int, bool]:
        """Sweep until the duality gap is this share of the objective. Gives sweeps and success."""
        self.C = C
        self._state[:, _COST] = C if self.weight is None else C * self.weight
        everyone = np.flatnonzero(self._state[:, _COST])
        active, limit, goal, dual = everyone.copy(), math.inf, 0.0, self._dual()
        for sweep in range(max_iter):
            whole = len(active) == len(everyone)
            shuffle(active, seed + sweep)
            active, sums = self._sweep(active, limit)
            dual, limit = dual + sums[_DUAL], sums[_VIOLATION]
            if whole:
                if sums[_GAP] <= gap * dual:
                    return sweep + 1, True
                goal = max(sums[_GAP] / _RECALL, gap * dual / 2)
            elif sums[_GAP] <= goal:
                active = everyone.copy()
        return max_iter, False

    def _dual(self) -> float:
        alpha, cost = self._state[:, _ALPHA], self._state[:, _COST]
        if not alpha.any():
            return 0.0
        softness = (alpha[cost > 0] ** 2 / cost[cost > 0]).sum() / 4 if self.squared else 0.0
        return float(alpha.sum() - softness - np.square(self._point).sum() / 2)

    def _sweep(self, active: Array, limit: float) -> tuple[Array, Array]:
        flat, sums, n_kept = self.rows.flat, np.zeros(3), 0
        settings = (self.squared, self.rows.scaling, limit)
        for part in stretches(active, len(flat.values) / len(self._state)):
            kept = active[n_kept:]
            n_kept += _visit(*flat, part, kept, self._state, self._point, *settings, sums)
        return active[:n_kept], sums


@kernel
def _visit(
    values: Array,
    columns: Any,
    starts: Any,
    order: Array,
    kept: Array,
    state: Array,
    point: Array,
    squared: bool,
    scaling: float,
    limit: float,
    sums: Array,
) -> int:
    """Maximise over each row's α. Rows that press on a bound harder than `limit` are not kept."""
    width, n_kept = len(point) - 1, 0
    gap, rise, violation, constant = 0.0, 0.0, sums[_VIOLATION], point[width]
    for visit in range(len(order)):
        prefetch(state, 4 * fetch_ahead(values, columns, starts, width, order, visit))
        row = order[visit]
        alpha, sign, cost = state[row, _ALPHA], state[row, _SIGN], state[row, _COST]
        softness, bound = (0.5 / cost, np.inf) if squared else (0.0, cost)
        start, count = span(starts, row, width)
        shortfall = 1 - sign * (dot(values, columns, start, count, point) + scaling * constant)
        slope = shortfall - softness * alpha
        if (alpha == 0 and slope < -limit) or (alpha == bound and slope > limit):
            continue
        kept[n_kept] = row
        n_kept += 1

        hinge = max(shortfall, 0.0)
        gap += cost * hinge * (hinge if squared else 1) - alpha * (slope + softness * alpha / 2)
        curvature = state[row, _LENGTH] + softness
        new = min(max(alpha + slope / curvature, 0.0), bound)
        if new != alpha:
            step, state[row, _ALPHA] = new - alpha, new
            rise += step * (slope - curvature * step / 2)
            violation = max(violation, abs(slope))
            add_row(values, columns, start, count, sign * step, point)
            constant += sign * step * scaling
    point[width] = constant
    sums[_GAP] += gap
    sums[_DUAL] += rise
    sums[_VIOLATION] = violation
    return n_kept
