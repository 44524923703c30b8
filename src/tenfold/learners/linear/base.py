"""Predicting with a linear model's `coef_` and `intercept_`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, check_fitted
from tenfold.core.losses import log_loss_for
from tenfold.core.short_rows import best_columns
from tenfold.learners.base import Classifier, Regressor
from tenfold.learners.linear.design import linear_scores
from tenfold.remote.collections import by_partition


class LinearRegressor(Regressor):
    """A mixin for predicting Xβ + b."""

    coef_: Array
    intercept_: Any

    @by_partition
    def predict(self, X: ArrayLike) -> Array:
        """X coef_ᵀ + intercept_."""
        check_fitted(self, "coef_")
        matrix = check_features(self, X, reset=False, sparse=True)
        return linear_scores(matrix, self.coef_, self.intercept_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearClassifier(Classifier):
    """A mixin for one score, Xβ + b, between two classes, and one for each of more."""

    classes_: Array
    coef_: Array
    intercept_: Array

    @by_partition
    def decision_function(self, X: ArrayLike) -> Array:
        """The score of `classes_[1]`, or with more classes a score for each."""
        check_fitted(self, "coef_")
        matrix = check_features(self, X, reset=False, sparse=True)
        coef = self.coef_[0] if len(self.coef_) == 1 else self.coef_
        return linear_scores(matrix, coef, self.intercept_)

    @by_partition
    def predict(self, X: ArrayLike) -> Array:
        """The class with the highest score."""
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else best_columns(scores))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def log_loss_probabilities(scores: Array) -> Array:
    """The logistic function of one score for each row, or the softmax of several."""
    raw = np.ascontiguousarray(scores.reshape(len(scores), -1).T, np.float64)
    return log_loss_for(len(raw)).predictions(raw).astype(scores.dtype, copy=False)


def refuse_one_class(estimator: object, classes: Array) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"{type(estimator).__name__} needs samples of at least 2 classes, "
            f"but the data contains only one class: {classes.tolist()[0]!r}"
        )


def one_against_rest_weights(
    codes: Array, output: int, n_outputs: int, plain: Array | None, by_class: Array | None
) -> Array | None:
    """Row weights for one output. Among several, a class's weight counts only in its own."""
    if n_outputs == 1 or by_class is None or by_class is plain:
        return by_class
    return np.where(codes == output, by_class, 1.0 if plain is None else plain)
