"""SVR."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_target, check_weights
from tenfold.learners.base import Regressor
from tenfold.learners.svm.base import BaseSVM
from tenfold.learners.svm.dual import Problem
from tenfold.learners.svm.training_rows import TrainingRows


@dataclass(eq=False, repr=False, kw_only=True)
class SVR(Regressor, BaseSVM):
    """Support vector regression: minimises ‖w‖² / 2 + C Σ weight max(|y - w·φ(x) - b| - ε, 0).

    It solves the Lagrangian dual, so that φ appears only in the kernel k(x, z) = φ(x)·φ(z).

    Parameters
    ----------
    epsilon : float, default=0.1
        The half-width of the tube in which errors cost nothing.
    kernel, degree, gamma, coef0, tol, C, cache_size, max_iter, shrinking, verbose
        As for `SVC`, but `C` is finite.

    Attributes
    ----------
    support_, support_vectors_, n_support_ : the rows on or outside the tube
    dual_coef_ : array of shape (1, n_support), each between ± C weight
    intercept_ : array of shape (1,)
    coef_ : array of shape (1, n_features), for the linear kernel
    slack_ : array of shape (n_rows,), how far each training row lies outside the tube
    margin_ : 1 / ‖w‖
    duality_gap_ : a bound on how far the objective is above its minimum
    n_iter_, fit_status_, shape_fit_
    """

    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    tol: float = 1e-3
    C: float = 1.0
    epsilon: float = 0.1
    shrinking: bool = True
    cache_size: float = 200
    verbose: bool | int = False
    max_iter: int = -1

    _rules: ClassVar = BaseSVM._rules | {"epsilon": params.NON_NEGATIVE}

    def predict(self, X: ArrayLike) -> Array:
        """Σ dual_coef k(x, support vector) + intercept."""
        return self._scores(X)[:, 0]

    def _pose(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[TrainingRows, Array, Array, Array]:
        rows = self._training_rows(X)
        n_rows = rows.X.shape[0]
        target = check_target(self, y, n_rows, numeric=True)
        weight = check_weights(sample_weight, n_rows)
        weight = np.ones(n_rows) if weight is None else weight
        counted = np.flatnonzero(weight)
        return rows.take(counted, 1), counted, target[counted], weight[counted]

    def _solve(self, task: tuple[TrainingRows, Array, Array, Array]) -> Self:
        rows, counted, target, weight = task
        # The intercept takes the level, which would otherwise cost the residuals their digits.
        level, bound = float(np.median(target)), self.C * weight
        solution = rows.solve(Problem(target - level, -bound, bound, float(self.epsilon)))
        used = np.flatnonzero(solution.coef)
        self.dual_coef_ = solution.coef[None, used]
        self.intercept_ = np.array([solution.intercept + level])
        self.n_support_, self.n_iter_ = np.array([len(used)], np.int32), solution.n_steps
        self.slack_ = np.zeros(rows.X.shape[0])
        self.slack_[counted] = solution.slack
        self._keep(rows, counted[used], [solution])
        return self
