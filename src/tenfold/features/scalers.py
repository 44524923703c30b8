"""Scalers: each maps a column x to (x - shift) * scale + offset. NaN is ignored and kept."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array

from tenfold.core import params
from tenfold.core.affine import rescaled
from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.checks import check_features, check_fitted, check_weights, refuse_non_finite
from tenfold.core.moments import Moments, column_moments
from tenfold.core.stored import check_indices
from tenfold.remote.collections import takes_partitions, transforms_partitions

_EPSILON = np.finfo(np.float64).eps


@transforms_partitions
class _Scaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    _rules: ClassVar[dict[str, params.Rule]] = {"copy": params.FLAG}
    _moments: Moments

    @takes_partitions
    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn each column's statistics. Rows of weight 0 do not count."""
        self.__dict__.pop("_moments", None)
        return self.partial_fit(X, y, sample_weight)

    @takes_partitions
    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add these rows to the statistics learnt so far."""
        params.check_params(self, self._rules)
        first = not hasattr(self, "_moments")
        matrix = self._checked(X, reset=first)
        moments = column_moments(matrix, check_weights(sample_weight, matrix.shape[0]))
        refuse_non_finite(matrix, moments.mean, allow_nan=True)
        self._moments = moments if first else self._moments + moments
        seen = self._moments.weight
        if sample_weight is None and (seen == np.round(seen)).all():
            seen = seen.astype(np.int64)
        self.n_samples_seen_ = seen[0] if (seen == seen[0]).all() else seen
        self._describe(self._moments)
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """A scaled copy of X, in its own precision."""
        return self._apply(self._checked(X, reset=False), *self._terms())

    def inverse_transform(self, X: ArrayLike) -> Matrix:
        """Undo `transform`."""
        check_fitted(self, "_moments")
        check_indices(X)
        matrix = check_array(
            X,
            accept_sparse="csr" if self._takes_sparse() else False,
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
        )
        if matrix.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {matrix.shape[1]} features; expected {self.n_features_in_}.")
        shift, scale, offset = self._terms()
        dense = isinstance(matrix, np.ndarray)
        return self._apply(read_only(matrix) if dense else matrix, offset, 1 / scale, shift)

    def _checked(self, X: ArrayLike, *, reset: bool) -> Matrix:
        return check_features(self, X, reset=reset, sparse=self._takes_sparse())

    def _apply(self, X: Matrix, shift: Any, scale: Any, offset: Any) -> Matrix:
        terms = np.empty((3, X.shape[1]))
        terms[0], terms[1], terms[2] = shift, scale, offset
        out, witnesses = rescaled(X, terms)
        refuse_non_finite(X, witnesses, allow_nan=True)
        return out

    def _takes_sparse(self) -> bool:
        return False

    def _describe(self, moments: Moments) -> None:
        """Set the public fitted attributes."""
        raise NotImplementedError

    def _terms(self) -> tuple[Any, Any, Any]:
        """The shift, the scale and the offset."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._takes_sparse()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class StandardScaler(_Scaler):
    """(x - mean) / standard deviation. A constant column is only centred.

    Parameters
    ----------
    copy : bool, default=True
        A hint; the input is never changed.
    with_mean, with_std : bool, default=True
        Whether to centre, and whether to scale. Sparse input needs `with_mean=False`.

    Attributes
    ----------
    mean_, var_, scale_ : array of shape (n_features,), or None where not needed
    n_samples_seen_ : the total weight, per column if NaN makes them differ
    """

    _rules: ClassVar = _Scaler._rules | {"with_mean": params.FLAG, "with_std": params.FLAG}

    def __init__(self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std

    def _takes_sparse(self) -> bool:
        return not self.with_mean

    def _describe(self, moments: Moments) -> None:
        mean, variance = _blank_if_empty(moments, moments.mean, moments.variance)
        self.mean_ = mean if self.with_mean or self.with_std else None
        self.var_ = variance if self.with_std else None
        self.scale_ = _one_if_constant(np.sqrt(variance), mean) if self.with_std else None

    def _terms(self) -> tuple[Any, Any, Any]:
        return self.mean_ if self.with_mean else 0, 1 if self.scale_ is None else 1 / self.scale_, 0


class _RangeScaler(_Scaler):
    def _describe(self, moments: Moments) -> None:
        self.data_min_, self.data_max_ = _blank_if_empty(moments, moments.low, moments.high)
        self.data_range_ = self.data_max_ - self.data_min_


@transforms_partitions
class MinMaxScaler(_RangeScaler):
    """(x - min) / (max - min), stretched to `feature_range`.

    Parameters
    ----------
    feature_range : (low, high), default=(0, 1)
    copy : bool, default=True
        A hint; the input is never changed.
    clip : bool, default=False
        Whether new values are held inside `feature_range`.

    Attributes
    ----------
    data_min_, data_max_, data_range_ : array of shape (n_features,)
    scale_, min_ : array of shape (n_features,), such that the result is x * scale_ + min_
    """

    _rules: ClassVar = _Scaler._rules | {
        "feature_range": params.Rule(
            lambda x: np.shape(x) == (2,) and x[0] < x[1], "a pair (low, high) with low < high"
        ),
        "clip": params.FLAG,
    }

    def __init__(
        self, feature_range: tuple[float, float] = (0, 1), *, copy: bool = True, clip: bool = False
    ) -> None:
        self.feature_range = feature_range
        self.copy = copy
        self.clip = clip

    def transform(self, X: ArrayLike) -> Matrix:
        """A scaled copy of X, in its own precision."""
        scaled = self._apply(self._checked(X, reset=False), *self._terms())
        return np.clip(scaled, *self.feature_range, out=scaled) if self.clip else scaled

    def _describe(self, moments: Moments) -> None:
        super()._describe(moments)
        low, high = self.feature_range
        self.scale_ = (high - low) / _one_if_constant(self.data_range_, self.data_min_)
        self.min_ = low - self.data_min_ * self.scale_

    def _terms(self) -> tuple[Any, Any, Any]:
        return self.data_min_, self.scale_, self.feature_range[0]


class MeanNormalizer(_RangeScaler):
    """(x - mean) / (max - min). A constant column is only centred.

    Parameters
    ----------
    copy : bool, default=True
        A hint; the input is never changed.

    Attributes
    ----------
    mean_, data_min_, data_max_, data_range_ : array of shape (n_features,)
    scale_ : array of shape (n_features,), the divisor
    """

    def __init__(self, *, copy: bool = True) -> None:
        self.copy = copy

    def _describe(self, moments: Moments) -> None:
        super()._describe(moments)
        (self.mean_,) = _blank_if_empty(moments, moments.mean)
        self.scale_ = _one_if_constant(self.data_range_, self.mean_)

    def _terms(self) -> tuple[Any, Any, Any]:
        return self.mean_, 1 / self.scale_, 0


def _blank_if_empty(moments: Moments, *statistics: Array) -> list[Array]:
    return [np.where(moments.weight > 0, statistic, np.nan) for statistic in statistics]


def _one_if_constant(spread: Array, level: Array) -> Array:
    """The spread, except where it is no more than rounding at that level."""
    return np.where(spread <= 4 * _EPSILON * np.abs(level), 1.0, spread)
