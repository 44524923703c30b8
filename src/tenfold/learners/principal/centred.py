"""The centred table C = X - mean, never formed, as its scatter on the shorter side.

For tall X that is CᵀC, whose eigenvectors are the principal axes. For wide X it is CCᵀ, whose
eigenvectors u give the axes Cᵀu. Both have the squared singular values of C as eigenvalues.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import refuse_non_finite
from tenfold.core.moments import column_moments
from tenfold.core.scatter import block_length, centred_blocks, shard_scatter, square_shards
from tenfold.core.shards import Partitioned, Rows, Shards, cut, row_ranges, shard_rows
from tenfold.core.stored import canonical, rows_worth_a_shard
from tenfold.learners.linear.design import block_rows, centre_full_columns
from tenfold.learners.linear.orthogonal import Triangles
from tenfold.native.threads import stop_if_abandoned

# Smaller float32 tables are multiplied in float64, which costs them next to nothing.
_FLOAT32_CELLS = 1 << 18
_MOST_COLUMN_SHARDS = 8


class Centred(ABC):
    mean: Array
    squares: float  # Σ C², known once `measure` or `scatter` has run
    is_wide = False  # whether the scatter is CCᵀ

    def __init__(self, X: Matrix) -> None:
        self.X, self.side = X, min(X.shape)
        self.precision: type = X.dtype.type if X.size > _FLOAT32_CELLS else np.float64

    def measure(self) -> None:
        moments = column_moments(self.X)
        # Moments skip NaN, so a column that holds any comes up short.
        complete = moments.weight > self.X.shape[0] - 0.5
        refuse_non_finite(self.X, np.where(complete, moments.mean, np.nan))
        self.mean, self.squares = moments.mean, float(moments.scatter.sum())
        self._refuse_overflow()

    @abstractmethod
    def scatter(self) -> Array: ...

    @abstractmethod
    def scatter_times(self, vectors: Array) -> Array:
        """The scatter times these columns, after `measure`."""

    def axes(self, eigenvectors: Array) -> Array:
        """The principal axes, as rows of any length."""
        return eigenvectors.T

    def factor(self) -> Array:
        """A new dense F with FᵀF = CᵀC, made without squaring, after `scatter`."""
        return self.X - self.mean

    def _refuse_overflow(self) -> None:
        if not np.isfinite(self.squares):
            raise ValueError("The values of X are too large to square. Scale X down.")


class Tall(Centred):
    def scatter(self) -> Array:
        total = square_shards(self.X).sum(shard_scatter, self.precision)
        refuse_non_finite(self.X, total.mean)
        self.mean, self.squares = total.mean, float(total.matrix.trace())
        self._refuse_overflow()
        return total.matrix

    def scatter_times(self, vectors: Array) -> Array:
        shards = shard_rows(self.X, min_rows=16 * vectors.shape[1])
        return shards.sum(_shard_scatter_times, self.mean, vectors.astype(self.precision))


class InPartitions(Tall):
    """Partitioned rows. Only CᵀC is a sum over them, so it serves for any shape."""

    def __init__(self, X: Partitioned) -> None:
        super().__init__(X)
        self.side = X.shape[1]

    def factor(self) -> Array:
        return shard_rows(self.X).sum(_shard_triangle, self.mean).merged()


class Wide(Centred):
    """Its shards are ranges of columns."""

    is_wide = True

    def scatter(self) -> Array:
        def shard_product(span: tuple[int, int]) -> Array:
            total = np.zeros((self.side, self.side))
            for block in self._blocks(span):
                total += block.T @ block
            return total

        self.measure()
        return self._shards(self.side).sum(shard_product)

    def scatter_times(self, vectors: Array) -> Array:
        narrowed: Array = vectors.astype(self.precision)
        return self._shards(1).sum(lambda span: _scatter_times(self._blocks(span), narrowed))

    def axes(self, eigenvectors: Array) -> Array:
        narrowed: Array = eigenvectors.T.astype(self.precision)
        axes = np.empty((len(narrowed), self.X.shape[1]), self.precision)

        def fill(span: tuple[int, int]) -> None:
            at = span[0]
            for block in self._blocks(span):
                np.matmul(narrowed, block.T, out=axes[:, at : at + len(block)])
                at += len(block)

        self._shards(1).map(fill)
        return axes

    def _shards(self, fewest_columns: int) -> Shards[tuple[int, int]]:
        width = self.X.shape[1]
        worthwhile = len(row_ranges(width, self.side))
        affordable = max(2, width // (8 * fewest_columns)) // 2 * 2
        return Shards(cut(width, min(worthwhile, affordable, _MOST_COLUMN_SHARDS)))

    def _blocks(self, span: tuple[int, int]) -> Iterator[Array]:
        """Centred columns, as rows."""
        size = block_length(self.side)
        for start in range(*span, size):
            stop_if_abandoned()
            columns = slice(start, min(start + size, span[1]))
            yield (self.X[:, columns] - self.mean[columns]).astype(self.precision, copy=False).T


class Sparse(Centred):
    """CᵀC = XᵀX - n mean meanᵀ."""

    def __init__(self, X: Matrix) -> None:
        super().__init__(canonical(X))
        self.precision = np.float64

    @functools.cached_property
    def _shifted(self) -> tuple[Matrix, Array]:
        """X with its full columns centred, and its mean."""
        X, shift = centre_full_columns(self.X.astype(np.float64, copy=False), self.mean)
        return X, self.mean - shift

    @functools.cached_property
    def _shards(self) -> Shards[Rows]:
        X = self._shifted[0]
        return shard_rows(X, np.arange(X.shape[0]), min_rows=rows_worth_a_shard(X, 4))

    def scatter(self) -> Array:
        self.measure()
        shards, mean = self._shards, self._shifted[1]
        products = shards.sum(lambda rows: rows.X.T @ rows.X).toarray()
        return products - self.X.shape[0] * np.outer(mean, mean)

    def scatter_times(self, vectors: Array) -> Array:
        shards, mean = self._shards, self._shifted[1]
        offset = mean @ vectors
        return shards.sum(lambda rows: rows.X.T @ (rows.X @ vectors - offset))


class SparseWide(Sparse):
    """CCᵀ = P XXᵀ P, where P takes each column's mean from it."""

    is_wide = True

    def scatter(self) -> Array:
        self.measure()
        X = self._shifted[0]
        return _less_mean(_less_mean((X @ X.T).toarray()).T)

    def scatter_times(self, vectors: Array) -> Array:
        axes = self.axes(vectors).T
        return _less_mean(np.concatenate(self._shards.map(lambda rows: rows.X @ axes)))

    def axes(self, eigenvectors: Array) -> Array:
        shares = _less_mean(eigenvectors)
        return self._shards.sum(lambda rows: rows.X.T @ shares[rows.y]).T


def centred(X: Matrix) -> Centred:
    if isinstance(X, Partitioned):
        return InPartitions(X)
    if not isinstance(X, np.ndarray):
        return Sparse(X) if X.shape[0] >= X.shape[1] else SparseWide(X)
    return Tall(X) if len(X) >= X.shape[1] else Wide(X)


def _less_mean(columns: Array) -> Array:
    return columns - columns.mean(axis=0)


def _shard_triangle(rows: Rows, mean: Array) -> Triangles:
    return Triangles.of(centred_blocks(rows, mean, np.float64, block_rows(len(mean))))


def _shard_scatter_times(rows: Rows, mean: Array, vectors: Array) -> Array:
    return _scatter_times(centred_blocks(rows, mean, vectors.dtype), vectors)


def _scatter_times(blocks: Iterator[Array], vectors: Array) -> Array:
    total = np.zeros(vectors.shape[::-1])
    for block in blocks:
        total += (block @ vectors).T @ block
    return total.T
