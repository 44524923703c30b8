"""What the naive Bayes classifiers share: their statistics add up, a batch of rows at a time."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_target, check_weights
from tenfold.core.labels import declared_classes, encode_classes, positions_of
from tenfold.core.wording import listing
from tenfold.learners.bayes.rule import BayesClassifier
from tenfold.remote.collections import takes_partitions


class NaiveBayes(BayesClassifier):
    """Columns are independent within a class: log p(x | class) = Σⱼ log p(xⱼ | class)."""

    _rules: ClassVar[dict[str, params.Rule]]

    @takes_partitions
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features) and the labels y."""
        self.__dict__.pop("classes_", None)
        return self._add_batch(X, y, None, sample_weight)

    @takes_partitions
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add these rows to what has been learnt. The first call must name all the `classes`."""
        return self._add_batch(X, y, declared_classes(self, classes), sample_weight)

    def _add_batch(
        self, X: ArrayLike, y: ArrayLike, classes: Array | None, sample_weight: ArrayLike | None
    ) -> Self:
        params.check_params(self, self._rules)
        first = "classes_" not in self.__dict__
        matrix = self._checked(X, reset=first)
        labels = check_target(self, y, matrix.shape[0], numeric=False)
        if classes is None:
            classes, codes = encode_classes(labels)
        elif (codes := positions_of(labels, classes)).min() < 0:
            unknown = listing(np.unique(labels[codes < 0]).tolist())
            raise ValueError(f"The labels {unknown} in y are not among the classes {classes}.")
        self._learn(matrix, codes, check_weights(sample_weight, len(codes)), len(classes), first)
        self.classes_ = classes
        return self

    @abstractmethod
    def _checked(self, X: ArrayLike, *, reset: bool) -> Matrix: ...

    @abstractmethod
    def _learn(
        self, X: Matrix, codes: Array, weight: Array | None, n_classes: int, first: bool
    ) -> None:
        """Add the rows' statistics to the earlier ones, unless `first`, and set the attributes."""
