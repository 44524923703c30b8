"""KMeans."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import (
    check_features,
    check_fitted,
    check_weights,
    draw_seed,
    is_dask,
)
from tenfold.core.errors import InputError
from tenfold.core.memory import refuse_too_large
from tenfold.core.moments import column_moments
from tenfold.core.shards import Partitioned, Rows, Shards, shard_rows
from tenfold.core.stored import canonical, rows_worth_a_shard
from tenfold.core.warning import warn
from tenfold.learners.cluster.centres import Centres, DenseCentres, SparseCentres
from tenfold.learners.cluster.checks import refuse_overflow, refuse_too_few_rows
from tenfold.learners.cluster.lloyd import Clustering, label_rows, lloyd
from tenfold.learners.cluster.seeding import at_random, plus_plus
from tenfold.remote.collections import (
    answers_here,
    by_partition,
    takes_partitions,
    transforms_partitions,
)

_TABLE = params.Rule(lambda x: np.ndim(x) == 2, "an array of centres")
_SHARD_WORK, _SHARD_ROWS = 1 << 27, 1 << 16
_INIT_ROWS, _INIT_ROWS_PER_CLUSTER = 10_000, 10


@transforms_partitions
class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-means: centres that locally minimise the inertia, Σ weight ‖x - nearest centre‖².

    Lloyd's rounds give each row to its nearest centre, and move each centre to the mean of its
    rows. A cluster that is left empty starts again at the row that is farthest from any centre.

    Parameters
    ----------
    n_clusters : int, default=8
    init : "k-means++", "random", an array of centres, or a function, default="k-means++"
        The function is called as `init(X, n_clusters, random_state=...)`. Of a Dask array
        or frame, it gets up to 10,000 evenly spaced rows, or 10 for each cluster if that is more.
    n_init : int or "auto", default="auto"
        The number of starts, of which the best is kept. "auto" is 10 for "random" or a function,
        and otherwise 1. Given centres are tried once.
    max_iter : int, default=300
    tol : float, default=1e-4
        It stops when the centres' squared moves add up to at most `tol` times the mean variance
        of the columns.
    random_state : int, RandomState or None, default=None
    verbose, copy_x, algorithm
        Hints, with no effect on the model.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
    labels_ : array of shape (n_rows,)
    inertia_ : float
    n_iter_ : int
    """

    _rules: ClassVar = {
        "n_clusters": params.integer(1),
        "init": params.one_of("k-means++", "random") | params.Rule(callable, "a function") | _TABLE,
        "n_init": params.one_of("auto") | params.integer(1),
        "max_iter": params.integer(1),
        "tol": params.NON_NEGATIVE,
        "verbose": params.integer(0) | params.FLAG,
        "random_state": params.SEED,
        "copy_x": params.FLAG,
        "algorithm": params.one_of("lloyd", "elkan"),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    @takes_partitions
    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres of X, which has shape (n_rows, n_features) and may be sparse."""
        params.check_params(self, self._rules)
        matrix = self._checked(X, reset=True)
        refuse_too_few_rows(matrix.shape[0], self.n_clusters)
        refuse_too_large(
            48 * int(self.n_clusters) * matrix.shape[1],
            f"{self.n_clusters:,} centres of {matrix.shape[1]:,} columns",
            "Lower n_clusters, or use fewer columns.",
        )
        weight = check_weights(sample_weight, matrix.shape[0])
        tol = self.tol * _mean_variance(matrix)
        shards, kind = _shards(matrix, weight, self.n_clusters), _kind(matrix)
        starts = self._starts(matrix, shards)
        runs = (lloyd(shards, kind, start, self.max_iter, tol) for start in starts)
        self._keep(matrix, min(runs, key=lambda run: run.inertia))
        return self

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fit, and return each row's cluster."""
        self.fit(X, sample_weight=sample_weight)
        return self.predict(X) if is_dask(X) else self.labels_

    @by_partition
    def predict(self, X: ArrayLike) -> Array:
        """The nearest centre to each row; of equally near ones, the first."""
        return self._label(X, None)[0]

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X."""
        if not is_dask(X):
            return -self._label(X, sample_weight)[1]
        squares, given = answers_here(self, "_squares_to_nearest", X, sample_weight)
        weight = check_weights(given, len(squares))
        return -float((squares if weight is None else squares * weight).sum(dtype=float))

    def transform(self, X: ArrayLike) -> Array:
        """The distance from each row to each centre."""
        matrix, centres = self._prepare(X)
        shape = matrix.shape[0], len(centres.points)
        refuse_too_large(
            shape[0] * shape[1] * matrix.dtype.itemsize,
            f"The distances from {shape[0]:,} rows to {shape[1]:,} centres",
            "Transform fewer rows at a time.",
        )
        out, shards = np.empty(shape, matrix.dtype), shard_rows(matrix).parts
        blocks = np.split(out, np.cumsum([rows.stop - rows.start for rows in shards[:-1]], 0, int))
        total = Shards(list(zip(shards, blocks, strict=True))).sum(_fill_distances, centres)
        refuse_overflow(matrix, total)
        return out

    def _checked(self, X: ArrayLike, *, reset: bool) -> Matrix:
        matrix = check_features(self, X, reset=reset, sparse=True)
        return canonical(matrix) if issparse(matrix) else matrix

    def _starts(self, X: Matrix, shards: Shards[Rows]) -> Iterator[Array]:
        init, count = self.init, self.n_clusters
        if not (isinstance(init, str) or callable(init)):
            yield self._given(init, X)
            return
        seed = draw_seed(self.random_state)
        rng = np.random.default_rng(seed)
        automatic = 1 if init == "k-means++" else 10
        for _ in range(automatic if self.n_init == "auto" else int(self.n_init)):
            if callable(init):
                state = check_random_state(int(rng.integers(2**32)))
                yield self._given(init(_rows_for_init(X, count), count, random_state=state), X)
            elif init == "random":
                yield at_random(shards, count, rng)
            else:
                yield plus_plus(shards, _kind(X), count, rng)

    def _given(self, centres: Any, X: Matrix) -> Array:
        centres = centres.toarray() if hasattr(centres, "toarray") else centres
        centres = check_array(centres, dtype=X.dtype, order="C", copy=True, input_name="init")
        if centres.shape != (self.n_clusters, X.shape[1]):
            raise InputError(
                f"init has shape {centres.shape}, but there must be one row for each of the "
                f"{self.n_clusters} clusters and one column for each of the {X.shape[1]} features."
            )
        return centres

    def _keep(self, X: Matrix, run: Clustering) -> None:
        refuse_overflow(X, run.inertia)
        self.cluster_centers_, self.labels_, self.inertia_, self.n_iter_ = run
        if (found := np.count_nonzero(np.bincount(run.labels))) < self.n_clusters:
            warn(
                f"Only {found} of the {self.n_clusters} clusters have any rows. X may have too few "
                "distinct rows: lower n_clusters.",
                ConvergenceWarning,
            )

    def _prepare(self, X: ArrayLike) -> tuple[Matrix, Centres]:
        check_fitted(self, "cluster_centers_")
        matrix, points = self._checked(X, reset=False), np.asarray(self.cluster_centers_)
        if points.ndim != 2 or points.shape[1] != matrix.shape[1] or not len(points):
            raise InputError(f"cluster_centers_ has shape {points.shape}, and X {matrix.shape}.")
        return matrix, _kind(matrix)(points.astype(matrix.dtype, copy=False))

    def _label(self, X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[Array, float]:
        matrix, centres = self._prepare(X)
        weight = check_weights(sample_weight, matrix.shape[0])
        labels, inertia = label_rows(shard_rows(matrix, None, weight), centres)
        refuse_overflow(matrix, inertia)
        return labels, inertia

    def _squares_to_nearest(self, X: ArrayLike) -> Array:
        matrix, centres = self._prepare(X)
        squares = centres.nearest(matrix, np.arange(matrix.shape[0])).best
        refuse_overflow(matrix, squares.max())
        return squares

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _kind(X: Matrix) -> type:
    return SparseCentres if issparse(X) else DenseCentres


def _rows_for_init(X: Matrix, n_clusters: int) -> Matrix:
    if not isinstance(X, Partitioned):
        return X
    count = min(len(X), max(_INIT_ROWS, _INIT_ROWS_PER_CLUSTER * n_clusters))
    return X[np.arange(count) * len(X) // count]


def _shards(X: Matrix, weight: Array | None, n_clusters: int) -> Shards[Rows]:
    """A round measures few of the rows, so shards must be large to repay the calls."""
    large = min(X.shape[0] // 2, _SHARD_WORK // (X.shape[1] * (n_clusters + 16)), _SHARD_ROWS)
    return shard_rows(X, None, weight, min_rows=max(rows_worth_a_shard(X, n_clusters), large))


def _mean_variance(X: Matrix) -> float:
    moments = column_moments(X)
    # The moments skip NaN, which leaves a column short of weight.
    complete = moments.weight.min() > X.shape[0] - 0.5
    with np.errstate(over="ignore", invalid="ignore"):
        refuse_overflow(X, np.square(moments.high - moments.low).sum() if complete else np.nan)
    return float(moments.variance.mean())


def _fill_distances(shard: tuple[Rows, Array], centres: Centres) -> float:
    rows, out = shard
    centres.distances(rows, out)
    return float(np.sqrt(out, out=out).max())
