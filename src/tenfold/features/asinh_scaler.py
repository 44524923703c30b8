"""AsinhScaler."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array

from tenfold.core import params
from tenfold.core.affine import empty_like_order, rescale_into
from tenfold.core.arrays import Array, read_only
from tenfold.core.checks import check_features, check_fitted, refuse_non_finite
from tenfold.core.shards import row_ranges, shard_rows
from tenfold.native.elementary import log
from tenfold.native.jit import kernel
from tenfold.native.simd import add_any_order
from tenfold.native.threads import parallel_map
from tenfold.remote.collections import takes_partitions, transforms_partitions

_SAMPLE_ROWS = 5000
_BLOCK_CELLS, _FEWEST_BLOCK_ROWS, _COST = 1 << 15, 64, 5
# Beyond this, x² would overflow, and asinh(x) is log(2x).
_HUGE = 1e150
# A column that is mostly one value is not blown up beyond the size of an indicator.
_LEAST_DEVIATION = 0.4
_ROUNDING = 1e-12


@transforms_partitions
class AsinhScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """asinh((x - center_) / width_), shifted and scaled: straight near the centre, and logarithmic
    in the tails, so that outliers do not rule a distance or a network.

    Parameters
    ----------
    center : "median" or "zero", default="median"
        Around the median, the width is twice the typical distance from it, and the median stays
        at 0. Around zero, the width is a small typical size, which makes a logarithm that also
        takes 0 and negative values; the result is standardised, or if constant only centred.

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
        squeezed = np.ascontiguousarray((columns.T - self.center_) / self.width_)
        _asinh(squeezed.ravel())
        self.mean_ = squeezed.mean(axis=0) * (not around_median)
        deviation = squeezed.std(axis=0)
        if around_median:
            self.scale_ = np.maximum(deviation, _LEAST_DEVIATION)
        else:
            self.scale_ = np.where(deviation > _ROUNDING, deviation, 1.0)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """A scaled copy of X, in its own precision."""
        matrix = check_features(self, X, reset=False)
        (n_rows, width), out = matrix.shape, empty_like_order(matrix, matrix.shape, matrix.dtype)
        before, after = np.zeros((2, 3, width))
        before[0], before[1] = self.center_, 1 / self.width_
        after[0], after[1] = self.mean_, 1 / self.scale_
        step = max(_BLOCK_CELLS // width, _FEWEST_BLOCK_ROWS)

        def fill(span: tuple[int, int]) -> float:
            witness = 0.0
            for start in range(*span, step):
                size = min(step, span[1] - start)
                block = empty_like_order(matrix, (size, width), np.float64)
                rescale_into(matrix, start, start + size, before, block, 0)
                witness += _asinh(block.ravel("K"))
                rescale_into(read_only(block), 0, size, after, out, start)
            return witness

        refuse_non_finite(matrix, parallel_map(fill, row_ranges(n_rows, _COST * width)))
        return out

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Undo `transform`."""
        check_fitted(self, "scale_")
        scaled = check_array(X, ensure_all_finite=False)
        if scaled.shape[1] != len(self.scale_):
            raise ValueError(f"X has {scaled.shape[1]} features; expected {len(self.scale_)}.")
        return np.sinh(scaled * self.scale_ + self.mean_) * self.width_ + self.center_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@kernel
def _asinh(values: Array) -> float:
    """log(x + √(x² + 1)), in place. Returns the sum of the values as they were."""
    total = 0.0
    for place in range(len(values)):
        value = values[place]
        size, total = abs(value), add_any_order(total, value)
        magnitude = log(size + (size if size > _HUGE else np.sqrt(size * size + 1)))
        values[place] = magnitude if value >= 0 else -magnitude
    return total
