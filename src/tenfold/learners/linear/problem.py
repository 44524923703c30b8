"""A dense least-squares problem, and its answer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import Partitioned, shard_rows

_SAMPLE_ROWS = 256


class Solution(NamedTuple):
    coef: Array  # (features, targets)
    intercept: Array  # (targets,)
    method: str
    rank: int = 0
    # The singular values of the centred X, which cost too much to compute unasked.
    singular_values: Callable[[], Array] | None = None
    n_iter: int = 1


def refuse_overflow(squares: Array | float) -> None:
    if not np.isfinite(squares).all():
        raise ValueError("The data holds values whose squares overflow. Scale them down first.")


class Problem:
    """The rows, with a shift and a scale that bring each column of [X, 1, Y] near 0 ± 1.

    They come from a sample and need not be exact: they only keep sums from cancelling.
    """

    def __init__(self, X: Matrix, Y: Array, weight: Array | None, fit_intercept: bool) -> None:
        self.X, self.Y, self.weight, self.fit_intercept = X, Y, weight, fit_intercept
        n_rows, self.n_features = X.shape
        if isinstance(X, Partitioned):
            refuse_too_large(
                48 * self.n_features**2,
                f"Least squares on partitions of {self.n_features:,} columns",
                "Use fewer columns, or call .compute() on as many rows as fit in memory.",
            )
        self.shards = shard_rows(X, Y, weight, min_rows=8 * self.n_features)

        if weight is None:
            rows: slice | Array = slice(None, None, 1 + n_rows // _SAMPLE_ROWS)
        else:
            cumulative = np.cumsum(weight)
            quantiles = (np.arange(_SAMPLE_ROWS) + 0.5) / _SAMPLE_ROWS
            rows = np.unique(np.searchsorted(cumulative, quantiles * cumulative[-1]))
        sample = np.hstack([X[rows], np.zeros_like(Y[rows, :1]), Y[rows]])
        # Measured from the first row, a constant column's mean is exact.
        self.shift = (sample[0] + (sample - sample[0]).mean(axis=0)) * fit_intercept
        self.scale = np.ldexp(1.0, -np.frexp(np.abs(sample - self.shift).max(axis=0))[1])

    @property
    def rank_tolerance(self) -> float:
        """A direction is rounding if it is this short, with columns scaled to length 1.

        The first term is the input's own rounding, and the second that of the arithmetic.
        """
        arithmetic = 4 * max(min(self.X.shape), np.sqrt(max(self.X.shape)))
        return float(2 * np.finfo(self.X.dtype).eps + arithmetic * np.finfo(np.float64).eps)

    def intercept(self, mean: Array, coef: Array) -> Array:
        """The intercept that goes with `coef`, given the mean of [X, 1, Y]."""
        return mean[self.n_features + 1 :] - mean[: self.n_features] @ coef
