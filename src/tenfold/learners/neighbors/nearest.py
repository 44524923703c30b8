"""NearestNeighbors."""

from typing import ClassVar, Self

from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.learners.neighbors.base import COUNT, RADIUS, ByCount, ByRadius, Neighbors


class NearestNeighbors(ByCount, ByRadius):
    """Finds the training rows that are nearest to a query, or within a radius of it.

    The answers are exact: distances are summed in float64 from differences, and of rows that are
    equally far, the one with the lower index comes first. The training rows are not copied, so do
    not change them after `fit`.

    Parameters
    ----------
    n_neighbors : int, default=5
    radius : float, default=1.0
        A row at exactly this distance is within it.
    algorithm : "auto", "kd_tree", "ball_tree" or "brute", default="auto"
        A hint. "auto" takes a k-d tree for many rows of few columns, and otherwise a scan.
    metric : str, default="minkowski"
        "minkowski" is (Σ |a - b|ᵖ)^(1/p); "euclidean", "manhattan" and "chebyshev" have p = 2, 1
        and ∞. "cosine" is 1 - a·b / (‖a‖ ‖b‖), and 1 for a row of zeros. With "precomputed", X
        holds the distances to the training rows; if it is sparse, only stored ones count.
    p : float, default=2
    metric_params : dict or None, default=None
        May hold "p", which overrules the parameter.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    leaf_size
        A hint, with no effect.

    Attributes
    ----------
    effective_metric_ : str
    effective_metric_params_ : dict
    n_samples_fit_ : int
    """

    _rules: ClassVar = Neighbors._rules | {
        "n_neighbors": COUNT | params.NONE,
        "radius": RADIUS | params.NONE,
    }

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float | None = 2,
        metric_params: dict | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Keep the rows of X, dense or sparse. The index is built by the first search."""
        self._keep_rows(X)
        return self
