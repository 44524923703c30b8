"""Minimising a smooth loss with an elastic-net penalty, by proximal Newton steps.

Each step replaces the loss by its quadratic expansion in one output's coefficients, which is a
weighted lasso, and runs coordinate descent on that. With several outputs, the steps take turns.
"""

from collections import deque
from functools import partial

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.checks import refuse_non_finite
from tenfold.core.optimisers import Minimum
from tenfold.core.shards import Partitioned, Rows, Shards
from tenfold.learners.linear.coordinate import Penalty, Stop
from tenfold.learners.linear.penalised import PenalisedLoss
from tenfold.learners.linear.problem import refuse_overflow
from tenfold.learners.linear.quadratic import Quadratic
from tenfold.learners.linear.scored_rows import ScoredRows
from tenfold.learners.linear.working_set import WorkingSets

_INNER_STOP, _MOST_SWEEPS = Stop(share=3e-4), 300
_MOST_BACKTRACKS, _SUFFICIENT_DECREASE = 30, 1e-2
# A fall below this share of the objective cannot be told from rounding.
_ROUNDING = 1e-15
_MEMORY = 8


class ProximalNewton:
    """Minimises the `objective`'s loss plus a penalty. Points are those of `PenalisedLoss`."""

    def __init__(self, objective: PenalisedLoss, penalty: Penalty, start: Array) -> None:
        self.objective, self.penalty = objective, penalty
        refuse_non_finite(objective.X, objective.spread)
        refuse_overflow(objective.spread)
        self.sets = WorkingSets(objective.X, objective.centre, objective.spread)
        X, y, shards = objective.X, objective.y, objective.shards
        if not isinstance(X, Partitioned):
            # Each pass shares itself out among threads, and sparse descent needs whole columns.
            shards = Shards([Rows(X, 0, len(y), y, objective.weight)])
        self.rows = shards.keep(ScoredRows, objective.loss, changing=True)
        self._adopt(start.copy(), self._try(start))

    def minimise(self, *, tol: float, max_iter: int) -> Minimum:
        """It stops when a round of steps expects the objective to fall by under tol² of itself."""
        history: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
        for iteration in range(max_iter):
            before = self.point.copy()
            expected = sum(self._step(output) for output in range(len(before)))
            if expected <= max(tol**2, _ROUNDING) * self.value:
                return Minimum(self.point, iteration + 1, True)
            if len(before) > 1:
                self._remove_common_shift()
                history.append((self.point.copy(), self.point - before))
                self._extrapolate(history)
        return Minimum(self.point, max_iter, False)

    def _try(self, point: Array) -> float:
        loss = self.rows.sum(ScoredRows.try_point, *self.objective.from_point(point))
        return loss + self.penalty.of(point[:, :-1])

    def _adopt(self, point: Array, value: float) -> None:
        self.rows.map(ScoredRows.adopt)
        self.point, self.value = point, value

    def _step(self, output: int) -> float:
        """Move one output's coefficients, and return the fall that the slope promised."""
        direction, promised = self._direction(output)
        if not promised > 0:
            return 0.0
        self.rows.map(ScoredRows.aim, output, *self.objective.from_point(direction[None]))
        point = self.point[output].copy()
        for length in 0.5 ** np.arange(_MOST_BACKTRACKS):
            self.point[output] = point + length * direction
            value = self.rows.sum(ScoredRows.move, length) + self.penalty.of(self.point[:, :-1])
            if value <= self.value * (1 + _ROUNDING) - _SUFFICIENT_DECREASE * length * promised:
                self.value = value
                return promised
        # No step helps any more: the rest is rounding.
        self.point[output] = point
        self.rows.map(ScoredRows.move, 0.0)
        return 0.0

    def _quadratic(self, columns: Array, centre: Array) -> Quadratic:
        if isinstance(self.objective.X, Partitioned):
            return self.sets.summed_quadratic(
                columns, centre, partial(self.rows.sum, ScoredRows.gram)
            )
        return self.sets.quadratic(columns, centre, self.rows.parts[0].curvatures)

    def _direction(self, output: int) -> tuple[Array, float]:
        o, coef = self.objective, self.point[output, :-1]
        totals = self.rows.sum(ScoredRows.expand, output)
        (slope, curvature), sums = totals[:, -1], totals[:, :-1]
        # The intercept has no penalty, so it drops out if columns are centred by the curvature.
        centre = sums[1] / curvature * o.fit_intercept
        pull = centre * slope - sums[0]
        new = coef.copy()
        if len(columns := self.sets.choose(self.sets.excess(coef, pull, self.penalty))):
            quadratic, part = self._quadratic(columns, centre), coef[columns]
            quadratic.descend(part, pull[columns], self.penalty, _INNER_STOP, _MOST_SWEEPS)
            new[columns] = part
        step, shift = new - coef, -slope / curvature * o.fit_intercept
        promised = pull @ step - slope * shift + self.penalty.of(coef) - self.penalty.of(new)
        return np.append(step, shift + (o.centre - centre) @ step), float(promised)

    def _remove_common_shift(self) -> None:
        """Softmax ignores a shift of all classes alike, so take the one with the least penalty."""
        coef, (l1, l2, _) = self.point[:, :-1], self.penalty
        used = np.flatnonzero(coef.any(axis=0))
        ordered, count = np.sort(coef[:, used], axis=0), len(coef)
        if l2 == 0:
            shift = np.clip(0, ordered[(count - 1) // 2], ordered[count // 2])
        else:
            # The minimum is the median of the kinks, and of the stationary points between them.
            between = ordered.mean(axis=0) + l1 / l2 * np.linspace(-1, 1, count + 1)[:, None]
            shift = np.median(np.vstack([ordered, between]), axis=0)
        coef[:, used] -= shift
        self.point[:, -1] -= self.point[:, -1].mean()

    def _extrapolate(self, history: deque[tuple[Array, Array]]) -> None:
        """Anderson acceleration: mix the latest points so that their moves would cancel."""
        used = np.append(self.point[:, :-1].any(axis=0), True)
        points, moves = (np.array([pair[i][:, used] for pair in history]) for i in (0, 1))
        moves = (moves * np.append(self.sets.deviation, 1)[used]).reshape(len(moves), -1)
        changes = moves[-1] - moves[:-1]
        shares = np.linalg.lstsq(changes @ changes.T, changes @ moves[-1], rcond=1e-10)[0]
        mixed = points[-1] - np.tensordot(shares, points[-1] - points[:-1], 1)
        mixed[:, :-1] *= mixed[:, :-1] * points[-1, :, :-1] > 0
        point = self.point.copy()
        point[:, used] = mixed
        self.value = self.rows.sum(ScoredRows.total) + self.penalty.of(self.point[:, :-1])
        if (value := self._try(point)) < self.value:
            self._adopt(point, value)
