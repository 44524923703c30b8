"""Descent with a step for each row, at a cost that follows the row's stored values."""

from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.row_losses import row_loss
from tenfold.core.steps import Schedule, rate_at, shuffle
from tenfold.learners.linear.coordinate import Penalty
from tenfold.learners.linear.rows import (
    FlatRows,
    add_row,
    column_at,
    dot,
    fetch_ahead,
    span,
    stretches,
)
from tenfold.native.jit import inline, kernel
from tenfold.native.simd import clamp, prefetch

_STEEPEST = 1e12
_SMALLEST_SCALE = 1e-6


class Rule(NamedTuple):
    """How a row moves the model."""

    loss: int
    epsilon: float
    l1: float
    l2: float
    intercept_rate: float  # relative to that of the slopes
    average_from: float  # a step, or infinity


class RowDescent:
    """One output's descent. It moves `point`, the slopes and then the intercept, in place."""

    def __init__(self, rule: Rule, point: Array, mean: Array, step: float) -> None:
        self.rule, self.point, self.step = rule, point, step
        self._total = mean * self._n_averaged if rule.average_from < np.inf else np.empty(0)
        # The L1 penalty that each slope has paid, and last the total that each has owed.
        self._paid = np.zeros(len(point) if rule.l1 else 0)

    @property
    def _n_averaged(self) -> float:
        return max(self.step - self.rule.average_from, 0.0)

    @property
    def answer(self) -> Array:
        return self._total / self._n_averaged if self._n_averaged else self.point

    def epoch(
        self,
        rows: FlatRows,
        y: Array,
        weight: Array | None,
        order: Array,
        schedule: Schedule,
        seed: int | None,
    ) -> float:
        """Step on each row in `order`. Returns the mean loss met on the way, plus the penalty."""
        if seed is not None:
            shuffle(order, seed + int(self.step))
        weight = np.empty(0) if weight is None else weight
        state, loss = (self.point, self._total, self._paid), 0.0
        for part in stretches(order, len(rows.values) / len(y)):
            loss += _step_by_rows(*rows, y, weight, part, self.rule, schedule, self.step, *state)
            self.step += len(part)
        return loss / len(order) + Penalty(self.rule.l1, self.rule.l2).of(self.point[:-1])


@kernel
def _step_by_rows(
    values: Array,
    columns: Any,
    starts: Any,
    y: Array,
    weight: Array,
    order: Array,
    rule: Rule,
    schedule: Schedule,
    step: float,
    point: Array,
    total: Array,
    paid: Array,
) -> float:
    # The slopes are scale × point, and their sum over the steps is total + scales × point,
    # so neither shrinking nor averaging touches the columns that a row lacks.
    scale, scales, loss, width = 1.0, 0.0, 0.0, len(point) - 1
    intercept = point[width]
    for visit in range(len(order)):
        soon = fetch_ahead(values, columns, starts, width, order, visit)
        prefetch(y, soon)
        row, rate = order[visit], rate_at(schedule, step + visit)
        start, count = span(starts, row, width)
        raw = scale * dot(values, columns, start, count, point) + intercept
        value, slope = row_loss(rule.loss, rule.epsilon, y[row], raw)
        # A score that is not finite must show in the loss, even where the loss is flat.
        loss += value + 0 * raw
        change = -rate * clamp(slope, -_STEEPEST, _STEEPEST)
        if len(weight):
            prefetch(weight, soon)
            change *= weight[row]

        scale *= max(0.0, 1 - rate * rule.l2)
        if scale < _SMALLEST_SCALE:
            _settle(point, total, scale, scales)
            scale, scales = 1.0, 0.0
        if change != 0:
            add_row(values, columns, start, count, change * (1 / scale), point)
            intercept += change * rule.intercept_rate
            if scales:
                add_row(values, columns, start, count, -scales * change / scale, total)
        if step + visit >= rule.average_from:
            scales += scale
            total[width] += intercept
        if rule.l1:
            paid[width] += rate * rule.l1
            _pay_l1(columns, start, count, point, total, paid, scale, scales)
    _settle(point, total, scale, scales)
    point[width] = intercept
    return loss


@inline
def _settle(point: Array, total: Array, scale: float, scales: float) -> None:
    for column in range(len(point) - 1):
        if scales:
            total[column] += scales * point[column]
        point[column] *= scale


@inline
def _pay_l1(
    columns: Any,
    start: int,
    count: int,
    point: Array,
    total: Array,
    paid: Array,
    scale: float,
    scales: float,
) -> None:
    """Tsuruoka's cumulative penalty: a slope moves towards 0 by all that it still owes."""
    owed, inverse = paid[len(paid) - 1], 1 / scale
    for entry in range(count):
        column = column_at(columns, start, entry)
        before = point[column]
        down = max(0.0, before - (owed + paid[column]) * inverse)
        up = min(0.0, before + (owed - paid[column]) * inverse)
        after = down if before > 0 else (up if before < 0 else 0.0)
        point[column] = after
        paid[column] += scale * (after - before)
        if scales:
            total[column] -= scales * (after - before)
