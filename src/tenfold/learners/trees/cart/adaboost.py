"""AdaBoostClassifier."""

import copy
import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import (
    check_columns,
    check_fitted,
    check_target,
    check_weights,
    draw_seed,
    refuse_dask,
)
from tenfold.core.labels import encode_classes, positions_of
from tenfold.core.losses import CrossEntropy
from tenfold.learners.base import Classifier
from tenfold.learners.trees.cart.decision_tree import DecisionTreeClassifier
from tenfold.learners.trees.columns import encode_columns
from tenfold.learners.trees.layout import Tree, Trees
from tenfold.learners.trees.predictor import add_predictions, find_leaves
from tenfold.metrics import accuracy_score

# From a round's weights and seed to its fitted estimator, and the class that it gives each row.
Round = Callable[[Array, int], tuple[Any, Array]]
# A row whose share of the weight underflowed would be lost to all later rounds.
_LEAST_SHARE = np.finfo(np.float64).eps
_BOOSTABLE = params.Rule(
    lambda x: (
        hasattr(x, "predict")
        and not isinstance(x, RegressorMixin)
        and has_fit_parameter(x, "sample_weight")
    ),
    "a classifier whose fit takes sample_weight",
)


class AdaBoostClassifier(Classifier, BaseEstimator):
    """SAMME: each round's classifier is fitted with more weight on the rows that were got wrong.

    With K classes, a round whose weighted error is e votes with the weight
    α = learning_rate × (log((1 - e) / e) + log(K - 1)), and multiplies its wrong rows' weights by
    exp(α). It stops at a round that is flawless, or no better than chance.

    Parameters
    ----------
    estimator : classifier whose `fit` takes `sample_weight`, default=a decision stump
        With Tenfold's `DecisionTreeClassifier`, the rows are sorted once for all rounds.
    n_estimators : int, default=50
    learning_rate : float, default=1
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    estimators_ : list of the rounds' classifiers
    estimator_weights_, estimator_errors_ : arrays of shape (n_estimators,)
    feature_importances_ : array of shape (n_features,), if the estimator has them
    """

    _rules: ClassVar = {
        "estimator": params.NONE | _BOOSTABLE,
        "n_estimators": params.integer(1),
        "learning_rate": params.POSITIVE,
        "random_state": params.SEED,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features), and the labels y."""
        params.check_params(self, self._rules)
        refuse_dask(self, X)
        self.estimator_ = self._template()
        fit_round, labels = self._rounds(X, y)
        check_columns(self, X, reset=True)
        self.classes_, codes = encode_classes(labels)
        self.n_classes_ = n_classes = len(self.classes_)
        given = check_weights(sample_weight, len(codes))
        weight, seed = np.ones(len(codes)) if given is None else given, draw_seed(self.random_state)

        self.estimators_: list[Any] = []
        self.estimator_weights_, self.estimator_errors_ = (
            np.zeros(self.n_estimators),
            np.ones(self.n_estimators),
        )
        floor = _LEAST_SHARE * (weight > 0)
        for index in range(self.n_estimators):
            weight = np.maximum(weight / weight.sum(), floor)
            member, predicted = fit_round(weight, seed + index)
            wrong = predicted != codes
            error = float(weight[wrong].sum())
            if error > 0 and error >= (1 - 1 / n_classes) * (1 - 1e-12):
                if not index:
                    raise ValueError(
                        "The estimator is no better than chance, so there is nothing to boost. "
                        "Use a deeper tree."
                    )
                break
            vote = (
                self.learning_rate * math.log((1 - error) / error * (n_classes - 1))
                if error
                else 1.0
            )
            self.estimators_.append(member)
            self.estimator_weights_[index], self.estimator_errors_[index] = vote, error
            if error == 0:
                break
            # Shrinking the right rows comes to the same, and cannot overflow.
            weight = np.where(wrong, weight, weight * math.exp(-vote))
        return self

    def _template(self) -> Any:
        return (
            DecisionTreeClassifier(max_depth=1) if self.estimator is None else clone(self.estimator)
        )

    def _rounds(self, X: Any, y: Any) -> tuple[Round, Array]:
        template = self._template()
        if type(template) is DecisionTreeClassifier:
            matrix, grower, class_weights = template.prepare(X, y, None)

            def grow(weight: Array, seed: int) -> tuple[Any, Array]:
                weight = weight * class_weights
                check_weights(weight, len(weight))
                member = copy.copy(template).keep(grower.grow(weight, seed, in_detail=True))
                return member, _tree_classes(member, matrix)

            return grow, template.classes_[grower.y.astype(np.intp)]

        labels = check_target(self, y, np.shape(X)[0], numeric=False)
        classes = encode_classes(labels)[0]

        def fit(weight: Array, seed: int) -> tuple[Any, Array]:
            seeds = {
                name: seed % 2**32
                for name in template.get_params()
                if name.endswith("random_state")
            }
            member = clone(template).set_params(**seeds).fit(X, labels, sample_weight=weight)
            return member, positions_of(member.predict(X), classes)

        return fit, labels

    def _staged_votes(self, X: Any) -> Iterator[tuple[Array, float]]:
        """After each round, the weight of the votes as (classes, rows), and that of all rounds."""
        check_fitted(self, "estimators_")
        refuse_dask(self, X)
        is_tree = type(self.estimators_[0]) is DecisionTreeClassifier
        matrix = encode_columns(self.estimators_[0], X) if is_tree else None
        votes, total = None, 0.0
        for member, vote in zip(self.estimators_, self.estimator_weights_, strict=False):
            codes = (
                positions_of(member.predict(X), self.classes_)
                if matrix is None
                else _tree_classes(member, matrix)
            )
            votes = np.zeros((len(self.classes_), len(codes))) if votes is None else votes
            votes[codes, np.arange(len(codes))] += vote
            total += vote
            yield votes, total

    def _margins(self, votes: Array, total: float) -> Array:
        """A vote counts 1 for its class, and -1 / (K - 1) for each of the others."""
        return (len(votes) * votes / total - 1) / max(len(votes) - 1, 1)

    def _decisions(self, votes: Array, total: float) -> Array:
        margins = self._margins(votes, total)
        return margins[1] - margins[0] if len(margins) == 2 else margins.T

    def _probabilities(self, votes: Array, total: float) -> Array:
        return CrossEntropy(len(votes)).predictions(
            self._margins(votes, total) / max(len(votes) - 1, 1)
        )

    def _final_votes(self, X: ArrayLike) -> tuple[Array, float]:
        check_fitted(self, "estimators_")
        members, n_classes = self.estimators_, len(self.classes_)
        if type(members[0]) is not DecisionTreeClassifier:
            return deque(self._staged_votes(X), maxlen=1)[0]
        refuse_dask(self, X)
        matrix, weights = encode_columns(members[0], X), self.estimator_weights_[: len(members)]
        ballots = map(_ballot, members, weights)
        votes = np.zeros((n_classes, len(matrix)))
        add_predictions(Trees.join(matrix.shape[1], ballots, np.zeros(len(members))), matrix, votes)
        return votes, weights.cumsum()[-1]

    def decision_function(self, X: ArrayLike) -> Array:
        """The weighted margin of `classes_[1]`, or with more classes that of each."""
        return self._decisions(*self._final_votes(X))

    def predict_proba(self, X: ArrayLike) -> Array:
        """The softmax of the margins. These rank rows well, but stay close to even."""
        return self._probabilities(*self._final_votes(X))

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict(self, X: ArrayLike) -> Array:
        """The class with the most weighted votes."""
        codes = self._final_votes(X)[0].argmax(axis=0)
        return self.classes_[codes]

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Array]:
        """`decision_function` after each round."""
        return (self._decisions(*stage) for stage in self._staged_votes(X))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Array]:
        """`predict_proba` after each round."""
        return (self._probabilities(*stage) for stage in self._staged_votes(X))

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """`predict` after each round."""
        return (self.classes_[votes.argmax(axis=0)] for votes, _ in self._staged_votes(X))

    def staged_score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """The accuracy after each round."""
        return (
            accuracy_score(y, labels, sample_weight=sample_weight)
            for labels in self.staged_predict(X)
        )

    @property
    def feature_importances_(self) -> Array:
        check_fitted(self, "estimators_")
        shares = [member.feature_importances_ for member in self.estimators_]
        return np.average(shares, axis=0, weights=self.estimator_weights_[: len(shares)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._template()).input_tags
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags


def _ballot(member: DecisionTreeClassifier, vote: float) -> Tree:
    """The member's tree, whose leaves give the whole vote to their class."""
    tree = member._trees
    values = np.zeros(tree.values.shape)
    values[np.arange(len(values)), tree.values.argmax(axis=1)] = vote
    return Tree(tree.nodes, values, np.empty(0), tree.category_sets)


def _tree_classes(tree: DecisionTreeClassifier, matrix: Array) -> Array:
    return tree._trees.values.argmax(axis=1)[find_leaves(tree._trees, matrix)]
