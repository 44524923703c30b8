"""learning_curve and validation_curve."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from tenfold.core.arrays import Array
from tenfold.core.params import only
from tenfold.core.warning import warn
from tenfold.selection.engine import Validation, tabulate
from tenfold.selection.folds import Split
from tenfold.selection.scorers import ONE_SCORING

_SHARES = np.linspace(0.1, 1.0, 5)


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    train_sizes: ArrayLike = _SHARES,
    cv: Any = None,
    scoring: Any = None,
    exploit_incremental_learning: bool = False,
    n_jobs: int | None = None,
    pre_dispatch: Any = "all",
    verbose: int = 0,
    shuffle: bool = False,
    random_state: Any = None,
    error_score: float | str = np.nan,
    return_times: bool = False,
    params: dict[str, Any] | None = None,
) -> tuple[Array, ...]:
    """Training and test scores when each fold learns from only its first so many rows.

    `train_sizes` are numbers of rows or, as floats, shares of the first fold's training rows.
    `shuffle` takes the rows in a random order. The other arguments are those of `cross_validate`.

    Returns the sizes; then the training scores, the test scores and, with `return_times`, the
    times to fit and to score, each of shape (n_sizes, n_folds).
    """
    ONE_SCORING.check("scoring", scoring, "learning_curve")
    only(False).check(
        "exploit_incremental_learning", exploit_incremental_learning, "learning_curve"
    )
    validation = Validation(estimator, X, y, groups, cv, params, n_jobs)
    folds = validation.folds
    sizes = _row_counts(np.asarray(train_sizes), len(folds[0][0]))
    if shuffle:
        rng = check_random_state(random_state)
        folds = [(rng.permutation(train), test) for train, test in folds]
    splits = [Split(train[:size], test) for size in sizes for train, test in folds]
    outcomes = validation.score([{}], scoring, error_score, splits=splits, train=True)
    table = tabulate(outcomes, error_score)
    keys = ["train_score", "test_score", *(["fit_time", "score_time"] if return_times else [])]
    return sizes, *(table[key].reshape(len(sizes), -1) for key in keys)


def _row_counts(wanted: Array, n_rows: int) -> Array:
    are_shares = wanted.dtype.kind == "f"
    if not wanted.size or not ((wanted > 0) & (wanted <= (1 if are_shares else n_rows))).all():
        raise ValueError(
            f"train_sizes must be shares in (0, 1], or integers from 1 to {n_rows}; got {wanted}."
        )
    sizes = np.unique(np.maximum((wanted * n_rows).astype(int), 1) if are_shares else wanted)
    if len(sizes) < wanted.size:
        message = f"train_sizes holds only {len(sizes)} different numbers of rows."
        warn(message, RuntimeWarning)
    return sizes


def validation_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    param_name: str,
    param_range: Iterable[Any],
    groups: Any = None,
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    pre_dispatch: Any = "all",
    verbose: int = 0,
    error_score: float | str = np.nan,
    params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """Training and test scores for each value of one parameter, of shape (n_values, n_folds).

    The values share work as in `GridSearchCV`. The other arguments are those of `cross_validate`.
    """
    ONE_SCORING.check("scoring", scoring, "validation_curve")
    candidates = [{param_name: value} for value in param_range]
    if not candidates:
        raise ValueError("param_range must hold at least one value.")
    validation = Validation(estimator, X, y, groups, cv, params, n_jobs)
    table = tabulate(validation.score(candidates, scoring, error_score, train=True), error_score)
    return table["train_score"], table["test_score"]
