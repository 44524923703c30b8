"""LassoCV."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.shards import take
from tenfold.learners.linear.design import block_rows
from tenfold.learners.linear.lasso import DESCENT_RULES, GRID_RULES
from tenfold.learners.linear.lasso_solver import (
    LassoFit,
    LassoProblem,
    alpha_grid,
    lasso_problems,
    warn_unless_converged,
)
from tenfold.learners.linear.regression import SquaredErrorRegressor
from tenfold.native.blas import serial_blas
from tenfold.native.threads import parallel_map, thread_limit
from tenfold.selection.folds import TINY_CELLS, Fold
from tenfold.selection.penalty_search import folds_of


class LassoCV(SquaredErrorRegressor):
    """`Lasso`, with the alpha that has the least mean squared error in cross-validation.

    Parameters
    ----------
    alphas : int or list of floats, default=100
        The penalties to try, or how many.
    eps : float, default=1e-3
        A number of penalties falls from the least that keeps every coefficient at 0, to this
        share of it.
    cv : int, splitter, list of splits or None, default=None
        None is five folds.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    fit_intercept, max_iter, tol, positive
        As for `Lasso`.
    precompute, copy_X, verbose, random_state, selection
        Hints.

    Attributes
    ----------
    alpha_ : the chosen penalty
    alphas_ : array of shape (n_alphas,), from the largest down
    mse_path_ : array of shape (n_alphas, n_folds)
    coef_, intercept_, dual_gap_, n_iter_ : those of the fit on all rows
    """

    _rules: ClassVar = {
        **DESCENT_RULES,
        **GRID_RULES,
        "cv": params.CV,
        "verbose": params.integer(0),
        "n_jobs": params.N_JOBS,
    }

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.cv = cv
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from X, dense or sparse, and y. `groups` is for the splitter."""
        matrix, Y, weight, _ = self._check(X, y, sample_weight)
        folds = folds_of(self.cv, matrix, Y[:, 0], groups)
        with thread_limit(self.n_jobs), serial_blas:
            whole = next(lasso_problems(matrix, Y, weight, self.fit_intercept))
            if isinstance(self.alphas, Integral):
                largest = whole.largest_alpha(self.positive)
                self.alphas_ = alpha_grid(largest, self.eps, int(self.alphas))
            else:
                self.alphas_ = np.sort(np.asarray(self.alphas, np.float64))[::-1].copy()
            with thread_limit(1 if matrix.size < TINY_CELLS else None):
                paths = parallel_map(lambda fold: self._walk(matrix, Y, weight, fold), folds)
            self.mse_path_ = np.column_stack([errors for errors, _ in paths])
            self.alpha_ = float(self.alphas_[self.mse_path_.mean(axis=1).argmin()])
            fit = self._solve(whole, self.alpha_)
        warn_unless_converged([fit, *(worst for _, worst in paths)], "LassoCV", self.max_iter)
        self._keep(fit.coef[:, None], np.array([fit.intercept]), matrix.dtype, flat=True)
        self.dual_gap_, self.n_iter_ = fit.gap, fit.n_iter
        return self

    def _solve(self, problem: LassoProblem, alpha: float) -> LassoFit:
        return problem.solve(alpha, 1.0, bool(self.positive), self.tol, self.max_iter)

    def _walk(
        self, X: Matrix, Y: Array, weight: Array | None, fold: Fold
    ) -> tuple[Array, LassoFit]:
        """A fold's test error for each penalty, and its fit that is furthest from converged."""
        train, test = fold
        # Leaving rows out by their weight needs no copy of X.
        train_weight = np.bincount(train, take(weight, train), len(Y)).astype(np.float64)
        test_weight = np.ones(len(test)) if weight is None else weight[test]
        if not (train_weight.any() and test_weight.any()):
            raise ValueError("A fold's rows all have weight 0. Drop such rows, or change cv.")
        problem = next(lasso_problems(X, Y, train_weight, self.fit_intercept, len(self.alphas_)))
        fits = [self._solve(problem, alpha) for alpha in self.alphas_]
        coef = np.column_stack([fit.coef for fit in fits])
        intercept, squares = np.array([fit.intercept for fit in fits]), np.zeros(len(fits))
        size = block_rows(X.size // len(Y) + len(fits))
        for start in range(0, len(test), size):
            rows = test[start : start + size]
            squares += (
                test_weight[start : start + size] @ (X[rows] @ coef + intercept - Y[rows]) ** 2
            )
        return squares / test_weight.sum(), max(fits, key=lambda fit: (not fit.converged, fit.gap))
