"""TransformedTargetRegressor."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_fitted, check_target
from tenfold.core.paths import Step, fits_along, predictions_along, runs_to_convergence
from tenfold.learners.base import Regressor
from tenfold.learners.linear.regression import LinearRegression
from tenfold.remote.collections import by_partition, refuse_unless_partitioned, takes_partitions

_FUNCTION = params.NONE | params.Rule(callable, "a function")


class TransformedTargetRegressor(Regressor, BaseEstimator):
    """Fits a regressor to a transformed y, and transforms its predictions back.

    Parameters
    ----------
    regressor : default=None, for `LinearRegression()`
    transformer : one with `inverse_transform`, such as `StandardScaler()`; or else
    func, inverse_func : such as `np.log` and `np.exp`. A model file cannot hold them.
    check_inverse : bool, default=True
        Whether to refuse a transformation that does not give y back.

    Attributes
    ----------
    regressor_, transformer_ : the fitted copies; the second is None for `func`
    """

    _rules: ClassVar = {
        "regressor": params.NONE | params.Rule(lambda x: hasattr(x, "predict"), "a regressor"),
        "transformer": params.NONE
        | params.Rule(lambda x: hasattr(x, "inverse_transform"), "a transformer with an inverse"),
        "func": _FUNCTION,
        "inverse_func": _FUNCTION,
        "check_inverse": params.FLAG,
    }

    def __init__(
        self,
        regressor: Any = None,
        *,
        transformer: Any = None,
        func: Callable[[Array], Array] | None = None,
        inverse_func: Callable[[Array], Array] | None = None,
        check_inverse: bool = True,
    ) -> None:
        self.regressor = regressor
        self.transformer = transformer
        self.func = func
        self.inverse_func = inverse_func
        self.check_inverse = check_inverse

    def fit(self, X: ArrayLike, y: ArrayLike, **fit_params: Any) -> Self:
        """`fit_params`, such as `sample_weight`, go to the regressor."""
        params.check_params(self, self._rules)

        @takes_partitions
        def fit(regressor: Any, X: Any, y: Any, **fit_params: Any) -> Any:
            return regressor.fit(X, self._learn_transform(y), **fit_params)

        refuse_unless_partitioned(regressor := self._regressor(), X)
        self.regressor_ = fit(regressor, X, y, **fit_params)
        return self

    def fit_path(
        self, X: Matrix, y: Array, sample_weight: Array | None, values: list[Any]
    ) -> Iterator[Self]:
        """The regressor's own path."""
        posed, regressor = clone(self), self._regressor()
        data = X, posed._learn_transform(y), sample_weight
        for fitted in fits_along(regressor, regressor.path_parameter, *data, values):
            model = copy.copy(posed)
            model.regressor, model.regressor_ = clone(fitted), fitted
            yield model

    def predict_path(
        self, X: Matrix, y: Array, sample_weight: Array | None, X_new: Matrix, values: list[Any]
    ) -> Iterator[Step]:
        """The regressor's own path."""
        posed, regressor = clone(self), self._regressor()
        data = X, posed._learn_transform(y), sample_weight, X_new
        for settings, predicted in predictions_along(
            regressor, regressor.path_parameter, *data, values
        ):
            named = {f"regressor__{name}": value for name, value in settings.items()}
            yield Step(named, posed._restored(predicted))

    def path_matches_fit(self, n_rows: int) -> bool:
        inner = self.regressor
        if not hasattr(inner, "path_parameter") or not hasattr(inner, "predict_path"):
            return hasattr(inner, "path_parameter") and runs_to_convergence(inner)
        return bool(getattr(inner, "path_matches_fit", bool)(n_rows))

    @by_partition
    def predict(self, X: ArrayLike) -> Array:
        """In the units of y."""
        check_fitted(self, "regressor_")
        return self._restored(self.regressor_.predict(X))

    def _restored(self, predicted: Array) -> Array:
        restored = self._back(_as_columns(predicted))
        return restored[:, 0] if self._flat else restored

    @property
    def path_parameter(self) -> str:
        return f"regressor__{getattr(self.regressor, 'path_parameter', '')}"

    @property
    def path_falls(self) -> bool:
        return bool(getattr(self.regressor, "path_falls", False))

    @property
    def n_features_in_(self) -> int:
        return int(self.regressor_.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(self.regressor_.feature_names_in_)

    @property
    def _inner_learner(self) -> Any:
        """What reads X, and so decides whether that may be a Dask collection."""
        return self.regressor_ if hasattr(self, "regressor_") else self._regressor()

    def _regressor(self) -> Any:
        return LinearRegression() if self.regressor is None else clone(self.regressor)

    def _learn_transform(self, y: Any) -> Array:
        params.check_params(self, self._rules)
        if (self.func is None) != (self.inverse_func is None) or (self.func and self.transformer):
            raise ValueError("Give a transformer, or else both func and inverse_func.")
        n_rows = 0 if y is None else len(np.asarray(y))
        target = check_target(self, y, n_rows, numeric=True, multi_output=True)
        columns, self._flat = target.reshape(n_rows, -1), target.ndim == 1
        self.transformer_ = self.transformer and clone(self.transformer).fit(columns)
        forward = self.transformer_.transform if self.transformer_ else self.func or np.asarray
        transformed = _as_columns(forward(columns))
        tolerance = 1e-6 * abs(columns).max()
        if self.check_inverse and not np.allclose(self._back(transformed), columns, 0, tolerance):
            raise ValueError(
                "Transforming y and back does not give y. Check that the two are inverses on all "
                "its values, or set check_inverse=False."
            )
        return transformed[:, 0] if transformed.shape[1] == 1 else transformed

    def _back(self, columns: Array) -> Array:
        if self.transformer_:
            return _as_columns(self.transformer_.inverse_transform(columns))
        return _as_columns(self.inverse_func(columns)) if self.inverse_func else columns

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self._regressor())
        tags.input_tags, tags.target_tags = inner.input_tags, inner.target_tags
        return tags


def _as_columns(values: Any) -> Array:
    return np.asarray(values).reshape(len(values), -1)
