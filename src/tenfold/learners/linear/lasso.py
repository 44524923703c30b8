"""Lasso, ElasticNet and lasso_path."""

import copy
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import MultiOutputMixin, clone

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.learners.linear.lasso_solver import (
    LassoFit,
    LassoProblem,
    alpha_grid,
    lasso_problems,
    warn_unless_converged,
)
from tenfold.learners.linear.regression import PENALTIES, SquaredErrorRegressor
from tenfold.native.blas import serial_blas
from tenfold.remote.collections import takes_partitions

DESCENT_RULES = {
    "fit_intercept": params.FLAG,
    "precompute": params.FLAG | params.one_of("auto") | params.instance(np.ndarray, "an array"),
    "max_iter": params.integer(1),
    "copy_X": params.FLAG,
    "tol": params.NON_NEGATIVE,
    "positive": params.FLAG,
    "random_state": params.SEED,
    "selection": params.one_of("cyclic", "random"),
}
GRID_RULES = {"eps": params.POSITIVE, "alphas": params.integer(1) | PENALTIES}


class ElasticNet(MultiOutputMixin, SquaredErrorRegressor):
    """Least squares with L1 and L2 penalties. With r = `l1_ratio`, it minimises

        Σ weight (y - Xβ - b)² / (2 Σ weight) + alpha r ‖β‖₁ + alpha (1 - r) ‖β‖² / 2

    by coordinate descent.

    Parameters
    ----------
    alpha : float, default=1.0
    l1_ratio : float from 0 to 1, default=0.5
    fit_intercept : bool, default=True
    max_iter : int, default=1000
        The most sweeps. One over some of the columns counts as that share of a sweep.
    tol : float, default=1e-4
        It stops when the duality gap is at most tol times the mean square of the centred y.
    warm_start : bool, default=False
        Whether to start from the previous fit.
    positive : bool, default=False
        Whether to forbid negative coefficients.
    precompute, copy_X, random_state, selection
        Hints. The input is never changed, and the method follows from its shape.

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_targets, n_features)
    sparse_coef_ : the same, as a sparse matrix
    intercept_, dual_gap_, n_iter_ : a number, or one for each target
    """

    path_parameter, path_falls = "alpha", True
    _rules: ClassVar = DESCENT_RULES | {
        "alpha": params.NON_NEGATIVE,
        "l1_ratio": params.number(0, 1, "[]"),
        "warm_start": params.FLAG,
    }

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: bool | ArrayLike = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    @takes_partitions
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> Self:
        """Learn from X, dense or sparse, and y of one or more columns. Both are always checked."""
        matrix, Y, weight, flat = self._check(X, y, sample_weight)
        starts = np.atleast_2d(getattr(self, "coef_", []))
        warm = self.warm_start and starts.shape == (Y.shape[1], matrix.shape[1])
        fits = []
        with serial_blas:
            for target, problem in enumerate(lasso_problems(matrix, Y, weight, self.fit_intercept)):
                if warm and np.isfinite(starts).all():
                    problem.start_from(starts[target], self.positive)
                fits.append(self._solve(problem, self.alpha))
        return self._keep_fits(fits, matrix.dtype, flat)

    def fit_path(
        self, X: Matrix, y: Array, sample_weight: Array | None, values: list[Any]
    ) -> Iterator[Self]:
        """A fitted copy for each `alpha` in `values`, each starting from the one before."""
        posed = clone(self)
        matrix, Y, weight, flat = posed._check(X, y, sample_weight)
        with serial_blas:
            problems = list(lasso_problems(matrix, Y, weight, self.fit_intercept, len(values)))
        for alpha in values:
            self._rules["alpha"].check("alpha", alpha, type(self).__name__)
            model = copy.copy(posed)
            model.alpha = alpha
            with serial_blas:
                fits = [model._solve(problem, alpha) for problem in problems]
            yield model._keep_fits(fits, matrix.dtype, flat)

    def _solve(self, problem: LassoProblem, alpha: float) -> LassoFit:
        return problem.solve(alpha, self.l1_ratio, bool(self.positive), self.tol, self.max_iter)

    def _keep_fits(self, fits: Sequence[LassoFit], dtype: np.dtype, flat: bool) -> Self:
        warn_unless_converged(fits, type(self).__name__, self.max_iter)
        coef, intercept, gaps, n_iter, _ = zip(*fits, strict=True)
        self._keep(np.array(coef).T, np.array(intercept), dtype, flat)
        self.dual_gap_, self.n_iter_ = np.array(gaps), list(n_iter)
        if len(fits) == 1:
            self.coef_, self.dual_gap_, self.n_iter_ = self.coef_.ravel(), gaps[0], n_iter[0]
        return self

    @property
    def sparse_coef_(self) -> Matrix:
        return sparse.csr_matrix(np.atleast_2d(self.coef_))


