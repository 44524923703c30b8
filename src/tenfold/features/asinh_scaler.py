"""AsinhScaler."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, check_fitted, refuse_non_finite
from tenfold.core.shards import shard_rows
from tenfold.remote.collections import takes_partitions, transforms_partitions

_SAMPLE_ROWS = 5000
# A column that is mostly one value is not blown up beyond the size of an indicator.
_LEAST_DEVIATION = 0.4


@transforms_partitions
class AsinhScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """asinh((x - center_) / width_), shifted and scaled: straight near the centre, and logarithmic
    in the tails, so that outliers do not rule a distance or a network.

    Parameters
    ----------
    center : "median" or "zero", default="median"
        Around the median, the width is twice the typical distance from it, and the median stays
        at 0. Around zero, the width is a small typical size, which makes a logarithm that also
        takes 0 and negative values; the result is standardised.

    Attributes
    ----------
    center_, width_, mean_, scale_ : array of shape (n_features,), from up to 5,000 even rows
    """

    _rules: ClassVar = {"center": params.one_of("median", "zero")}

    def __init__(self, center: str = "median") -> None:
        self.center = center

    @takes_partitions
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn each column's centre and width."""
        params.check_params(self, self._rules)
        matrix = check_features(self, X, reset=True)
        refuse_non_finite(matrix, shard_rows(matrix).sum(lambda rows: rows.features.sum()))
        rows = np.linspace(0, len(matrix) - 1, min(len(matrix), _SAMPLE_ROWS)).astype(np.intp)
        columns, around_median = matrix[rows].T.astype(np.float64), self.center == "median"
        self.center_ = np.median(columns, axis=1) * around_median
        distances = np.sort(abs(columns - self.center_[:, None]), axis=1)
        n_off = np.count_nonzero(distances, axis=1)
        rank = len(rows) - np.ceil(n_off * (0.5 if around_median else 0.9)).astype(np.intp)
        typical = distances[np.arange(len(columns)), np.minimum(rank, len(rows) - 1)]
        self.width_ = np.where(n_off > 0, typical * (2 if around_median else 1), 1)
        squeezed = np.arcsinh((columns.T - self.center_) / self.width_)
        self.mean_ = squeezed.mean(axis=0) * (not around_median)
        self.scale_ = np.maximum(squeezed.std(axis=0), _LEAST_DEVIATION if around_median else 1e-12)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """A scaled copy of X, in its own precision."""
        matrix = check_features(self, X, reset=False)
        out = matrix - self.center_
        out /= self.width_
        refuse_non_finite(matrix, out.sum())
        np.arcsinh(out, out=out)
        out -= self.mean_
        out /= self.scale_
        return out.astype(matrix.dtype, copy=False)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Undo `transform`."""
        check_fitted(self, "scale_")
        return np.sinh(np.asarray(X) * self.scale_ + self.mean_) * self.width_ + self.center_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
