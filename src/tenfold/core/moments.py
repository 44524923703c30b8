"""Each column's weight, mean, variance and range, from one pass that skips NaN."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.shards import Partitioned, Rows, row_ranges, shard_rows
from tenfold.core.stored import canonical, rows_worth_a_shard
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.simd import add_any_order, max_any_order, min_any_order
from tenfold.native.threads import parallel_map

_WEIGHT, _SUM, _SQUARES, _LOW, _HIGH, _ORIGIN, _STORED = range(7)


@dataclass(frozen=True)
class Spread:
    """Statistics of each column. Those of two sets of rows add up to those of their union."""

    weight: Array
    mean: Array  # 0 where the weight is 0
    scatter: Array  # the weighted sum of squared deviations from the mean

    @staticmethod
    def from_sums(weight: Array, origin: Array, offsets: Array, squares: Array) -> "Spread":
        """From the weighted sums of x - origin and of its square."""
        offset = offsets / np.where(weight > 0, weight, 1)
        return Spread(weight, origin + offset, np.maximum(squares - offset * offsets, 0))

    def __add__(self, other: Self) -> Self:
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1)
        gap = other.mean - self.mean
        scatter = self.scatter + other.scatter + gap * share * self.weight * gap
        return replace(self, weight=weight, mean=self.mean + gap * share, scatter=scatter)

    @property
    def variance(self) -> Array:
        return self.scatter / np.where(self.weight > 0, self.weight, 1)


@dataclass(frozen=True)
class Moments(Spread):
    """Each column's spread and range."""

    low: Array
    high: Array

    def __add__(self, other: Self) -> Self:
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return replace(super().__add__(other), low=low, high=high)


def column_moments(X: Matrix, weight: Array | None = None) -> Moments:
    """The moments of X's columns. A column that holds infinity gets a mean that is not finite."""
    with np.errstate(invalid="ignore", over="ignore"):
        if not isinstance(X, np.ndarray | Partitioned):
            min_rows = rows_worth_a_shard(X, _STORED + 1)
            return shard_rows(canonical(X), None, weight, min_rows=min_rows).sum(_sparse_moments)
        if isinstance(X, np.ndarray) and X.shape[1] > len(X):
            return _wide_moments(X, np.ones(len(X)) if weight is None else weight)
        return shard_rows(X, None, weight, min_rows=64).sum(_dense_moments)


def _dense_moments(rows: Rows) -> Moments:
    return _from_sums(_block_sums(rows.X, rows.start, _weights(rows), 0, rows.X.shape[1]))


def _wide_moments(X: Array, weight: Array) -> Moments:
    """Threads share out the columns, which leaves no long answers to add up."""
    spans = row_ranges(X.shape[1], len(X))
    return _from_sums(np.hstack(parallel_map(lambda span: _block_sums(X, 0, weight, *span), spans)))


def _weights(rows: Rows) -> Array:
    return np.ones(rows.stop - rows.start) if rows.weight is None else rows.weight


def _block_sums(X: Array, start: int, weight: Array, left: int, right: int) -> Array:
    """The sums of columns `left` to `right`, over one row for each weight from `start` on."""
    sums = np.zeros((_ORIGIN + 1, right - left))
    sums[_LOW], sums[_HIGH] = np.inf, -np.inf
    if X.flags.c_contiguous:
        _add_rows(X, start, left, weight, sums)
    else:
        _add_columns(X.T[left:right], start, weight, sums)
    return sums


def _from_sums(sums: Array) -> Moments:
    spread = Spread.from_sums(sums[_WEIGHT], sums[_ORIGIN], sums[_SUM], sums[_SQUARES])
    return Moments(spread.weight, spread.mean, spread.scatter, sums[_LOW], sums[_HIGH])


def _sparse_moments(rows: Rows) -> Moments:
    X, weight = rows.X, _weights(rows)
    # Entries visit columns at random, so each column's sums lie side by side.
    sums = np.zeros((_STORED + 1, X.shape[1]), order="F")
    sums[_LOW], sums[_HIGH] = np.inf, -np.inf
    _add_stored(read_only(X.data), read_only(X.indices), X.indptr, weight, sums)
    zeros = weight.sum() - sums[_STORED]
    zeros[zeros < 1e-12 * weight.sum()] = 0
    nothing, extreme = np.zeros_like(zeros), np.where(zeros > 0, 0, np.inf)
    return _from_sums(sums) + Moments(zeros, nothing, nothing, extreme, -extreme)


# Sums are taken from a column's first value, so that a large mean costs the variance no digits.
@inline
def _first_value(column: Array, weight: Array) -> float:
    for row in range(len(weight)):
        if weight[row] > 0 and column[row] == column[row]:
            return column[row]
    return 0.0


@inline
def _add_value(sums: Array, column: int, value: float, weight: float) -> None:
    known = value == value
    offset = value - sums[_ORIGIN, column] if known else 0.0
    sums[_WEIGHT, column] += weight if known else 0.0
    sums[_SUM, column] += weight * offset
    sums[_SQUARES, column] += weight * offset * offset
    low, high = sums[_LOW, column], sums[_HIGH, column]
    sums[_LOW, column] = value if value < low else low
    sums[_HIGH, column] = value if value > high else high


@kernel
def _add_rows(X: Array, start: int, left: int, weight: Array, sums: Array) -> None:
    for column in range(sums.shape[1]):
        sums[_ORIGIN, column] = _first_value(X[start:, left + column], weight)
    for row in range(len(weight)):
        values, row_weight = X[start + row, left:], weight[row]
        if row_weight > 0:
            for column in range(sums.shape[1]):
                _add_value(sums, unsigned(column), values[column], row_weight)


@kernel
def _add_columns(columns: Array, start: int, weight: Array, sums: Array) -> None:
    for column in range(len(columns)):
        values = columns[column, start:]
        origin = _first_value(values, weight)
        total, offsets, squares, low, high = 0.0, 0.0, 0.0, np.inf, -np.inf
        for row in range(len(weight)):
            value, share = np.float64(values[row]), weight[row]
            counts = (share > 0) & (value == value)
            offset = value - origin if counts else 0.0
            total = add_any_order(total, share if counts else 0.0)
            offsets = add_any_order(offsets, share * offset)
            squares = add_any_order(squares, share * offset * offset)
            low = min_any_order(low, value if counts else np.inf)
            high = max_any_order(high, value if counts else -np.inf)
        sums[_WEIGHT, column], sums[_ORIGIN, column] = total, origin
        sums[_SUM, column], sums[_SQUARES, column] = offsets, squares
        sums[_LOW, column], sums[_HIGH, column] = low, high


@kernel
def _add_stored(
    values: Array, columns: Array, row_starts: Array, weight: Array, sums: Array
) -> None:
    for row in range(len(weight)):
        if weight[row] > 0:
            for entry in range(row_starts[row], row_starts[row + 1]):
                column, value = unsigned(columns[unsigned(entry)]), values[unsigned(entry)]
                if sums[_WEIGHT, column] == 0 and value == value:
                    sums[_ORIGIN, column] = value
                _add_value(sums, column, value, weight[row])
                sums[_STORED, column] += weight[row]
