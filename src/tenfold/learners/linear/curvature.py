"""Estimates of a linear model's Hessian, from a sample of rows, that are cheap to invert."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from tenfold.core.arrays import Array, Matrix
from tenfold.core.shards import row_ranges
from tenfold.native.threads import parallel_map

# Keeps an estimate invertible where columns are collinear or the sample is fitted perfectly.
_DAMPING = 1e-10
_BLOCK_CELLS, _FEWEST_BLOCK_ROWS = 1 << 16, 128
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


class Sample(NamedTuple):
    """Rows of X that stand for all of them."""

    X: Matrix
    rows: Array
    y: Array
    weight: Array | None

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[Matrix, slice]]:
        """Their features, a few at a time, so that the sample is never copied whole."""
        stop = len(self.rows) if stop is None else stop
        dense = isinstance(self.X, np.ndarray)
        size = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // self.X.shape[1]) if dense else stop
        for first in range(start, stop, size):
            within = slice(first, min(first + size, stop))
            yield self.X[within if len(self.rows) == self.X.shape[0] else self.rows[within]], within


class BlockCurvature:
    """Each output's own block, [X, 1]ᵀ diag(hessian) [X, 1] + penalty."""

    def __init__(self, sample: Sample, columns: Columns) -> None:
        self.sample, self.columns = sample, columns
        weight = np.ones(len(sample.rows)) if sample.weight is None else sample.weight
        seen = (
            sum(weight[within] @ self._design(X) ** 2 for X, within in sample.blocks())
            / weight.sum()
        )
        spread = np.append(np.where(columns.spread > 0, columns.spread, 1), 1)
        # A rare indicator that the sample missed would otherwise look flat, and be overshot.
        self.missed_spread = np.maximum(spread / 2 - seen, _DAMPING * spread)

    def _design(self, X: Matrix) -> Array:
        design = np.empty((X.shape[0], X.shape[1] + 1))
        np.subtract(
            X if isinstance(X, np.ndarray) else X.toarray(), self.columns.centre, out=design[:, :-1]
        )
        design[:, -1] = self.columns.fit_intercept
        return design

    def inverse(self, hessian: Array, penalty: float) -> Callable[[Array], Array]:
        diagonals = self.columns.totals(hessian) * self.missed_spread
        diagonals[:, :-1] += penalty
        roots, width = np.sqrt(hessian), diagonals.shape[1]

        def products(rows: tuple[int, int]) -> Array:
            sums = np.zeros((len(roots), width, width))
            for X, within in self.sample.blocks(*rows):
                design = self._design(X)
                for output, root in enumerate(roots[:, within]):
                    weighted = design * root[:, None]
                    sums[output] += weighted.T @ weighted
            return sums

        ranges = row_ranges(
            hessian.shape[1], width * len(roots), min_rows=hessian.shape[1] // 4 + 1
        )
        blocks = functools.reduce(np.add, parallel_map(products, ranges))
        factors = [
            linalg.lapack.dpotrf(b + np.diag(d))[0] for b, d in zip(blocks, diagonals, strict=True)
        ]
        return lambda gradient: np.array(
            [linalg.lapack.dpotrs(*pair)[0] for pair in zip(factors, gradient, strict=True)]
        )


class RowCurvature:
    """`BlockCurvature` for few rows and more columns, through the products of the rows.

    (λI + XᵀWX)⁻¹ = (I - XᵀR (λI + RXXᵀR)⁻¹ RX) / λ, where R² = W.
    """

    def __init__(self, sample: Sample, columns: Columns) -> None:
        self.columns = columns
        self.rows = np.vstack([X for X, _ in sample.blocks()]) - columns.centre
        self.products = self.rows @ self.rows.T

    def inverse(self, hessian: Array, penalty: float) -> Callable[[Array], Array]:
        roots, totals = np.sqrt(hessian), self.columns.totals(hessian)
        cores = roots[:, :, None] * self.products * roots[:, None]
        diagonals = np.einsum("kii->ki", cores)
        ridge = max(penalty, _DAMPING * diagonals.max())
        diagonals += ridge
        factors = [linalg.lapack.dpotrf(core.T, overwrite_a=True)[0] for core in cores]

        def solve(gradient: Array) -> Array:
            pulls = roots * (gradient[:, :-1] @ self.rows.T)
            shares = [linalg.lapack.dpotrs(*pair)[0] for pair in zip(factors, pulls, strict=True)]
            slopes = (gradient[:, :-1] - (roots * shares) @ self.rows) / ridge
            return np.hstack([slopes, gradient[:, -1:] / totals])

        return solve


class FactorCurvature:
    """For many columns: their covariance as a few common factors plus a part of each one's own."""

    def __init__(self, sample: Sample, columns: Columns) -> None:
        self.columns = columns
        spread = np.where(columns.spread > 0, columns.spread, 1)
        self.loadings = np.empty((len(spread), 0))
        if isinstance(sample.X, np.ndarray):
            self.loadings = _leading_factors(sample, columns.centre, np.sqrt(spread))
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


def _leading_factors(sample: Sample, centre: Array, deviation: Array) -> Array:
    """Loadings L with L Lᵀ near the covariance, by a randomised SVD of the standardised rows."""
    n_rows = len(sample.rows)
    shares = (
        np.full(n_rows, 1 / n_rows)
        if sample.weight is None
        else sample.weight / sample.weight.sum()
    )
    root = np.sqrt(shares)[:, None]

    def times(right: Array) -> Array:
        scaled = right / deviation[:, None]
        return root * (np.vstack([X @ scaled for X, _ in sample.blocks()]) - centre @ scaled)

    def transposed_times(left: Array) -> Array:
        weighted = root * left
        product = sum(X.T @ weighted[within] for X, within in sample.blocks())
        return (product - np.outer(centre, weighted.sum(axis=0))) / deviation[:, None]

    n_factors = max(1, min(_FACTORS, min(n_rows, len(centre)) // 8))
    probes = np.random.default_rng(0).standard_normal((n_rows, n_factors))
    basis = np.linalg.qr(times(transposed_times(probes)))[0]
    return transposed_times(basis) * deviation[:, None]
