"""The losses that linear models and boosting minimise.

A model gives raw scores of shape (outputs, rows); a loss links them to predictions. Targets are
float64, and hold class codes for classification. Arrays are C-contiguous.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.elementary import exp, log
from tenfold.native.jit import inline, kernel

_SMALLEST_SHARE = 1e-15
# Softmax works on this many rows at a time, so that its scratch stays in the first-level cache.
_SOFTMAX_ROWS = 256


class Loss(ABC):
    @property
    def n_outputs(self) -> int:
        return 1

    @abstractmethod
    def values(self, y: Array, raw: Array) -> Array:
        """The loss of each row."""

    @abstractmethod
    def derivatives(self, y: Array, raw: Array, gradient: Array, hessian: Array) -> None:
        """Fill in the first and second derivative of each row's loss by each raw score."""

    @abstractmethod
    def best_constant(self, y: Array, weight: Array | None) -> Array:
        """The raw scores, one for each output, with the least loss over all rows."""

    def predictions(self, raw: Array) -> Array:
        """Values of shape (rows,), or class probabilities of shape (rows, classes)."""
        return raw[0]

    def total(self, y: Array, raw: Array, weight: Array | None) -> float:
        values = self.values(y, raw)
        return float(values.sum() if weight is None else (values * weight).sum())

    def weighted_derivatives(
        self, y: Array, raw: Array, weight: Array | None, gradient: Array, hessian: Array
    ) -> None:
        self.derivatives(y, raw, gradient, hessian)
        if weight is not None:
            gradient *= weight
            hessian *= weight


class SquaredError(Loss):
    """(raw - y)² / 2."""

    def values(self, y: Array, raw: Array) -> Array:
        return 0.5 * (raw[0] - y) ** 2

    def derivatives(self, y: Array, raw: Array, gradient: Array, hessian: Array) -> None:
        np.subtract(raw, y, out=gradient)
        hessian.fill(1)

    def best_constant(self, y: Array, weight: Array | None) -> Array:
        return np.array([np.average(y, weights=weight)])


@dataclass(frozen=True)
class Pinball(Loss):
    """scale × max(q (y - raw), (q - 1) (y - raw)), whose minimum lies at the quantile q.

    With q = 1/2 and a scale of 2, it is the absolute error. It has no curvature, so the hessian is
    given as 1, and a learner finds its steps with `best_constant` instead.
    """

    quantile: float
    scale: float = 1.0

    def values(self, y: Array, raw: Array) -> Array:
        return self.scale * (y - raw[0]) * (self.quantile - (y < raw[0]))

    def derivatives(self, y: Array, raw: Array, gradient: Array, hessian: Array) -> None:
        gradient[:] = self.scale * ((y < raw) - self.quantile)
        hessian.fill(1)

    def best_constant(self, y: Array, weight: Array | None) -> Array:
        if weight is None:
            # Between two neighbours in rank, as NumPy's quantile is, but without its overhead.
            below, share = divmod(self.quantile * (len(y) - 1), 1)
            ordered = np.partition(y, int(below))
            low = ordered[int(below)]
            return np.array(
                [low + share * (ordered[int(below) + 1 :].min() - low) if share else low]
            )
        order = y.argsort()
        cumulative = weight[order].cumsum()
        return y[order[[np.searchsorted(cumulative, self.quantile * cumulative[-1])]]]


class _LogLink(Loss):
    """A loss for a positive mean, exp(raw)."""

    def best_constant(self, y: Array, weight: Array | None) -> Array:
        return np.log([np.average(y, weights=weight)])

    def predictions(self, raw: Array) -> Array:
        return np.exp(raw[0])


class PoissonDeviance(_LogLink):
    """exp(raw) - y raw."""

    def values(self, y: Array, raw: Array) -> Array:
        return np.exp(raw[0]) - y * raw[0]

    def derivatives(self, y: Array, raw: Array, gradient: Array, hessian: Array) -> None:
        np.subtract(np.exp(raw, out=hessian), y, out=gradient)


class GammaDeviance(_LogLink):
    """raw + y exp(-raw)."""

    def values(self, y: Array, raw: Array) -> Array:
        return raw[0] + y * np.exp(-raw[0])

    def derivatives(self, y: Array, raw: Array, gradient: Array, hessian: Array) -> None:
        np.subtract(1, np.multiply(y, np.exp(-raw), out=hessian), out=gradient)


