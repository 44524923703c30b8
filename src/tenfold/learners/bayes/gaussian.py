"""GaussianNB."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, refuse_non_finite
from tenfold.core.derived import derived
from tenfold.core.moments import Spread
from tenfold.core.shards import Rows, row_ranges
from tenfold.learners.bayes.naive import NaiveBayes
from tenfold.learners.bayes.rule import class_priors, log_of
from tenfold.learners.bayes.spreads import class_spreads, overall, row_major_blocks
from tenfold.native.jit import kernel
from tenfold.native.simd import add_any_order
from tenfold.native.threads import parallel_map

# Stands in for a variance of 0, whose density is a spike.
_LEAST_VARIANCE = 1e-300


class GaussianNB(NaiveBayes):
    """Naive Bayes with a normal density for each class and column:

        log p(x | class) = -½ Σⱼ [(xⱼ - θⱼ)² / σⱼ² + log 2πσⱼ²]

    Parameters
    ----------
    priors : array of shape (n_classes,), default=None
        They must sum to 1. None uses each class's share of the rows.
    var_smoothing : float, default=1e-9
        This share of the largest variance of a column is added to every variance.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : arrays of shape (n_classes,)
    theta_, var_ : arrays of shape (n_classes, n_features)
        The means and the smoothed variances.
    epsilon_ : float
        What the smoothing added.
    """

    _rules: ClassVar = {"priors": params.ARRAY | params.NONE, "var_smoothing": params.NON_NEGATIVE}
    class_count_: Array
    theta_: Array
    var_: Array
    epsilon_: float

    def __init__(self, *, priors: ArrayLike | None = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def _checked(self, X: ArrayLike, *, reset: bool) -> Matrix:
        return check_features(self, X, reset=reset)

    def _learn(
        self, X: Matrix, codes: Array, weight: Array | None, n_classes: int, first: bool
    ) -> None:
        spread = class_spreads(X, codes, weight, n_classes)
        if not first:
            counts = self.class_count_[:, None]
            spread = Spread(counts, self.theta_, (self.var_ - self.epsilon_) * counts) + spread
        self.class_prior_ = class_priors(self.priors, spread.weight[:, 0])
        self.class_count_, self.theta_ = spread.weight[:, 0], spread.mean
        self.epsilon_ = self.var_smoothing * float(overall(spread).variance.max())
        self.var_ = spread.variance + self.epsilon_

    def _log_priors(self) -> Array:
        return log_of(self.class_prior_)

    def _log_likelihoods(self, X: ArrayLike) -> Array:
        matrix = self._checked(X, reset=False)
        means, scales, peaks = derived(self, _terms, self.theta_, self.var_)
        if not means.shape == scales.shape == (len(peaks), matrix.shape[1]):
            raise ValueError("theta_ and var_ must have the shape (n_classes, n_features).")
        scores = np.empty((len(matrix), len(means)))

        def fill(span: tuple[int, int]) -> float:
            return sum(
                _log_densities(values, means, scales, peaks, scores[block.start : block.stop])
                for values, block in row_major_blocks(Rows(matrix, *span, None, None))
            )

        refuse_non_finite(matrix, sum(parallel_map(fill, row_ranges(len(matrix), means.size))))
        return scores


def _terms(means: Array, variances: Array) -> tuple[Array, Array, Array]:
    """θ, 1 / σ, and each class's log density at θ."""
    variances = np.maximum(np.ascontiguousarray(variances, np.float64), _LEAST_VARIANCE)
    peaks = -np.log(2 * np.pi * variances).sum(axis=1) / 2
    return np.ascontiguousarray(means, np.float64), variances**-0.5, peaks


@kernel
def _log_densities(X: Array, means: Array, scales: Array, peaks: Array, scores: Array) -> float:
    """Returns a sum that shows whether X holds NaN or infinity."""
    witness = 0.0
    for row in range(len(X)):
        values = X[row]
        for k in range(len(means)):
            mean, scale, squares = means[k], scales[k], 0.0
            for column in range(len(values)):
                z = (values[column] - mean[column]) * scale[column]
                squares = add_any_order(squares, z * z)
            scores[row, k] = peaks[k] - squares / 2
            witness += squares
    return witness
