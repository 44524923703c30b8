"""Ridge regression for many penalties, from one eigendecomposition.

With XᵀX = V diag(λ) Vᵀ for the centred and weighted X, β = V diag(1 / (λ + α)) Vᵀ Xᵀy. The residual
of a row that is left out of the fit is its residual in the full fit, over 1 - its leverage.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import linalg

from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import refuse_non_finite
from tenfold.core.shards import Rows, shard_rows
from tenfold.learners.linear.design import block_rows, centre_full_columns
from tenfold.learners.linear.normal_equations import NormalEquations
from tenfold.learners.linear.orthogonal import row_products, wide_factor
from tenfold.learners.linear.problem import Problem, Solution, refuse_overflow

R = TypeVar("R")

_CONDITION_LIMIT = 1e7


class Data(NamedTuple):
    X: Matrix
    Y: Array
    weight: Array | None
    fit_intercept: bool
    shift: Array | float = 0.0  # what X's columns have lost

    def with_full_columns_centred(self) -> "Data":
        X, shift = centre_full_columns(self.X, self.sparse_means()[0])
        return self._replace(X=X, shift=shift)

    def weights(self) -> Array:
        return np.ones(len(self.Y)) if self.weight is None else self.weight

    def sparse_means(self) -> tuple[Array, Array]:
        shares = self.weights() / self.weights().sum() * self.fit_intercept
        refuse_non_finite(self.X, x_mean := self.X.T @ shares)
        return x_mean, shares @ self.Y


class Spectrum(ABC):
    data: Data
    values: Array
    x_mean: Array
    y_mean: Array

    def solve(self, alpha: float) -> Solution | None:
        """The solution, or None if the eigenvalues cannot give it accurately."""
        if not self._range[1] < _CONDITION_LIMIT * (self._range[0] + alpha):
            return None
        coef = self._coef(alpha)
        return Solution(coef, self.y_mean - (self.x_mean + self.data.shift) @ coef, "cholesky")

    @functools.cached_property
    def _range(self) -> tuple[float, float]:
        return self.values.min(), self.values.max()

    @abstractmethod
    def _coef(self, alpha: float) -> Array: ...

    @abstractmethod
    def leave_one_out(self, alphas: Array, reduce: Callable[[Array, Array | None], R]) -> list[R]:
        """`reduce(residuals, weight)` for each block of rows; residuals are (rows, targets, α)."""


class TallSpectrum(Spectrum):
    """From XᵀX. Dense data brings its normal equations."""

    def __init__(self, data: Data, equations: NormalEquations | None) -> None:
        self.data, self.total_weight = data, data.weights().sum()
        if equations is None:
            self.x_mean, self.y_mean = data.sparse_means()
            weighted = data.X.multiply(data.weights()[:, None]).T
            gram = (weighted @ data.X).toarray()
            gram -= self.total_weight * np.outer(self.x_mean, self.x_mean)
            moments = weighted @ (data.Y - self.y_mean)
        else:
            gram, moments = equations.gram, equations.moments
            self.x_mean, self.y_mean = equations.mean[: len(gram)], equations.mean[len(gram) + 1 :]
        self.values, self.vectors = _decompose(gram)
        self.moments = self.vectors.T @ moments

    def _coef(self, alpha: float) -> Array:
        return self.vectors @ (self.moments / (self.values + alpha)[:, None])

    def leave_one_out(self, alphas: Array, reduce: Callable[[Array, Array | None], R]) -> list[R]:
        shrinkage = 1 / (self.values[:, None] + alphas)
        coef = (self.moments[:, :, None] * shrinkage[:, None]).reshape(len(shrinkage), -1)

        def left_out(rows: Rows) -> R:
            if isinstance(X := rows.features, np.ndarray):
                Z = (X - self.x_mean) @ self.vectors
            else:
                Z = X @ self.vectors - self.x_mean @ self.vectors
            fitted = (Z @ coef).reshape(*rows.y.shape, -1)
            leverage = np.square(Z, out=Z) @ shrinkage + self.data.fit_intercept / self.total_weight
            if rows.weight is not None:
                leverage *= rows.weight[:, None]
            residuals = (rows.y - self.y_mean)[:, :, None] - fitted
            return reduce(residuals / (1 - leverage)[:, None], rows.weight)

        size = block_rows(4 * max(coef.shape))
        parts = shard_rows(*self.data[:3]).map(lambda rows: [*map(left_out, rows.blocks(size))])
        return [block for part in parts for block in part]


class WideSpectrum(Spectrum):
    """From XXᵀ, with β = Xᵀc and c = (XXᵀ + αI)⁻¹y. Dense data brings its problem."""

    def __init__(self, data: Data, problem: Problem | None) -> None:
        self.data, self.root = data, np.sqrt(data.weights())[:, None]
        if problem is None:
            (self.x_mean, self.y_mean), self.left = data.sparse_means(), None
            along = data.X @ self.x_mean - self.x_mean @ self.x_mean / 2
            products = ((data.X @ data.X.T).toarray() - along - along[:, None]) * self.root
            products *= self.root.T
        else:
            factor, n_features = wide_factor(problem), problem.n_features
            self.left, products = factor.left, row_products(factor.left)
            self.x_mean, self.y_mean = factor.mean[:n_features], factor.mean[n_features + 1 :]
        # Centring leaves one direction of zero length. Lifted, it spoils no other.
        self.level = self.root / np.linalg.norm(self.root) * data.fit_intercept
        self.lift = products.trace() / len(products)
        products += self.lift * self.level * self.level.T
        self.values, self.vectors = _decompose(products)
        self.targets = self.vectors.T @ (self.root * (data.Y - self.y_mean))

    def _dual(self, alpha: float) -> Array:
        return self.vectors @ (self.targets / (self.values + alpha)[:, None])

    def _coef(self, alpha: float) -> Array:
        if self.left is not None:
            return (self._dual(alpha).T @ self.left).T
        dual = self.root * self._dual(alpha)
        return self.data.X.T @ dual - np.outer(self.x_mean, dual.sum(axis=0))

    def leave_one_out(self, alphas: Array, reduce: Callable[[Array, Array | None], R]) -> list[R]:
        diagonal = self.vectors**2 @ (1 / (self.values[:, None] + alphas))
        diagonal -= self.level**2 / (self.lift + alphas)
        duals = np.stack([self._dual(alpha) for alpha in alphas], axis=2)
        residuals = duals / (diagonal * np.where(self.root > 0, self.root, 1))[:, None]
        if len(unused := np.flatnonzero(self.root == 0)):
            X, Y = self.data.X[unused], self.data.Y[unused] - self.y_mean
            coefs = map(self._coef, alphas)
            residuals[unused] = np.stack([Y - X @ b + self.x_mean @ b for b in coefs], axis=2)
        return [reduce(residuals, self.data.weight)]


def _decompose(gram: Array) -> tuple[Array, Array]:
    """Eigenvalues and eigenvectors of a positive semi-definite matrix."""
    refuse_overflow(squares := gram.diagonal())
    if squares.max() <= 1e5 * squares[squares > 0].min(initial=np.inf):
        values, vectors = np.linalg.eigh(gram)
        return np.maximum(values, 0), vectors
    # Through a pivoted Cholesky factor, small values survive columns of very different size.
    factor, pivots, rank, _ = linalg.lapack.dpstrf(gram, tol=0)
    factor[rank:] = 0
    _, singular, rows = np.linalg.svd(np.triu(factor))
    return singular**2, np.ascontiguousarray(rows.T[np.argsort(pivots)])
