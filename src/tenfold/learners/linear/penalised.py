"""The objective of a linear model with a smooth loss and an L2 penalty."""

import functools
from collections.abc import Callable

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import refuse_non_finite
from tenfold.core.losses import Loss
from tenfold.core.moments import column_moments
from tenfold.core.shards import Partitioned, Rows, shard_rows
from tenfold.learners.linear.curvature import (
    BlockCurvature,
    Columns,
    Curvature,
    FactorCurvature,
    RowCurvature,
    Sample,
)
from tenfold.learners.linear.design import float64_blocks

_PASSES_PER_HESSIAN = 6
_PASS_OVERHEAD = 5e6
_SAMPLE_ROWS_PER_COLUMN = 30
_FEWEST_SAMPLE_ROWS = 2000


class PenalisedLoss:
    """Σ weight loss(y, Xβ + b) + penalty ‖β‖² / 2.

    A point has shape (outputs, features + 1). Its last column is the score at the mean row, which
    keeps the intercept apart from the slopes however far the data lies from the origin.
    """

    penalty = 0.0

    def __init__(
        self, loss: Loss, X: Matrix, y: Array, weight: Array | None, fit_intercept: bool
    ) -> None:
        self.loss, self.X, self.y, self.weight = loss, X, y, weight
        self.fit_intercept = fit_intercept
        self.shards = shard_rows(X, y, weight, min_rows=16 * loss.n_outputs)
        self.total_weight = len(y) if weight is None else weight.sum()
        moments = column_moments(X, weight)
        self.centre = moments.mean * fit_intercept
        self.spread = moments.variance + (moments.mean - self.centre) ** 2

    def start(self) -> Array:
        point = np.zeros((self.loss.n_outputs, len(self.centre) + 1))
        if self.fit_intercept:
            point[:, -1] = self.loss.best_constant(self.y, self.weight)
        return point

    def to_point(self, coef: Array, intercept: Array) -> Array:
        return np.column_stack([coef, (intercept + coef @ self.centre) * self.fit_intercept])

    def from_point(self, point: Array) -> tuple[Array, Array]:
        return point[:, :-1], point[:, -1] - point[:, :-1] @ self.centre

    def evaluate(self, point: Array) -> tuple[float, Array]:
        coef, intercept = self.from_point(point)
        with np.errstate(invalid="ignore"):
            sums = self.shards.sum(_shard_gradient, self.loss, coef, intercept)
        refuse_non_finite(self.X, sums)
        gradient = sums[:, :-1].copy()
        gradient[:, -1] *= self.fit_intercept
        gradient[:, :-1] += self.penalty * coef - np.outer(gradient[:, -1], self.centre)
        return sums[0, -1] + self.penalty * np.vdot(coef, coef) / 2, gradient

    def inverse_curvature(self, point: Array) -> Callable[[Array], Array]:
        sample = self._sample
        coef, intercept = self.from_point(point)
        raw = np.ascontiguousarray(
            (np.vstack([X @ coef.T for X, _ in sample.blocks()]) + intercept).T
        )
        hessian = np.empty_like(raw)
        self.loss.weighted_derivatives(sample.y, raw, sample.weight, np.empty_like(raw), hessian)
        solve = self._curvature.inverse(hessian, self.penalty)
        if len(point) == 1:
            return solve

        def solve_without_common_shift(gradient: Array) -> Array:
            # Softmax ignores a shift of all classes alike, and the optimum has none.
            direction = solve(gradient)
            return direction - direction.mean(axis=0)

        return solve_without_common_shift

    @functools.cached_property
    def _curvature(self) -> Curvature:
        columns = Columns(self.centre, self.spread, self.total_weight, self.fit_intercept)
        (n_rows, n_columns), is_dense = self.X.shape, isinstance(self._sample.X, np.ndarray)
        cost = n_rows**2 * (n_columns / 4 + n_rows * self.loss.n_outputs)
        if is_dense and self.penalty and n_rows < n_columns and cost <= self._affordable:
            return RowCurvature(self._sample, columns)
        return (BlockCurvature if self._affords_blocks else FactorCurvature)(self._sample, columns)

    @property
    def _affords_blocks(self) -> bool:
        """Whether a Hessian block for each output costs no more than a few passes over the rows."""
        (n_rows, n_columns), n_outputs = self.X.shape, self.loss.n_outputs
        sample_rows = min(n_rows, self._block_sample_rows)
        cost = n_outputs * (sample_rows + n_columns) * n_columns**2
        return cost <= self._affordable

    @property
    def _affordable(self) -> float:
        # A pass is bound by memory, and takes as long as this many multiplications.
        one_pass = self.X.size * (32 + 9 * self.loss.n_outputs) + _PASS_OVERHEAD
        return _PASSES_PER_HESSIAN * one_pass

    @property
    def _block_sample_rows(self) -> int:
        return max(_FEWEST_SAMPLE_ROWS, _SAMPLE_ROWS_PER_COLUMN * self.X.shape[1])

    @functools.cached_property
    def _sample(self) -> Sample:
        """Rare classes and heavy rows are drawn more, and weigh less."""
        n_rows = len(self.y)
        size = self._block_sample_rows if self._affords_blocks else _FEWEST_SAMPLE_ROWS
        if n_rows <= size:
            return self._sample_of(np.arange(n_rows), self.weight)
        codes = self.y.astype(np.intp)
        class_totals = np.bincount(codes, self.weight)
        boost = 1 / np.sqrt(np.where(class_totals > 0, class_totals, 1))
        cumulative = boost[codes] if self.weight is None else boost[codes] * self.weight
        np.cumsum(cumulative, out=cumulative)
        draws = (np.arange(size) + np.random.default_rng(0).random(size)) * (cumulative[-1] / size)
        rows = np.minimum(np.searchsorted(cumulative, draws), n_rows - 1)
        return self._sample_of(rows, cumulative[-1] / size / boost[codes[rows]])

    def _sample_of(self, rows: Array, weight: Array | None) -> Sample:
        if isinstance(self.X, Partitioned):
            return Sample(self.X[rows], np.arange(len(rows)), self.y[rows], weight)
        return Sample(self.X, rows, self.y[rows], weight)


def _shard_gradient(rows: Rows, loss: Loss, coef: Array, intercept: Array) -> Array:
    """For each output: the gradient by the slopes, that by the intercept, and the loss."""
    sums = np.zeros((len(coef), coef.shape[1] + 2))
    for X, block in float64_blocks(rows):
        raw = np.ascontiguousarray(coef @ X.T)
        raw += intercept[:, None]
        gradient, hessian = np.empty_like(raw), np.empty_like(raw)
        loss.weighted_derivatives(block.y, raw, block.weight, gradient, hessian)
        sums[:, :-2] += gradient @ X
        sums[:, -2] += gradient.sum(axis=1)
        sums[:, -1] += loss.total(block.y, raw, block.weight)
    return sums
