"""Kernels that evaluate spline bases. `knots` has a row for each column of X.

Each kernel gives zeros for NaN, and returns how many values lay outside the boundary knots.
"""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.jit import inline, kernel, unsigned

CONSTANT, LINEAR, CONTINUE, PERIODIC = range(4)


@inline
def _placed(x: float, low: float, high: float, beyond: int) -> tuple[float, float]:
    """Where to evaluate the basis for x, and how far to go on from there along the tangent."""
    if beyond == PERIODIC:
        return (low + (x - low) % (high - low) if high > low else 0.0), 0.0
    if beyond == CONTINUE:
        return x, 0.0
    held = low if x < low else x
    held = high if held > high else held
    return held, x - held if beyond == LINEAR else 0.0


@inline
def _b_splines(t: Array, degree: int, x: float, beyond: int, values: Array) -> int:
    """Fill in the degree + 1 B-splines that are not zero at x, and return the first one's number.

    B[i, d] = w[i, d] B[i, d - 1] + (1 - w[i + 1, d]) B[i + 1, d - 1],
    where w[i, d] = (x - t[i]) / (t[i + d] - t[i]): the Cox-de Boor recurrence.
    """
    n_pieces = len(t) - 2 * degree - 1
    x, further = _placed(x, t[unsigned(degree)], t[unsigned(degree + n_pieces)], beyond)
    piece = degree
    while n_pieces > 1:
        half = n_pieces >> 1
        piece += half * (t[unsigned(piece + half)] <= x)
        n_pieces -= half
    if t[unsigned(piece)] == t[unsigned(piece + 1)] and degree:
        for i in range(degree + 1):
            values[i] = 0.0
        return piece - degree
    values[0] = 1.0
    for d in range(1, degree + 1):
        # The last step is linear in x, with 1 / degree of the B-spline's slope.
        at = x + degree * further if d == degree else x
        carried = 0.0
        for i in range(d):
            left, right = t[unsigned(piece + i + 1 - d)], t[unsigned(piece + i + 1)]
            share = values[i] * (1 / (right - left))
            values[i] = carried + (right - at) * share
            carried = (at - left) * share
        values[unsigned(d)] = carried
    return piece - degree


@kernel
def fill_b_splines(
    X: Array, knots: Array, degree: int, beyond: int, end_shares: Array, values: Array, out: Array
) -> int:
    """Dense B-splines; natural ones, if `end_shares` has any. Those past `out` are left out."""
    width = out.shape[1] // X.shape[1]
    n_ends, n_functions = end_shares.shape[1] // 2, end_shares.shape[2]
    n_outside = 0
    for row in range(len(X)):
        target = out[row]
        for position in range(len(target)):
            target[position] = 0
        for column in range(X.shape[1]):
            x, t, at = np.float64(X[row, column]), knots[column], column * width
            if x != x:
                continue
            n_outside += (x < t[unsigned(degree)]) | (x > t[unsigned(len(t) - degree - 1)])
            first = _b_splines(t, degree, x, beyond, values) - n_ends
            for i in range(degree + 1):
                function = first + i
                if beyond == PERIODIC and function >= n_functions:
                    function -= n_functions
                if 0 <= function < width:
                    target[unsigned(at + function)] += values[i]
                elif function < 0 or function >= n_functions:
                    end = n_ends + (function if function < 0 else function - n_functions)
                    for inner in range(width):
                        target[at + inner] += values[i] * end_shares[column, end, inner]
    return n_outside


@kernel
def fill_stored_b_splines(
    X: Array, knots: Array, degree: int, beyond: int, values: Array, stored: Array, columns: Array
) -> int:
    """degree + 1 sparse entries for each value of X, with all of a column's B-splines numbered."""
    n_splines = knots.shape[1] - degree - 1
    n_outside = at = 0
    for row in range(len(X)):
        for column in range(X.shape[1]):
            x, t = np.float64(X[row, column]), knots[column]
            n_outside += (x < t[degree]) | (x > t[n_splines])
            first = column * n_splines + _b_splines(t, degree, x, beyond, values)
            for i in range(degree + 1):
                stored[at], columns[at] = values[i] if x == x else 0.0, first + i
                at += 1
    return n_outside


@inline
def _power(base: float, exponent: int, further: float) -> float:
    """base to the exponent, plus `further` times its slope."""
    result = base + exponent * further if exponent else 1.0
    for _ in range(exponent - 1):
        result *= base
    return result


@kernel
def fill_truncated_powers(
    X: Array, knots: Array, degree: int, beyond: int, lowest_power: int, out: Array
) -> int:
    n_outside = 0
    for row in range(len(X)):
        target, at = out[row], 0
        for column in range(X.shape[1]):
            x, t = np.float64(X[row, column]), knots[column]
            n_outside += (x < t[0]) | (x > t[-1])
            held, further = _placed(x, t[0], t[-1], beyond)
            for exponent in range(lowest_power, degree + 1):
                target[unsigned(at)] = _power(held, exponent, further) if x == x else 0.0
                at += 1
            for knot in range(1, len(t) - 1):
                power = _power(held - t[knot], degree, further)
                target[unsigned(at)] = power if held >= t[knot] else 0.0
                at += 1
    return n_outside
