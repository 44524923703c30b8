"""cross_validate, cross_val_score and cross_val_predict."""

import time
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.utils import get_tags, indexable

from tenfold.core.arrays import Array
from tenfold.core.labels import encode_labels, positions_of
from tenfold.core.params import one_of
from tenfold.selection.folds import Fold, map_for, take_rows
from tenfold.selection.scorers import scorers_for

R = TypeVar("R")

# What a class that a fold never saw gets, by method.
_UNSEEN = {"predict_proba": 0.0, "predict_log_proba": -np.inf, "decision_function": -np.inf}


class _Job:
    """An estimator, its data and its folds."""

    def __init__(
        self, estimator: Any, X: Any, y: Any, groups: Any, cv: Any, params: dict[str, Any] | None
    ) -> None:
        self.estimator, self.params = estimator, params or {}
        self.X, self.y, groups = indexable(X, y, groups)
        self.shape = self.X.shape if hasattr(self.X, "shape") else (len(self.X),)
        splitter = check_cv(cv, self.y, classifier=is_classifier(estimator))
        folds = splitter.split(self.X, self.y, groups)
        everything = np.arange(self.shape[0])
        self.folds = [(everything[train], everything[test]) for train, test in folds]
        self.pairwise = get_tags(estimator).input_tags.pairwise

    def features(self, rows: Array, train: Array) -> Any:
        chosen = take_rows(self.X, rows)
        return chosen[:, train] if self.pairwise else chosen

    def fit(self, train: Array) -> Any:
        params = {
            name: take_rows(value, train) if np.shape(value)[:1] == self.shape[:1] else value
            for name, value in self.params.items()
        }
        model = clone(self.estimator)
        model.fit(self.features(train, train), take_rows(self.y, train), **params)
        return model

    def run(self, function: Callable[[Fold], R], n_jobs: int | None) -> list[R]:
        return map_for(self.estimator, n_jobs, function, self.folds, self.shape)


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: Any = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = np.nan,
) -> dict[str, Any]:
    """Fit a copy of the estimator on each fold's training rows, and score it on the rest.

    Parameters
    ----------
    groups : array of shape (n_rows,), for a splitter that keeps groups together
    scoring : None, a name, a callable (estimator, X, y), or a list or dict of them
    cv : int, splitter or iterable of (train, test), default=5
        A number gives unshuffled folds, stratified for a classifier.
    n_jobs : int, default=None
        The number of threads. None uses all cores, for Tenfold's own estimators.
    params : dict, passed to `fit`. A value with one entry for each row is split with the rows.
    error_score : float or "raise", default=NaN
        The score of a fold that fails. If all fail, the first error is raised.
    verbose, pre_dispatch
        Hints, with no effect.

    Returns
    -------
    A dict of arrays with one entry for each fold: `fit_time`, `score_time`, and `test_score` or
    `test_<name>` for each scorer; on request also `train_...`, `estimator` and `indices`.
    """
    job, scorers = _Job(estimator, X, y, groups, cv, params), scorers_for(scoring)

    def score(model: Any, side: str, rows: Array, train: Array) -> dict[str, Any]:
        data = job.features(rows, train), take_rows(job.y, rows)
        scores: dict[str, Any] = {}
        for name, scorer in scorers.items():
            value = scorer(model, *data)
            scores |= value if isinstance(value, dict) else {name: value}
        return {f"{side}_{name}": value for name, value in scores.items()}

    def run(fold: Fold) -> dict[str, Any]:
        (train, test), start = fold, time.perf_counter()
        outcome: dict[str, Any] = {"fit_time": 0.0, "score_time": 0.0}
        try:
            model = job.fit(train)
            outcome |= {"estimator": model} if return_estimator else {}
            outcome["fit_time"] = time.perf_counter() - start
            outcome |= score(model, "test", test, train)
            outcome["score_time"] = time.perf_counter() - start - outcome["fit_time"]
            return outcome | (score(model, "train", train, train) if return_train_score else {})
        except Exception as error:
            if error_score == "raise":
                raise
            return outcome | {"error": error}

    outcomes = job.run(run, n_jobs)
    errors = [outcome["error"] for outcome in outcomes if "error" in outcome]
    if len(errors) == len(outcomes):
        raise errors[0]
    if errors:
        message = (
            f"{len(errors)} of {len(outcomes)} folds failed and score {error_score}: {errors[0]}"
        )
        warnings.warn(message, FitFailedWarning, stacklevel=2)
    keys = next(outcome for outcome in outcomes if "error" not in outcome)
    results: dict[str, Any] = {
        key: [outcome.get(key) for outcome in outcomes]
        if key == "estimator"
        else np.array([outcome.get(key, error_score) for outcome in outcomes])
        for key in keys
    }
    if return_indices:
        results["indices"] = dict(zip(("train", "test"), zip(*job.folds, strict=True), strict=True))
    return results


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: Any = "2*n_jobs",
    error_score: float | str = np.nan,
) -> Array:
    """Each fold's test score, for one scorer. The arguments are those of `cross_validate`."""
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError("cross_val_score takes one scorer. For several, use cross_validate.")
    options = {"groups": groups, "cv": cv, "n_jobs": n_jobs, "params": params}
    return cross_validate(estimator, X, y, scoring=scoring, error_score=error_score, **options)[
        "test_score"
    ]


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: Any = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """Each row's `method` from the fold that was not trained on it.

    Every row must be tested exactly once. The other arguments are those of `cross_validate`.
    """
    one_of("predict", "transform", *_UNSEEN).check("method", method, "cross_val_predict")
    job = _Job(estimator, X, y, groups, cv, params)
    tested = np.concatenate([test for _, test in job.folds])
    if not np.array_equal(np.sort(tested), np.arange(job.shape[0])):
        raise ValueError("cross_val_predict needs folds that test every row exactly once.")
    by_class = method in _UNSEEN and y is not None and np.ndim(job.y) == 1
    classes = encode_labels(np.asarray(job.y))[0] if by_class else None

    def run(fold: Fold) -> Any:
        model = job.fit(fold[0])
        response = getattr(model, method)(job.features(fold[1], fold[0]))
        if classes is None or len(model.classes_) == len(classes):
            return response
        if response.ndim == 1:
            raise ValueError(f"A fold lacks a class, so its {method} has no column for each.")
        warnings.warn("A fold's training rows lack a class.", RuntimeWarning, stacklevel=2)
        lowest = max(_UNSEEN[method], np.finfo(response.dtype).min)
        widened = np.full((len(response), len(classes)), lowest, response.dtype)
        widened[:, positions_of(model.classes_, classes)] = response
        return widened

    parts = job.run(run, n_jobs)
    joined = sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
    return joined[np.argsort(tested)]
