"""KNeighborsClassifier, KNeighborsRegressor and RadiusNeighborsClassifier."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_fitted, check_target
from tenfold.core.errors import InputError
from tenfold.core.warning import warn
from tenfold.learners.base import Regressor
from tenfold.learners.neighbors.base import RADIUS, ByRadius, Neighbors, without_themselves
from tenfold.learners.neighbors.search import Pairs, each_within
from tenfold.learners.neighbors.votes import (
    WEIGHTS,
    NearestDecide,
    Voting,
    Weights,
    closeness,
    shares,
)
from tenfold.native.threads import thread_limit


class KNeighborsClassifier(Voting, NearestDecide):
    """The k nearest rows vote: P(class c) = Σ weight [y = c] / Σ weight.

    Of rows that are equally far the earlier is nearer, and a tied vote goes to the first class.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : "uniform", "distance" or a function of the distances, default="uniform"
        "distance" is 1 / distance; if some neighbours equal the query, they alone count.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for `NearestNeighbors`.

    Attributes
    ----------
    classes_ : array of shape (n_classes,), or a list of them if y has several columns
    outputs_2d_ : bool
    effective_metric_, effective_metric_params_, n_samples_fit_
    """

    def predict_proba(self, X: ArrayLike | None) -> Any:
        """Each class's share of the votes. With None, each training row's, leaving it out."""
        check_fitted(self, "_y")
        if self.outputs_2d_:
            return self._decide(*self.kneighbors(X))
        return self._answers(X, self._decide)

    def predict(self, X: ArrayLike | None) -> Array:
        """The class with the most votes. With None, each training row's, leaving it out."""

        def winners(distances: Array, indices: Array) -> Array:
            columns = zip(self._class_lists(), self._shares(distances, indices), strict=True)
            return self._as_labels([classes[votes.argmax(axis=1)] for classes, votes in columns])

        return self._answers(X, winners)

    def _decide(self, distances: Array, indices: Array) -> Any:
        columns = self._shares(distances, indices)
        return columns if self.outputs_2d_ else columns[0]

    def _shares(self, distances: Array, indices: Array) -> list[Array]:
        weight, n_queries, columns = self._weigh(distances), len(indices), []
        for codes, classes in zip(self._y.T, self._class_lists(), strict=True):
            cells = codes[indices] + np.arange(0, n_queries * len(classes), len(classes))[:, None]
            flat = None if weight is None else weight.ravel()
            columns.append(shares(cells.ravel(), flat, n_queries, len(classes)))
        return columns


class KNeighborsRegressor(Regressor, NearestDecide):
    """The mean target of the k nearest rows: Σ weight y / Σ weight.

    The parameters are those of `KNeighborsClassifier`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the rows of X, dense or sparse, and the target y, which may have several columns."""
        self._keep_rows(X)
        self._y = check_target(self, y, self.n_samples_fit_, numeric=True, multi_output=True)
        return self

    def predict(self, X: ArrayLike | None) -> Array:
        """The neighbours' mean. With None, each training row's, leaving it out."""
        return self._answers(X, self._decide)

    def _decide(self, distances: Array, indices: Array) -> Array:
        targets, weight = self._y[indices], self._weigh(distances)
        if weight is None:
            return targets.sum(axis=1) / indices.shape[1]
        weight = weight if targets.ndim == 2 else weight[:, :, None]
        return (weight * targets).sum(axis=1) / weight.sum(axis=1)


