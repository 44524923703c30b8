"""Keeping the columns on which a fitted model leans most."""

import copy
import math
import operator
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import refuse_dask
from tenfold.selection.selector import Selector

_AVERAGES: dict[str, Callable[[Array], Any]] = {"mean": np.mean, "median": np.median}
# Under an L1 penalty, a coefficient below this counts as zero.
_NEARLY_ZERO = 1e-5
_FUNCTION = params.Rule(callable, "a function")
_COUNT = params.integer(0)


def _multiple_of_average(text: Any) -> tuple[float, str] | None:
    """1.5 and "mean", for "1.5*mean"; None for anything that is not of that form."""
    if not isinstance(text, str):
        return None
    factor, star, average = (part.strip() for part in text.rpartition("*"))
    try:
        return (float(factor) if star else 1.0, average) if average in _AVERAGES else None
    except ValueError:
        return None


class SelectFromModel(MetaEstimatorMixin, Selector, BaseEstimator):
    """Fits a model, and keeps the columns whose importance reaches a threshold.

    A column's importance is the size of its coefficients, or its `feature_importances_`.
    Coefficients only compare if the columns have the same scale.

    Parameters
    ----------
    estimator : an estimator
    threshold : number, "mean", "median", a multiple such as "1.25*mean", or None, default=None
        None is 1e-5 for a model with an L1 penalty, and else "mean".
    prefit : bool, default=False
        Whether `estimator` is fitted already, and is to be used as it is.
    norm_order : non-zero int, inf or -inf, default=1
        The norm that joins a column's coefficients for several classes or outputs.
    max_features : int, a function of X that gives one, or None, default=None
        Keep no more than these. To keep exactly these, also set `threshold=-np.inf`.
    importance_getter : "auto", an attribute's dotted name, or a function of the model

    Attributes
    ----------
    estimator_ : the fitted model
    threshold_ : float
    max_features_ : int, if `max_features` is set
    """

    _rules: ClassVar = {
        "estimator": params.Rule(lambda x: hasattr(x, "fit"), "an estimator"),
        "threshold": params.NONE
        | params.number(-math.inf, math.inf, "[]")
        | params.Rule(
            lambda x: _multiple_of_average(x) is not None, "'mean', 'median' or like '1.25*mean'"
        ),
        "prefit": params.FLAG,
        "norm_order": params.Rule(
            lambda x: x is not None and params.N_JOBS.allows(x), "a non-zero integer"
        )
        | params.one_of(math.inf, -math.inf),
        "max_features": params.NONE | _COUNT | _FUNCTION,
        "importance_getter": params.instance(str, "'auto', an attribute's name") | _FUNCTION,
    }

    def __init__(
        self,
        estimator: Any,
        *,
        threshold: float | str | None = None,
        prefit: bool = False,
        norm_order: float = 1,
        max_features: int | Callable[[Any], int] | None = None,
        importance_getter: str | Callable[[Any], Any] = "auto",
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.prefit = prefit
        self.norm_order = norm_order
        self.max_features = max_features
        self.importance_getter = importance_getter

    def fit(self, X: ArrayLike, y: Any = None, **fit_params: Any) -> Self:
        """Fit a copy of the estimator, which is given `fit_params`."""
        model = self._start(X)
        if not self.prefit:
            model.fit(X, y, **fit_params)
        return self._keep(model, X)

    @available_if(lambda self: hasattr(self.estimator, "partial_fit"))
    def partial_fit(self, X: ArrayLike, y: Any = None, **partial_fit_params: Any) -> Self:
        """Train the estimator further on these rows."""
        first = not hasattr(self, "estimator_")
        model = self._start(X) if first else self.estimator_
        if not self.prefit:
            model.partial_fit(X, y, **partial_fit_params)
        return self._keep(model, X) if first else self

    @property
    def threshold_(self) -> float:
        return self._threshold(self.estimator_, self._importances(self.estimator_))

    def _start(self, X: ArrayLike) -> Any:
        params.check_params(self, self._rules)
        refuse_dask(self, X)
        if self.max_features is not None:
            most = self.max_features(X) if callable(self.max_features) else self.max_features
            _COUNT.check("max_features", most, type(self).__name__)
            self.max_features_ = most
        return copy.deepcopy(self._prefitted()) if self.prefit else clone(self.estimator)

    def _keep(self, model: Any, X: ArrayLike) -> Self:
        self.estimator_ = model
        validate_data(self, X, skip_check_array=True)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(model, name):
                setattr(self, name, getattr(model, name))
        return self

    def _prefitted(self) -> Any:
        check_is_fitted(self.estimator, msg="With prefit=True, this %(name)s must be fitted first.")
        return self.estimator

    def _get_support_mask(self) -> Array:
        params.check_params(self, self._rules)
        most: Any = self.max_features
        if not hasattr(self, "estimator_") and (callable(most) or not self.prefit):
            raise NotFittedError("This SelectFromModel is not fitted yet. Call 'fit' first.")
        model = self.estimator_ if hasattr(self, "estimator_") else self._prefitted()
        importances = self._importances(model)
        mask = ~(importances < self._threshold(model, importances))
        if most is not None:
            ranked = (-importances).argsort(kind="stable")
            mask[ranked[self.max_features_ if callable(most) else most :]] = False
        return mask

    def _importances(self, model: Any) -> Array:
        getter: Any = self.importance_getter
        if getter == "auto":
            getter = next((n for n in ("coef_", "feature_importances_") if hasattr(model, n)), None)
        if getter is None:
            raise ValueError(
                f"{type(model).__name__} has neither `coef_` nor `feature_importances_`. Choose "
                "another estimator, or name its importances with importance_getter."
            )
        found = getter(model) if callable(getter) else operator.attrgetter(getter)(model)
        values = np.asarray(found.toarray() if sparse.issparse(found) else found, np.float64)
        return np.abs(values) if values.ndim == 1 else np.linalg.norm(values, self.norm_order, 0)

    def _threshold(self, model: Any, importances: Array) -> float:
        threshold: Any = self.threshold
        if threshold is None:
            threshold = _NEARLY_ZERO if _has_l1_penalty(model) else "mean"
        if (multiple := _multiple_of_average(threshold)) is None:
            return float(threshold)
        return multiple[0] * float(_AVERAGES[multiple[1]](importances))

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


def _has_l1_penalty(model: Any) -> bool:
    name = type(model).__name__
    if "Lasso" in name or getattr(model, "penalty", None) == "l1":
        return True
    share = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", None))
    mixes = name.startswith(("ElasticNet", "LogisticRegression"))
    return mixes and bool(np.isclose(np.asarray(share, np.float64), 1).all())
