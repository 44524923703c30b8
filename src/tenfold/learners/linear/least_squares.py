"""Solving min Σ weight (y - Xβ - b)² + α‖β‖², by the cheapest method that is accurate."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator, lsqr

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.checks import refuse_non_finite
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import Partitioned
from tenfold.learners.linear.normal_equations import NormalEquations
from tenfold.learners.linear.orthogonal import Factor, dual_ridge, tall_factor, wide_factor
from tenfold.learners.linear.problem import Problem, Solution
from tenfold.learners.linear.spectrum import Data, Spectrum, TallSpectrum, WideSpectrum
from tenfold.native.blas import serial_blas
from tenfold.native.threads import parallel_map

# From this many multiplications on, a float32 Gram matrix and a refining pass are the quicker way.
_FLOAT32_WORK = 2e8
_FLOAT32_COLUMNS = 96
_DENSE_CELLS = 1 << 18
# Beyond a few columns, an eigendecomposition costs as much as this many Cholesky solves.
_SMALL_SPECTRUM, _SOLVES_PER_SPECTRUM = 50, 7


@dataclass
class LeastSquares:
    """One data set, solved for any penalty. Its factorisations are made on demand, and kept.

    `tol` and `max_iter` only concern large sparse data, which is solved iteratively.
    """

    X: Matrix
    Y: Array  # (rows, targets)
    weight: Array | None
    fit_intercept: bool
    tol: float = 1e-6
    max_iter: int | None = None
    n_penalties: int = 1  # how many it will be solved for

    def solve(self, alpha: float) -> Solution:
        with serial_blas, np.errstate(over="ignore", invalid="ignore"):
            if self._suits_spectrum and (solution := self.spectrum.solve(alpha)):
                return solution
            if self._stays_sparse:
                return self._iterate(alpha)
            solution = None
            if not self._is_tall:
                solution = dual_ridge(self._problem, alpha)
            else:
                if self._suits_float32:
                    solution = self._float32_equations.solve(alpha)
                solution = solution or self._float64_equations.solve(alpha)
            return solution or self._factor.solve(alpha)

    def solve_each(self, alphas: Array) -> Solution:
        """For one penalty, or one for each target."""
        solution = self.solve(alphas[0])
        for alpha in set(alphas.tolist()) - {alphas[0]}:
            other, targets = self.solve(alpha), alphas == alpha
            solution.coef[:, targets] = other.coef[:, targets]
            solution.intercept[targets] = other.intercept[targets]
            solution = solution._replace(n_iter=max(solution.n_iter, other.n_iter))
        return solution

    @functools.cached_property
    def spectrum(self) -> Spectrum:
        n_rows, n_features = self.X.shape
        refuse_too_large(
            40 * min(n_rows, n_features) ** 2,
            "The eigendecomposition for ridge regression",
            "Use Ridge, or give RidgeCV a number of folds as cv.",
        )
        sparse = self._stays_sparse
        X = self.X.astype(np.float64, copy=False) if sparse else self._problem.X
        data = Data(X, self.Y, self.weight, self.fit_intercept)
        data = data.with_full_columns_centred() if sparse else data
        if self._is_tall:
            return TallSpectrum(data, None if sparse else self._float64_equations)
        return WideSpectrum(data, None if sparse else self._problem)

    @property
    def _is_tall(self) -> bool:
        """Only the methods for tall data are sums over rows, and they are right for any shape."""
        return self.X.shape[0] > self.X.shape[1] or isinstance(self.X, Partitioned)

    @property
    def _stays_sparse(self) -> bool:
        n_rows, n_features = self.X.shape
        return issparse(self.X) and n_rows * n_features > _DENSE_CELLS

    @property
    def _suits_spectrum(self) -> bool:
        if "spectrum" in vars(self) or self._stays_sparse:
            return "spectrum" in vars(self)
        n_rows, n_features = self.X.shape
        cheap = n_rows <= n_features or n_features <= _SMALL_SPECTRUM
        return self.n_penalties >= (3 if cheap else _SOLVES_PER_SPECTRUM)

    @functools.cached_property
    def _problem(self) -> Problem:
        X = read_only(self.X.toarray()) if issparse(self.X) else self.X
        return Problem(X, self.Y, self.weight, self.fit_intercept)

    @property
    def _suits_float32(self) -> bool:
        n_rows, n_features = self.X.shape
        if self.n_penalties > 1 or "_float64_equations" in vars(self):
            # Each penalty would need a refining pass of its own, which float64 spares.
            return False
        if self.X.dtype == np.float32 and self.X.size > _DENSE_CELLS:
            return True
        tall = n_rows >= 8 * n_features
        return tall and n_features >= _FLOAT32_COLUMNS and n_rows * n_features**2 >= _FLOAT32_WORK

    @functools.cached_property
    def _float32_equations(self) -> NormalEquations:
        return NormalEquations(self._problem, np.float32)

    @functools.cached_property
    def _float64_equations(self) -> NormalEquations:
        return NormalEquations(self._problem, np.float64)

    @functools.cached_property
    def _factor(self) -> Factor:
        return (tall_factor if self._is_tall else wide_factor)(self._problem)

    def _iterate(self, alpha: float) -> Solution:
        """LSQR on an operator that centres and weighs the sparse matrix without filling it in."""
        X = self.X.astype(np.float64, copy=False)
        weight = np.ones(X.shape[0]) if self.weight is None else self.weight
        shares = weight / weight.sum() * self.fit_intercept
        x_mean, y_mean, root = X.T @ shares, shares @ self.Y, np.sqrt(weight)
        refuse_non_finite(X, x_mean)
        transposed = X.T
        operator = LinearOperator(
            X.shape,
            matvec=lambda beta: root * (X @ beta - x_mean @ beta),
            rmatvec=lambda r: transposed @ (root * r) - x_mean * (root @ r),
            dtype=np.float64,
        )
        limits = {"atol": self.tol, "btol": self.tol, "iter_lim": self.max_iter}
        fits = parallel_map(
            lambda y: lsqr(operator, root * y, damp=np.sqrt(alpha), **limits),
            list((self.Y - y_mean).T),
        )
        coef = np.column_stack([fit[0] for fit in fits])
        return Solution(coef, y_mean - x_mean @ coef, "lsqr", n_iter=max(fit[2] for fit in fits))
