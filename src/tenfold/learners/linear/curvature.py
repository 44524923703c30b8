"""Estimates of a linear model's Hessian, from a sample of rows, that are cheap to invert."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from tenfold.core.arrays import Array, Matrix
from tenfold.native.threads import parallel_map

# Keeps an estimate invertible where columns are collinear or the sample is fitted perfectly.
_DAMPING = 1e-10
_FACTORS = 32
_SMALLEST_OWN_SHARE = 0.02


class Columns(NamedTuple):
    """Facts about all the rows, where the sample only has some."""

    centre: Array
    spread: Array  # the mean square about the centre
    total_weight: float
    fit_intercept: bool

    def totals(self, hessian: Array) -> Array:
        return hessian.sum(axis=1, keepdims=True) + _DAMPING * self.total_weight


class Curvature(Protocol):
    def inverse(self, hessian: Array, penalty: float) -> Callable[[Array], Array]:
        """Multiplication by the inverse, given the sample's second derivatives for each output."""


class BlockCurvature:
    """Each output's own block, [X, 1]ᵀ diag(hessian) [X, 1] + penalty."""

    def __init__(self, X: Matrix, weight: Array | None, columns: Columns) -> None:
        self.columns = columns
        self.design = np.empty((X.shape[0], X.shape[1] + 1))
        dense = X if isinstance(X, np.ndarray) else X.toarray()
        np.subtract(dense, columns.centre, out=self.design[:, :-1])
        self.design[:, -1] = columns.fit_intercept
        seen = np.average(self.design**2, axis=0, weights=weight)
        spread = np.append(np.where(columns.spread > 0, columns.spread, 1), 1)
        # A rare indicator that the sample missed would otherwise look flat, and be overshot.
        self.missed_spread = np.maximum(spread / 2 - seen, _DAMPING * spread)

    def inverse(self, hessian: Array, penalty: float) -> Callable[[Array], Array]:
        diagonals = self.columns.totals(hessian) * self.missed_spread
        diagonals[:, :-1] += penalty

        def factor(output: int) -> Array:
            rows = self.design * np.sqrt(hessian[output])[:, None]
            return linalg.lapack.dpotrf(rows.T @ rows + np.diag(diagonals[output]))[0]

        factors = parallel_map(factor, range(len(hessian)))
        return lambda gradient: np.array(
            [linalg.lapack.dpotrs(*pair)[0] for pair in zip(factors, gradient, strict=True)]
        )


class FactorCurvature:
    """For many columns: their covariance as a few common factors plus a part of each one's own."""

    def __init__(self, X: Matrix, weight: Array | None, columns: Columns) -> None:
        self.columns = columns
        spread = np.where(columns.spread > 0, columns.spread, 1)
        self.loadings = np.empty((len(spread), 0))
        if isinstance(X, np.ndarray):
            self.loadings = _leading_factors(X, weight, columns.centre, np.sqrt(spread))
        explained = (self.loadings**2).sum(axis=1)
        self.own_spread = np.maximum(spread - explained, _SMALLEST_OWN_SHARE * spread)

    def inverse(self, hessian: Array, penalty: float) -> Callable[[Array], Array]:
        totals, loadings = self.columns.totals(hessian), self.loadings
        diagonals = totals * self.own_spread + penalty
        identity = np.eye(loadings.shape[1])
        cores = np.array(
            [
                np.linalg.inv(identity / total + (loadings.T / diagonal) @ loadings)
                for total, diagonal in zip(totals, diagonals, strict=True)
            ]
        )

        def solve(gradient: Array) -> Array:
            # The Woodbury identity.
            slopes = gradient[:, :-1] / diagonals
            slopes -= np.einsum("kij,kj->ki", cores, slopes @ loadings) @ loadings.T / diagonals
            return np.hstack([slopes, gradient[:, -1:] / totals])

        return solve


def _leading_factors(X: Array, weight: Array | None, centre: Array, deviation: Array) -> Array:
    """Loadings L with L Lᵀ near the covariance, by a randomised SVD of the standardised rows."""
    shares = np.full(len(X), 1 / len(X)) if weight is None else weight / weight.sum()
    root = np.sqrt(shares)[:, None]

    def times(right: Array) -> Array:
        scaled = right / deviation[:, None]
        return root * (X @ scaled - centre @ scaled)

    def transposed_times(left: Array) -> Array:
        weighted = root * left
        return (X.T @ weighted - np.outer(centre, weighted.sum(axis=0))) / deviation[:, None]

    n_factors = max(1, min(_FACTORS, min(X.shape) // 8))
    probes = np.random.default_rng(0).standard_normal((len(X), n_factors))
    basis = np.linalg.qr(times(transposed_times(probes)))[0]
    return transposed_times(basis) * deviation[:, None]
