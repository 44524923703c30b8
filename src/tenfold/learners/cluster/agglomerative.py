"""AgglomerativeClustering."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_features
from tenfold.core.errors import InputError
from tenfold.core.memory import refuse_too_large
from tenfold.core.pairwise import EUCLIDEAN, METRIC, Pairwise
from tenfold.learners.cluster.chain import by_chain
from tenfold.learners.cluster.checks import refuse_overflow, refuse_too_few_rows
from tenfold.learners.cluster.dendrogram import Merges, flat_labels, linkage_matrix
from tenfold.learners.cluster.single import single
from tenfold.learners.cluster.ward import ward

# Up to here, holding all the distances is the quicker way for Ward linkage too.
_FEW_ROWS = 120


class AgglomerativeClustering(ClusterMixin, BaseEstimator):
    """Starts with each row alone, and merges the two nearest clusters until one is left.

    The distance between clusters A and B, with means a and b, depends on `linkage`:

        ward       ‖a - b‖ √(2 |A| |B| / (|A| + |B|))
        single     the least distance between a row of A and a row of B
        complete   the greatest
        average    the mean

    Time grows with the square of the rows. So does memory for complete and average linkage; for
    Ward and single it grows in step with them.

    Parameters
    ----------
    n_clusters : int or None, default=2
    metric : str or a function of two rows, default="euclidean"
        Also "manhattan", "cosine", several of SciPy's, or "precomputed" when X is a symmetric
        matrix of distances. Ward takes only "euclidean".
    linkage : "ward", "single", "complete" or "average", default="ward"
    distance_threshold : float or None, default=None
        Clusters this far apart, or farther, stay apart. It needs `n_clusters=None`.
    connectivity : None
    memory, compute_full_tree, compute_distances
        Hints: the whole tree and its distances are always computed.

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
    linkage_matrix_ : array of shape (n_rows - 1, 4)
        For `scipy.cluster.hierarchy`: row i is (child, child, distance, size) of node n_rows + i.
    children_, distances_ : its first two columns, and its third
    n_clusters_, n_leaves_, n_connected_components_ : int
    """

    _rules: ClassVar = {
        "n_clusters": params.NONE | params.integer(1),
        "metric": METRIC,
        "memory": params.NONE
        | params.Rule(lambda x: isinstance(x, str) or hasattr(x, "cache"), "a path or a Memory"),
        "connectivity": params.only(None),
        "compute_full_tree": params.one_of("auto") | params.FLAG,
        "linkage": params.one_of("ward", "single", "complete", "average"),
        "distance_threshold": params.NONE | params.number(0, ends="[]"),
        "compute_distances": params.FLAG,
    }

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: None = None,
        compute_full_tree: bool | str = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Build the tree of the rows of X, and cut it."""
        self._check_settings()
        rows = check_features(self, X, reset=True)
        self._check_rows(rows)
        self.linkage_matrix_ = linkage_matrix(self._merges(rows))
        if self.n_clusters is None:
            self.n_clusters_ = int((self.distances_ >= self.distance_threshold).sum()) + 1
        else:
            self.n_clusters_ = int(self.n_clusters)
        self.n_leaves_, self.n_connected_components_ = len(rows), 1
        self.labels_ = flat_labels(self.children_, self.n_clusters_)
        return self

    @property
    def children_(self) -> Array:
        return self.linkage_matrix_[:, :2].astype(np.intp, order="C")

    @property
    def distances_(self) -> Array:
        return self.linkage_matrix_[:, 2]

    def _check_settings(self) -> None:
        params.check_params(self, self._rules)
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "Give one of n_clusters and distance_threshold, and the other as None."
            )
        if self.linkage == "ward" and self.metric not in EUCLIDEAN:
            raise ValueError(
                f"Ward linkage needs Euclidean distances, not {self.metric!r}. "
                "Choose another linkage, such as 'average'."
            )

    def _check_rows(self, X: Array) -> None:
        n_rows = len(X)
        if n_rows < 2:
            raise InputError("A linkage needs at least 2 rows, and X has 1 sample.")
        refuse_too_few_rows(n_rows, self.n_clusters or 1)
        what = f"{self.linkage.capitalize()} linkage of {n_rows:,} rows"
        copies = 0 if self.metric == "precomputed" else 16 * X.size
        refuse_too_large(copies, what, "Cluster a sample of the rows, or use KMeans.")
        if self.linkage in ("complete", "average"):
            way_out = "Use linkage='ward' or 'single', whose memory grows in step with the rows."
            refuse_too_large(4 * n_rows**2 + copies, what, way_out)
        with np.errstate(over="ignore", invalid="ignore"):
            spans = np.subtract(X.max(axis=0), X.min(axis=0), dtype=np.float64)
            refuse_overflow(X, n_rows * np.square(spans).sum())
        if self.metric == "cosine" and not X.any(axis=1).all():
            raise InputError("A row of zeros has no cosine distance. Drop it, or change `metric`.")

    def _merges(self, X: Array) -> Merges:
        if self.linkage == "ward" and len(X) > _FEW_ROWS:
            return ward(X)
        pairwise = Pairwise(X, self.metric)
        if self.linkage == "single":
            return single(pairwise)
        return by_chain(pairwise, self.linkage)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags
