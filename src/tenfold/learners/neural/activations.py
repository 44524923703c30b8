"""Activation functions with their slopes, and dropout, on one row of units."""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.elementary import exp, exp32
from tenfold.native.jit import inline, stage

ACTIVATIONS = ("identity", "relu", "leaky_relu", "logistic", "tanh", "elu", "silu")
_IDENTITY, _RELU, _LEAKY, _LOGISTIC, _TANH, _ELU, _SILU = range(7)
# Below 0, what is left of the slope of the first three.
_LEAKS = (1.0, 0.0, 0.01)


@stage
def activate(kind: int, units: Array, slopes: Array) -> None:
    """Replace each unit's z by f(z), and put f'(z) in `slopes`."""
    number = units.dtype.type
    one = number(1)
    if kind <= _LEAKY:
        leak = number(_LEAKS[kind])
        for j in range(len(units)):
            slope = one if units[j] > 0 else leak
            units[j], slopes[j] = units[j] * slope, slope
        return
    _exponentials(units, number(1 if kind == _ELU else -2 if kind == _TANH else -1), slopes)
    if kind == _ELU:
        for j in range(len(units)):
            z, e = units[j], slopes[j]
            units[j], slopes[j] = (z if z > 0 else e - one), (one if z > 0 else e)
    elif kind == _SILU:
        for j in range(len(units)):
            z, s = units[j], one / (one + slopes[j])
            units[j], slopes[j] = z * s, s + z * s * (one - s)
    else:
        # tanh(z) = 2 logistic(2 z) - 1.
        stretch = number(2 if kind == _TANH else 1)
        for j in range(len(units)):
            s = one / (one + slopes[j])
            units[j], slopes[j] = stretch * s + (one - stretch), stretch * stretch * s * (one - s)


@inline
def _exponentials(units: Array, factor: float, out: Array) -> None:
    if units.itemsize == 4:
        for j in range(len(units)):
            out[j] = exp32(np.float32(factor * units[j]))
    else:
        for j in range(len(units)):
            out[j] = exp(np.float64(factor * units[j]))


@stage
def drop(share: float, key: int, units: Array, slopes: Array) -> None:
    """Silence a random `share` of the units, and scale the rest so that the mean is as before."""
    word, number = np.uint32, units.dtype.type
    limit, kept, silent = word(share * 2.0**32), number(1 / (1 - share)), number(0)
    for j in range(len(units)):
        # Two rounds of a 32-bit mixer, which vectorises where a 64-bit one does not.
        bits = word(word(key) + word(j) * word(0x9E3779B9))
        bits = word(word(bits ^ (bits >> word(16))) * word(0x85EBCA6B))
        bits = word(word(bits ^ (bits >> word(13))) * word(0xC2B2AE35))
        factor = kept if bits >= limit else silent
        units[j], slopes[j] = units[j] * factor, slopes[j] * factor
