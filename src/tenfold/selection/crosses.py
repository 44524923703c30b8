"""FeatureCrosses."""

import itertools
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, check_target
from tenfold.learners.trees.boosting.estimators import HistGradientBoostingRegressor

_SAMPLE_ROWS, _BINS, _MOST_TARGETS = 6000, 12, 3
_SUM, _RATIO, _PRODUCT = range(3)


class FeatureCrosses(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Sums, differences, ratios and products of two columns, which trees find hard to build.

    A short boosting run picks the columns that matter. The crosses of those are ranked by how much
    of its residuals their quantiles explain. `transform` gives the crosses alone, with NaN where
    one is undefined.

    Parameters
    ----------
    n_crosses : int, default=10
    n_columns : int, default=9
        How many columns are paired.

    Attributes
    ----------
    pairs_ : array of shape (n_crosses, 2), the columns a and b
    kinds_, factors_ : arrays of shape (n_crosses,); 0 is a + factor b, 1 is a / b, and 2 is a b
    """

    _rules: ClassVar = {"n_crosses": params.integer(1), "n_columns": params.integer(2)}

    def __init__(self, n_crosses: int = 10, *, n_columns: int = 9) -> None:
        self.n_crosses = n_crosses
        self.n_columns = n_columns

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """y is numbers: an amount, or a column of 0 and 1 for each class."""
        params.check_params(self, self._rules)
        matrix = check_features(self, X, reset=True)
        targets = check_target(self, y, len(matrix), numeric=True, multi_output=True)
        rows = slice(None, None, len(matrix) // _SAMPLE_ROWS + 1)
        sample, targets = matrix[rows], targets.reshape(len(matrix), -1)[rows, :_MOST_TARGETS]
        residuals, importances = brief_fit(sample, targets)
        spreads = [_spread(column) for column in sample.T]
        ranked = [j for j in np.argsort(-importances, kind="stable") if spreads[j]]
        found = []
        for a, b in itertools.combinations(ranked[: self.n_columns], 2):
            even = spreads[a] / spreads[b]
            ways = [(_SUM, -1.0), (_SUM, -even), (_SUM, even), (_RATIO, 0.0), (_PRODUCT, 0.0)]
            gains = [_gain(_cross(sample[:, a], sample[:, b], *way), residuals) for way in ways]
            found.append((-max(gains), a, b, *ways[np.argmax(gains)]))
        best = np.reshape(sorted(found)[: self.n_crosses], (-1, 5))
        self.pairs_, self.kinds_ = best[:, 1:3].astype(np.intp), best[:, 3].astype(np.intp)
        self.factors_ = best[:, 4].copy()
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The crosses, in float64."""
        matrix = check_features(self, X, reset=False)
        out = np.empty((len(matrix), len(self.pairs_)), order="F")
        for j, ((a, b), *way) in enumerate(
            zip(self.pairs_, self.kinds_, self.factors_, strict=True)
        ):
            out[:, j] = _cross(matrix[:, a], matrix[:, b], *way)
        return out

    @property
    def _n_features_out(self) -> int:
        return len(self.pairs_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.target_tags.required = True, True
        return tags


def brief_fit(X: Array, targets: Array) -> tuple[Array, Array]:
    """Each target's residuals after a short boosting run, and the columns' importances."""
    booster = HistGradientBoostingRegressor(
        learning_rate=0.3,
        max_iter=20,
        max_leaf_nodes=8,
        max_bins=32,
        early_stopping=False,
        random_state=0,
    )
    residuals, importances = [], np.zeros(X.shape[1])
    for target in targets.T:
        residuals.append(target - booster.fit(X, target).predict(X))
        importances += booster.feature_importances_
    return np.array(residuals), importances


def _spread(column: Array) -> float:
    """The range of the middle 80%; 0 for a yes or no, which trees cross well enough."""
    values = column[np.isfinite(column)].astype(np.float64)
    if not len(values) or ((values == values.min()) | (values == values.max())).all():
        return 0.0
    return float(np.ptp(np.quantile(values, [0.1, 0.9])))


def _cross(a: Array, b: Array, kind: Any, factor: Any) -> Array:
    a = a.astype(np.float64, copy=False)
    with np.errstate(all="ignore"):
        return a + np.float64(factor) * b if kind == _SUM else a / b if kind == _RATIO else a * b


def _gain(values: Array, residuals: Array) -> float:
    edges = np.sort(values[::8])[:: len(values) // (8 * _BINS) + 1]
    bins = (values > edges[:, None]).sum(axis=0, dtype=np.uint8)
    sums = np.array([np.bincount(bins, each) for each in residuals])
    return float((sums**2 / (np.bincount(bins) + 10)).sum())
