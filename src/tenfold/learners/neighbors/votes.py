"""Turning neighbours into predictions."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_target
from tenfold.core.labels import encode_classes
from tenfold.core.paths import Step
from tenfold.core.warning import warn
from tenfold.learners.base import Classifier
from tenfold.learners.neighbors.base import COUNT, ByCount, Neighbors
from tenfold.learners.neighbors.search import Rows, each_nearest
from tenfold.native.threads import thread_limit

Weights = str | Callable[[Array], Array] | None
WEIGHTS = params.one_of("uniform", "distance", None) | params.Rule(callable, "a function")


def closeness(distances: Array, least: Array) -> Array:
    """In proportion to 1 / distance; where the least distance is 0, only rows at 0 count."""
    return np.divide(least, distances, out=np.ones(distances.shape), where=distances > 0)


def shares(cells: Array, weight: Array | None, n_queries: int, n_classes: int) -> Array:
    """Each class's share of each query's votes. A vote's cell is query * n_classes + class."""
    votes = np.bincount(cells, weight, n_queries * n_classes).reshape(n_queries, n_classes)
    totals = votes.sum(axis=1, keepdims=True)
    return votes / np.where(totals == 0, 1, totals)


class Voting(Classifier, Neighbors):
    """A classifier with one column of labels, or several."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the rows of X, dense or sparse, and the labels y, which may have several columns."""
        self._keep_rows(X)
        labels = check_target(self, y, self.n_samples_fit_, numeric=False, multi_output=True)
        if labels.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Use ravel()."
            warn(message, DataConversionWarning)
        classes, codes = zip(*map(encode_classes, labels.reshape(len(labels), -1).T), strict=True)
        self.outputs_2d_ = len(classes) > 1
        self.classes_: Any = list(classes) if self.outputs_2d_ else classes[0]
        narrowest = np.min_scalar_type(-max(map(len, classes)))
        self._y = np.stack(codes, axis=1, dtype=narrowest, casting="unsafe")
        return self

    def _class_lists(self) -> list[Array]:
        return self.classes_ if self.outputs_2d_ else [self.classes_]

    def _as_labels(self, columns: list[Array]) -> Array:
        return np.stack(columns, axis=1) if self.outputs_2d_ else columns[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class NearestDecide(ByCount):
    """A learner whose answer is a function, `_decide`, of the k nearest rows."""

    path_parameter, path_falls = "n_neighbors", True
    _rules: ClassVar = Neighbors._rules | {"n_neighbors": COUNT | params.NONE, "weights": WEIGHTS}

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: str = "minkowski",
        metric_params: dict | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    _decide: Callable[[Array, Array], Any]

    def predict_path(
        self, X: Matrix, y: Array, sample_weight: Array | None, X_new: Matrix, values: list[Any]
    ) -> Iterator[Step]:
        """The predictions for each `n_neighbors` in `values`, from one search for the largest."""
        if sample_weight is not None:
            raise ValueError(f"{type(self).__name__} takes no sample_weight.")
        model = clone(self).fit(X, y)
        distances, indices = model.kneighbors(X_new, max(values))
        for value in values:
            k = model._count(value)
            yield Step({"n_neighbors": value}, model._decide(distances[:, :k], indices[:, :k]))

    def _weigh(self, distances: Array) -> Array | None:
        if not callable(self.weights):
            return closeness(distances, distances[:, :1]) if self.weights == "distance" else None
        weight = np.broadcast_to(self.weights(distances), distances.shape).astype(np.float64)
        if not weight.any(axis=1).all():
            raise ValueError("The weights function gives all the neighbours of a row no weight.")
        return weight

    def _answers(self, X: ArrayLike | None, decide: Callable[[Array, Array], Array]) -> Array:
        """`decide(distances, indices)` for all rows, a batch at a time."""
        # A user's function may treat a batch otherwise than the whole.
        if X is None or callable(self.weights):
            return decide(*self.kneighbors(X))
        queries, k = self._queries(X), self._count(None)
        answers: dict[str, Array] = {}

        def take(rows: Rows, distances: Array, indices: Array) -> None:
            part = decide(distances, indices)
            # The first batch to finish gives the shape and the type.
            empty = np.empty((queries.shape[0], *part.shape[1:]), part.dtype)
            answers.setdefault("all", empty)[rows] = part

        with thread_limit(self.n_jobs):
            each_nearest(self._index(), queries, k, take)
        return answers["all"]