class BinaryLogLoss(Loss):
    """log(1 + exp(raw)) - y raw, where raw is the log odds of class 1."""

    def values(self, y: Array, raw: Array) -> Array:
        values = np.empty(len(y))
        _binary_values(y, raw[0], values)
        return values

    def derivatives(self, y: Array, raw: Array, gradient: Array, hessian: Array) -> None:
        _binary_derivatives(y, raw[0], gradient[0], hessian[0])

    def best_constant(self, y: Array, weight: Array | None) -> Array:
        return np.diff(_log_shares(y, weight, 2))

    def predictions(self, raw: Array) -> Array:
        probabilities = np.empty((raw.shape[1], 2))
        _binary_probabilities(raw[0], probabilities.reshape(-1))
        return probabilities


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """log(Σ exp(raw)) - raw[y], with one raw score for each class."""

    n_classes: int

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    def values(self, y: Array, raw: Array) -> Array:
        return self._softmax(raw, np.empty_like(raw)) - raw[y.astype(np.intp), np.arange(len(y))]

    def derivatives(self, y: Array, raw: Array, gradient: Array, hessian: Array) -> None:
        self._softmax(raw, gradient)
        _derivatives_from_probabilities(y, gradient, hessian)

    def best_constant(self, y: Array, weight: Array | None) -> Array:
        log_shares = _log_shares(y, weight, self.n_classes)
        return log_shares - log_shares.mean()

    def predictions(self, raw: Array) -> Array:
        probabilities = np.empty_like(raw)
        self._softmax(raw, probabilities)
        return probabilities.T

    @staticmethod
    def _softmax(raw: Array, probabilities: Array) -> Array:
        """Fill in the probabilities, and return log(Σ exp(raw))."""
        log_totals = np.empty(raw.shape[1])
        softmax(raw, probabilities, log_totals, np.empty(_SOFTMAX_ROWS))
        return log_totals


def log_loss_for(n_classes: int) -> Loss:
    return BinaryLogLoss() if n_classes <= 2 else CrossEntropy(n_classes)


def _log_shares(y: Array, weight: Array | None, n_classes: int) -> Array:
    totals = np.bincount(y.astype(np.intp), weight, n_classes)
    return np.log(np.maximum(totals / totals.sum(), _SMALLEST_SHARE))


@inline
def binary_log_loss(y: float, raw: float) -> float:
    return (raw if raw > 0 else 0.0) - y * raw + log(1 + exp(-abs(raw)))


@inline
def binary_log_loss_derivatives(y: float, raw: float) -> tuple[float, float]:
    odds_against = exp(-raw)
    probability = 1 / (1 + odds_against)
    complement = odds_against * probability
    return (1 - y) * probability - y * complement, probability * complement


@kernel
def _binary_values(y: Array, raw: Array, values: Array) -> None:
    for row in range(len(y)):
        values[row] = binary_log_loss(y[row], raw[row])


@kernel
def _binary_derivatives(y: Array, raw: Array, gradient: Array, hessian: Array) -> None:
    for row in range(len(y)):
        gradient[row], hessian[row] = binary_log_loss_derivatives(y[row], raw[row])


@kernel
def _binary_probabilities(raw: Array, pairs: Array) -> None:
    for row in range(len(raw)):
        odds_against = exp(-raw[row])
        pairs[2 * row] = odds_against / (1 + odds_against)
        pairs[2 * row + 1] = 1 / (1 + odds_against)


@kernel
def softmax(raw: Array, probabilities: Array, log_totals: Array, totals: Array) -> None:
    for start in range(0, len(log_totals), _SOFTMAX_ROWS):
        largest = log_totals[start : start + _SOFTMAX_ROWS]
        for row in range(len(largest)):
            largest[row], totals[row] = -np.inf, 0.0
        for output in range(len(raw)):
            scores = raw[output, start:]
            for row in range(len(largest)):
                largest[row] = scores[row] if scores[row] > largest[row] else largest[row]
        for output in range(len(raw)):
            scores, shares = raw[output, start:], probabilities[output, start:]
            for row in range(len(largest)):
                shares[row] = exp(scores[row] - largest[row])
                totals[row] += shares[row]
        for row in range(len(largest)):
            largest[row] += log(totals[row])
            totals[row] = 1 / totals[row]
        for output in range(len(raw)):
            shares = probabilities[output, start:]
            for row in range(len(largest)):
                shares[row] *= totals[row]


@kernel
def _derivatives_from_probabilities(y: Array, gradient: Array, hessian: Array) -> None:
    for output in range(len(gradient)):
        for row in range(len(y)):
            probability = gradient[output, row]
            hessian[output, row] = probability * (1 - probability)
            gradient[output, row] = probability - (1.0 if y[row] == output else 0.0)
