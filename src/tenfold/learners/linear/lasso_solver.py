"""Solving min Σ weight (y - Xβ - b)² / 2 + l1 ‖β‖₁ + l2 ‖β‖² / 2, until the duality gap is small.

Tall data is reduced once to its Gram matrix. Other data is solved in rounds: a pass over the rows
gives the gap and a working set of columns, and coordinate descent runs on those alone.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.checks import refuse_non_finite
from tenfold.core.losses import SquaredError
from tenfold.core.shards import Partitioned
from tenfold.core.warning import warn
from tenfold.learners.linear.coordinate import GRAM, Penalty, Stop
from tenfold.learners.linear.duality import duality_gap
from tenfold.learners.linear.normal_equations import NormalEquations
from tenfold.learners.linear.penalised import PenalisedLoss
from tenfold.learners.linear.problem import Problem, refuse_overflow
from tenfold.learners.linear.quadratic import Quadratic
from tenfold.learners.linear.working_set import WorkingSets, column_sums
from tenfold.native.threads import stop_if_abandoned

_GRAM_COLUMNS, _SHARED_GRAM_COLUMNS = 128, 4000
_DENSE_CELLS = 1 << 15
# With at most one column in this many in use, gathering them beats reading them all.
_FEW_COLUMNS = 24
# A fall below this share of ‖y‖², or of the whole fall, is rounding.
_ROUNDING = 1e-28
# While the working set is incomplete, or its Gram matrix is float32, more digits are of no use.
_PARTIAL_SHARE, _FLOAT32_SHARE = 1e-4, 1e-14
_STAGE_SHARE, _MOST_STAGES = 0.4, 16


class LassoFit(NamedTuple):
    coef: Array
    intercept: float
    gap: float  # of the objective divided by the total weight
    n_iter: int
    converged: bool


class LassoProblem(ABC):
    """One target, solved for any penalty. Each solution starts from the one before."""

    total_weight: float
    x_mean: Array
    y_mean: float
    squares: Array  # of each centred column
    y_squares: float
    coef: Array
    pull: Array  # Xᵀ(weight r) at coef
    residual_squares: float
    is_wide: bool  # and dense

    @abstractmethod
    def _measure(self) -> None:
        """Bring `pull` and `residual_squares` up to date with `coef`."""

    @abstractmethod
    def _descend(self, penalty: Penalty, stop: Stop, max_iter: int) -> tuple[int, float]:
        """Improve `coef`. Returns the work in sweeps of all columns, and the objective's fall."""

    def largest_alpha(self, positive: bool) -> float:
        """The least L1 penalty that no pull exceeds. Before any solving, it keeps all at 0."""
        pull = self.pull if positive else np.abs(self.pull)
        return float(pull[self.squares > 0].max(initial=0)) / self.total_weight

    def start_from(self, coef: Array, positive: bool) -> None:
        self.coef = np.clip(coef, 0 if positive else -np.inf, np.inf, dtype=np.float64)
        self._measure()

    def solve(
        self, alpha: float, l1_ratio: float, positive: bool, tol: float, max_iter: int
    ) -> LassoFit:
        """The minimum to within tol ‖y‖², for scikit-learn's `alpha` and `l1_ratio`."""
        strength = float(alpha) * self.total_weight
        penalty = Penalty(strength * float(l1_ratio), strength * (1 - float(l1_ratio)), positive)
        goal, fall = float(tol) * self.y_squares, math.inf
        n_iter = self._approach(penalty, max_iter // 2) if self.is_wide else 0
        stop = Stop(_ROUNDING, penalty.l1 * math.sqrt(tol) / 2, goal / 2)
        while True:
            gap = duality_gap(self.coef, self.pull, self.squares, self.residual_squares, penalty)
            converged = gap <= goal or fall <= _ROUNDING * self.y_squares
            if converged or n_iter >= max_iter:
                break
            stop_if_abandoned()
            work, fall = self._descend(penalty, stop, max_iter - n_iter)
            n_iter += work
            self._measure()
            stop = Stop(stop.share, stop.violation * 0.7, stop.gap * 0.7)
        intercept = self.y_mean - self.x_mean @ self.coef
        gap /= self.total_weight
        return LassoFit(self.coef.copy(), intercept, gap, max(n_iter, 1), converged)

    def _approach(self, penalty: Penalty, max_iter: int) -> int:
        """Lower the L1 penalty by stages: a leap would bring in more columns than rows."""
        level, n_iter = self.largest_alpha(penalty.positive) * self.total_weight, 0
        for _ in range(_MOST_STAGES if penalty.l1 > 0 else 0):
            level *= _STAGE_SHARE
            if level * _STAGE_SHARE**0.5 <= penalty.l1 or n_iter >= max_iter:
                break
            stop = Stop(_PARTIAL_SHARE)
            n_iter += self._descend(penalty._replace(l1=level), stop, max_iter - n_iter)[0]
            self._measure()
        return n_iter


class _FromGram(LassoProblem):
    def __init__(self, equations: NormalEquations, quadratic: Quadratic, target: int) -> None:
        self.gram, self.quadratic = equations.gram, quadratic
        self.moments, n_features = equations.moments[:, target].copy(), len(self.gram)
        self.total_weight, self.squares = float(equations.total_weight), quadratic.hessian.diagonal
        self.x_mean = equations.mean[:n_features]
        self.y_mean = equations.mean[n_features + 1 + target]
        self.y_squares = max(float(equations.target_squares[target]), 0.0)
        self.coef, self.is_wide = np.zeros(n_features), False
        self._measure()

    def _measure(self) -> None:
        self.pull = self.moments - self.gram @ self.coef
        self.residual_squares = max(
            self.y_squares - float(self.coef @ (self.moments + self.pull)), 0.0
        )

    def _descend(self, penalty: Penalty, stop: Stop, max_iter: int) -> tuple[int, float]:
        return self.quadratic.descend(self.coef, self.pull, penalty, stop, max_iter)


class _FromRows(LassoProblem):
    def __init__(self, X: Matrix, y: Array, weight: Array | None, fit_intercept: bool) -> None:
        self.y_mean = float(np.average(y, weights=weight)) * fit_intercept
        self.loss = PenalisedLoss(SquaredError(), X, y - self.y_mean, weight, fit_intercept)
        self.total_weight, self.x_mean = float(self.loss.total_weight), self.loss.centre
        self.squares = self.loss.spread * self.total_weight
        self.coef, self.columns = np.zeros(X.shape[1]), np.empty(0, np.intp)
        self.is_wide = isinstance(X, np.ndarray) and len(X) < X.shape[1]
        with np.errstate(invalid="ignore", over="ignore"):
            self._measure()
        refuse_non_finite(X, self.pull)
        self.sets = WorkingSets(X, self.x_mean, self.loss.spread)
        self.y_squares = self.residual_squares
        self.quadratic: Quadratic | None = None
        self.latest = (Penalty(0, 0), math.inf)

    def _measure(self) -> None:
        X, weight, used = self.loss.X, self.loss.weight, np.flatnonzero(self.coef != 0)
        if isinstance(X, np.ndarray) and len(used) * _FEW_COLUMNS <= len(self.coef):
            residuals = self.loss.y - (X[:, used] - self.x_mean[used]) @ self.coef[used]
            weighted = residuals if weight is None else residuals * weight
            self.pull = column_sums(X, weighted[None])[0] - self.x_mean * weighted.sum()
            self.residual_squares = float(weighted @ residuals)
        else:
            value, gradient = self.loss.evaluate(np.append(self.coef, 0)[None])
            self.pull, self.residual_squares = -gradient[0, :-1], 2 * float(value)

    def _descend(self, penalty: Penalty, stop: Stop, max_iter: int) -> tuple[int, float]:
        excess = self.sets.excess(self.coef, self.pull, penalty)
        if self.quadratic is None or self._misses(excess):
            self.columns, self.quadratic = self.sets.choose(excess), None
            self.quadratic = self.sets.quadratic(self.columns, self.x_mean, self.loss.weight)
            self.latest = (penalty, math.inf)
        rough = self.quadratic.hessian.form == GRAM and self.quadratic.hessian.values.itemsize == 4
        if self._misses(excess):
            stop = stop._replace(share=_PARTIAL_SHARE)
        elif rough:
            stop = stop._replace(share=_FLOAT32_SHARE)
        coef, share = self.coef[self.columns], len(self.columns) / len(self.coef)
        sweeps, fall = self.quadratic.descend(
            coef, self.pull[self.columns], penalty, stop, math.ceil(max_iter / share)
        )
        self.coef[self.columns] = coef
        if rough and self.latest[0] == penalty and fall > self.latest[1] / 100:
            # The columns are too nearly collinear for float32.
            self.sets.allows_float32, self.quadratic = False, None
        self.latest = (penalty, fall)
        return min(math.ceil(sweeps * share), max_iter), fall

    def _misses(self, excess: Array) -> bool:
        """Whether a column outside the working set should move."""
        return bool(np.count_nonzero(excess > 0) > np.count_nonzero(excess[self.columns] > 0))


def lasso_problems(
    X: Matrix, Y: Array, weight: Array | None, fit_intercept: bool, n_penalties: int = 1
) -> Iterator[LassoProblem]:
    """A problem for each column of Y, in the form that suits solving it `n_penalties` times."""
    n_rows, n_features = X.shape
    if issparse(X) and n_rows * n_features <= _DENSE_CELLS:
        X = read_only(X.toarray())
    shared = n_penalties * Y.shape[1] > 2 and n_features <= min(n_rows, _SHARED_GRAM_COLUMNS)
    suits_gram = isinstance(X, np.ndarray) and (shared or n_features <= _GRAM_COLUMNS)
    if suits_gram or isinstance(X, Partitioned):
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            equations = NormalEquations(Problem(X, Y, weight, fit_intercept), np.float64)
        quadratic = Quadratic.of_vectors(GRAM, equations.gram)
        problems: Iterable[LassoProblem] = (
            _FromGram(equations, quadratic, target) for target in range(Y.shape[1])
        )
    else:
        problems = (_FromRows(X, y, weight, fit_intercept) for y in Y.T)
    for problem in problems:
        refuse_overflow(problem.squares.sum() + problem.y_squares)
        yield problem


def alpha_grid(largest: float, eps: float, count: int) -> Array:
    """`count` penalties that fall geometrically from `largest` to `eps` of it."""
    least = float(np.finfo(np.float64).resolution)
    return np.geomspace(largest, largest * eps, count) if largest > least else np.full(count, least)


def warn_unless_converged(fits: Iterable[LassoFit], owner: str, max_iter: int) -> None:
    if gaps := [fit.gap for fit in fits if not fit.converged]:
        warn(
            f"{owner} did not converge in max_iter={max_iter} iterations: the duality gap is "
            f"{max(gaps):.3g}. Raise max_iter, tol or alpha.",
            ConvergenceWarning,
        )
