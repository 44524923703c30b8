"""MultinomialNB, BernoulliNB and CategoricalNB."""

import functools
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags, assert_all_finite

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.checks import refuse_non_finite
from tenfold.core.derived import derived
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import shard_rows
from tenfold.core.stored import canonical
from tenfold.learners.bayes.counting import CountingBayes, log_share
from tenfold.learners.bayes.rule import log_of
from tenfold.learners.bayes.tallies import Slopes, class_totals, linear_log_likelihoods
from tenfold.learners.linear.rows import FlatRows


class MultinomialNB(CountingBayes):
    """Naive Bayes for counts, such as those of words. X may be sparse.

        log p(x | class) = Σⱼ xⱼ log θⱼ,  θⱼ = (Nⱼ + α) / Σᵢ (Nᵢ + α)

    Nⱼ is the class's total of column j. A term that all classes share is left out.

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        Added to every count.
    force_alpha : bool, default=True
        With False, `alpha` is at least 1e-10.
    fit_prior : bool, default=True
        Whether the priors are the classes' shares of the rows, or equal.
    class_prior : array of shape (n_classes,), default=None
        Priors that overrule `fit_prior`.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : arrays of shape (n_classes,)
    feature_count_, feature_log_prob_ : arrays of shape (n_classes, n_features)
    """

    feature_count_: Array

    def _count(
        self, X: Matrix, codes: Array, weight: Array | None, sizes: Array, alpha: Array, first: bool
    ) -> None:
        def checked(rows: FlatRows) -> FlatRows:
            self._refuse_negative(rows.values)
            return rows

        counts = class_totals(X, codes, weight, (len(sizes), X.shape[1]), checked)
        counts = counts if first else counts + self.feature_count_
        smoothed = counts + alpha
        refuse_non_finite(X, totals := smoothed.sum(axis=1, keepdims=True))
        self.feature_count_, self.feature_log_prob_ = counts, log_share(smoothed, totals)

    def _log_likelihoods(self, X: ArrayLike) -> Array:
        matrix = self._checked(X, reset=False)
        slopes = _fitting(derived(self, Slopes.of, self.feature_log_prob_), matrix.shape[1])
        return linear_log_likelihoods(matrix, slopes, _finite)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class BernoulliNB(CountingBayes):
    """Naive Bayes for columns that are yes or no. X may be sparse.

        log p(x | class) = Σⱼ xⱼ log θⱼ + (1 - xⱼ) log (1 - θⱼ),  θⱼ = (Nⱼ + α) / (N + 2α)

    Of the class's N rows, Nⱼ say yes in column j. The rest is as in `MultinomialNB`.

    Parameters
    ----------
    binarize : float or None, default=0.0
        Values above it mean yes. With None, X must already be from 0 to 1.
    """

    _rules: ClassVar = CountingBayes._rules | {"binarize": params.NON_NEGATIVE | params.NONE}
    feature_count_: Array

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.binarize = binarize

    def _checked(self, X: Any, *, reset: bool) -> Matrix:
        matrix = super()._checked(X, reset=reset)
        return canonical(matrix) if sparse.issparse(matrix) else matrix

    def _count(
        self, X: Matrix, codes: Array, weight: Array | None, sizes: Array, alpha: Array, first: bool
    ) -> None:
        counts = class_totals(X, codes, weight, (len(sizes), X.shape[1]), self._yes_or_no)
        self.feature_count_ = counts if first else counts + self.feature_count_
        self.feature_log_prob_ = log_share(self.feature_count_ + alpha, sizes[:, None] + 2 * alpha)

    def _log_likelihoods(self, X: ArrayLike) -> Array:
        matrix = self._checked(X, reset=False)
        slopes = _fitting(derived(self, _yes_and_no, self.feature_log_prob_), matrix.shape[1])
        return linear_log_likelihoods(matrix, slopes, self._yes_or_no)

    def _yes_or_no(self, rows: FlatRows) -> FlatRows:
        values = _finite(rows).values
        if self.binarize is not None:
            return rows._replace(values=read_only((values > self.binarize).astype(np.float64)))
        if values.min(initial=0) < 0 or values.max(initial=0) > 1:
            raise ValueError("With binarize=None, X must be from 0 to 1. Give a threshold.")
        return rows


