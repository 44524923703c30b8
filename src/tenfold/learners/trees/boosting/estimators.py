"""HistGradientBoostingClassifier and HistGradientBoostingRegressor."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import losses, params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_target
from tenfold.core.labels import encode_classes, positions_of, weigh_classes
from tenfold.learners.base import Classifier, Regressor
from tenfold.learners.trees.boosting.base import BaseBoosting
from tenfold.remote.collections import by_partition

_REGRESSION_LOSSES: dict[str, losses.Loss] = {
    "squared_error": losses.SquaredError(),
    "absolute_error": losses.Pinball(0.5, scale=2),
    "poisson": losses.PoissonDeviance(),
    "gamma": losses.GammaDeviance(),
}


@dataclass(eq=False, repr=False)
class HistGradientBoostingRegressor(Regressor, BaseBoosting):
    """Second-order gradient boosting of trees on binned features.

    Each round adds a tree that minimises Σ [g v + h v² / 2] + Σ_leaves [l1 |v| + l2 v² / 2], where
    g and h are a row's derivatives of the loss and v is its leaf's value. Each split learns which
    way blanks go.

    Parameters
    ----------
    loss : "squared_error", "absolute_error", "quantile", "poisson" or "gamma"
        The default is the first. With the next two, a leaf takes that quantile of its residuals.
    quantile : float, default=None
    learning_rate : float, default=0.1
        Shrinks every leaf's value.
    max_iter : int, default=100
        The number of rounds.
    max_leaf_nodes, max_depth : int or None, default=31 and None
        A tree grows by its best split first, up to these limits.
    min_samples_leaf : int, default=20
    l2_regularization, l1_regularization : float, default=0
        XGBoost's `reg_lambda` and `reg_alpha`.
    min_split_gain : float, default=0
        XGBoost's `gamma`: what a split must add to Σ_leaves G² / (H + l2).
    min_child_weight : float, default=1e-3
        The least sum of hessians in a leaf.
    subsample : float, default=1
        The share of the rows drawn for each tree.
    max_features : float, default=1
        The share of the features drawn for each split.
    max_thresholds : int or None, default=None
        Try only about this many of a feature's thresholds in each split, evenly spaced from a
        random start. The trees then step in different places, and their sum is smoother.
    max_bins : int, default=255
    categorical_features : "from_dtype", None, or names, positions or a mask
        Each may have up to `max_bins` categories. A new category counts as a blank.
    early_stopping : "auto" or bool, default="auto"
        "auto" turns it on above 10,000 rows, or when `fit` is given `X_val`.
    validation_fraction : float, int or None, default=0.1
        The rows held out to stop on. With None, the training loss is watched.
    n_iter_no_change, tol : default=10 and 1e-7
        It stops when so many rounds have not lowered the loss by more than `tol`.
    verbose : int, default=0
    random_state : int, RandomState or None, default=None
    monotonic_cst, interaction_cst, warm_start, scoring
        Only their defaults are supported.

    Attributes
    ----------
    n_iter_, n_trees_per_iteration_ : int
    do_early_stopping_ : bool
    train_score_, validation_score_ : array of shape (n_iter_ + 1,)
        Minus the mean loss before each round and after the last; empty without early stopping.
    feature_importances_ : array of shape (n_features,), each feature's share of the gain
    is_categorical_ : array of shape (n_features,), or None
    categories_ : list with the sorted categories of each categorical feature
    """

    loss: str = "squared_error"
    _: KW_ONLY
    quantile: float | None = None

    _rules: ClassVar = BaseBoosting._rules | {
        "loss": params.one_of(*_REGRESSION_LOSSES, "quantile"),
        "quantile": params.NONE | params.number(0, 1, "()"),
    }

    @by_partition
    def predict(self, X: ArrayLike) -> Array:
        """The predicted value of each row."""
        raw = self._raw_scores(X)
        return self._loss().predictions(raw)

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """`predict` after each round."""
        return map(self._loss().predictions, self._staged_raw_scores(X))

    def _loss(self) -> losses.Loss:
        if self.loss != "quantile":
            return _REGRESSION_LOSSES[self.loss]
        if self.quantile is None:
            raise ValueError("loss='quantile' needs the 'quantile' parameter, a number in (0, 1).")
        return losses.Pinball(self.quantile)

    def _targets(
        self, y: Any, weight: Array | None, n_rows: int, *, reset: bool
    ) -> tuple[Array, Array | None]:
        y = check_target(self, y, n_rows, numeric=True)
        if self.loss == "gamma" and y.min() <= 0:
            raise ValueError("loss='gamma' requires strictly positive y.")
        if self.loss == "poisson" and (y.min() < 0 or not y.any()):
            raise ValueError("loss='poisson' requires non-negative y and sum(y) > 0.")
        return y, weight


@dataclass(eq=False, repr=False)
class HistGradientBoostingClassifier(Classifier, BaseBoosting):
    """Second-order gradient boosting of trees on binned features, for the log loss.

    Each round adds one tree for two classes, and one for each class otherwise. The method, the
    other parameters and the other attributes are those of `HistGradientBoostingRegressor`.

    Parameters
    ----------
    loss : "log_loss"
    class_weight : dict, "balanced" or None, default=None

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    """

    loss: str = "log_loss"
    _: KW_ONLY
    class_weight: dict | str | None = None

    _rules: ClassVar = BaseBoosting._rules | {
        "loss": params.one_of("log_loss"),
        "class_weight": params.CLASS_WEIGHT,
    }

    @by_partition
    def decision_function(self, X: ArrayLike) -> Array:
        """The log odds of `classes_[1]`, or with more classes a score for each."""
        return _decisions(self._raw_scores(X))

    @by_partition
    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, in the order of `classes_`."""
        return self._probabilities(self._raw_scores(X))

    @by_partition
    def predict(self, X: ArrayLike) -> Array:
        """The most probable class."""
        return self._labels(self._raw_scores(X))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Array]:
        """`decision_function` after each round."""
        return map(_decisions, self._staged_raw_scores(X))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Array]:
        """`predict_proba` after each round."""
        return map(self._probabilities, self._staged_raw_scores(X))

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """`predict` after each round."""
        return map(self._labels, self._staged_raw_scores(X))

    def _labels(self, raw: Array) -> Array:
        return self.classes_.take(raw[0] > 0 if len(raw) == 1 else raw.argmax(axis=0))

    def _probabilities(self, raw: Array) -> Array:
        return self._shaped(self._loss().predictions(raw))

    def _shaped(self, predictions: Array) -> Array:
        return predictions if len(self.classes_) > 1 else np.ones((len(predictions), 1))

    def _loss(self) -> losses.Loss:
        return losses.log_loss_for(len(self.classes_))

    def _targets(
        self, y: Any, weight: Array | None, n_rows: int, *, reset: bool
    ) -> tuple[Array, Array | None]:
        labels = check_target(self, y, n_rows, numeric=False)
        if reset:
            self.classes_, codes = encode_classes(labels)
        elif ((codes := positions_of(labels, self.classes_)) < 0).any():
            raise ValueError(f"y_val has the label {labels[codes.argmin()]}, which y lacks.")
        weight = weigh_classes(self.class_weight, self.classes_, codes, weight)
        return codes.astype(np.float64), weight


def _decisions(raw: Array) -> Array:
    return raw[0] if len(raw) == 1 else raw.T
