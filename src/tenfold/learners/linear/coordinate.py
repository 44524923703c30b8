"""Coordinate descent on a quadratic with an elastic-net penalty.

From β₀, it minimises δᵀHδ / 2 - pullᵀδ + l1 ‖β‖₁ + l2 ‖β‖² / 2 over β = β₀ + δ. The pull is minus
the loss's gradient at β₀. With the others held, the best β_j is

    soft_threshold(H_jj β_j + pull_j - (Hδ)_j, l1) / (H_jj + l2)
"""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.elementary import random_bits
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.simd import add_any_order

GRAM, DENSE, SPARSE = range(3)


class Penalty(NamedTuple):
    """l1 ‖β‖₁ + l2 ‖β‖² / 2, with β ≥ 0 if `positive`."""

    l1: float
    l2: float
    positive: bool = False

    def of(self, coef: Array) -> float:
        return float(self.l1 * np.abs(coef).sum() + self.l2 * np.vdot(coef, coef) / 2)


class Stop(NamedTuple):
    """Descent ends at the first sweep that meets either test."""

    share: float  # its fall is at most this share of the whole fall
    violation: float = 0.0  # no optimality condition was off by more than this,
    gap: float = 0.0  # nor by more than this divided by ‖β‖₁


class Hessian(NamedTuple):
    """H as stored vectors, one for each coordinate, whose sum weighted by δ is called the image.

    GRAM: the rows of H, so the image is Hδ.
    DENSE: the columns of Z, where H = ZᵀZ.
    SPARSE: the columns of X, where H = Xᵀ diag(weight) X - centring centringᵀ.
    """

    form: int
    values: Array
    starts: Array
    stops: Array
    diagonal: Array
    rows: Array = np.empty(0, np.int32)
    weight: Array = np.empty(0)
    centring: Array = np.empty(0)


@kernel
def sweep(
    hessian: Hessian,
    pull: Array,
    penalty: Penalty,
    stop: Stop,
    coef: Array,
    image: Array,
    order: Array,
    done: int,
    limit: int,
    fall: float,
) -> tuple[int, float, bool]:
    """Go on from sweep number `done` to at most `limit`, updating `coef` and `image`.

    Returns the number of sweeps so far, the objective's fall so far, and whether `stop` was met.
    The image has one more entry than the vectors, for centringᵀδ.
    """
    while done < limit:
        # On correlated columns, a new order for each sweep takes many times fewer of them.
        _shuffle(order, done)
        done += 1
        gain, violation, norm = 0.0, 0.0, 0.0
        for j in order:
            curvature, old = hessian.diagonal[j] + penalty.l2, coef[j]
            free = hessian.diagonal[j] * old + pull[j] - _product(hessian, j, image)
            new = _soft_threshold(free, penalty) / curvature if curvature > 0 else 0.0
            norm += abs(new)
            if new != old:
                coef[j] = new
                _add_vector(hessian, j, new - old, image)
                gain += curvature * (new - old) ** 2 / 2
                violation = max(violation, curvature * abs(new - old))
        fall += gain
        optimal = violation <= stop.violation and violation * norm <= stop.gap
        if optimal or gain <= stop.share * fall:
            return done, fall, True
    return done, fall, False


@inline
def _soft_threshold(value: float, penalty: Penalty) -> float:
    if value > penalty.l1:
        return value - penalty.l1
    return value + penalty.l1 if value < -penalty.l1 and not penalty.positive else 0.0


@inline
def _shuffle(order: Array, seed: int) -> None:
    for last in range(1, len(order)):
        other = ((random_bits(seed, last) >> 32) * (last + 1)) >> 31
        order[last], order[other] = order[other], order[last]


@inline
def _product(hessian: Hessian, j: int, image: Array) -> float:
    """(Hδ)_j."""
    if hessian.form == GRAM:
        return image[j]
    values, rows, total = hessian.values, hessian.rows, 0.0
    start, stop = unsigned(hessian.starts[j]), unsigned(hessian.stops[j])
    if hessian.form == DENSE:
        for row in range(stop - start):
            total = add_any_order(total, values[start + row] * image[row])
        return total
    for entry in range(start, stop):
        total += values[entry] * image[unsigned(rows[entry])]
    return total - hessian.centring[j] * image[-1]


@inline
def _add_vector(hessian: Hessian, j: int, step: float, image: Array) -> None:
    values, rows, weight = hessian.values, hessian.rows, hessian.weight
    start, stop = unsigned(hessian.starts[j]), unsigned(hessian.stops[j])
    if hessian.form != SPARSE:
        for row in range(stop - start):
            image[row] += step * values[start + row]
        return
    for entry in range(start, stop):
        row = unsigned(rows[entry])
        image[row] += step * values[entry] * (weight[row] if len(weight) else 1.0)
    image[-1] += step * hessian.centring[j]
