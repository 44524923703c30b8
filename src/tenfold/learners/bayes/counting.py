"""What the naive Bayes classifiers that count have in common."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags, assert_all_finite

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.checks import check_features
from tenfold.core.stored import check_indices
from tenfold.learners.bayes.naive import NaiveBayes
from tenfold.learners.bayes.rule import class_priors, log_of

_LEAST_ALPHA = 1e-10


class CountingBayes(NaiveBayes):
    """P(event | class) = (its count + α) / (the count of it and its alternatives, each + α)."""

    _rules: ClassVar = {
        "alpha": params.NON_NEGATIVE | params.ARRAY,
        "force_alpha": params.FLAG,
        "fit_prior": params.FLAG,
        "class_prior": params.ARRAY | params.NONE,
    }
    _takes_sparse: ClassVar = True
    class_count_: Array

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def _checked(self, X: Any, *, reset: bool) -> Matrix:
        dense = type(X) is np.ndarray
        plain = dense or (self._takes_sparse and sparse.issparse(X) and X.format == "csr")
        if not (plain and X.ndim == 2 and X.dtype.kind in "iubf" and all(X.shape)):
            return check_features(self, X, reset=reset, sparse=self._takes_sparse)
        # Counts are made float64 a block at a time, so a row of zeros is checked in their place.
        check_features(self, np.zeros((1, X.shape[1])), reset=reset)
        if dense:
            return read_only(X)
        check_indices(X)
        return X

    def _learn(
        self, X: Matrix, codes: Array, weight: Array | None, n_classes: int, first: bool
    ) -> None:
        sizes = np.bincount(codes, weight, n_classes) + (0.0 if first else self.class_count_)
        shares = sizes if self.fit_prior else np.ones(n_classes)
        # As in scikit-learn, given priors are kept as they are, whatever their sum.
        priors = class_priors(self.class_prior, shares, rescale=True)
        given = priors if self.class_prior is None else np.asarray(self.class_prior, np.float64)
        self._count(X, codes, weight, sizes, self._smoothing(X.shape[1]), first)
        self.class_count_, self.class_log_prior_ = sizes, log_of(given)

    @abstractmethod
    def _count(
        self, X: Matrix, codes: Array, weight: Array | None, sizes: Array, alpha: Array, first: bool
    ) -> None:
        """Set the counts and their log probabilities. `sizes` includes these rows."""

    def _log_priors(self) -> Array:
        return self.class_log_prior_

    def _smoothing(self, n_features: int) -> Array:
        """α for each column."""
        alpha = np.asarray(self.alpha, np.float64)
        if alpha.shape not in ((), (n_features,)) or not (np.isfinite(alpha) & (alpha >= 0)).all():
            raise ValueError(
                f"alpha must be one number, or one for each of the {n_features} features, "
                "finite and not negative."
            )
        return np.full(n_features, alpha if self.force_alpha else np.maximum(alpha, _LEAST_ALPHA))

    def _refuse_negative(self, values: Array) -> None:
        if not values.min(initial=0) >= 0:
            assert_all_finite(values, input_name="X")
            raise ValueError(f"Negative values in data passed to {type(self).__name__} (input X).")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        tags.classifier_tags.poor_score = True
        return tags


def log_share(counts: Array, totals: Array) -> Array:
    """log(counts / totals), in the place of `counts`. Of no total, nothing has a share."""
    counts /= np.where(totals > 0, totals, 1)
    with np.errstate(divide="ignore"):
        return np.log(counts, out=counts)
