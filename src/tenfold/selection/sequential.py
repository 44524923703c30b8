"""SequentialFeatureSelector."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import validate_data

from tenfold.core import params as rules
from tenfold.core.arrays import Array
from tenfold.core.checks import check_fitted, refuse_dask
from tenfold.core.stored import check_indices
from tenfold.selection.engine import ESTIMATOR, Validation, tabulate
from tenfold.selection.folds import Split
from tenfold.selection.scorers import ONE_SCORING
from tenfold.selection.search_results import ranks
from tenfold.selection.selector import Selector


class SequentialFeatureSelector(Selector, MetaEstimatorMixin, BaseEstimator):
    """Greedy search: add, or remove, the one column that leaves the best cross-validated score.

    Parameters
    ----------
    estimator : any estimator or Pipeline
    n_features_to_select : "auto", int or float, default="auto"
        A number or a share of the columns. "auto" is half of them, or with `tol` as many as help.
    tol : float, default=None
        With "auto", stop once a step raises the score by less than this. Going backward it may be
        negative, to give up a little of the score for fewer columns.
    direction : "forward" or "backward", default="forward"
    scoring, cv, n_jobs
        As in `cross_validate`. Every set of columns is scored on the same folds.

    Attributes
    ----------
    support_ : boolean array of shape (n_features,)
    n_features_to_select_ : int
    """

    _rules: ClassVar = {
        "estimator": ESTIMATOR,
        "n_features_to_select": rules.one_of("auto") | rules.integer(1) | rules.SHARE,
        "tol": rules.NONE | rules.number(-np.inf, ends="()"),
        "direction": rules.one_of("forward", "backward"),
        "scoring": ONE_SCORING,
        "cv": rules.CV,
        "n_jobs": rules.N_JOBS,
    }

    def __init__(
        self,
        estimator: Any,
        *,
        n_features_to_select: Any = "auto",
        tol: float | None = None,
        direction: str = "forward",
        scoring: Any = None,
        cv: Any = 5,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.tol = tol
        self.direction = direction
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Choose among the columns of X. `groups` goes to the splitter, other `params` to `fit`."""
        rules.check_params(self, self._rules)
        is_forward = self.direction == "forward"
        if is_forward and self.tol is not None and self.tol < 0:
            raise ValueError("tol must not be negative when the direction is forward.")
        refuse_dask(self, X)
        check_indices(X)
        finite = not get_tags(self).input_tags.allow_nan
        X = validate_data(
            self, X, accept_sparse="csr", ensure_min_features=2, ensure_all_finite=finite
        )
        groups = params.pop("groups", None)
        y = y.to_numpy() if hasattr(y, "to_numpy") else y
        validation = Validation(self.estimator, X, y, groups, self.cv, params, self.n_jobs)
        tol = self.tol if self.n_features_to_select == "auto" else None
        support, score = np.full(X.shape[1], not is_forward), -np.inf
        for _ in range(self._n_steps(X.shape[1])):
            column, new_score = self._best_step(validation, support, is_forward)
            if tol is not None and new_score - score < tol:
                break
            support[column], score = is_forward, new_score
        self.support_, self.n_features_to_select_ = support, int(support.sum())
        return self

    def _n_steps(self, n_features: int) -> int:
        wanted = self.n_features_to_select
        if wanted == "auto":
            return n_features // 2 if self.tol is None else n_features - 1
        if isinstance(wanted, Integral) and int(wanted) >= n_features:
            raise ValueError(f"n_features_to_select must be < n_features, which is {n_features}.")
        count = int(wanted if isinstance(wanted, Integral) else wanted * n_features)
        return count if self.direction == "forward" else n_features - count

    def _best_step(
        self, validation: Validation, support: Array, is_forward: bool
    ) -> tuple[int, float]:
        """The best column to add or remove, and the mean score after that."""
        options, positions = np.flatnonzero(support != is_forward), np.arange(len(support))
        subsets = [np.flatnonzero(support ^ (positions == column)) for column in options]
        splits = [Split(*fold, columns) for columns in subsets for fold in validation.folds]
        table = tabulate(validation.score([{}], self.scoring, np.nan, splits=splits), np.nan)
        scores = table["test_score"].reshape(len(options), -1).mean(axis=1)
        best = ranks(scores).argmin()
        return options[best], scores[best]

    def _get_support_mask(self) -> Array:
        check_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags
