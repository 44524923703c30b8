"""LinearRegression and Ridge."""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, clone

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_target, check_weights
from tenfold.learners.linear.base import LinearRegressor
from tenfold.learners.linear.least_squares import LeastSquares
from tenfold.native.blas import serial_blas
from tenfold.native.threads import thread_limit
from tenfold.remote.collections import takes_partitions

PENALTIES = params.list_of(params.NON_NEGATIVE)


class SquaredErrorRegressor(LinearRegressor, BaseEstimator):
    """What the linear regressors that minimise squared error share."""

    _rules: ClassVar[dict[str, params.Rule]]
    fit_intercept: bool

    def _check(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Matrix, Array, Array | None, bool]:
        """X, y as columns, the weights, and whether y is one-dimensional."""
        params.check_params(self, self._rules)
        matrix = check_features(self, X, reset=True, sparse=True)
        n_rows, several = matrix.shape[0], isinstance(self, MultiOutputMixin)
        target = check_target(self, y, n_rows, numeric=True, multi_output=several)
        weight = check_weights(sample_weight, n_rows)
        return matrix, target.reshape(n_rows, -1), weight, target.ndim == 1

    def _keep(self, coef: Array, intercept: Array, dtype: np.dtype, flat: bool) -> None:
        coef, intercept = np.ascontiguousarray(coef.T, dtype), intercept.astype(dtype)
        self.coef_ = coef[0] if flat else coef
        self.intercept_ = (intercept[0] if flat else intercept) if self.fit_intercept else 0.0


class _LeastSquaresRegressor(MultiOutputMixin, SquaredErrorRegressor):
    _rules: ClassVar[dict[str, params.Rule]] = {
        "fit_intercept": params.FLAG,
        "copy_X": params.FLAG,
        "tol": params.NON_NEGATIVE,
        "positive": params.only(False),
    }
    tol: float

    def _pose(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[LeastSquares, bool]:
        """The problem, and whether y is one-dimensional."""
        matrix, Y, weight, flat = self._check(X, y, sample_weight)
        max_iter = getattr(self, "max_iter", None)
        return LeastSquares(matrix, Y, weight, self.fit_intercept, self.tol, max_iter), flat


class LinearRegression(_LeastSquaresRegressor):
    """Least squares: minimises Σ weight (y - Xβ - b)².

    It solves the normal equations where conditioning allows, and uses QR where it does not. Rank
    is judged at machine precision on columns scaled to the same length. Collinear columns give the
    β of minimum norm.

    Parameters
    ----------
    fit_intercept : bool, default=True
    copy_X : bool, default=True
        A hint; the input is never changed.
    tol : float, default=1e-6
        The precision for large sparse input, which is solved iteratively.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    positive : False

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or array of shape (n_targets,)
    rank_, singular_ : the rank and the singular values of the centred X, if it is dense
    """

    _rules: ClassVar = _LeastSquaresRegressor._rules | {"n_jobs": params.N_JOBS}

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    @takes_partitions
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features), and y of one or more columns."""
        problem, flat = self._pose(X, y, sample_weight)
        with thread_limit(self.n_jobs), serial_blas:
            solution = problem.solve(0.0)
            if solution.singular_values is not None:
                self.rank_ = solution.rank
                self.singular_ = solution.singular_values()[: min(problem.X.shape)]
        self._keep(solution.coef, solution.intercept, problem.X.dtype, flat)
        return self


class Ridge(_LeastSquaresRegressor):
    """Least squares with an L2 penalty: minimises Σ weight (y - Xβ - b)² + alpha ‖β‖².

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default=1.0
    fit_intercept : bool, default=True
    copy_X, solver, random_state
        Hints. The input is never changed, and the method follows from its shape and conditioning.
    max_iter : int, default=None
    tol : float, default=1e-4
        The limits for large sparse input, which is solved iteratively.
    positive : False

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or array of shape (n_targets,)
    solver_ : the method that was used
    n_iter_ : array of shape (n_targets,); 1 for a direct method
    """

    path_parameter, path_falls = "alpha", True
    _rules: ClassVar = _LeastSquaresRegressor._rules | {
        "alpha": params.NON_NEGATIVE
        | params.Rule(PENALTIES.allows, "one such number for each target"),
        "max_iter": params.NONE | params.integer(1),
        "solver": params.one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga"),
        "random_state": params.SEED,
    }

    def __init__(
        self,
        alpha: float | ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    @takes_partitions
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features), and y of one or more columns."""
        return self._solve(*self._pose(X, y, sample_weight))

    def _solve(self, problem: LeastSquares, flat: bool) -> Self:
        n_targets = problem.Y.shape[1]
        alphas = np.ravel(self.alpha).astype(np.float64)
        if len(alphas) not in (1, n_targets):
            raise ValueError(f"alpha has {len(alphas)} values, but y has {n_targets} targets.")
        solution = problem.solve_each(alphas)
        self.solver_, self.n_iter_ = solution.method, np.full(n_targets, solution.n_iter, np.int32)
        self._keep(solution.coef, solution.intercept, problem.X.dtype, flat)
        if n_targets == 1:
            self.coef_ = self.coef_.ravel()
        return self

    def fit_path(
        self, X: Matrix, y: Array, sample_weight: Array | None, values: list[Any]
    ) -> Iterator[Self]:
        """A fitted copy for each `alpha` in `values`, from one pass over the rows."""
        posed = clone(self)
        problem, flat = posed._pose(X, y, sample_weight)
        problem.n_penalties = len(values)
        for alpha in values:
            self._rules["alpha"].check("alpha", alpha, type(self).__name__)
            model = copy.copy(posed)
            model.alpha = alpha
            yield model._solve(problem, flat)
