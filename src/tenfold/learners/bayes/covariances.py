"""The covariance matrices of discriminant analysis, plain or shrunk."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from tenfold.core.arrays import Array
from tenfold.core.memory import refuse_too_large
from tenfold.core.moments import Spread
from tenfold.learners.bayes.spreads import deviation_products, overall

# A share of variance below this is rounding.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Covariances:
    """Maximum-likelihood estimates for the classes of X, unless `estimator` makes them."""

    X: Array
    codes: Array
    spread: Spread
    shrinkage: float | str | None
    estimator: Any

    @property
    def sizes(self) -> Array:
        return self.spread.weight[:, 0]

    def refuse_too_many(self, n_matrices: int) -> None:
        width = self.X.shape[1]
        what = f"The covariance matrices of {width:,} columns"
        refuse_too_large(8 * n_matrices * width**2, what, "Reduce the columns first, with PCA.")

    def of_class(self, k: int) -> Array:
        if self.estimator is not None:
            return np.array(clone(self.estimator).fit(self.X[self.codes == k]).covariance_)
        factors = (np.arange(len(self.sizes)) == k) / self.sizes
        if self.shrinkage == "auto":
            return self._ledoit_wolf(factors, self.spread.variance[k], self.sizes[k])
        return self._shrunk(factors)

    def within(self, shares: Array) -> Array:
        """Σ share · the class's covariance."""
        self.refuse_too_many(6)
        if self.estimator is None and self.shrinkage != "auto":
            return self._shrunk(shares / self.sizes)
        return np.asarray(sum(share * self.of_class(k) for k, share in enumerate(shares)))

    def total(self) -> Array:
        """The covariance of all the rows, as if they were of one class."""
        whole = overall(self.spread)
        spread = Spread(whole.weight[None], whole.mean[None], whole.scatter[None])
        codes = np.zeros_like(self.codes)
        return Covariances(self.X, codes, spread, self.shrinkage, self.estimator).of_class(0)

    def _shrunk(self, factors: Array) -> Array:
        covariance = deviation_products(self.X, self.codes, self.spread.mean, factors)[0]
        return _towards_sphere(covariance, float(self.shrinkage or 0))

    def _ledoit_wolf(self, factors: Array, variances: Array, size: float) -> Array:
        """Shrinks the correlations S by Σ ‖zzᵀ - S‖² / (n² ‖S - μI‖²) (Ledoit and Wolf, 2004)."""
        spreads = spreads_or_one(variances)
        covariance, fourth = deviation_products(
            self.X, self.codes, self.spread.mean, factors, 1 / spreads
        )
        units = np.outer(spreads, spreads)
        correlations = covariance / units
        squares = np.vdot(correlations, correlations)
        noise, distance = fourth - squares / size, squares - correlations.trace() ** 2 / len(units)
        amount = np.clip(noise / distance, 0, 1) if distance > 0 else 0.0
        return _towards_sphere(correlations, amount) * units


def spreads_or_one(variances: Array) -> Array:
    return np.sqrt(np.where(variances > 0, variances, 1))


def strong_axes(matrix: Array, tol: float) -> tuple[Array, Array]:
    variances, axes = np.linalg.eigh(matrix)
    strong = variances > max(tol**2, ROUNDING * variances[-1])
    return variances[strong], axes[:, strong]


def inverse_root(covariance: Array, tol: float) -> Array:
    """Columns are standardised first, so that their units do not decide what is left out."""
    spreads = spreads_or_one(covariance.diagonal())
    variances, axes = strong_axes(covariance / np.outer(spreads, spreads), tol)
    return axes / np.sqrt(variances) / spreads[:, None]


def _towards_sphere(matrix: Array, amount: float) -> Array:
    """(1 - amount) S + amount μI, in the place of S, where μ is the mean of its diagonal."""
    mean_variance = matrix.trace() / len(matrix)
    matrix *= 1 - amount
    matrix[np.diag_indices_from(matrix)] += amount * mean_variance
    return matrix
