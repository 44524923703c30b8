"""Keeping the columns that score best on their own."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, check_fitted
from tenfold.core.stored import check_indices
from tenfold.core.warning import warn
from tenfold.selection.feature_scores import f_classif
from tenfold.selection.selector import Selector
from tenfold.store.classes import own_function


class SelectKBest(Selector, BaseEstimator):
    """Keeps the k columns with the highest scores. NaN ranks last; of equals, the later stay.

    Parameters
    ----------
    score_func : function of X and y, default=f_classif
        Gives a score for each column, or scores and p-values. scikit-learn's `f_classif`,
        `f_regression`, `mutual_info_classif` and `mutual_info_regression` are run as Tenfold's.
        Only these four, or a `functools.partial` of one, can be saved in a model file.
    k : int or "all", default=10

    Attributes
    ----------
    scores_ : array of shape (n_features,)
    pvalues_ : array of shape (n_features,), or None if the function gives none
    """

    _rules: ClassVar = {
        "score_func": params.Rule(callable, "a function"),
        "k": params.integer(0) | params.one_of("all"),
    }

    def __init__(self, score_func: Callable[..., Any] = f_classif, *, k: int | str = 10) -> None:
        self.score_func = score_func
        self.k = k

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Score every column."""
        params.check_params(self, self._rules)
        result = self._score(X, y)
        scores, pvalues = result if isinstance(result, tuple | list) else (result, None)
        n_columns = self.n_features_in_
        if np.shape(scores) != (n_columns,):
            raise ValueError(
                f"score_func must give {n_columns} scores, one for each column; "
                f"got shape {np.shape(scores)}."
            )
        if not isinstance(self.k, str) and self.k > n_columns:
            warn(f"k={self.k} is greater than n_features={n_columns}, so every column is kept.")
        self.scores_ = np.asarray(scores)
        self.pvalues_ = None if pvalues is None else np.asarray(pvalues)
        return self

    def _score(self, X: ArrayLike, y: Any) -> Any:
        if ours := own_function(self.score_func):
            if sparse.issparse(X) and np.ndim(X) == 2:
                return ours(validate_data(self, X, skip_check_array=True), y)
            return ours(check_features(self, X, reset=True), y)
        formats = ["csr", "csc"]
        check_indices(X)
        if y is None:
            return self.score_func(validate_data(self, X, accept_sparse=formats), None)
        return self.score_func(*validate_data(self, X, y, accept_sparse=formats, multi_output=True))

    def _get_support_mask(self) -> Array:
        check_fitted(self, "scores_")
        params.check_params(self, self._rules)
        n_columns = len(self.scores_)
        n_dropped = 0 if isinstance(self.k, str) else max(n_columns - self.k, 0)
        ranked = np.where(np.isnan(self.scores_), -np.inf, self.scores_).argsort(kind="stable")
        mask = np.ones(n_columns, bool)
        mask[ranked[:n_dropped]] = False
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
