"""cross_validate, cross_val_score and cross_val_predict."""

from typing import Any

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array
from tenfold.core.labels import encode_labels, positions_of
from tenfold.core.params import one_of
from tenfold.core.warning import warn
from tenfold.selection.engine import Validation, tabulate
from tenfold.selection.scorers import ONE_SCORING, response_of

# What a class that a fold never saw gets, by method.
_UNSEEN = {"predict_proba": 0.0, "predict_log_proba": -np.inf, "decision_function": -np.inf}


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
    validation = Validation(estimator, X, y, groups, cv, params, n_jobs)
    outcomes = validation.score(
        [{}], scoring, error_score, train=return_train_score, keep_models=return_estimator
    )
    results: dict[str, Any] = {key: row[0] for key, row in tabulate(outcomes, error_score).items()}
    if return_estimator:
        results["estimator"] = [outcome.model for outcome in outcomes[0]]
    if return_indices:
        sides = zip(*validation.folds, strict=True)
        results["indices"] = dict(zip(("train", "test"), sides, strict=True))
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
    if not ONE_SCORING.allows(scoring):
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
    validation = Validation(estimator, X, y, groups, cv, params, n_jobs)
    tested = np.concatenate([test for _, test in validation.folds])
    if not np.array_equal(np.sort(tested), np.arange(validation.data.shape[0])):
        raise ValueError("cross_val_predict needs folds that test every row exactly once.")
    by_class = method in _UNSEEN and y is not None and np.shape(y)[1:] in ((), (1,))
    classes = encode_labels(np.ravel(y))[0] if by_class else None

    def respond(model: Any, X_test: Any, *_: Any) -> Any:
        response = response_of(model, method, X_test)
        if classes is None or len(model.classes_) == len(classes):
            return response
        if response.ndim == 1:
            raise ValueError(f"A fold lacks a class, so its {method} has no column for each.")
        warn("A fold's training rows lack a class.", RuntimeWarning)
        lowest = max(_UNSEEN[method], np.finfo(response.dtype).min)
        widened = np.full((len(response), len(classes)), lowest, response.dtype)
        widened[:, positions_of(model.classes_, classes)] = response
        return widened

    parts = [each.scores["test_score"] for each in validation.score([{}], respond, "raise")[0]]
    joined = sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
    return joined[np.argsort(tested)]
