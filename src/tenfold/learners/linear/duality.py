"""The elastic net's duality gap: a bound on how far the objective is above its minimum."""

import math

from tenfold.core.arrays import Array
from tenfold.learners.linear.coordinate import Penalty
from tenfold.native.jit import kernel


@kernel
def duality_gap(
    coef: Array, pull: Array, squares: Array, residual_squares: float, penalty: Penalty
) -> float:
    """The gap of ‖r‖² / 2 + penalty(β), where r = y - Xβ, pull = Xᵀr and squares = diag(XᵀX).

    With the dual point s r, where s ≤ 1 is the largest scale that keeps it feasible, the gap is
    (1 - s)² (‖r‖² + l2 ‖β‖²) / 2 + l1 ‖β‖₁ - s βᵀ(pull - l2 β).
    With an L2 penalty r itself is feasible too, and the smaller of the two gaps is taken. With
    no penalty there is no such bound, and ‖r‖ times the length of the scaled pull stands in.
    """
    l1, l2 = penalty.l1, penalty.l2
    largest, norm, length, along, beyond, scaled = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for j in range(len(coef)):
        if squares[j] > 0 or coef[j] != 0:
            net = pull[j] - l2 * coef[j]
            largest = max(largest, net if penalty.positive else abs(net))
            norm, length, along = norm + abs(coef[j]), length + coef[j] ** 2, along + coef[j] * net
            outward = pull[j] if penalty.positive else abs(pull[j])
            beyond += max(outward - l1, 0.0) ** 2
            if squares[j] > 0 and (outward > 0 or coef[j] != 0):
                scaled += pull[j] ** 2 / squares[j]
    if l1 == 0 and l2 == 0:
        return math.sqrt(scaled * residual_squares)
    s = l1 / largest if largest > l1 else 1.0
    gap = (1 - s) ** 2 * (residual_squares + l2 * length) / 2 + l1 * norm - s * along
    if l2 > 0:
        # This gap is quadratic in the error and the other linear, so it is held to more digits.
        conjugate = max(l1 * norm - l2 * length / 2 + beyond / (2 * l2) - along, 0.0)
        gap = min(gap, max(conjugate, math.sqrt(conjugate * (residual_squares + l2 * length))))
    return max(gap, 0.0)
