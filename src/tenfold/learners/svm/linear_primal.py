"""The squared hinge of a linear machine, as a smooth objective."""

from collections.abc import Callable

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.linear.penalised import PenalisedLoss


class PrimalObjective(PenalisedLoss):
    """`PenalisedLoss` plus penalty (b / scaling)² / 2: b is a constant column's slope."""

    scaling = 1.0

    def evaluate(self, point: Array) -> tuple[float, Array]:
        value, gradient = super().evaluate(point)
        direction = self._intercept_direction()
        slope = np.vdot(direction, point)
        return value + self.penalty * slope**2 / 2, gradient + self.penalty * slope * direction

    def inverse_curvature(self, point: Array) -> Callable[[Array], Array]:
        solve, direction = super().inverse_curvature(point), self._intercept_direction()
        solved = solve(direction)
        share = self.penalty / (1 + self.penalty * np.vdot(direction, solved))
        # The Sherman-Morrison formula.
        return lambda gradient: solve(gradient) - share * np.vdot(solved, gradient) * solved

    def _intercept_direction(self) -> Array:
        """The gradient of b / scaling."""
        return np.append(-self.centre, self.fit_intercept)[None] / self.scaling
