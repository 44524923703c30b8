"""KNeighborsDensity."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.learners.density.base import Density, log_ball_volume
from tenfold.learners.density.duplicates import distinct_rows
from tenfold.learners.neighbors.nearest import NearestNeighbors

# The least distance whose square is a normal float.
_LEAST_RADIUS = np.finfo(np.float64).tiny ** 0.5
_BLOCK_CELLS = 1 << 20


class KNeighborsDensity(Density):
    """The density of the smallest ball around x that holds k of the n rows:

        p(x) = k / (n × the ball's volume)

    It adapts to sparse regions and is never 0, but its tails are too heavy to integrate to one.
    Where x has k or more copies among the rows, the ball holds them all and has a radius of about
    1e-154, so log densities stay finite, and in proportion to the copies.

    Parameters
    ----------
    n_neighbors : int, default=5

    Attributes
    ----------
    n_samples_fit_ : int
    """

    _rules: ClassVar = {"n_neighbors": params.integer(1)}

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Arrange the rows of X, of shape (n_rows, n_features), for search."""
        rows, _ = self._training_rows(X)
        self._refuse_too_few(len(rows))
        firsts, copy_of = distinct_rows(rows)
        self._search = NearestNeighbors(n_neighbors=1).fit(rows[firsts].astype(float, copy=False))
        self._copies, self.n_samples_fit_ = np.bincount(copy_of), len(rows)
        return self

    def _refuse_too_few(self, n_rows: int) -> None:
        if self.n_neighbors > n_rows:
            raise ValueError(
                f"n_neighbors={self.n_neighbors} is more than the rows, n_samples={n_rows}. "
                "Lower n_neighbors."
            )

    def _log_density(self, X: Array) -> Array:
        self._refuse_too_few(self.n_samples_fit_)
        size = max(1, _BLOCK_CELLS // self.n_neighbors)
        return np.concatenate([self._of_block(X[at : at + size]) for at in range(0, len(X), size)])

    def _of_block(self, X: Array) -> Array:
        k, d = self.n_neighbors, X.shape[1]
        distances, found = self._search.kneighbors(X, min(k, len(self._copies)))
        held = self._copies[found].cumsum(axis=1)
        radii = distances[np.arange(len(X)), (held >= k).argmax(axis=1)]
        share = np.where(radii > 0, k, np.maximum(held[:, 0], k)) / self.n_samples_fit_
        return np.log(share) - log_ball_volume(d) - d * np.log(np.maximum(radii, _LEAST_RADIUS))
