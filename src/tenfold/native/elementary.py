"""exp, log and random bits as straight-line code, so that loops which call them vectorise."""

import math

import numpy as np

from tenfold.native.jit import inline, signed, unsigned
from tenfold.native.simd import clamp, fma, reinterpret

_LN2_HIGH, _LN2_LOW = 0.693145751953125, 1.4286068203094173e-06
# Adding this to a float rounds it to an integer, which then sits in the low bits.
ROUNDER = 1.5 * 2.0**52
ROUNDER_BITS = int(np.float64(ROUNDER).view(np.int64))
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(12, -1, -1)])
_ROUNDER_32 = np.float32(1.5 * 2.0**23)
# The quintic with the least relative error on ± log(2) / 2.
_EXP_SERIES_32 = np.array(
    [0.00829031265, 0.0418979303, 0.166676362, 0.499991495, 0.999999707, 1], np.float32
)
_ATANH_SERIES = np.array([2 / power for power in range(19, 0, -2)])


@inline
def exp(x: float) -> float:
    """e to the x, within 1e-15 of it, for x clamped to [-700, 700]."""
    x = -700.0 if x < -700.0 else x
    x = 700.0 if x > 700.0 else x
    rounded = fma(x, 1.4426950408889634, ROUNDER)
    doublings = rounded - ROUNDER
    rest = fma(doublings, -_LN2_LOW, fma(doublings, -_LN2_HIGH, x))
    series = _EXP_SERIES[0]
    for term in range(1, 13):
        series = fma(series, rest, _EXP_SERIES[term])
    bits = reinterpret(series, np.int64) + (reinterpret(rounded, np.int64) << 52)
    return reinterpret(bits, np.float64)


@inline
def exp32(x: np.float32) -> np.float32:
    """`exp` in float32, within 3e-7 of it, for x clamped to [-50, 50]."""
    x = clamp(x, -50.0, 50.0)
    rounded = fma(x, 1.4426950408889634, _ROUNDER_32)
    doublings = rounded - _ROUNDER_32
    rest = fma(doublings, -_LN2_LOW, fma(doublings, -_LN2_HIGH, x))
    series = _EXP_SERIES_32[0]
    for term in range(1, 6):
        series = fma(series, rest, _EXP_SERIES_32[term])
    bits = np.int32(reinterpret(series, np.int32) + (reinterpret(rounded, np.int32) << 23))
    return reinterpret(bits, np.float32)


@inline
def log(x: float) -> float:
    """The natural logarithm of a positive, normal x."""
    bits = reinterpret(x, np.int64)
    doublings = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = reinterpret(bits - (doublings << 52), np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = _ATANH_SERIES[0]
    for term in range(1, 10):
        series = fma(series, ratio * ratio, _ATANH_SERIES[term])
    exponent = reinterpret(doublings + ROUNDER_BITS, np.float64) - ROUNDER
    return fma(exponent, _LN2_HIGH + _LN2_LOW, series * ratio)


@inline
def random_bits(seed: int, counter: int) -> int:
    """63 random bits that depend only on the arguments (the SplitMix64 generator)."""
    bits = unsigned(seed) + (unsigned(counter) + unsigned(1)) * unsigned(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return signed((bits ^ (bits >> unsigned(31))) >> unsigned(1))
