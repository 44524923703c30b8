"""What the densities share."""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin

from tenfold.core import params
from tenfold.core.arrays import Array, read_only
from tenfold.core.checks import check_features, check_weights, refuse_non_finite
from tenfold.core.moments import Moments


class Density(DensityMixin, BaseEstimator):
    _rules: ClassVar[dict[str, params.Rule]]

    def score_samples(self, X: ArrayLike) -> Array:
        """The logarithm of the density at each row; -inf where the density is 0."""
        return self._log_density(self._finite_rows(X, reset=False))

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The log-likelihood of X: the sum of `score_samples`."""
        return float(self.score_samples(X).sum())

    def _log_density(self, X: Array) -> Array:
        raise NotImplementedError

    def _training_rows(
        self, X: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[Array, Array | None]:
        """The rows that have any weight, and their weights, scaled to a mean of 1."""
        params.check_params(self, self._rules)
        rows = self._finite_rows(X, reset=True)
        weight = check_weights(sample_weight, len(rows))
        if weight is None:
            return rows, None
        weight /= weight.max()
        if not weight.all():
            rows, weight = read_only(rows[weight > 0]), weight[weight > 0]
        return rows, weight / weight.mean()

    def _finite_rows(self, X: ArrayLike, *, reset: bool) -> Array:
        rows = check_features(self, X, reset=reset)
        refuse_non_finite(rows, np.einsum("ij->", rows))
        return rows


def log_ball_volume(n_dimensions: int) -> float:
    """Of the Euclidean ball of radius 1: π^(d/2) / Γ(d/2 + 1)."""
    return n_dimensions / 2 * math.log(math.pi) - math.lgamma(n_dimensions / 2 + 1)


def bounding_box(moments: Moments) -> Array:
    """The lowest and highest value of each column. A constant one gets a width of 1."""
    margin = np.where(moments.low == moments.high, np.maximum(0.5, abs(moments.low) / 2**50), 0)
    if (moments.high / 2 - moments.low / 2 > np.finfo(np.float64).max / 2).any():
        raise ValueError("A column of X spans more than the largest float. Scale it down.")
    return np.array([moments.low - margin, moments.high + margin])
