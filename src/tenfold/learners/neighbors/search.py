"""Choosing an index for the rows, and putting queries to it in batches, on all threads.

Each batch's answer is handed to `take` at once, so a caller need not hold all of them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.errors import InputError
from tenfold.core.kd_tree import arrange
from tenfold.core.memory import refuse_too_large
from tenfold.core.stored import canonical
from tenfold.learners.neighbors.found import Found, for_nearest, for_within, put_nearest_first
from tenfold.learners.neighbors.measures import COSINE, PRECOMPUTED, Measure, unit_rows
from tenfold.learners.neighbors.scans import SPARSE_KINDS, GivenIndex, PlainIndex, SparseIndex
from tenfold.learners.neighbors.screen import SCREEN_KINDS, ScreenIndex
from tenfold.learners.neighbors.tree import TREE_KINDS, TreeIndex
from tenfold.native.threads import parallel_map, stop_if_abandoned, thread_count

# Each has a `measure`, the rows' `shape`, a rough `cost` of one query, and `search`.
Index = TreeIndex | ScreenIndex | PlainIndex | SparseIndex | GivenIndex
# Which of the queries a batch holds.
Rows = slice | Array

_BATCH_QUERIES, _BATCH_VALUES = 4096, 1 << 17
_BATCH_COST, _COST_WORTH_A_THREAD = 1 << 27, 1 << 19
_BATCH_PAIRS, _FILL = 1 << 19, 0.6
# A tree with more values than this is out of the cache, unless queries come in order of place.
_CACHED_VALUES = 1 << 16


class Pairs(NamedTuple):
    """The neighbours of a batch's queries, query by query."""

    counts: Array
    distances: Array
    indices: Array


def build_index(X: Matrix, measure: Measure, algorithm: str = "auto") -> Index:
    """An index of X's finite rows, which are float32 or float64, dense or CSR."""
    if measure.kind == PRECOMPUTED:
        return GivenIndex(X, measure)
    X = canonical(X) if sparse.issparse(X) else np.ascontiguousarray(X)
    X = unit_rows(X) if measure.kind == COSINE else X
    if sparse.issparse(X):
        check_sparse_measure(measure)
        return SparseIndex(X, measure)
    wants_tree = _tree_is_quicker(X, measure) if algorithm == "auto" else algorithm != "brute"
    if wants_tree and measure.kind in TREE_KINDS:
        return TreeIndex(X, measure)
    return (ScreenIndex if measure.kind in SCREEN_KINDS else PlainIndex)(read_only(X), measure)


def check_sparse_measure(measure: Measure) -> None:
    if measure.kind not in (*SPARSE_KINDS, PRECOMPUTED):
        raise ValueError(
            "This metric is not valid for sparse input. Use 'euclidean', 'manhattan' or 'cosine', "
            "or pass a dense array."
        )


def _tree_is_quicker(X: Array, measure: Measure) -> bool:
    """A tree must look at a number of rows that grows exponentially with the width."""
    n_rows, width = X.shape
    if measure.kind not in SCREEN_KINDS:
        return width <= 24
    return width <= 5 or n_rows >= 16 << width


def each_nearest(
    index: Index, queries: Matrix, k: int, take: Callable[[Rows, Array, Array], Any]
) -> None:
    """Call `take(rows, distances, indices)` with each batch's k nearest, the nearest first."""

    def answer(rows: Rows) -> None:
        batch = _batch(index, queries, rows)
        found = for_nearest(batch.shape[0], k)
        index.search(batch, found)
        if found.keys[::k].max() == np.inf:
            _refuse_shortfall(index, k)
        put_nearest_first(found.keys, found.indices, k)
        take(rows, index.measure.distances(found.keys).reshape(-1, k), found.indices.reshape(-1, k))

    parallel_map(answer, _batches(index, queries, k))


def nearest(index: Index, queries: Matrix, k: int) -> tuple[Array, Array]:
    """The distances and the indices of each query's k nearest rows."""
    shape = queries.shape[0], k
    refuse_too_large(16 * shape[0] * k, "The neighbours", "Ask for fewer, or for fewer rows.")
    distances, indices = np.empty(shape), np.empty(shape, np.int64)

    def take(rows: Rows, their_distances: Array, their_indices: Array) -> None:
        distances[rows], indices[rows] = their_distances, their_indices

    each_nearest(index, queries, k, take)
    return distances, indices


