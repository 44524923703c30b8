"""The Lagrangian dual of classification and of regression, as one problem:

    minimise ½ βᵀKβ - tᵀβ + ε Σ|β|,  with Σ β = 0 and low ≤ β ≤ high.

A classifier has t = ±1, ε = 0 and β = t α for α in [0, C]. A regressor has β in [-C, C]. The
residual is Kβ - t. At the optimum, no coefficient that may rise has a smaller slope than one that
may fall.

The worst offenders form a working set that is solved on its own small matrix, and one blocked pass
then brings the other residuals up to date. Rows that offend against no other are set aside, and
are only updated once the rest have made progress.
"""

import functools
import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.svm.gram import Gram
from tenfold.learners.svm.interior import solve_box
from tenfold.learners.svm.smo import RESIDUAL, slopes, take_steps
from tenfold.native.threads import stop_if_abandoned

_SMALLEST_SET = 384
# A part of the problem is solved until its worst offence is this share of what it was.
_PROGRESS = 0.1
# SMO that needs more steps than this for each variable has met an ill-conditioned matrix.
_PATIENT_STEPS, _BRIEF_STEPS = 100, 20
# Stopping for rounding is worth a warning if it leaves errors of this share of the targets.
_VISIBLE = 1e-3
# With no upper bound, how thin a margin counts as none, relative to the rows' own size.
_THINNEST_MARGIN = 1e-6
# How often neither method may manage a working set before the solver gives up.
_MOST_FAILURES = 5


class NotSeparableError(ValueError):
    """Its argument is a margin that the classes certainly do not allow."""


class Problem(NamedTuple):
    target: Array
    low: Array
    high: Array
    epsilon: float = 0.0


@dataclass(frozen=True)
class Solution:
    problem: Problem
    coef: Array
    residual: Array
    intercept: float
    n_steps: int
    converged: bool

    @property
    def scores(self) -> Array:
        """The decision function of each training row."""
        return self.residual + self.problem.target + self.intercept

    @functools.cached_property
    def squared_norm(self) -> float:
        """‖w‖² = βᵀKβ."""
        return max(float((self.coef * (self.residual + self.problem.target)).sum()), 0.0)

    @functools.cached_property
    def slack(self) -> Array:
        """How far each row lies on the wrong side of its margin, or outside the tube."""
        _, low, high, epsilon = self.problem
        error = self.residual + self.intercept
        return np.maximum(abs(error) - epsilon, 0) * (np.where(error < 0, high, low) != 0)

    @property
    def duality_gap(self) -> float:
        """The primal objective, ½ ‖w‖² + Σ C slack, less the dual's."""
        target, low, high, epsilon = self.problem
        dual = (self.coef * target - epsilon * abs(self.coef)).sum() - self.squared_norm / 2
        cost, slack = np.maximum(high, -low), self.slack
        if np.isinf(cost).any():
            # A hard margin allows no slack, so w is lengthened until there is none.
            return max(self.squared_norm / 2 / max(1 - slack.max(), 1e-12) ** 2 - dual, 0.0)
        return max(self.squared_norm / 2 + (cost * slack).sum() - dual, 0.0)


def solve_dual(gram: Gram, problem: Problem, tol: float, max_steps: float, size: float) -> Solution:
    """`size` is the largest k(x, x). Raises `NotSeparableError` for an impossible hard margin."""
    solver = _Solver(gram, problem, tol, max_steps, size)
    converged = solver.improve(np.arange(len(problem.target)), tol)
    return Solution(
        problem, solver.coef, solver.residual, solver.intercept(), solver.n_steps, converged
    )