class RadiusNeighborsClassifier(Voting, ByRadius):
    """The rows within a radius vote: P(class c) = Σ weight [y = c] / Σ weight.

    Parameters
    ----------
    radius : float, default=1.0
    weights : "uniform", "distance" or a function of the distances, default="uniform"
        A function is given an array of arrays, and returns one.
    outlier_label : a label, one for each column of y, "most_frequent" or None, default=None
        What to predict where no row is within the radius. With None, that is an error.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for `NearestNeighbors`.

    Attributes
    ----------
    classes_ : array of shape (n_classes,), or a list of them if y has several columns
    outlier_label_ : a list with a label for each column of y, or None
    outputs_2d_ : bool
    effective_metric_, effective_metric_params_, n_samples_fit_
    """

    _rules: ClassVar = Neighbors._rules | {
        "radius": RADIUS,
        "weights": WEIGHTS,
        "outlier_label": params.NONE | params.Rule(np.isscalar, "a label") | params.ARRAY,
    }

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: str = "minkowski",
        outlier_label: Any = None,
        metric_params: dict | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.outlier_label = outlier_label
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the rows of X, dense or sparse, and the labels y, which may have several columns."""
        super().fit(X, y)
        self.outlier_label_ = None if self.outlier_label is None else self._outlier_labels()
        return self

    def predict_proba(self, X: ArrayLike | None) -> Any:
        """Each class's share of the votes. With None, each training row's, leaving it out."""
        columns, alone = self._shares(X)
        labels = self.outlier_label_ if alone.any() else None
        for votes, classes, label in zip(columns, self._class_lists(), labels or [], strict=False):
            votes[alone] = classes == label
            if label not in classes:
                message = f"The outlier label {label} is not a class, so outliers get only zeros."
                warn(message)
        return columns if self.outputs_2d_ else columns[0]

    def predict(self, X: ArrayLike | None) -> Array:
        """The class with the most votes. With None, each training row's, leaving it out."""
        columns, alone = self._shares(X)
        winners = [c[v.argmax(axis=1)] for c, v in zip(self._class_lists(), columns, strict=True)]
        if self.outlier_label_ and alone.any():
            labelled = zip(self.outlier_label_, winners, strict=True)
            winners = [np.where(alone, np.asarray(label), each) for label, each in labelled]
        return self._as_labels(winners)

    def _outlier_labels(self) -> list[Any]:
        given, class_lists = self.outlier_label, self._class_lists()
        if isinstance(given, str) and given == "most_frequent":
            return [c[np.bincount(y).argmax()] for c, y in zip(class_lists, self._y.T, strict=True)]
        labels = [given] * len(class_lists) if np.isscalar(given) else list(given)
        if len(labels) != len(class_lists):
            raise ValueError(
                f"outlier_label needs a label for each of y's {len(class_lists)} columns."
            )
        for label, classes in zip(labels, class_lists, strict=True):
            if isinstance(label, str) != isinstance(classes[0], str):
                raise TypeError(f"outlier_label {label!r} is not of the type of the labels in y.")
        return labels

    def _shares(self, X: ArrayLike | None) -> tuple[list[Array], Array]:
        """The shares for each column of y, and which queries got no vote."""
        queries, radius = self._queries(X), self._radius(None)
        columns = [np.empty((queries.shape[0], len(classes))) for classes in self._class_lists()]

        def take(rows: Array, pairs: Pairs) -> None:
            pairs = without_themselves(rows, pairs) if X is None else pairs
            owners, weight = np.arange(len(rows)).repeat(pairs.counts), self._weigh(pairs)
            for votes, codes in zip(columns, self._y.T, strict=True):
                cells = owners * votes.shape[1] + codes[pairs.indices]
                votes[rows] = shares(cells, weight, len(rows), votes.shape[1])

        with thread_limit(self.n_jobs):
            each_within(self._index(), queries, radius, take)
        alone: Any = ~columns[0].any(axis=1)
        if self.outlier_label_ is None and alone.any():
            raise InputError(
                f"No neighbors found within radius={radius} for {alone.sum()} of the rows, first "
                f"for row {alone.argmax()}. Use a larger radius, or set outlier_label."
            )
        return columns, alone

    def _weigh(self, pairs: Pairs) -> Array | None:
        counts, distances, _ = pairs
        ends = np.cumsum(counts)
        if callable(self.weights):
            weights = self.weights(np.fromiter(np.split(distances, ends[:-1]), object))
            return np.concatenate(list(weights), dtype=np.float64)
        if self.weights != "distance":
            return None
        least = np.minimum.reduceat(distances, (ends - counts)[counts > 0])
        return closeness(distances, least.repeat(counts[counts > 0]))
