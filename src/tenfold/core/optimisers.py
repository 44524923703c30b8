"""Minimisers of smooth functions."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from tenfold.core.arrays import Array

_MEMORY = 10
_SUFFICIENT_DECREASE = 1e-4
_MOST_BACKTRACKS = 30
# A decrease below this share of the objective cannot be told from rounding.
_ROUNDING = 1e-14


class Objective(Protocol):
    def evaluate(self, point: Array) -> tuple[float, Array]:
        """The value and the gradient."""

    def inverse_curvature(self, point: Array) -> Callable[[Array], Array]:
        """A function that multiplies by an estimate of the inverse Hessian at `point`."""


class Minimum(NamedTuple):
    point: Array
    n_iter: int
    converged: bool


def quasi_newton(objective: Objective, start: Array, *, tol: float, max_iter: int) -> Minimum:
    """L-BFGS that starts from the objective's own curvature estimate, renewed ever less often.

    It stops when the Newton decrement gᵀH⁻¹g falls to tol² of the objective's value, a test that
    does not depend on the units of the variables.
    """
    point = start
    value, gradient = objective.evaluate(point)
    history: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
    next_renewal = 0
    for iteration in range(max_iter):
        if iteration == next_renewal:
            precondition = objective.inverse_curvature(point)
            next_renewal += 1 + iteration // 2
            if iteration < _MEMORY // 2:
                # The curvature changes quickly at first, and old steps would mislead.
                history.clear()
        direction = -_two_loops(gradient, history, precondition)
        decrement = -float(np.vdot(gradient, direction))
        if decrement <= max(tol**2, _ROUNDING) * abs(value):
            return Minimum(point + direction, iteration + 1, True)

        length = 1.0
        for _ in range(_MOST_BACKTRACKS):
            new_value, new_gradient = objective.evaluate(point + length * direction)
            if new_value <= value - _SUFFICIENT_DECREASE * length * decrement:
                break
            parabola_low = decrement * length / (2 * (new_value - value + decrement * length))
            length *= float(np.clip(np.nan_to_num(parabola_low), 0.05, 0.5))
        else:
            # No step helps any more: the rest is rounding.
            return Minimum(point, iteration + 1, True)
        step, change = length * direction, new_gradient - gradient
        if np.vdot(step, change) > 0:
            history.append((step, change))
        point, value, gradient = point + step, new_value, new_gradient
    return Minimum(point, max_iter, False)


def _two_loops(
    gradient: Array, history: deque[tuple[Array, Array]], precondition: Callable[[Array], Array]
) -> Array:
    """H⁻¹g, for the Hessian that agrees with each past step and its change in gradient."""
    if not history:
        return precondition(gradient)
    curvatures = [np.vdot(step, change) for step, change in history]
    shares = []
    result = gradient.copy()
    for (step, change), curvature in zip(reversed(history), reversed(curvatures), strict=True):
        shares.append(np.vdot(step, result) / curvature)
        result -= shares[-1] * change
    latest = history[-1][1]
    result = precondition(result) * (curvatures[-1] / np.vdot(latest, precondition(latest)))
    for (step, change), curvature in zip(history, curvatures, strict=True):
        result += (shares.pop() - np.vdot(change, result) / curvature) * step
    return result