class _Solver:
    def __init__(
        self, gram: Gram, problem: Problem, tol: float, max_steps: float, size: float
    ) -> None:
        self.gram, self.problem, self.tol = gram, problem, tol
        self.max_steps, self.size = max_steps, size
        self.coef, self.residual = np.zeros(len(problem.target)), -problem.target
        self.n_steps = self.n_failures = 0
        self.is_stiff = False
        self.is_hard = bool(np.isinf(problem.high).any())
        self.recent = np.zeros(len(self.coef), bool)
        self.carried = np.empty(0, np.intp)

    def improve(self, rows: Array, tol: float) -> bool:
        """Optimise these rows' coefficients, and keep their residuals true. False if cut short."""
        while self.n_steps < self.max_steps and self.n_failures < _MOST_FAILURES:
            stop_if_abandoned()
            (rising, falling), least, greatest = self._slopes(rows)
            if greatest - least <= tol:
                return True
            if not greatest - least > self._rounding():
                return greatest - least <= _VISIBLE * abs(self.problem.target).max()
            goal = max(self.tol, _PROGRESS * (greatest - least))
            offends = (rising < greatest) | (falling > least)
            n_offending, before, n_steps = np.count_nonzero(offends), self.coef[rows], self.n_steps
            if _SMALLEST_SET < n_offending < len(rows) / 2 and not self.is_hard:
                self.improve(rows[offends], goal)
                stale = rows[~offends]
            else:
                size = min(max(2 * int(n_offending), _SMALLEST_SET), self.gram.largest_set)
                working = self._working_set(rows, rising, falling, size)
                # Nothing is gained by pausing a set that is small, and is all there is.
                self._solve_set(working, self.tol if len(self.coef) <= _SMALLEST_SET else goal)
                stale = rows
            change = self.coef[rows] - before
            if not len(moved := np.flatnonzero(change)):
                return self.n_steps == n_steps
            self.residual[stale] += self.gram.times(stale, rows[moved], change[moved])
            if self.is_hard:
                self._check_margin()
        return False

    def _slopes(self, rows: Array) -> tuple[Array, float, float]:
        _, low, high, epsilon = self.problem
        arrays, both = (self.residual, self.coef, low, high), np.empty((2, len(rows)))
        if len(rows) < len(low):
            arrays = tuple(array[rows] for array in arrays)  # type: ignore[assignment]
        return both, *slopes(*arrays, epsilon, both)

    def _rounding(self) -> float:
        """How closely residuals can be known at all."""
        return float(sys.float_info.epsilon * self.size * abs(self.coef).sum())

    def _working_set(self, rows: Array, rising: Array, falling: Array, size: int) -> Array:
        """The worst offenders on each side, and some that the last set left between bounds."""
        if len(rows) <= size:
            return rows[self.problem.high[rows] > self.problem.low[rows]]
        chosen = np.zeros(len(rows), bool)
        chosen[np.flatnonzero(self.recent[rows])[: size // 2]] = True
        self.carried = rows[chosen]
        count = (size - len(self.carried)) // 2
        for badness in (-rising, falling):
            badness = np.where(chosen, -np.inf, badness)
            worst = np.argpartition(badness, -count)[-count:]
            chosen[worst[badness[worst] > -np.inf]] = True
        return rows[chosen]

    def _solve_set(self, rows: Array, tol: float) -> None:
        _, low, high, epsilon = self.problem
        coef, low, high, residual = self.coef[rows], low[rows], high[rows], self.residual[rows]
        K = self.gram.square(rows)
        start, work = coef.copy(), np.zeros((4, K.shape[1]), K.dtype)
        # Only differences matter, and float32 is finest near 0.
        least, greatest = slopes(residual, coef, low, high, epsilon, np.empty((2, len(rows))))
        residual -= (least + greatest) / 2

        def descend(residual: Array, patience: int) -> bool:
            work[RESIDUAL, : len(rows)] = residual
            allowed = int(min(patience * len(rows), self.max_steps - self.n_steps))
            n_steps = take_steps(K, work, coef, low, high, epsilon, tol, allowed)
            self.n_steps += n_steps
            return n_steps < allowed or self.n_steps >= self.max_steps

        solved = descend(residual, _BRIEF_STEPS if self.is_stiff else _PATIENT_STEPS)
        self.is_stiff = not solved
        if not solved:
            square = K[:, : len(rows)].astype(np.float64)
            better = solve_box(square, residual + square @ (coef - start), coef, low, high, epsilon)
            coef = coef if better is None else better
            solved = descend(residual + square @ (coef - start), _BRIEF_STEPS) or better is not None
        self.n_failures += not solved
        self.coef[rows] = coef
        free = rows[(coef != 0) & (coef > low) & (coef < high)]
        if len(free) > len(rows) // 2:
            free = np.setdiff1d(free, self.carried, assume_unique=True)
        self.recent[:] = False
        self.recent[free] = True

    def _check_margin(self) -> None:
        """β picks a point in each class's hull, and no margin exceeds half their distance."""
        target = self.problem.target
        total, squared_norm = abs(self.coef).sum(), (self.coef * (self.residual + target)).sum()
        bound = math.sqrt(max(squared_norm, 0)) / total
        thinnest = _THINNEST_MARGIN * math.sqrt(self.size)
        if bound <= thinnest or self.n_failures == _MOST_FAILURES:
            raise NotSeparableError(max(bound, thinnest))
        # The best multiple of β, which single steps would only creep towards.
        self.coef *= total / squared_norm
        self.residual = (self.residual + target) * (total / squared_norm) - target

    def intercept(self) -> float:
        """That which puts the free coefficients' rows on the margin; with none, the middle one."""
        (rising, falling), least, greatest = self._slopes(np.arange(len(self.coef)))
        free = rising == falling
        if free.any():
            return -float(rising[free].mean())
        return -float(np.mean([end for end in (least, greatest) if math.isfinite(end)]))
