"""Scores for a clustering: by itself, or against another."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_random_state

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.labels import encode_labels
from tenfold.core.pairwise import METRIC, Pairwise
from tenfold.core.shards import Shards, cut
from tenfold.core.stored import check_indices
from tenfold.metrics.inputs import as_labels
from tenfold.native.threads import parallel_map

_FEW_CLUSTERS, _SHARDS = 32, 16


def silhouette_samples(
    X: ArrayLike, labels: ArrayLike, *, metric: Any = "euclidean", **kwds: Any
) -> Array:
    """(b - a) / max(a, b) for each row, or 0 for a row that is alone in its cluster.

    a is the row's mean distance to the rest of its cluster, and b the least of its mean distances
    to the other clusters. Time grows with the square of the rows, and memory in step with them.
    """
    return _silhouettes(*_checked(X, labels, metric), metric, kwds)


def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """The mean of `silhouette_samples`, among `sample_size` random rows if that is given."""
    (params.NONE | params.integer(1)).check("sample_size", sample_size, "silhouette_score")
    rows, codes = _checked(X, labels, metric)
    if sample_size is not None:
        sample = check_random_state(random_state).permutation(len(codes))[:sample_size]
        rows = rows[np.ix_(sample, sample)] if metric == "precomputed" else rows[sample]
        codes = encode_labels(codes[sample])[1]
    return float(_silhouettes(rows, codes, metric, kwds).mean())


def adjusted_rand_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """Agreement on which pairs of rows belong together: 1 if perfect, and 0 by chance.

    With T and P the pairs that each labelling joins, B those that both do, and E = T P / all pairs,
    it is (B - E) / ((T + P) / 2 - E).
    """
    if not (np.size(labels_true) or np.size(labels_pred)):
        return 1.0
    true, predicted = _codes(labels_true, "labels_true"), _codes(labels_pred, "labels_pred")
    if len(true) != len(predicted):
        raise ValueError(f"labels_true has {len(true):,} rows, and labels_pred {len(predicted):,}.")
    cells = encode_labels(true * (predicted.max() + 1) + predicted)[1]
    # Python's integers keep these products exact.
    T, P, B = _pairs_joined(true), _pairs_joined(predicted), _pairs_joined(cells)
    n_pairs = len(true) * (len(true) - 1) // 2
    return 1.0 if T == P == B else 2 * (B * n_pairs - T * P) / ((T + P) * n_pairs - 2 * T * P)


def _codes(labels: ArrayLike, name: str) -> Array:
    return as_labels(labels, name)[1].astype(np.int64, copy=False)


def _pairs_joined(codes: Array) -> int:
    sizes = np.bincount(codes)
    return int(sizes @ (sizes - 1)) // 2


def _checked(X: ArrayLike, labels: ArrayLike, metric: Any) -> tuple[Matrix, Array]:
    METRIC.check("metric", metric, "the silhouette")
    check_indices(X)
    rows = check_array(X, accept_sparse=metric != "precomputed" and "csr", input_name="X")
    codes = _codes(labels, "labels")
    if len(codes) != rows.shape[0]:
        raise ValueError(f"X has {rows.shape[0]:,} rows, but labels has {len(codes):,}.")
    if metric == "precomputed" and (
        rows.shape[1] != len(codes) or np.abs(rows.diagonal()).max() > 1e-5 or rows.min() < 0
    ):
        raise ValueError(
            "Precomputed distances must be square and not negative, with zeros on the diagonal."
        )
    return rows, codes


def _silhouettes(X: Matrix, codes: Array, metric: Any, options: dict[str, Any]) -> Array:
    sizes, n_rows = np.bincount(codes), len(codes)
    if not 1 < len(sizes) < n_rows:
        raise ValueError(
            f"A silhouette needs at least 2 clusters, and fewer clusters than rows; "
            f"there are {len(sizes):,} in {n_rows:,} rows."
        )
    # With the rows in order of cluster, each cluster's distances lie side by side.
    order, starts = np.argsort(codes, kind="stable"), np.cumsum(sizes) - sizes
    given, own = metric == "precomputed", codes[order]
    options = {name: value for name, value in options.items() if name != "n_jobs"}
    pairwise, scores = Pairwise(X if given else X[order], metric, **options), np.zeros(n_rows)

    def run(bounds: tuple[int, int]) -> None:
        rows = np.arange(*bounds)
        distances = pairwise.block(order[rows])[:, order] if given else pairwise.block(rows)
        distances[rows - rows[0], rows] = 0
        scores[order[rows]] = _from_sums(np.add.reduceat(distances, starts, 1), own[rows], sizes)

    blocks = cut(n_rows, -(-n_rows // pairwise.block_rows))
    if pairwise.measure is None or len(sizes) > _FEW_CLUSTERS or len(blocks) < _SHARDS:
        parallel_map(run, blocks)
    else:
        shards = Shards([blocks[first::_SHARDS] for first in range(_SHARDS)])
        scores[order] = _from_sums(shards.sum(_mirrored_sums, pairwise, own, starts), own, sizes)
    return scores


def _mirrored_sums(
    blocks: list[tuple[int, int]], pairwise: Pairwise, own: Array, starts: Array
) -> Array:
    """Where all rows' sums can be held at once, each distance serves both of its ends."""
    sums = np.zeros((len(own), len(starts)))
    for start, stop in blocks:
        distances = pairwise.block(np.arange(start, stop), start)
        np.fill_diagonal(distances, 0)
        first, last = own[start], own[stop - 1]
        cuts = np.maximum(starts[first:] - start, 0)
        sums[start:stop, first:] += np.add.reduceat(distances, cuts, 1)
        to_later = np.split(distances[:, stop - start :], cuts[1 : last - first + 1])
        for cluster, part in enumerate(to_later, first):
            sums[stop:, cluster] += part.sum(axis=0)
    return sums


def _from_sums(sums: Array, own: Array, sizes: Array) -> Array:
    """Silhouettes from each row's summed distances to each cluster."""
    if not np.isfinite(sums).all():
        raise ValueError("The distances between rows overflow. Scale X down.")
    rows, others = np.arange(len(own)), sizes[own] - 1
    a = sums[rows, own] / np.maximum(others, 1)
    sums[rows, own] = np.inf
    b = (sums / sizes).min(axis=1)
    larger = np.maximum(a, b)
    return np.divide(b - a, larger, out=np.zeros(len(own)), where=(others > 0) & (larger > 0))