class CategoricalNB(CountingBayes):
    """Naive Bayes for columns of category codes 0, 1, 2, ... Fractions are rounded down.

        log p(x | class) = Σⱼ log [(N(xⱼ) + α) / (N + α n_categoriesⱼ)]

    Of the class's N rows, N(xⱼ) have that code in column j. The rest is as in `MultinomialNB`.

    Parameters
    ----------
    min_categories : int or array of shape (n_features,), default=None
        Room for codes that the training rows do not have.

    Attributes
    ----------
    n_categories_ : array of shape (n_features,)
    category_count_, feature_log_prob_ : lists of arrays of shape (n_classes, n_categories)
    """

    _rules: ClassVar = CountingBayes._rules | {
        "min_categories": params.integer(1) | params.ARRAY | params.NONE
    }
    _takes_sparse: ClassVar = False
    category_count_: list[Array]
    n_categories_: Array

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        min_categories: ArrayLike | None = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.min_categories = min_categories

    def _count(
        self, X: Matrix, codes: Array, weight: Array | None, sizes: Array, alpha: Array, first: bool
    ) -> None:
        widths = self._widths(X, len(sizes), first)
        encode = functools.partial(self._one_hot, widths)
        totals = class_totals(X, codes, weight, (len(sizes), int(widths.sum())), encode)
        counts = np.hsplit(totals, widths.cumsum()[:-1])
        for new, earlier in zip(counts, [] if first else self.category_count_, strict=False):
            new[:, : earlier.shape[1]] += earlier
        self.n_categories_, self.category_count_ = widths, counts
        self.feature_log_prob_ = [
            log_share(count + added, sizes[:, None] + added * count.shape[1])
            for count, added in zip(counts, alpha, strict=True)
        ]

    def _widths(self, X: Array, n_classes: int, first: bool) -> Array:
        """The number of categories of each column."""
        least = np.asarray(1 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu" or least.shape not in ((), X.shape[1:]):
            raise ValueError("min_categories must be one integer, or one for each feature.")
        highest = np.max(shard_rows(X).map(lambda rows: rows.features.max(axis=0)), axis=0)
        refuse_non_finite(X, highest)
        widths = np.maximum(np.floor(highest.astype(np.float64)) + 1, np.maximum(least, 1))
        refuse_too_large(
            32 * n_classes * widths.sum(),
            f"Counting codes up to {widths.max() - 1:.0f}",
            "Number each column's categories 0, 1, 2 and so on.",
        )
        return np.maximum(widths.astype(np.int64), 1 if first else self.n_categories_)

    def _log_likelihoods(self, X: ArrayLike) -> Array:
        matrix = self._checked(X, reset=False)
        slopes, widths = derived(self, _side_by_side, *self.feature_log_prob_)
        if len(widths) != matrix.shape[1]:
            raise ValueError("feature_log_prob_ must have one array for each feature.")
        return linear_log_likelihoods(matrix, slopes, functools.partial(self._one_hot, widths))

    def _one_hot(self, widths: Array, rows: FlatRows) -> FlatRows:
        self._refuse_negative(rows.values)
        codes = rows.values.reshape(-1, len(widths))
        if (unknown := codes >= widths).any():
            assert_all_finite(codes, input_name="X")
            row, column = np.argwhere(unknown)[0]
            raise ValueError(
                f"Column {column} has the code {codes[row, column]:g}, but the model knows only 0 "
                f"to {widths[column] - 1}. Fit with a larger min_categories."
            )
        columns = codes.astype(np.int64)
        columns += widths.cumsum() - widths
        starts = np.arange(0, codes.size + 1, len(widths))
        return FlatRows(read_only(np.ones(codes.size)), read_only(columns.ravel()), starts)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.positive_only = True
        return tags


def _finite(rows: FlatRows) -> FlatRows:
    if not np.isfinite(rows.values).all():
        assert_all_finite(rows.values, input_name="X")
    return rows


def _fitting(slopes: Slopes, n_features: int) -> Slopes:
    if len(slopes.table) != n_features:
        raise ValueError("feature_log_prob_ must have the shape (n_classes, n_features).")
    return slopes


def _yes_and_no(log_yes: Array) -> Slopes:
    return Slopes.of(log_yes, log_of(np.maximum(-np.expm1(log_yes), 0)))


def _side_by_side(*tables: Array) -> tuple[Slopes, Array]:
    return Slopes.of(np.hstack(tables)), np.array([table.shape[1] for table in tables])
