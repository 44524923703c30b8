"""The six Parzen kernels k(u), for u = distance / bandwidth: values, integrals and draws.

They are called windows here, to tell them from compiled kernels.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.density.base import log_ball_volume
from tenfold.native.elementary import exp
from tenfold.native.jit import inline, stage
from tenfold.native.simd import fma

NAMES = ("gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine")
_GAUSSIAN, _EXPONENTIAL, _TOPHAT, _EPANECHNIKOV, _LINEAR, _COSINE = range(6)
# sin(π t / 2) / t as a series in t², highest power first.
_SINE_SERIES = np.array(
    [(-1) ** j * (math.pi / 2) ** (2 * j + 1) / math.factorial(2 * j + 1) for j in range(10)][::-1]
)


class Window(NamedTuple):
    code: int
    bandwidth: float
    squared: float  # the least squared distance whose root reaches the bandwidth

    @classmethod
    def named(cls, name: str, bandwidth: float) -> Self:
        bandwidth = float(bandwidth)
        if not 1e-150 <= bandwidth <= 1e150:
            raise ValueError(
                f"The bandwidth must be from 1e-150 to 1e150; got {bandwidth}. Scale the columns."
            )
        squared = bandwidth * bandwidth
        while math.sqrt(math.nextafter(squared, 0)) >= bandwidth:
            squared = math.nextafter(squared, 0)
        return cls(NAMES.index(name), bandwidth, squared)

    def log_integral(self, d: int) -> float:
        """Of k(‖x‖ / h) over d dimensions: hᵈ × the unit ball's volume × ∫ k(u) d uᵈ⁻¹ du."""
        if self.code == _GAUSSIAN:
            radial = d / 2 * math.log(2) + math.lgamma(d / 2 + 1)
        elif self.code == _EXPONENTIAL:
            radial = math.lgamma(d + 1)
        elif self.code == _COSINE:
            radial = math.log(_cosine_integral(d))
        else:
            plain = {_TOPHAT: 1, _EPANECHNIKOV: 2 / (d + 2), _LINEAR: 1 / (d + 1)}
            radial = math.log(plain[self.code])
        return d * math.log(self.bandwidth) + log_ball_volume(d) + radial

    def draw(self, rng: np.random.RandomState, count: int, d: int) -> Array:
        """Offsets from a centre, with this window as their density."""
        offsets = rng.standard_normal((count, d))
        if self.code != _GAUSSIAN:
            radii = _draw_radii(self.code, rng, count, d)
            offsets *= (radii / np.linalg.norm(offsets, axis=1))[:, None]
        return offsets * self.bandwidth


def _cosine_integral(d: int) -> float:
    """Σ (-1)ʲ (π/2)²ʲ⁺¹ d! / (d + 2j + 1)!, which loses no digits in any dimension."""
    total, term = 0.0, math.pi / 2 / (d + 1)
    for step in range(2, 26, 2):
        total += term
        term *= -((math.pi / 2) ** 2) / ((d + step) * (d + step + 1))
    return total


def _draw_radii(code: int, rng: np.random.RandomState, count: int, d: int) -> Array:
    """Draws with a density in proportion to k(u) uᵈ⁻¹."""
    if code == _EXPONENTIAL:
        return rng.gamma(d, size=count)
    if code in (_TOPHAT, _LINEAR):
        return rng.beta(d, 1 if code == _TOPHAT else 2, count)
    radii = np.sqrt(rng.beta(d / 2, 2, count))
    if code == _COSINE and count:
        # The cosine lies just under Epanechnikov's parabola, so few draws are rejected.
        rejected = rng.random_sample(count) * (1 - radii**2) > np.cos(np.pi / 2 * radii)
        radii[rejected] = _draw_radii(code, rng, int(rejected.sum()), d)
    return radii


@inline
def is_endless(window: Window) -> bool:
    """Whether k(u) = exp(-decay), which is never 0."""
    return window.code <= _EXPONENTIAL


@stage
def to_decays(window: Window, values: Array) -> None:
    """Turn squared distances into -log k(u), for an endless window."""
    if window.code == _GAUSSIAN:
        factor = 0.5 / window.squared
        for j in range(len(values)):
            values[j] *= factor
    else:
        factor = 1 / window.bandwidth
        for j in range(len(values)):
            values[j] = math.sqrt(values[j]) * factor


@inline
def faded(decay: float, shift: float) -> float:
    """k(u) exp(shift). With a shift near the least decay, far points do not underflow."""
    return exp(shift - decay)


@stage
def to_heights(window: Window, values: Array) -> None:
    """Turn squared distances into k(u), for a window that ends at u = 1."""
    code, bandwidth, squared = window
    if code == _TOPHAT:
        for j in range(len(values)):
            values[j] = 1.0 if values[j] < squared else 0.0
    elif code == _EPANECHNIKOV:
        for j in range(len(values)):
            values[j] = max(squared - values[j], 0.0) * (1 / squared)
    else:
        for j in range(len(values)):
            values[j] = max(bandwidth - math.sqrt(values[j]), 0.0) * (1 / bandwidth)
    if code == _COSINE:
        # cos(π u / 2) = sin(π (1 - u) / 2), which keeps its digits at the window's edge.
        for j in range(len(values)):
            rest, series = values[j], _SINE_SERIES[0]
            for term in range(1, 10):
                series = fma(series, rest * rest, _SINE_SERIES[term])
            values[j] = series * rest
