"""A linear machine by exact Newton steps, where rows or columns are few. Scale does not matter.

The gradient is β - Σ α s x, where α = clip(anchor + stiffness × shortfall, 0, bound) and the
shortfall is 1 - s xβ. The squared hinge has anchor 0, stiffness 2c and no bound. The hinge has the
bound c, and is reached by the augmented Lagrangian method: anchor at the last α, and stiffen.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import refuse_non_finite
from tenfold.core.errors import InputError
from tenfold.core.optimisers import Minimum
from tenfold.learners.linear.design import block_rows
from tenfold.native.threads import stop_if_abandoned

_STIFFENING, _MOST_STIFFENINGS = 5.0, 16
# Keeps a matrix of collinear columns or repeated rows positive definite through rounding.
_JITTER = 1e-13
_ROUNDING = 1e-14
# A step that leads uphill by this share of the objective was lost to ill conditioning.
_LOST = 1e-6


class NewtonRows:
    """What every class and every C shares: X with its constant column, which may be 0."""

    def __init__(self, X: Matrix, scaling: float) -> None:
        self.design = np.empty((X.shape[0], X.shape[1] + 1))
        self.design[:, :-1] = X if isinstance(X, np.ndarray) else X.toarray()
        self.design[:, -1] = scaling
        if not np.isfinite(squares := np.vdot(self.design, self.design)):
            refuse_non_finite(X, squares)
            raise InputError("X holds values too large to square. Rescale them.")

    @functools.cached_property
    def gram(self) -> Array:
        return self.design @ self.design.T


class _Springs(NamedTuple):
    anchor: Array
    stiffness: Array
    bound: Array | float

    def pull(self, shortfall: Array) -> Array:
        return np.minimum(np.maximum(self.anchor + self.stiffness * shortfall, 0), self.bound)


class Newton:
    """One class against the rest, with a cost c for each row."""

    def __init__(self, rows: NewtonRows, y: Array, cost: Array, tol: float, max_iter: int) -> None:
        self.rows, self.sign, self.cost = rows, np.where(y, 1.0, -1.0), cost
        self.tol, self.max_iter, self.n_iter = tol, max_iter, 0

    def squared_hinge(self, start: Array) -> Minimum:
        return self._relax(start, _Springs(np.zeros_like(self.cost), 2 * self.cost, np.inf))

    def hinge(self, start: Array, gap: float) -> Minimum:
        """It stops when the duality gap is this share of the objective."""
        point, springs = start, _Springs(np.zeros_like(self.cost), self.cost, self.cost)
        for _ in range(_MOST_STIFFENINGS):
            point, _, relaxed = self._relax(point, springs)
            if not relaxed:
                break
            shortfall = self._shortfall(point)
            alpha, hinges = springs.pull(shortfall), self.cost @ np.maximum(shortfall, 0)
            if hinges - alpha @ shortfall <= gap * (hinges + point @ point / 2):
                return Minimum(point, self.n_iter, True)
            springs = _Springs(alpha, _STIFFENING * springs.stiffness, self.cost)
        return Minimum(point, self.n_iter, False)

    def _shortfall(self, point: Array) -> Array:
        return 1 - self.sign * (self.rows.design @ point)

    def _relax(self, point: Array, springs: _Springs) -> Minimum:
        design, shortfall, last_free = self.rows.design, self._shortfall(point), None
        while self.n_iter < self.max_iter:
            stop_if_abandoned()
            self.n_iter += 1
            alpha = springs.pull(shortfall)
            free = np.flatnonzero((alpha > 0) & (alpha < springs.bound))
            if len(design) < len(point):
                step = self._target_by_rows(alpha, free, springs) - point
            else:
                step = self._step_by_columns((self.sign * alpha) @ design - point, free, springs)
            rise = self.sign * (design @ step)
            decrement = (alpha @ rise - point @ step) / (alpha.sum() + point @ point)
            # The expansion is exact only while the same rows stay free.
            same_piece = last_free is not None and np.array_equal(free, last_free)
            if not decrement > max(self.tol**2 * same_piece, _ROUNDING):
                return Minimum(point, self.n_iter, bool(decrement > -_LOST))
            length = _best_length(point, step, shortfall, rise, springs)
            point, shortfall, last_free = point + length * step, shortfall - length * rise, free
        return Minimum(point, self.n_iter, False)

    def _step_by_columns(self, descent: Array, free: Array, springs: _Springs) -> Array:
        hessian, size = np.eye(len(descent)), block_rows(len(descent))
        for first in range(0, len(free), size):
            rows = free[first : first + size]
            block = self.rows.design[rows]
            block *= np.sqrt(springs.stiffness[rows])[:, None]
            hessian += block.T @ block
        return _solve(hessian, descent)

    def _target_by_rows(self, alpha: Array, free: Array, springs: _Springs) -> Array:
        """Where Newton's step ends, as a sum of rows: the free ones solve a linear system."""
        shares, gram = self.sign * alpha, self.rows.gram
        shares[free] = 0
        if len(free):
            softness = 1 / springs.stiffness[free]
            wanted = self.sign[free] * (1 + softness * springs.anchor[free]) - (gram @ shares)[free]
            system = gram[np.ix_(free, free)]
            system.flat[:: len(free) + 1] += softness
            shares[free] = _solve(system, wanted)
        return shares @ self.rows.design


def _solve(matrix: Array, right: Array) -> Array:
    matrix.flat[:: len(matrix) + 1] *= 1 + _JITTER
    _, solution, failed = linalg.lapack.dposv(matrix.T, right, overwrite_a=True)
    return np.full_like(right, np.nan) if failed else solution


def _best_length(
    point: Array, step: Array, shortfall: Array, rise: Array, springs: _Springs
) -> float:
    """The minimum along the step, up to its end."""
    start, growth = point @ step, step @ step

    def slope(length: float) -> float:
        return start + length * growth - springs.pull(shortfall - length * rise) @ rise

    if slope(1.0) <= 0:
        return 1.0
    return optimize.brentq(slope, 0.0, 1.0, xtol=1e-300, rtol=1e-3, disp=False)
