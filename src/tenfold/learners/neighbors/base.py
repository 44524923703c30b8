"""What the neighbour estimators share: keeping the rows, and the public searches."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, assert_all_finite

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_fitted
from tenfold.core.derived import derived
from tenfold.core.errors import InputError
from tenfold.core.memory import refuse_too_large
from tenfold.core.stored import canonical
from tenfold.learners.neighbors.measures import KINDS, NAMED_POWERS, measure_named
from tenfold.learners.neighbors.search import (
    Index,
    Pairs,
    build_index,
    check_sparse_measure,
    each_within,
    nearest,
)
from tenfold.native.threads import thread_limit

COUNT, RADIUS = params.integer(1), params.number(0, ends="[]")
_POWER = params.number(0, ends="(]")
_MODE = params.one_of("connectivity", "distance")


class Neighbors(BaseEstimator):
    _rules: ClassVar[dict[str, params.Rule]] = {
        "algorithm": params.one_of("auto", "ball_tree", "kd_tree", "brute"),
        "leaf_size": params.integer(1),
        "metric": params.only(*KINDS),
        "p": _POWER | params.NONE,
        "metric_params": params.NONE
        | params.Rule(
            lambda x: isinstance(x, dict) and set(x) <= {"p"} and _POWER.allows(x.get("p", 2)),
            "a dict with no key but a positive 'p' (Tenfold supports nothing else)",
        ),
        "n_jobs": params.N_JOBS,
    }

    algorithm: str
    metric: str
    p: float | None
    metric_params: dict | None
    n_jobs: int | None

    def _keep_rows(self, X: ArrayLike) -> None:
        params.check_params(self, self._rules)
        metric, p = self.metric, (self.metric_params or {}).get("p", self.p or 2)
        metric = NAMED_POWERS.get(p, metric) if metric == "minkowski" else metric
        rows = _checked(check_features(self, X, reset=True, sparse=True), metric)
        if metric == "precomputed" and rows.shape[0] != rows.shape[1]:
            raise ValueError(f"A precomputed matrix must be square; its shape is {rows.shape}.")
        if sparse.issparse(rows):
            check_sparse_measure(measure_named(metric, p))
        self.effective_metric_ = metric
        self.effective_metric_params_ = {"p": p} if metric == "minkowski" else {}
        self._fit_X = rows if sparse.issparse(rows) else np.ascontiguousarray(rows).view()
        self.n_samples_fit_ = rows.shape[0]

    def _queries(self, X: ArrayLike | None) -> Matrix:
        """None stands for the training rows."""
        check_fitted(self, "_fit_X")
        if X is None:
            return _checked(self._fit_X, self.effective_metric_)
        return _checked(check_features(self, X, reset=False, sparse=True), self.effective_metric_)

    def _index(self) -> Index:
        p = self.effective_metric_params_.get("p")
        return derived(self, _index_of, self._fit_X, self.effective_metric_, p, self.algorithm)

    def _graph(self, pairs: Pairs, mode: str) -> Matrix:
        values = pairs.distances if mode == "distance" else np.ones(len(pairs.indices))
        starts = np.concatenate([[0], np.cumsum(pairs.counts)])
        as_array = get_config().get("sparse_interface") == "sparray"
        shape = len(pairs.counts), self.n_samples_fit_
        return (sparse.csr_array if as_array else sparse.csr_matrix)(
            (values, pairs.indices, starts), shape
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


def _index_of(X: Matrix, metric: str, p: float | None, algorithm: str) -> Index:
    return build_index(X, measure_named(metric, p), algorithm)


def _checked(X: Matrix, metric: str) -> Matrix:
    X = X if isinstance(X, np.ndarray) else canonical(X)
    values = X if isinstance(X, np.ndarray) else X.data
    least = values.min(initial=0)
    if not -np.inf < least <= values.max(initial=0) < np.inf:
        assert_all_finite(X, input_name="X")
    if metric == "precomputed" and least < 0:
        raise ValueError("Negative values in data passed as precomputed distances.")
    return X


class ByCount(Neighbors):
    n_neighbors: int

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """The distances to each row's nearest training rows, and their indices, nearest first.

        Without X, the training rows are the queries, and none is its own neighbour.
        """
        queries, k = self._queries(X), self._count(n_neighbors, X is None)
        with thread_limit(self.n_jobs):
            distances, indices = nearest(self._index(), queries, k + (X is None))
        if X is None:
            others = indices != np.arange(len(indices))[:, None]
            # Among many equal rows, a row may not be one of its own nearest.
            others[others.all(axis=1), -1] = False
            distances, indices = distances[others].reshape(-1, k), indices[others].reshape(-1, k)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Matrix:
        """`kneighbors` as a CSR matrix of ones, or with `mode="distance"` of distances."""
        _MODE.check("mode", mode, "kneighbors_graph")
        distances, indices = self.kneighbors(X, n_neighbors)
        counts = np.full(len(indices), indices.shape[1])
        return self._graph(Pairs(counts, distances.ravel(), indices.ravel()), mode)

    def _count(self, n_neighbors: int | None, leaves_itself_out: bool = False) -> int:
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        COUNT.check("n_neighbors", k, type(self).__name__)
        if k > (n_rows := self._fit_X.shape[0]) - leaves_itself_out:
            raise InputError(
                f"Expected n_neighbors {'<' if leaves_itself_out else '<='} n_samples_fit, but "
                f"n_neighbors = {k} and n_samples_fit = {n_rows}. Ask for fewer neighbours, or "
                "fit on more rows."
            )
        return int(k)


class ByRadius(Neighbors):
    radius: float

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each row, the distances to the training rows within the radius, and their indices.

        Both are arrays of arrays, nearest first only with `sort_results`. Without X, the training
        rows are the queries, and none is its own neighbour.
        """
        queries, radius = self._queries(X), self._radius(radius)
        distances, indices = np.empty((2, queries.shape[0]), object)
        batches: list[tuple[int, int]] = []

        def take(rows: Array, pairs: Pairs) -> None:
            batches.append((len(rows), len(pairs.indices)))
            _refuse_too_many_pairs(batches, len(indices))
            pairs = without_themselves(rows, pairs) if X is None else pairs
            ends = np.cumsum(pairs.counts).tolist()
            for row, start, end in zip(rows.tolist(), [0, *ends], ends, strict=False):
                near, which = pairs.distances[start:end], pairs.indices[start:end]
                order = np.lexsort((which, near)) if sort_results else slice(None)
                indices[row] = which[order]
                if return_distance:
                    distances[row] = near[order]

        with thread_limit(self.n_jobs):
            each_within(self._index(), queries, radius, take)
        return (distances, indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Matrix:
        """`radius_neighbors` as a CSR matrix of ones, or with `mode="distance"` of distances."""
        _MODE.check("mode", mode, "radius_neighbors_graph")
        distances, indices = self.radius_neighbors(X, radius, sort_results=sort_results)
        counts = np.fromiter(map(len, indices), np.int64)
        return self._graph(Pairs(counts, np.concatenate(distances), np.concatenate(indices)), mode)

    def _radius(self, radius: float | None) -> float:
        radius = self.radius if radius is None else radius
        RADIUS.check("radius", radius, type(self).__name__)
        return float(radius)


def without_themselves(rows: Array, pairs: Pairs) -> Pairs:
    owners = np.arange(len(rows)).repeat(pairs.counts)
    others = pairs.indices != rows[owners]
    counts = np.bincount(owners[others], minlength=len(rows))
    return Pairs(counts, pairs.distances[others], pairs.indices[others])


def _refuse_too_many_pairs(batches: list[tuple[int, int]], n_queries: int) -> None:
    """Judge the queries still to come by those answered, each time the batches have doubled."""
    if len(batches) >= 16 and len(batches).bit_count() == 1:
        n_answered, n_pairs = map(sum, zip(*batches, strict=True))
        refuse_too_large(
            16 * n_pairs * (n_queries / n_answered - 1),
            "The neighbours within this radius",
            "Use a smaller radius, or ask for fewer rows at a time.",
        )
