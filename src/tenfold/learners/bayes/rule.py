"""Bayes' rule, in logs: log P(class | x) = log p(x | class) + log P(class) - log p(x)."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from tenfold.core.arrays import Array
from tenfold.core.checks import check_fitted
from tenfold.core.shards import row_ranges
from tenfold.learners.base import Classifier
from tenfold.native.jit import inline, kernel
from tenfold.native.threads import parallel_map
from tenfold.remote.collections import by_partition

# An exponential takes about as long as reading this many cells.
_EXP_COST = 4
_PRIOR_SUM_TOLERANCE = 1e-5


class BayesClassifier(Classifier, BaseEstimator, ABC):
    """The decision rule. A subclass gives the likelihoods and the priors.

    A point that no class covers gets the priors. Classes whose density is infinite at a point
    share it in proportion to their priors.
    """

    classes_: Array

    @abstractmethod
    def _log_likelihoods(self, X: ArrayLike) -> Array:
        """Check X, and give log p(x | class) as a new array of shape (n_rows, n_classes)."""

    @abstractmethod
    def _log_priors(self) -> Array:
        """log P(class), in the order of `classes_`."""

    @by_partition
    def predict_joint_log_proba(self, X: ArrayLike) -> Array:
        """log p(x | class) + log P(class), in the order of `classes_`."""
        scores, log_priors = self._evidence(X)
        scores[:, log_priors == -np.inf] = 0
        scores += log_priors
        return scores

    @by_partition
    def predict(self, X: ArrayLike) -> Array:
        """The most probable class."""
        best = self._decide(X, None)[1]
        return self.classes_.take(best)

    @by_partition
    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, in the order of `classes_`."""
        return self._decide(X, _to_probabilities)[0]

    @by_partition
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`, which stays finite where that rounds to 0."""
        return self._decide(X, _to_log_probabilities)[0]

    def _evidence(self, X: ArrayLike) -> tuple[Array, Array]:
        check_fitted(self, "classes_")
        scores = np.require(self._log_likelihoods(X), np.float64, ["C", "W"])
        log_priors = np.array(self._log_priors(), np.float64)
        if not scores.shape[1:] == log_priors.shape == (len(self.classes_),) or not scores.size:
            raise ValueError(f"{type(self).__name__} needs one prior and one model for each class.")
        return scores, log_priors

    def _decide(self, X: ArrayLike, finish: Callable[[Array], None] | None) -> tuple[Array, Array]:
        """The log odds against each row's best class, as `finish` leaves them, and that class."""
        scores, log_priors = self._evidence(X)
        best = np.empty(len(scores), np.intp)

        def decide(span: tuple[int, int]) -> None:
            rows = slice(*span)
            _to_log_odds(scores[rows], log_priors, best[rows])
            if finish is not None:
                finish(scores[rows])

        parallel_map(decide, row_ranges(len(scores), _EXP_COST * len(log_priors)))
        return scores, best


def class_priors(given: ArrayLike | None, class_weights: Array, *, rescale: bool = False) -> Array:
    """The given priors, checked, or else each class's share of the weight.

    With `rescale`, given priors need only be in proportion.
    """
    if given is None:
        return class_weights / class_weights.sum()
    priors = np.array(given, np.float64)
    if priors.shape != class_weights.shape:
        raise ValueError(
            f"Number of priors must match number of classes: got {priors.size} priors "
            f"for {len(class_weights)} classes."
        )
    if not (np.isfinite(priors) & (priors >= 0)).all() or not priors.any():
        raise ValueError(f"Priors must be non-negative, finite and not all zero; got {priors}.")
    if rescale:
        return priors / priors.sum()
    if abs(priors.sum() - 1) > _PRIOR_SUM_TOLERANCE:
        raise ValueError(f"The sum of the priors should be 1; it is {priors.sum():g}.")
    return priors


@np.errstate(divide="ignore")
def log_of(values: Array) -> Array:
    """The logarithm, where 0 gives -∞ without a warning."""
    return np.log(values)


def _to_probabilities(log_odds: Array) -> None:
    _divide_by_totals(np.exp(log_odds, out=log_odds))


def _to_log_probabilities(log_odds: Array) -> None:
    log_odds -= np.log(np.einsum("ij->i", np.exp(log_odds)))[:, None]


@kernel
def _to_log_odds(scores: Array, log_priors: Array, best: Array) -> None:
    for row in range(len(scores)):
        joint = scores[row]
        winner, top = _add_priors(joint, log_priors)
        if abs(top) == np.inf:
            for k in range(len(joint)):
                joint[k] = 0.0 if joint[k] == top else -np.inf
            winner, top = _add_priors(joint, log_priors)
        for k in range(len(joint)):
            joint[k] -= top
        best[row] = winner


@inline
def _add_priors(joint: Array, log_priors: Array) -> tuple[int, float]:
    """Returns the best class and its score. ∞ - ∞ counts as impossible."""
    winner, top = 0, -np.inf
    for k in range(len(joint)):
        total = joint[k] + log_priors[k]
        joint[k] = total if total == total else -np.inf
        winner = k if total > top else winner
        top = total if total > top else top
    return winner, top


@kernel
def _divide_by_totals(odds: Array) -> None:
    for row in range(len(odds)):
        total = 0.0
        for k in range(odds.shape[1]):
            total += odds[row, k]
        share = 1 / total
        for k in range(odds.shape[1]):
            odds[row, k] *= share
