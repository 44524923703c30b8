"""Losses of one row at a time, for kernels that step as they go; and the hinges as a `Loss`.

A class is 0 or 1. Its margin is the raw score with the sign of the class.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.losses import Loss, binary_log_loss, binary_log_loss_derivatives
from tenfold.native.jit import inline, kernel

_SQUARED, _HUBER, _TUBE, _SQUARED_TUBE = range(4)
_LOG, _HINGE, _PERCEPTRON, _SQUARED_HINGE, _MODIFIED_HUBER = range(4, 9)

REGRESSION_LOSSES = {
    "squared_error": _SQUARED,
    "huber": _HUBER,
    "epsilon_insensitive": _TUBE,
    "squared_epsilon_insensitive": _SQUARED_TUBE,
}
ROW_LOSSES = REGRESSION_LOSSES | {
    "log_loss": _LOG,
    "hinge": _HINGE,
    "perceptron": _PERCEPTRON,
    "squared_hinge": _SQUARED_HINGE,
    "modified_huber": _MODIFIED_HUBER,
}


@inline
def row_loss(kind: int, epsilon: float, y: float, raw: float) -> tuple[float, float]:
    """The loss that has this code in `ROW_LOSSES`, and its (sub)derivative by the raw score."""
    if kind < _LOG:
        return _residual_loss(kind, epsilon, raw - y)
    if kind == _LOG:
        return binary_log_loss(y, raw), binary_log_loss_derivatives(y, raw)[0]
    sign = 2 * y - 1
    value, slope = _margin_loss(kind, sign * raw)
    return value, sign * slope


@inline
def _residual_loss(kind: int, epsilon: float, residual: float) -> tuple[float, float]:
    excess = abs(residual) - epsilon
    if kind == _SQUARED or (kind == _HUBER and excess <= 0):
        return residual * residual / 2, residual
    if excess <= 0:
        return 0.0, 0.0
    sign = 1.0 if residual > 0 else -1.0
    if kind == _HUBER:
        return epsilon * (excess + epsilon / 2), sign * epsilon
    if kind == _TUBE:
        return excess, sign
    return excess * excess, 2 * sign * excess


@inline
def _margin_loss(kind: int, margin: float) -> tuple[float, float]:
    shortfall = -margin if kind == _PERCEPTRON else 1 - margin
    if shortfall < 0:
        return 0.0, 0.0
    if kind <= _PERCEPTRON:
        return shortfall, -1.0
    if kind == _MODIFIED_HUBER and margin < -1:
        return -4 * margin, -4.0
    return shortfall * shortfall, -2 * shortfall


@inline
def one_against_rest(y: float, output: int, n_outputs: int) -> float:
    """An output's own target: y itself if there is one output, or else whether y is its class."""
    return y if n_outputs == 1 else (1.0 if y == output else 0.0)


@dataclass(frozen=True)
class Hinge(Loss):
    """max(0, 1 - margin); with more than two classes, summed over each against the rest.

    It has no curvature, so the hessian is given as 1 inside the margin.
    """

    n_classes: int = 2
    _kind: ClassVar[int] = _HINGE

    @property
    def n_outputs(self) -> int:
        return 1 if self.n_classes <= 2 else self.n_classes

    def values(self, y: Array, raw: Array) -> Array:
        values = np.zeros(len(y))
        _add_hinges(self._kind, y, raw, values)
        return values

    def derivatives(self, y: Array, raw: Array, gradient: Array, hessian: Array) -> None:
        _hinge_derivatives(self._kind, y, raw, gradient, hessian)

    def best_constant(self, y: Array, weight: Array | None) -> Array:
        return np.sign(self._mean_signs(y, weight))

    def _mean_signs(self, y: Array, weight: Array | None) -> Array:
        totals = np.bincount(y.astype(np.intp), weight, self.n_classes)
        return 2 * totals[-self.n_outputs :] / totals.sum() - 1


class SquaredHinge(Hinge):
    """max(0, 1 - margin)²."""

    _kind = _SQUARED_HINGE

    def best_constant(self, y: Array, weight: Array | None) -> Array:
        return self._mean_signs(y, weight)


@kernel
def _add_hinges(kind: int, y: Array, raw: Array, values: Array) -> None:
    for output in range(len(raw)):
        for row in range(len(y)):
            sign = 2 * one_against_rest(y[row], output, len(raw)) - 1
            values[row] += _margin_loss(kind, sign * raw[output, row])[0]


@kernel
def _hinge_derivatives(kind: int, y: Array, raw: Array, gradient: Array, hessian: Array) -> None:
    curvature = 2.0 if kind == _SQUARED_HINGE else 1.0
    for output in range(len(raw)):
        for row in range(len(y)):
            sign = 2 * one_against_rest(y[row], output, len(raw)) - 1
            slope = _margin_loss(kind, sign * raw[output, row])[1]
            gradient[output, row] = sign * slope
            hessian[output, row] = curvature if slope < 0 else 0.0
