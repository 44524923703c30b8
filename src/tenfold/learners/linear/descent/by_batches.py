"""Descent with a step for each batch of rows, or for all of them."""

import math
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.losses import softmax
from tenfold.core.row_losses import one_against_rest, row_loss
from tenfold.core.steps import Epoch, Schedule, momentum_step, rate_at, shuffle
from tenfold.learners.linear.descent.landscape import Landscape
from tenfold.learners.linear.descent.problem import BLOWN_UP
from tenfold.learners.linear.rows import add_row, dot, fetch_ahead, span, stretches
from tenfold.native.jit import inline, kernel

# A plateau that is steeper than this is noise or a slow crawl, and not the minimum.
_STEEPEST_PLATEAU = 0.05


class _Rule(NamedTuple):
    loss: int
    softmax: bool
    l1: float
    l2: float
    momentum: float
    batch_size: int
    row_share: float  # of a batch's gradient, for each unit of weight


class BatchDescent:
    """The state between epochs. A `momentum` of None grows as in FISTA, with restarts."""

    def __init__(
        self,
        land: Landscape,
        batch_size: int,
        momentum: float | None,
        tol: float | None,
        seed: int | None,
    ) -> None:
        self.land, self.batch_size, self.momentum = land, batch_size, momentum
        self.tol, self.seed = tol, seed
        self.point, self._landed = land.start.copy(), land.start.copy()
        self.first_loss, self._gradient = land.evaluate(self.point)
        self._loss, self._step, self._falls = self.first_loss, 1.0, 0

    def epoch(self, schedule: Schedule) -> Epoch:
        if self.batch_size < len(self.land.objective.y):
            self._step_on_batches(schedule)
        else:
            self._step_on_all(schedule)
        loss, self._gradient = self.land.evaluate(self.point)
        self._falls = self._falls + 1 if loss <= self._loss else 0
        self._loss = loss
        blown_up = self.land.smooth and loss > BLOWN_UP * self.first_loss
        return Epoch(loss, blown_up or (self.tol is not None and self._steepness <= self.tol))

    def settle(self) -> float:
        """One plain step on all rows, which restores the zeros that a batch's noise disturbs."""
        self.momentum = 0.0
        self._step_on_all(Schedule(self.land.safe_rate(len(self.land.objective.y), 0.0)))
        loss, self._gradient = self.land.evaluate(self.point)
        return loss

    @property
    def near_minimum(self) -> bool:
        limit = max(_STEEPEST_PLATEAU, self.tol or 0) if self.land.smooth else math.inf
        return self._steepness <= limit

    @property
    def _steepness(self) -> float:
        return self.land.steepness(self.point, self._gradient)

    def _step_on_all(self, schedule: Schedule) -> None:
        momentum = self._falls / (self._falls + 3) if self.momentum is None else self.momentum
        rate, land = rate_at(schedule, self._step), self.land
        _move(
            self.point, self._landed, self._gradient, land.shares, rate, momentum, land.penalty.l1
        )
        self._step += 1

    def _step_on_batches(self, schedule: Schedule) -> None:
        land, objective, size = self.land, self.land.objective, self.batch_size
        order = np.arange(len(objective.y))
        if self.seed is not None:
            shuffle(order, self.seed + int(self._step))
        row_share = len(order) / float(objective.total_weight) / size
        rule = _Rule(
            land.row_loss,
            land.softmax,
            *land.penalty[:2],
            self.momentum or 0.0,
            int(size),
            row_share,
        )
        weight = np.empty(0) if objective.weight is None else objective.weight
        data = (*land.rows, objective.y, weight, objective.centre, land.shares)
        state = (self.point, self._landed, self._gradient, np.empty((4, len(self.point), 1)))
        work = len(self.point) * len(land.rows.values) / len(order) + self.point.size / size
        for part in stretches(order, work, size):
            self._step = _step_by_batches(*data, part, rule, schedule, self._step, *state)


@kernel
def _move(
    point: Array,
    landed: Array,
    gradient: Array,
    shares: Array,
    rate: float,
    momentum: float,
    l1: float,
) -> None:
    width = len(shares) - 1
    for output in range(len(point)):
        here, last, slopes = point[output], landed[output], gradient[output]
        for column in range(width + 1):
            own_rate = rate * shares[column]
            threshold = own_rate * l1 if column < width else 0.0
            here[column], last[column] = momentum_step(
                here[column], last[column], -own_rate * slopes[column], momentum, threshold
            )


@kernel
def _step_by_batches(
    values: Array,
    columns: Any,
    starts: Any,
    y: Array,
    weight: Array,
    centre: Array,
    shares: Array,
    order: Array,
    rule: _Rule,
    schedule: Schedule,
    step: float,
    point: Array,
    landed: Array,
    gradient: Array,
    scratch: Array,
) -> float:
    width, n_outputs = len(centre), len(point)
    intercept, raw, slopes = scratch[0], scratch[1], scratch[2]
    for first in range(0, len(order), rule.batch_size):
        stop = min(first + rule.batch_size, len(order))
        for output in range(n_outputs):
            at_centre = dot(centre, None, *span(None, 0, width), point[output])
            intercept[output, 0] = point[output, width] - at_centre
            for column in range(width + 1):
                gradient[output, column] = 0.0
        for visit in range(first, stop):
            fetch_ahead(values, columns, starts, width, order, visit)
            row = order[visit]
            start, count = span(starts, row, width)
            for output in range(n_outputs):
                score = dot(values, columns, start, count, point[output])
                raw[output, 0] = score + intercept[output, 0]
            _fill_slopes(rule, y[row], raw, slopes, scratch[3])
            share = rule.row_share * (weight[row] if len(weight) else 1.0)
            for output in range(n_outputs):
                add_row(values, columns, start, count, share * slopes[output, 0], gradient[output])
                gradient[output, width] += share * slopes[output, 0]
        # A short last batch takes a short step, so that every row counts the same.
        fullness = (stop - first) / rule.batch_size
        l1, l2 = fullness * rule.l1, fullness * rule.l2
        for output in range(n_outputs):
            here, sums, by_intercept = point[output], gradient[output], gradient[output, width]
            for column in range(width):
                sums[column] += l2 * here[column] - by_intercept * centre[column]
        _move(point, landed, gradient, shares, rate_at(schedule, step), rule.momentum, l1)
        step += 1
    return step


@inline
def _fill_slopes(rule: _Rule, y: float, raw: Array, slopes: Array, scratch: Array) -> None:
    """The derivative of one row's loss by each of its raw scores."""
    if rule.softmax:
        softmax(raw, slopes, scratch[0], scratch[1])
    for output in range(len(raw)):
        target = one_against_rest(y, output, len(raw))
        if rule.softmax:
            slopes[output, 0] -= target
        else:
            slopes[output, 0] = row_loss(rule.loss, 0.0, target, raw[output, 0])[1]
