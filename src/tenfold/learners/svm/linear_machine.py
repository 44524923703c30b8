"""One linear machine, and the choice of its solver."""

import functools
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.optimisers import quasi_newton
from tenfold.core.row_losses import SquaredHinge
from tenfold.learners.linear.coordinate import Penalty
from tenfold.learners.linear.proximal import ProximalNewton
from tenfold.learners.svm.linear_dual import DualAscent, DualRows
from tenfold.learners.svm.linear_newton import Newton, NewtonRows
from tenfold.learners.svm.linear_primal import PrimalObjective

# The duality gap that is allowed, as a share of the objective, for each unit of tol.
_GAP_PER_TOL = 0.1
_FEWEST_DUAL_COLUMNS = 200
# The dual needs sweeps in proportion to C ‖x‖² where rows outnumber columns.
_LARGEST_DUAL_CONDITION = 25
_SWEEPS_BEFORE_PRIMAL, _SWEEPS_BEFORE_NEWTON = 200, 100
# The multiplications in a Hessian that costs less than setting up an estimate of it.
_CHEAP_HESSIAN = 1e7
_LARGEST_SYSTEM = 3000
_FEW_CELLS = 1 << 17


class Solution(NamedTuple):
    coef: Array
    intercept: float
    n_iter: int
    converged: bool


class Problem:
    """What all classes share. `scaling` is the intercept's column, or 0 for none."""

    def __init__(
        self, X: Matrix, l1: bool, squared: bool, scaling: float, tol: float, max_iter: int
    ) -> None:
        self.X, self.l1, self.squared, self.scaling = X, l1, squared, scaling
        self.tol, self.max_iter = tol, max_iter
        (n_rows, n_columns), side = X.shape, min(X.shape)
        self.wide = n_columns > n_rows
        dense = n_rows * n_columns <= max(2 * X.size, _FEW_CELLS)
        cheap = n_rows * n_columns * side <= _CHEAP_HESSIAN
        worthwhile = cheap or self.wide or not squared
        self.uses_newton = not l1 and dense and worthwhile and side <= _LARGEST_SYSTEM
        if self.uses_newton:
            self.tries_dual = not cheap and side >= _FEWEST_DUAL_COLUMNS
        else:
            many_columns = n_columns >= _FEWEST_DUAL_COLUMNS and (self.wide or not dense)
            self.tries_dual = not l1 and (many_columns or not squared)

    @functools.cached_property
    def dual_rows(self) -> DualRows:
        return DualRows(self.X, self.scaling)

    @functools.cached_property
    def newton_rows(self) -> NewtonRows:
        return NewtonRows(self.X, self.scaling)


class Machine:
    """One class against the rest, for rising values of C, each starting from the one before."""

    def __init__(self, problem: Problem, y: Array, weight: Array | None, seed: int) -> None:
        self.problem, self.y, self.weight, self.seed = problem, y, weight, seed
        self._tries_dual = problem.tries_dual
        self._last: Solution | None = None
        self._dual: DualAscent | None = None

    def solve(self, C: float) -> Solution:
        problem, n_sweeps = self.problem, 0
        if self._tries_dual and self._suits_dual(C):
            solution = self._by_dual(C)
            n_sweeps = solution.n_iter
            if solution.converged or n_sweeps == problem.max_iter:
                self._last = solution
                return solution
            # An unfinished dual can be far off in the primal, so it is no place to start.
            self._tries_dual, self._dual = False, None
        solver = self._by_newton if problem.uses_newton else self._by_primal
        self._last = solver(C, problem.max_iter - n_sweeps)
        return self._last._replace(n_iter=n_sweeps + self._last.n_iter)

    def _suits_dual(self, C: float) -> bool:
        if not self.problem.squared or self.problem.wide:
            return True
        lengths = self.problem.dual_rows.lengths * (1 if self.weight is None else self.weight)
        return C * lengths.mean() <= _LARGEST_DUAL_CONDITION

    def _by_dual(self, C: float) -> Solution:
        problem, sweeps = self.problem, self.problem.max_iter
        # A smaller C would put the hinge's α outside their bounds.
        if self._dual is None or self._dual.C > C:
            self._dual = DualAscent(problem.dual_rows, self.y, self.weight, problem.squared)
        if problem.uses_newton:
            sweeps = min(sweeps, _SWEEPS_BEFORE_NEWTON)
        elif problem.squared:
            sweeps = min(sweeps, _SWEEPS_BEFORE_PRIMAL)
        outcome = self._dual.solve(C, _GAP_PER_TOL * problem.tol, sweeps, self.seed)
        return Solution(*self._dual.answer, *outcome)

    def _by_newton(self, C: float, max_iter: int) -> Solution:
        problem, start = self.problem, np.zeros(self.problem.X.shape[1] + 1)
        if self._last is not None:
            start[:-1], start[-1] = self._last.coef, self._last.intercept / (problem.scaling or 1)
        cost = np.full(len(self.y), C) if self.weight is None else C * self.weight
        newton = Newton(problem.newton_rows, self.y, cost, problem.tol, max_iter)
        point, n_iter, converged = (
            newton.squared_hinge(start)
            if problem.squared
            else newton.hinge(start, _GAP_PER_TOL * problem.tol)
        )
        return Solution(point[:-1], point[-1] * problem.scaling, n_iter, converged)

    def _by_primal(self, C: float, max_iter: int) -> Solution:
        objective, tol = self._primal, self.problem.tol
        start = objective.start()
        if self._last is not None:
            start = objective.to_point(self._last.coef[None], np.array([self._last.intercept]))
        if self.problem.l1:
            solver = ProximalNewton(objective, Penalty(1 / C, 0.0), start)
            minimum = solver.minimise(tol=tol, max_iter=max_iter)
        else:
            objective.penalty = 1 / C
            minimum = quasi_newton(objective, start, tol=tol, max_iter=max_iter)
        coef, intercept = objective.from_point(minimum.point)
        return Solution(coef[0], intercept[0], minimum.n_iter, minimum.converged)

    @functools.cached_property
    def _primal(self) -> PrimalObjective:
        X, scaling, y = self.problem.X, self.problem.scaling, self.y.astype(np.float64)
        objective = PrimalObjective(SquaredHinge(), X, y, self.weight, scaling > 0)
        objective.scaling = scaling or 1.0
        return objective