def each_within(
    index: Index, queries: Matrix, radius: float, take: Callable[[Array, Pairs], Any]
) -> None:
    """Call `take(rows, pairs)` with the rows at most `radius` from each batch's queries."""
    limit, n_rows = index.measure.key_beyond(radius), index.shape[0]
    positions = np.arange(queries.shape[0])

    def answer(waiting: Array) -> None:
        # However many neighbours they have, this many rows' will fit.
        size = max(1, _BATCH_PAIRS // n_rows)
        while len(rows := waiting[:size]):
            stop_if_abandoned()
            room = min(len(rows) * n_rows, max(n_rows, _BATCH_PAIRS))
            found = for_within(limit, room)
            index.search(_batch(index, queries, rows), found)
            count = int(found.total[0])
            size = max(1, int(_FILL * _BATCH_PAIRS * len(rows) / (count + 1)))
            if count <= room:
                take(rows, _pairs(found, count, index.measure, radius, len(rows)))
                waiting = waiting[len(rows) :]

    parallel_map(answer, [positions[rows] for rows in _batches(index, queries, 256)])


def _pairs(found: Found, count: int, measure: Measure, radius: float, n_queries: int) -> Pairs:
    distances, owners = measure.distances(found.keys[1 : count + 1]), found.owners[1 : count + 1]
    is_inside = distances <= radius
    inside: Rows = slice(count) if is_inside.all() else np.flatnonzero(is_inside)
    if (owners[1:] < owners[:-1]).any():
        inside = np.arange(count)[inside][np.argsort(owners[inside], kind="stable")]
    counts = np.bincount(owners[inside], minlength=n_queries)
    return Pairs(counts, distances[inside], found.indices[1:][inside])


def _batches(index: Index, queries: Matrix, k: int) -> list[Rows]:
    n_queries, width = queries.shape
    if width != index.shape[1]:
        raise ValueError(f"The queries have {width} columns, and the rows have {index.shape[1]}.")
    if n_queries == 1:
        return [slice(1)]
    stays_sparse = isinstance(index, SparseIndex | GivenIndex) and sparse.issparse(queries)
    values = max(k, 1 if stays_sparse else width)
    size = max(4, min(_BATCH_QUERIES, _BATCH_VALUES // values, _BATCH_COST // (index.cost + 1)))
    n_batches = -(-n_queries // size)
    if n_queries * index.cost > _COST_WORTH_A_THREAD:
        n_batches += -n_batches % thread_count()
    size = -(-n_queries // n_batches)
    batches: list[Rows] = [slice(start, start + size) for start in range(0, n_queries, size)]
    large_tree = isinstance(index, TreeIndex) and index.shape[0] * width > _CACHED_VALUES
    if large_tree and n_queries > _BATCH_QUERIES and not sparse.issparse(queries):
        order = arrange(queries, 64)[0]
        return [order[rows] for rows in batches]
    return batches


def _batch(index: Index, queries: Matrix, rows: Rows) -> Matrix:
    """Some of the queries, in the form that the index takes."""
    batch = queries[rows]
    if isinstance(index, SparseIndex):
        batch = canonical(sparse.csr_array(batch))
    elif isinstance(batch, np.ndarray):
        batch = np.ascontiguousarray(batch, np.float64)
    elif not isinstance(index, GivenIndex):
        batch = batch.astype(np.float64).toarray()
    batch = unit_rows(batch) if index.measure.kind == COSINE else batch
    return read_only(batch) if isinstance(batch, np.ndarray) else batch


def _refuse_shortfall(index: Index, k: int) -> None:
    if isinstance(index, GivenIndex):
        raise InputError(
            f"{k} neighbors per row are required, but some rows of the precomputed graph have "
            "fewer. Decrease n_neighbors, or build the graph with more."
        )
    raise InputError("The distances between the rows overflow float64. Scale the columns down.")
