"""Newton's method for coefficients that may reach 0 but not cross it.

It goes towards the minimum until a coefficient reaches 0, holds that one there, and aims again.
The Hessian is given as its Cholesky factor R, upper triangular, which each hold updates.
"""

import math

from tenfold.core.arrays import Array
from tenfold.native.jit import inline, kernel
from tenfold.native.simd import add_any_order


@kernel
def follow_newton(factor: Array, slope: Array, coef: Array, spare: Array, most_holds: int) -> None:
    """Move `coef`, where the objective falls at the rate `slope`. The rest is overwritten."""
    for _ in range(most_holds + 1):
        _solve(factor, slope, spare)
        length, blocking = 1.0, -1
        for j in range(len(coef)):
            if (coef[j] + length * spare[j]) * coef[j] < 0:
                length, blocking = -coef[j] / spare[j], j
        for j in range(len(coef)):
            coef[j] += length * spare[j]
            slope[j] *= 1 - length
        if blocking < 0:
            return
        coef[blocking] = slope[blocking] = 0
        _hold(factor, blocking)


@inline
def _solve(factor: Array, right: Array, out: Array) -> None:
    """out = (RᵀR)⁻¹ right."""
    for j in range(len(out)):
        out[j] = right[j]
    for j in range(len(out)):
        value = out[j] = out[j] / factor[j, j]
        row, later = factor[j, j + 1 :], out[j + 1 :]
        for at in range(len(row)):
            later[at] -= value * row[at]
    for j in range(len(out) - 1, -1, -1):
        row, later, total = factor[j, j + 1 :], out[j + 1 :], 0.0
        for at in range(len(row)):
            total = add_any_order(total, row[at] * later[at])
        out[j] = (out[j] - total) / factor[j, j]


@inline
def _hold(factor: Array, held: int) -> None:
    """Give RᵀR the identity's row and column at `held`, by rotating that row into those below."""
    for j in range(held):
        factor[j, held] = 0
    for j in range(held + 1, len(factor)):
        row, rest = factor[j, j:], factor[held, j:]
        radius = math.sqrt(row[0] ** 2 + rest[0] ** 2)
        cos, sin = row[0] / radius, rest[0] / radius
        for at in range(len(row)):
            row[at], rest[at] = cos * row[at] + sin * rest[at], cos * rest[at] - sin * row[at]
        rest[0] = 0
    factor[held, held] = 1
