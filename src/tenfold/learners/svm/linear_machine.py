"""One linear machine, and the choice of its solver."""

import functools
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.optimisers import quasi_newton
from tenfold.core.row_losses import SquaredHinge
from tenfold.learners.linear.coordinate import Penalty
from tenfold.learners.linear.penalised import PenalisedLoss
from tenfold.learners.linear.proximal import ProximalNewton
from tenfold.learners.svm.linear_dual import DualAscent, DualRows
from tenfold.learners.svm.linear_primal import PrimalObjective

# The duality gap that is allowed, as a share of the objective, for each unit of tol.
_GAP_PER_TOL = 0.1
_FEWEST_DUAL_COLUMNS = 200
# The dual needs sweeps in proportion to C ‖x‖² where rows outnumber columns.
_LARGEST_DUAL_CONDITION = 25
_SWEEPS_BEFORE_PRIMAL = 200


class Settings(NamedTuple):
    penalty: str
    squared: bool
    scaling: float  # of the intercept's column, or 0 for none
    tol: float
    max_iter: int
    seed: int


class Solution(NamedTuple):
    coef: Array
    intercept: float
    n_iter: int
    converged: bool


def dual_rows(X: Matrix, settings: Settings) -> DualRows | None:
    """The rows for the dual solver, if it may be used."""
    n_rows, n_columns = X.shape
    wide = n_columns >= _FEWEST_DUAL_COLUMNS and (
        n_columns > n_rows or not isinstance(X, np.ndarray)
    )
    if settings.penalty == "l2" and (wide or not settings.squared):
        return DualRows(X, settings.scaling)
    return None


class Machine:
    """One class against the rest, for rising values of C, each starting from the one before."""

    def __init__(
        self, X: Matrix, rows: DualRows | None, y: Array, weight: Array | None, settings: Settings
    ) -> None:
        self.X, self.rows, self.y, self.weight, self.settings = X, rows, y, weight, settings
        self._last: Solution | None = None
        self._dual: DualAscent | None = None

    def solve(self, C: float) -> Solution:
        n_sweeps = 0
        if self.rows is not None and self._suits_dual(self.rows, C):
            self._last = self._by_dual(self.rows, C)
            n_sweeps = self._last.n_iter
            if self._last.converged or n_sweeps == self.settings.max_iter:
                return self._last
            # An unfinished dual can be far off in the primal, so it is no place to start.
            self._last = self.rows = None
        self._last = self._by_primal(C, n_sweeps)
        return self._last

    def _suits_dual(self, rows: DualRows, C: float) -> bool:
        if not self.settings.squared or self.X.shape[1] > self.X.shape[0]:
            return True
        lengths = rows.lengths if self.weight is None else rows.lengths * self.weight
        return C * lengths.mean() <= _LARGEST_DUAL_CONDITION

    def _by_dual(self, rows: DualRows, C: float) -> Solution:
        settings = self.settings
        # A smaller C would put the hinge's α outside their bounds.
        if self._dual is None or self._dual.C > C:
            self._dual = DualAscent(rows, self.y, self.weight, settings.squared)
        sweeps = settings.max_iter
        if settings.squared:
            sweeps = min(sweeps, _SWEEPS_BEFORE_PRIMAL)
        outcome = self._dual.solve(C, _GAP_PER_TOL * settings.tol, sweeps, settings.seed)
        return Solution(*self._dual.answer, *outcome)

    def _by_primal(self, C: float, n_done: int) -> Solution:
        objective, tol, max_iter = self._primal, self.settings.tol, self.settings.max_iter - n_done
        start = objective.start()
        if self._last is not None:
            start = objective.to_point(self._last.coef[None], np.array([self._last.intercept]))
        if self.settings.penalty == "l1":
            solver = ProximalNewton(objective, Penalty(1 / C, 0.0), start)
            minimum = solver.minimise(tol=tol, max_iter=max_iter)
        else:
            objective.penalty = 1 / C
            minimum = quasi_newton(objective, start, tol=tol, max_iter=max_iter)
        coef, intercept = objective.from_point(minimum.point)
        return Solution(coef[0], intercept[0], n_done + minimum.n_iter, minimum.converged)

    @functools.cached_property
    def _primal(self) -> PenalisedLoss:
        scaling, y = self.settings.scaling, self.y.astype(np.float64)
        objective = PrimalObjective(SquaredHinge(), self.X, y, self.weight, scaling > 0)
        objective.scaling = scaling or 1.0
        return objective
