"""The parts of gradient descent that any model can use: rates, momentum, and when to stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.elementary import random_bits
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.threads import stop_if_abandoned


class Schedule(NamedTuple):
    """The learning rate of step t = 1, 2, ... is rate / (t + delay) ** power. All are floats."""

    rate: float
    power: float = 0.0
    delay: float = 0.0


@kernel
def rate_at(schedule: Schedule, step: float) -> float:
    rate, power, time = schedule.rate, schedule.power, step + schedule.delay
    # The usual powers have far quicker instructions.
    if power == 0:
        return rate
    if power == 1:
        return rate / time
    if power == 0.5:
        return rate / math.sqrt(time)
    if power == 0.25:
        return rate / math.sqrt(math.sqrt(time))
    return rate / time**power


@dataclass
class Plateau:
    """Watches for `patience` epochs in a row that fail to beat the best loss by `tol`.

    The rate is then divided by `divisor`, unless it is already down to `lowest_rate`. If it
    `forgets`, the new rate need not beat a lucky loss of the old one.
    """

    tol: float
    patience: int
    lowest_rate: float = math.inf
    divisor: float = 5.0
    forgets: bool = False
    best: float = math.inf
    stalls: int = 0

    def reached(self, loss: float) -> bool:
        self.stalls = self.stalls % self.patience + 1 if loss > self.best - self.tol else 0
        reached = self.stalls == self.patience
        self.best = loss if reached and self.forgets else min(self.best, loss)
        return reached


class Epoch(NamedTuple):
    loss: float
    final: bool = False  # whether the model knows that it should stop


def descend(
    epoch: Callable[[Schedule], Epoch], schedule: Schedule, plateau: Plateau | None, max_iter: int
) -> tuple[list[float], bool]:
    """Run epochs. Returns the loss of each, and whether they ended before `max_iter` ran out."""
    curve = []
    for _ in range(max_iter):
        stop_if_abandoned()
        loss, final = epoch(schedule)
        curve.append(loss)
        if final or not math.isfinite(loss):
            return curve, True
        if plateau and plateau.reached(loss):
            if schedule.rate <= plateau.lowest_rate:
                return curve, True
            schedule = schedule._replace(rate=schedule.rate / plateau.divisor)
    return curve, False


@inline
def momentum_step(
    point: float, landed: float, change: float, momentum: float, threshold: float
) -> tuple[float, float]:
    """Nesterov's step for one parameter: the next point, and where this step landed.

    It lands at point + change, moved towards 0 by an L1 penalty's `threshold`, and runs on by
    `momentum` times the distance from where the last step `landed`.
    """
    moved = point + change
    moved -= threshold if moved > threshold else (-threshold if moved < -threshold else moved)
    return moved + momentum * (moved - landed), moved


@inline
def adam_step(
    slope: float,
    mean: float,
    square: float,
    beta_1: float,
    beta_2: float,
    epsilon: float,
    one: float,
) -> tuple[float, float, float]:
    """Adam for one parameter: its direction, and the new running means of slope and slope².

    `one` is 1 in their precision.
    """
    mean, square = (
        beta_1 * mean + (one - beta_1) * slope,
        beta_2 * square + (one - beta_2) * slope * slope,
    )
    return mean / (np.sqrt(square) + epsilon), mean, square


@kernel
def shuffle(order: Array, seed: int) -> None:
    """Fisher and Yates's shuffle, in place."""
    for last in range(len(order) - 1, 0, -1):
        other = unsigned((random_bits(seed, last) >> 11) * 2.0**-52 * (last + 1))
        order[last], order[other] = order[other], order[last]
