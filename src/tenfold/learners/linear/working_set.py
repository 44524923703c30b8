"""The few columns that an L1 penalty leaves in play, and the Hessian for them alone."""

import functools
from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.sparse import issparse

from tenfold.core.arrays import Array, Matrix
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import Rows, cut, shard_rows, take
from tenfold.learners.linear.coordinate import DENSE, GRAM, SPARSE, Hessian, Penalty
from tenfold.learners.linear.design import centre_full_columns, float64_blocks
from tenfold.learners.linear.quadratic import Quadratic
from tenfold.native.jit import kernel, unsigned
from tenfold.native.threads import parallel_map

_SMALLEST_SET = 64
# A Gram matrix of √(this × features) columns costs about as much as a dozen passes over X.
_AFFORDABLE_GRAM = 1200
_FLOAT32_WORK, _FLOAT32_RANGE = 2e7, 1e20
_SHARD_WORK, _MOST_SHARDS = 1 << 22, 16
_BLOCK_CELLS = 1 << 17


class WorkingSets:
    """Chooses sets of X's columns. `spread` is each column's mean square about its `centre`."""

    def __init__(self, X: Matrix, centre: Array, spread: Array) -> None:
        self.X, self.centre, self.varies = X, centre, spread > 0
        self.deviation = np.sqrt(np.where(self.varies, spread, 1))
        self.allows_float32 = bool(
            np.abs(np.log(self.deviation)).max() < np.log(_FLOAT32_RANGE) / 2
        )

    def excess(self, coef: Array, pull: Array, penalty: Penalty) -> Array:
        """By how much each pull exceeds what holds a coefficient at 0; infinite if it is not 0."""
        excess = ((pull if penalty.positive else np.abs(pull)) - penalty.l1) / self.deviation
        excess[~self.varies] = -np.inf
        excess[coef != 0] = np.inf
        return excess

    def choose(self, excess: Array) -> Array:
        """The columns that are in use, and those with the most excess."""
        n_rows, n_features = self.X.shape
        n_used, size = int(np.count_nonzero(excess == np.inf)), int(np.count_nonzero(excess > 0))
        if not issparse(self.X):
            affordable = min(int((_AFFORDABLE_GRAM * n_features) ** 0.5), n_rows // 2)
            size = min(size, max(affordable, 2 * n_used))
        size = max(size + size // 4, _SMALLEST_SET)
        if size >= n_features:
            return np.flatnonzero(excess > -np.inf)
        chosen = np.sort(np.argpartition(excess, -size)[-size:])
        return chosen[excess[chosen] > -np.inf]

    def quadratic(self, columns: Array, centre: Array, weight: Array | None) -> Quadratic:
        """H = (X - centre)ᵀ diag(weight) (X - centre), where centre is 0 or the weighted mean."""
        n_rows, centre = self.X.shape[0], centre[columns]
        if not isinstance(self.X, np.ndarray):
            return self._sparse_quadratic(columns, centre, weight)
        self._refuse_too_many(columns, min(len(columns), 3 * n_rows))
        if len(columns) <= 3 * n_rows:
            gram = weighted_gram(self.X, columns, centre, weight, self._is_rough(columns))
            return Quadratic.of_vectors(GRAM, gram)
        vectors = self.X.T[columns] - centre[:, None]
        if weight is not None:
            vectors *= np.sqrt(weight)
        return Quadratic.of_vectors(DENSE, vectors)

    def summed_quadratic(
        self, columns: Array, centre: Array, gram: Callable[..., Array]
    ) -> Quadratic:
        """The same, where `gram(columns, centre, rough)` adds up the shards' `weighted_gram`."""
        self._refuse_too_many(columns, len(columns))
        return Quadratic.of_vectors(GRAM, gram(columns, centre[columns], self._is_rough(columns)))

    def _refuse_too_many(self, columns: Array, length: int) -> None:
        way_out = "Use a stronger L1 penalty, or fewer columns."
        refuse_too_large(
            24 * len(columns) * length, f"Working on {len(columns):,} columns", way_out
        )

    def _is_rough(self, columns: Array) -> bool:
        """Whether their Gram matrix should be float32."""
        n_rows, width = self.X.shape[0], len(columns)
        large = _gram_work(n_rows, width) >= _FLOAT32_WORK and n_rows >= 4 * width
        return self.allows_float32 and large

    @functools.cached_property
    def _by_column(self) -> tuple[Matrix, Array]:
        X, shift = centre_full_columns(self.X, self.centre)
        return X.tocsc(), shift

    def _sparse_quadratic(self, columns: Array, centre: Array, weight: Array | None) -> Quadratic:
        X, shift = self._by_column
        starts, stops = (X.indptr[columns + end].astype(np.int64) for end in (0, 1))
        total_weight = X.shape[0] if weight is None else weight.sum()
        centring = (centre - shift[columns]) * np.sqrt(total_weight)
        weights = np.empty(0) if weight is None else weight
        hessian = Hessian(
            SPARSE, X.data, starts, stops, np.empty(len(columns)), X.indices, weights, centring
        )
        _fill_diagonal(hessian)
        return Quadratic(hessian, X.shape[0])


def _gram_work(n_rows: int, width: int) -> int:
    return n_rows * width * (width + 64)


def weighted_gram(
    X: Array, columns: Array, centre: Array, weight: Array | None, rough: bool
) -> Array:
    """(X - centre)ᵀ diag(weight) (X - centre) for some columns; in float32 if `rough`."""
    width, work = len(columns), _gram_work(len(X), len(columns))
    order: Literal["C", "F"] = "C" if X.flags.c_contiguous else "F"

    def shard_gram(rows: tuple[int, int]) -> Array:
        size, gram = max(2 * width, _BLOCK_CELLS // width), None
        edges = cut(rows[1] - rows[0], max(1, (rows[1] - rows[0]) // size))
        buffer = np.empty((edges[0][1] + 1) * width, np.float32 if rough else np.float64)
        for start, stop in np.add(edges, rows[0]).tolist():
            block = buffer[: (stop - start) * width]
            part = take(weight, slice(start, stop))
            root = np.ones(stop - start) if part is None else np.sqrt(part)
            _gather(X, start, columns, centre, root, block)
            Z = block.reshape((stop - start, width), order=order)
            gram = Z.T @ Z if gram is None else np.add(gram, Z.T @ Z, out=gram)
        return np.asarray(gram)

    worthwhile = max(1, min(work // _SHARD_WORK, max(2, len(X) // (4 * width)), _MOST_SHARDS))
    grams = parallel_map(shard_gram, cut(len(X), 1 << (worthwhile.bit_length() - 1)))
    return functools.reduce(lambda total, gram: np.add(total, gram, out=total), grams)


def column_sums(X: Matrix, terms: Array) -> Array:
    """terms @ X, for a few rows of terms."""
    return shard_rows(X, terms.T, min_rows=16).sum(_shard_column_sums)


def _shard_column_sums(rows: Rows) -> Array:
    sums = np.zeros((rows.y.shape[1], rows.X.shape[1]))
    for X, block in float64_blocks(rows):
        # One product for each is quicker than a matrix product this thin.
        for total, term in zip(sums, block.y.T, strict=True):
            total += term @ X
    return sums


@kernel
def _gather(X: Array, start: int, columns: Array, centre: Array, root: Array, out: Array) -> None:
    """root × (X - centre) for some columns of the rows from `start` on, in X's own order."""
    if X.strides[0] >= X.strides[1]:
        for row in range(len(root)):
            source, target, factor = X[start + row], out[row * len(columns) :], root[row]
            if len(columns) == len(source):
                for j in range(len(columns)):
                    target[j] = (source[j] - centre[j]) * factor
            else:
                for j in range(len(columns)):
                    target[j] = (source[unsigned(columns[j])] - centre[j]) * factor
    else:
        for j in range(len(columns)):
            values, target, mean = X[start:, columns[j]], out[j * len(root) :], centre[j]
            for row in range(len(root)):
                target[row] = (values[row] - mean) * root[row]


@kernel
def _fill_diagonal(hessian: Hessian) -> None:
    values, rows, weight = hessian.values, hessian.rows, hessian.weight
    for j in range(len(hessian.diagonal)):
        squares = 0.0
        for entry in range(unsigned(hessian.starts[j]), unsigned(hessian.stops[j])):
            value = np.float64(values[entry])
            squares += value * value * (weight[unsigned(rows[entry])] if len(weight) else 1.0)
        # Centring cancels digits, and too small a curvature would overshoot.
        hessian.diagonal[j] = max(squares - hessian.centring[j] ** 2, 1e-12 * squares)
