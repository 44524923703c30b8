"""The rows that one machine learns from, and the precision that its kernel values need."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.kernel_functions import NAMES, Formula, squared_lengths
from tenfold.learners.svm.dual import Problem, Solution, solve_dual
from tenfold.learners.svm.gram import Gram, gram_of
from tenfold.native.blas import serial_blas

_FLOAT32_ROUNDING, _FLOAT32_ROWS = 6e-8, 200
# Sparse rows that are fuller than this are quicker dense.
_DENSE_SHARE = 0.05
_LARGEST_VALUE = 1e100


def suits_float32(formula: Formula | None, X: Matrix, coef_norm: float, tol: float) -> bool:
    """Whether sums of kernel values, with coefficients of this length, would be within `tol`."""
    if formula is None or NAMES[formula.code] != "rbf":
        return False
    reach = squared_lengths(X - X.mean(axis=0) if isinstance(X, np.ndarray) else X).max()
    # Rounding a coordinate moves a value by up to its size in units of the kernel's width.
    error = _FLOAT32_ROUNDING * coef_norm * max(1, math.sqrt(formula.gamma * reach) / 10)
    return bool(error < tol and 1e-20 < formula.gamma < 1e20 and reach < 1e30)


@dataclass
class TrainingRows:
    X: Matrix
    given: Matrix  # X, or without a formula the kernel matrix
    formula: Formula | None
    tol: float
    max_steps: float
    cache_bytes: float

    def __post_init__(self) -> None:
        self._gram: Gram | None = None

    def take(self, rows: Array, cache_share: float) -> Self:
        given = self.given
        if len(rows) < given.shape[0]:
            given = given[np.ix_(rows, rows)] if self.formula is None else given[rows]
        return dataclasses.replace(self, given=given, cache_bytes=self.cache_bytes * cache_share)

    def solve(self, problem: Problem) -> Solution:
        points, origin, size = self._placed
        coarse = len(problem.high) >= _FLOAT32_ROWS and suits_float32(
            self.formula, points, float(np.linalg.norm(problem.high - problem.low)), self.tol
        )
        dtype = np.float32 if coarse else np.float64
        if self._gram is None or self._gram.dtype != dtype:
            self._gram = None  # frees the old cache first
            self._gram = gram_of(self.formula, points, dtype, self.cache_bytes)
        with serial_blas:
            solution = solve_dual(self._gram, problem, self.tol, self.max_steps, size)
            if origin is None:
                return solution
            moved = float(solution.coef @ points @ origin)
        residual, intercept = solution.residual + moved, solution.intercept - moved
        return dataclasses.replace(solution, residual=residual, intercept=intercept)

    @functools.cached_property
    def _placed(self) -> tuple[Matrix, Array | None, float]:
        """The rows as they are best computed on, their origin if moved, and the largest k(x, x)."""
        points, origin = self.given, None
        if self.formula is None:
            return points, origin, float(abs(points.diagonal()).max())
        if not isinstance(points, np.ndarray) and points.nnz > _DENSE_SHARE * np.prod(points.shape):
            points = points.toarray()
        if NAMES[self.formula.code] == "linear" and isinstance(points, np.ndarray):
            # Since Σ β = 0, moving the origin changes only the intercept, and saves digits.
            origin = points.mean(axis=0, dtype=np.float64)
            points = points - origin
        if NAMES[self.formula.code] == "rbf":
            return points, origin, 1.0
        with np.errstate(over="ignore"):
            size = float(abs(self.formula.on_itself(points)).max())
        if not size < _LARGEST_VALUE:
            raise ValueError(
                "The kernel's values overflow. Scale the columns with StandardScaler, or lower "
                "gamma or degree."
            )
        return points, origin, size
