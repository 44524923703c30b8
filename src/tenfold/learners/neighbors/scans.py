"""Searches that look at every row: dense rows in any metric, sparse rows, and given distances."""

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Matrix
from tenfold.core.stored import Stored
from tenfold.learners.neighbors.found import Found, bound, keep, would_keep
from tenfold.learners.neighbors.measures import (
    COSINE,
    EUCLIDEAN,
    MANHATTAN,
    Measure,
    cosine_key,
    pair_key,
)
from tenfold.native.jit import inline, kernel, signed, stage, unsigned

SPARSE_KINDS = (EUCLIDEAN, MANHATTAN, COSINE)
_STRETCH_VALUES = 1 << 14
_EPSILON = float(np.finfo(np.float64).eps)


class PlainIndex:
    def __init__(self, X: Array, measure: Measure) -> None:
        self.measure, self.shape, self.cost, self._X = measure, X.shape, X.size, X

    def search(self, queries: Array, found: Found) -> None:
        _scan_dense(self.measure, self._X, queries, found)


class SparseIndex:
    """Estimates each key from the columns that two rows share, and measures those that may win.

    With |x| for the key between x and the origin, key = |q| + |x| - Σ overlap(qⱼ, xⱼ), where the
    overlap is 2qx for Euclid and |q| + |x| - |q - x| for Manhattan.
    """

    def __init__(self, X: Matrix, measure: Measure) -> None:
        self.measure, self.shape, self.cost = measure, X.shape, X.shape[0] + X.nnz // 8
        self._rows, self._columns = Stored.of(X), Stored.of(X.T)
        self._sizes = self._sizes_of(X)

    def search(self, queries: Matrix, found: Found) -> None:
        points = self._rows, self._columns, self._sizes, np.zeros(self.shape[0])
        # The most that rounding can add to an estimate, as a share of the two rows' sizes.
        slack, kind = 8 * _EPSILON * (self.shape[1] + 4), self.measure.kind
        _scan_sparse(kind, slack, *points, Stored.of(queries), self._sizes_of(queries), found)

    def _sizes_of(self, X: Matrix) -> Array:
        counts = np.diff(X.indptr)
        if self.measure.kind == COSINE:
            sizes = np.full(len(counts), 0.5)
        else:
            terms = abs(X.data.astype(np.float64)) ** self.measure.power
            sizes = np.bincount(np.arange(len(counts)).repeat(counts), terms, len(counts))
        return sizes


class GivenIndex:
    """The queries hold their distances to the rows; a sparse one, to some of the rows."""

    def __init__(self, X: Matrix, measure: Measure) -> None:
        self.measure, self.shape, self.cost = measure, X.shape, X.shape[0]

    def search(self, queries: Matrix, found: Found) -> None:
        if sparse.issparse(queries):
            _scan_given_pairs(Stored.of(queries), found)
        else:
            _scan_given_rows(queries, found)


@inline
def _offer(found: Found, query: int, key: float, index: int) -> None:
    if would_keep(found, query, key, index):
        keep(found, query, key, index)


@kernel
def _scan_dense(measure: Measure, X: Array, queries: Array, found: Found) -> None:
    stretch = max(1, _STRETCH_VALUES // X.shape[1])
    for start in range(0, len(X), stretch):
        for query in range(len(queries)):
            for index in range(start, min(start + stretch, len(X))):
                _offer(found, query, pair_key(measure, queries[query], X[index]), index)


@kernel
def _scan_given_rows(queries: Array, found: Found) -> None:
    for query in range(len(queries)):
        for index in range(queries.shape[1]):
            _offer(found, query, queries[query, index], index)


@kernel
def _scan_given_pairs(queries: Stored, found: Found) -> None:
    distances, indices, starts = queries
    for query in range(len(starts) - 1):
        for at in range(starts[query], starts[query + 1]):
            _offer(found, query, distances[at], signed(indices[at]))


@kernel
def _scan_sparse(
    kind: int,
    slack: float,
    rows: Stored,
    columns: Stored,
    sizes: Array,
    overlaps: Array,
    queries: Stored,
    query_sizes: Array,
    found: Found,
) -> None:
    for query in range(len(query_sizes)):
        for at in range(queries.starts[query], queries.starts[query + 1]):
            _add_overlaps(kind, columns, queries.columns[at], queries.values[at], overlaps)
        for index in range(len(sizes)):
            size = query_sizes[query] + sizes[index]
            estimate, overlaps[index] = size - overlaps[index], 0
            least, most = estimate - slack * size, estimate + slack * size
            # An estimate that has kept its digits will do, unless it is a close call.
            if estimate > size / 16 and most < bound(found, query):
                keep(found, query, estimate, index)
            # An estimate that has overflowed rules nothing out.
            elif would_keep(found, query, least if 0 < least < np.inf else 0.0, index):
                _offer(found, query, _sparse_key(kind, queries, query, rows, index), index)


@inline
def _add_overlaps(kind: int, columns: Stored, column: int, value: float, overlaps: Array) -> None:
    values, rows, starts = columns
    entries = range(unsigned(starts[column]), unsigned(starts[column + 1]))
    if kind == MANHATTAN:
        for at in entries:
            overlaps[rows[at]] += abs(value) + abs(values[at]) - abs(value - values[at])
    else:
        factor = value if kind == COSINE else 2 * value
        for at in entries:
            overlaps[rows[at]] += factor * values[at]


@stage
def _sparse_key(kind: int, A: Stored, row_a: int, B: Stored, row_b: int) -> float:
    """Merge two rows, whose columns are sorted."""
    i, end_a = A.starts[row_a], A.starts[row_a + 1]
    j, end_b = B.starts[row_b], B.starts[row_b + 1]
    total = product = 0.0
    while i < end_a or j < end_b:
        in_a = j == end_b or (i < end_a and A.columns[i] <= B.columns[j])
        in_b = i == end_a or (j < end_b and B.columns[j] <= A.columns[i])
        a, b = A.values[i] if in_a else 0.0, B.values[j] if in_b else 0.0
        total += abs(a - b) if kind == MANHATTAN else (a - b) ** 2
        product += a * b
        i, j = i + in_a, j + in_b
    return cosine_key(product, total) if kind == COSINE else total
