"""Normal classes that share one covariance."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, check_fitted
from tenfold.core.scatter import centred_product
from tenfold.core.short_rows import add_to_rows
from tenfold.learners.bayes.covariances import (
    Covariances,
    inverse_root,
    spreads_or_one,
    strong_axes,
)
from tenfold.learners.bayes.normal_classes import NormalClasses
from tenfold.learners.linear.design import linear_scores
from tenfold.learners.principal.solvers import stable_signs


class LinearDiscriminantAnalysis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NormalClasses):
    """Normal classes with one covariance Σ. Up to a term that all classes share,

        log p(x | class) = xᵀΣ⁻¹μ - μᵀΣ⁻¹μ / 2

    Directions in which no class varies are left out, so columns may be collinear, or outnumber
    the rows. `transform` projects onto the directions that part the classes best.

    Parameters
    ----------
    solver : "svd", "lsqr" or "eigen", default="svd"
        With "svd", Σ weighs the classes by their rows, and scores are measured from `xbar_`.
        With the others, it weighs them by their priors, and scores are measured from 0.
    shrinkage : float from 0 to 1, "auto" or None, default=None
        How far Σ is drawn towards a sphere. "auto" is the estimate of Ledoit and Wolf.
    priors : array of shape (n_classes,), default=None
    n_components : int, default=None
        How many columns `transform` gives; at most one fewer than the classes.
    store_covariance : bool, default=False
        Whether "svd" keeps `covariance_`, as the others do.
    tol : float, default=1e-4
        "svd" leaves out directions of the standardised columns with less spread than this.
    covariance_estimator : estimator with `covariance_`, default=None

    Attributes
    ----------
    coef_, intercept_ : arrays with a row for each class, or one row for two classes
    classes_, priors_, means_, xbar_, covariance_
    scalings_ : array with a column for each direction
    explained_variance_ratio_ : array with each direction's share of the variance between classes
    """

    _rules: ClassVar = NormalClasses._rules | {
        "solver": params.one_of("svd", "lsqr", "eigen"),
        "n_components": params.integer(1) | params.NONE,
    }

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: ArrayLike | None = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    def decision_function(self, X: ArrayLike) -> Array:
        """The log odds of `classes_[1]`, or with more classes a score for each."""
        matrix = self._checked(X)
        coef = self.coef_[0] if len(self.coef_) == 1 else self.coef_
        return linear_scores(matrix, coef, self.intercept_)

    def transform(self, X: ArrayLike) -> Array:
        """The rows along the directions that part the classes best."""
        matrix = self._checked(X)
        return centred_product(matrix, self._origin(), self.scalings_[:, : self._n_features_out])

    def _learn(self, covariances: Covariances, classes: Array) -> None:
        most = min(len(classes) - 1, self.means_.shape[1])
        if (self.n_components or 0) > most:
            raise ValueError(
                f"n_components cannot be larger than min(n_features, n_classes - 1) = {most}."
            )
        if len(covariances.X) == len(classes):
            raise ValueError("The number of samples must be more than the number of classes.")
        if self.solver != "svd" or self.store_covariance:
            self.covariance_ = covariances.within(self.priors_)
        self.xbar_ = self.priors_ @ self.means_
        whitener = self._whitener(covariances)
        self._slopes, self._offsets = _linear_terms(self.means_ - self.xbar_, whitener)
        slopes, offsets = _linear_terms(self.means_ - self._origin(), whitener)
        coef, intercept = slopes.T, offsets - self._origin() @ slopes + self._log_priors()
        if len(classes) == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        self.coef_, self.intercept_ = coef, intercept
        self._find_directions(covariances, whitener, self.n_components or most)

    def _whitener(self, covariances: Covariances) -> Array:
        """A W with WᵀΣW = I, so that WWᵀ inverts Σ."""
        if self.solver != "svd":
            return inverse_root(self.covariance_, 0)
        X, shares = covariances.X, covariances.sizes / len(covariances.X)
        if len(X) >= X.shape[1] or self.shrinkage or self.covariance_estimator is not None:
            return inverse_root(covariances.within(shares), self.tol)
        # For wide X, the products of its rows are the smaller matrix with the same eigenvalues.
        spreads = spreads_or_one(shares @ covariances.spread.variance)
        rows = (X - self.means_[covariances.codes]) / (spreads * np.sqrt(len(X)))
        variances, axes = strong_axes(rows @ rows.T, self.tol)
        return rows.T @ (axes / variances) / spreads[:, None]

    def _find_directions(self, covariances: Covariances, whitener: Array, count: int) -> None:
        """The principal axes of the covariance between classes, after whitening that within."""
        if self.solver == "eigen":
            between = whitener.T @ (covariances.total() - self.covariance_) @ whitener
            variances, axes = (part[..., ::-1] for part in np.linalg.eigh(between))
        else:
            centres = np.sqrt(self.priors_)[:, None] * (self.means_ - self.xbar_) @ whitener
            axes, lengths, _ = np.linalg.svd(centres.T, full_matrices=False)
            variances, axes = lengths**2, axes[:, lengths > self.tol * lengths.max(initial=0)]
        scalings = whitener @ axes
        self.scalings_ = scalings * stable_signs(scalings.T)
        self.explained_variance_ratio_ = (variances / (variances.sum() or 1))[:count]

    def _log_likelihoods(self, X: ArrayLike) -> Array:
        scores = centred_product(self._checked(X), self.xbar_, self._slopes)
        add_to_rows(scores, self._offsets)
        return scores

    def _checked(self, X: ArrayLike) -> Array:
        check_fitted(self, "classes_")
        return check_features(self, X, reset=False)

    def _origin(self) -> Array:
        return self.xbar_ if self.solver == "svd" else np.zeros_like(self.xbar_)

    @property
    def _n_features_out(self) -> int:
        return min(len(self.explained_variance_ratio_), self.scalings_.shape[1])


def _linear_terms(means: Array, whitener: Array) -> tuple[Array, Array]:
    """Σ⁻¹μ as a column for each class, and -μᵀΣ⁻¹μ / 2."""
    whitened = means @ whitener
    return whitener @ whitened.T, -(whitened**2).sum(axis=1) / 2
