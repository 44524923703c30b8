"""The objective of batch descent, with what the data says about how long a step may be."""

import copy
import functools

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import refuse_non_finite
from tenfold.core.errors import InputError
from tenfold.core.losses import Loss, Pinball, SquaredError, log_loss_for
from tenfold.core.row_losses import ROW_LOSSES, Hinge
from tenfold.core.shards import shard_rows
from tenfold.learners.linear.coordinate import Penalty
from tenfold.learners.linear.penalised import PenalisedLoss
from tenfold.learners.linear.rows import FlatRows

_POWER_STEPS, _POWER_MARGIN = 20, 1.05


class Landscape:
    """The mean loss plus the penalty, at points laid out as in `PenalisedLoss`.

    If `standardised`, the columns are centred and each slope has its own share of the rate.
    """

    def __init__(
        self,
        X: Matrix,
        y: Array,
        weight: Array | None,
        loss: str,
        n_classes: int,
        penalty: Penalty,
        fit_intercept: bool,
        standardised: bool,
    ) -> None:
        self.penalty, self.smooth = penalty, loss in ("squared_error", "log_loss")
        self.row_loss = ROW_LOSSES["epsilon_insensitive" if loss == "absolute_error" else loss]
        self.softmax = loss == "log_loss" and n_classes > 2
        self.objective = PenalisedLoss(_loss_named(loss, n_classes), X, y, weight, fit_intercept)
        self.objective.penalty = penalty.l2 * self.objective.total_weight
        self._mean, spread = self.objective.centre, np.append(self.objective.spread, fit_intercept)

        constant = self.objective.start()
        at_zero = self.evaluate(0 * constant)[0]
        # The objective of the best constant, unless that is rounding.
        self.baseline = max(self.evaluate(constant)[0], 1e-20 * at_zero)
        if not np.isfinite(spread.max() + at_zero):
            refuse_non_finite(X, spread)
            raise InputError("X or y holds values too large to square. Rescale them.")
        self._curvature = self._loss_curvature(loss)
        self._diagonal = self._curvature * spread + np.append(np.full(X.shape[1], penalty.l2), 0)
        self._natural_shares = 1 / np.where(spread > 0, self._diagonal, np.inf)
        self.start, self.shares = constant, self._natural_shares
        if not standardised:
            self.start, self.shares = 0 * constant, np.append(np.ones(X.shape[1]), fit_intercept)
            self.objective.centre = 0 * self._mean

    @functools.cached_property
    def rows(self) -> FlatRows:
        return FlatRows.of(self.objective.X)

    def evaluate(self, point: Array) -> tuple[float, Array]:
        """The objective, and the gradient of all but its L1 term."""
        value, gradient = self.objective.evaluate(point)
        l1_term = self.penalty.l1 * np.abs(point[:, :-1]).sum() if self.penalty.l1 else 0.0
        total = self.objective.total_weight
        return float(value / total + l1_term), gradient / total

    def steepness(self, point: Array, gradient: Array) -> float:
        """The length of the proximal gradient by standardised slopes, over √baseline."""
        gradient = gradient.copy()
        slopes, coef, l1 = gradient[:, :-1], point[:, :-1], self.penalty.l1
        slopes -= gradient[:, -1:] * (self._mean - self.objective.centre)
        if l1:
            slopes += np.clip(coef * self._diagonal[:-1] - slopes, -l1, l1)
        return float(np.sqrt((gradient**2 @ self._natural_shares).sum() / (self.baseline or 1)))

    def safe_rate(self, batch_size: int, momentum: float) -> float:
        """One over the largest curvature, to which a batch adds that of its longest row."""
        objective, curvature = self.objective, self._largest_curvature()
        n_rows = len(objective.y)
        if batch_size < n_rows:
            lengths = self.shares[-1] + self.rows.squared_lengths(
                objective.X.shape, self.shares[:-1], objective.centre
            )
            if objective.weight is not None:
                lengths *= objective.weight / objective.weight.mean()
            curvature += self._curvature * lengths.max() / (batch_size * (1 - momentum))
        return float(1 / curvature) if curvature > 0 else 1.0

    def pace(self, rate: float) -> float:
        """How much of its way a step at this rate takes the slowest slope, from 0 to 1."""
        moving = self._natural_shares > 0
        return float((rate * self.shares[moving] / self._natural_shares[moving]).min(initial=1))

    def _loss_curvature(self, loss: str) -> float:
        """A bound on the second derivative; for a kink, one over the distance to it."""
        if loss == "absolute_error":
            return 1 / (self.baseline or 1)
        if loss == "log_loss":
            return 0.5 if self.softmax else 0.25
        return 1.0

    def _largest_curvature(self) -> float:
        """By power iteration: the gradient of the squared error against 0 is Hessian × point."""
        squares = copy.copy(self.objective)
        squares.loss, squares.penalty = SquaredError(), squares.penalty / self._curvature
        squares.shards = shard_rows(squares.X, np.zeros(len(squares.y)), squares.weight)
        root, length = np.sqrt(self.shares), 0.0
        vector = np.random.default_rng(0).standard_normal((1, len(root)))
        for _ in range(_POWER_STEPS):
            vector = root * squares.evaluate(root * vector)[1] / squares.total_weight
            length = float(np.linalg.norm(vector))
            vector /= length or 1
        return _POWER_MARGIN * self._curvature * length


def _loss_named(name: str, n_classes: int) -> Loss:
    if n_classes:
        return Hinge(n_classes) if name == "hinge" else log_loss_for(n_classes)
    return SquaredError() if name == "squared_error" else Pinball(0.5, 2.0)