class Lasso(ElasticNet):
    """Least squares with an L1 penalty, which sets some coefficients to exactly 0. It minimises

        Σ weight (y - Xβ - b)² / (2 Σ weight) + alpha ‖β‖₁

    The parameters and attributes are those of `ElasticNet`, with `l1_ratio` held at 1.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: bool | ArrayLike = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            copy_X=copy_X,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )


def lasso_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 1e-3,
    n_alphas: int | str = "deprecated",
    alphas: ArrayLike | str | None = "warn",
    precompute: Any = "auto",
    Xy: ArrayLike | None = None,
    copy_X: bool = True,
    coef_init: ArrayLike | None = None,
    verbose: int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    sample_weight: ArrayLike | None = None,
    **settings: Any,
) -> tuple[Any, ...]:
    """The lasso's coefficients for falling penalties, for one target and with no intercept.

    `alphas` is the penalties, or how many to take (100 by default) from the least that keeps every
    coefficient at 0 down to `eps` of it. `n_alphas` is the older name for that count. `settings`
    are `tol`, `max_iter`, `random_state` and `selection`, as for `Lasso`. `precompute`, `Xy`,
    `copy_X` and `verbose` are hints.

    Returns the penalties, the coefficients of shape (n_features, n_alphas), the duality gaps and,
    with `return_n_iter`, the numbers of sweeps.
    """
    grid: Any = alphas
    if alphas is None or (isinstance(alphas, str) and alphas == "warn"):
        grid = 100 if n_alphas == "deprecated" else n_alphas
    for name, value in (("eps", eps), ("alphas", grid)):
        GRID_RULES[name].check(name, value, "lasso_path")
    model = Lasso(
        fit_intercept=False, precompute=precompute, copy_X=copy_X, positive=positive, **settings
    )
    matrix, Y, weight, flat = model._check(X, y, sample_weight)
    if not flat:
        raise ValueError("lasso_path takes a one-dimensional y. Call it once for each target.")
    count = int(grid) if isinstance(grid, Integral) else len(grid)
    with serial_blas:
        problem = next(lasso_problems(matrix, Y, weight, False, count))
        if isinstance(grid, Integral):
            grid = alpha_grid(problem.largest_alpha(positive), eps, count)
        grid = np.sort(np.asarray(grid, np.float64))[::-1]
        if coef_init is not None:
            start = np.asarray(coef_init, np.float64)
            if start.shape != problem.coef.shape or not np.isfinite(start).all():
                raise ValueError(f"coef_init must be {len(problem.coef)} finite numbers.")
            problem.start_from(start, positive)
        fits = [model._solve(problem, alpha) for alpha in grid]
    warn_unless_converged(fits, "lasso_path", model.max_iter)
    coef, _, gaps, n_iter, _ = zip(*fits, strict=True)
    path = grid, np.array(coef, matrix.dtype).T, np.array(gaps)
    return (*path, list(n_iter)) if return_n_iter else path
