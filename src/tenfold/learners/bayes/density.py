"""DensityClassifier."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, check_target, check_weights, refuse_non_finite
from tenfold.core.labels import encode_classes
from tenfold.learners.bayes.rule import BayesClassifier, class_priors, log_of
from tenfold.learners.density.parzen import KernelDensity

_DENSITY = params.Rule(
    lambda x: not isinstance(x, type) and hasattr(x, "fit") and hasattr(x, "score_samples"),
    "an estimator with fit and score_samples",
)


class DensityClassifier(BayesClassifier):
    """Bayes' rule on a density fitted to each class: P(class | x) ∝ p(x | class) P(class).

    Uniform priors make it the maximum-likelihood classifier, and others the maximum a posteriori
    one. A point that no class covers gets the priors.

    Parameters
    ----------
    density : estimator, default=None
        Anything whose `score_samples` gives log densities. None means `KernelDensity()`. A class
        with fewer rows than the density's `n_neighbors` uses all of its rows.
    priors : None, "uniform" or array of shape (n_classes,), default=None
        None learns each class's share of the weight.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    class_prior_ : array of shape (n_classes,)
    densities_ : list of n_classes estimators
        None for a class whose rows all have a weight of 0.
    """

    _rules: ClassVar = {
        "density": _DENSITY | params.NONE,
        "priors": params.one_of(None, "uniform") | params.ARRAY,
    }

    def __init__(self, density: Any = None, priors: ArrayLike | str | None = None) -> None:
        self.density = density
        self.priors = priors

    def set_params(self, **changes: Any) -> Self:
        """Set parameters. Those such as `density__bandwidth` also reach the default density."""
        nested = any(name.startswith("density__") for name in changes)
        if nested and changes.get("density", self.density) is None:
            changes["density"] = KernelDensity()
        return super().set_params(**changes)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features) and the labels y."""
        params.check_params(self, self._rules)
        rows = check_features(self, X, reset=True)
        refuse_non_finite(rows, np.einsum("ij->", rows))
        classes, codes = encode_classes(check_target(self, y, len(rows), numeric=False))
        weight = check_weights(sample_weight, len(rows))
        totals = np.bincount(codes, weight, len(classes))
        if isinstance(self.priors, str):
            priors = class_priors(None, (totals > 0).astype(np.float64))
        else:
            priors = class_priors(self.priors, totals)
        members = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
        self.densities_ = [self._fit_class(rows, weight, own) for own in members]
        self.classes_, self.class_prior_ = classes, priors
        return self

    def _fit_class(self, X: Array, weight: Array | None, own: Array) -> Any:
        density = KernelDensity() if self.density is None else clone(self.density)
        own = own if weight is None else own[weight[own] > 0]
        if not len(own):
            return None
        # More neighbours than the whole table has rows is left for the density to refuse.
        if len(own) < (getattr(density, "n_neighbors", None) or 0) <= len(X):
            density.set_params(n_neighbors=len(own))
        if weight is None or (weight[own] == weight[own[0]]).all():
            return density.fit(X[own])
        if not has_fit_parameter(density, "sample_weight"):
            raise ValueError(
                f"{type(density).__name__} takes no sample_weight. Give all rows of a class the "
                "same weight, or choose another density."
            )
        return density.fit(X[own], sample_weight=weight[own])

    def _log_likelihoods(self, X: ArrayLike) -> Array:
        rows = check_features(self, X, reset=False)
        logs = np.full((len(rows), len(self.densities_)), -np.inf)
        for code, density in enumerate(self.densities_):
            if density is not None:
                logs[:, code] = density.score_samples(rows)
        return logs

    def _log_priors(self) -> Array:
        return log_of(self.class_prior_)
