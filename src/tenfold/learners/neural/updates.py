"""Moving the weights along their gradient."""

from typing import Any, NamedTuple

from tenfold.core.arrays import Array
from tenfold.core.steps import adam_step, momentum_step
from tenfold.learners.neural.layout import Network
from tenfold.native.jit import inline, stage, unsigned
from tenfold.native.simd import prefetch

# MEASURE takes no step, and leaves the gradient.
ADAM, NESTEROV, MOMENTUM, MEASURE = range(4)
# The average's memory is about one part in this many of the steps so far.
_AVERAGE_PACE = 8
# Smaller numbers are flushed to 0: denormal ones are many times slower to compute with.
_TINY = 1e-18


class Rule(NamedTuple):
    kind: int
    beta_1: float  # or the momentum
    beta_2: float
    epsilon: float
    weight_decay: float


class Optimiser(NamedTuple):
    """Arrays like the weights. Those that the rule does not use are empty."""

    gradient: Array  # twice as long: one for each half of the batch
    first: Array  # Adam's mean gradient, the velocity, or where Nesterov's last step landed
    second: Array
    average: Array


@inline
def _flushed(x: Any, tiny: Any) -> Any:
    return x if not abs(x) < tiny else tiny - tiny


@stage
def update(
    weights: Array,
    layer: Any,
    rows: tuple[int, int],
    optimiser: Optimiser,
    rule: Rule,
    pace: tuple[float, float, int],
) -> None:
    """Step these rows of a layer, given the rate, the L2 penalty and the number of the step."""
    number, (rate, penalty, step) = weights.dtype.type, pace
    beta_1, beta_2, epsilon = number(rule.beta_1), number(rule.beta_2), number(rule.epsilon)
    tiny, one, size = number(_TINY), number(1), number(rate)
    if rule.kind == ADAM:
        # Both means start from 0, and fall short by these factors.
        size = number(
            rate * (1 - rule.beta_2 ** (step + 1.0)) ** 0.5 / (1 - rule.beta_1 ** (step + 1.0))
        )
    for row in range(*rows):
        at = layer.weights + row * layer.stride
        w, gradient = weights[at : at + layer.n_out], optimiser.gradient[at:]
        first, second = optimiser.first[at:], optimiser.second[at:]
        if row <= layer.n_in:
            other = gradient[len(weights) :]
            for j in range(len(w)):
                gradient[j] += other[j]
        # Biases, scales and shifts go unpenalised.
        l2 = number(penalty if row < layer.n_in else 0)
        kept = number(1 - rate * rule.weight_decay if row < layer.n_in else 1)
        if rule.kind == ADAM:
            for j in range(len(w)):
                slope = _flushed(gradient[j] + l2 * w[j], tiny)
                change, mean, square = adam_step(
                    slope, first[j], second[j], beta_1, beta_2, epsilon, one
                )
                first[j], second[j] = _flushed(mean, tiny), _flushed(square, tiny * tiny)
                w[j] = _flushed(kept * w[j] - size * change, tiny)
        elif rule.kind == NESTEROV:
            for j in range(len(w)):
                change = -size * (gradient[j] + l2 * w[j])
                w[j], first[j] = momentum_step(kept * w[j], first[j], change, beta_1, one - one)
        elif rule.kind == MOMENTUM:
            for j in range(len(w)):
                first[j] = _flushed(beta_1 * first[j] - size * (gradient[j] + l2 * w[j]), tiny)
                w[j] = kept * w[j] + first[j]
        else:
            for j in range(len(w)):
                gradient[j] += l2 * w[j]
        if len(optimiser.average):
            average, share = optimiser.average[at:], number(_AVERAGE_PACE / (step + _AVERAGE_PACE))
            for j in range(len(w)):
                average[j] = _flushed(average[j] + share * (w[j] - average[j]), tiny)


@stage
def transpose(net: Network, layer: Any, copy: int, rows: tuple[int, int]) -> None:
    """Bring these inputs' columns of one copy of Wᵀ up to date."""
    stride, out = layer.stride, net.work[layer.transposed + copy * layer.n_out * layer.in_stride :]
    for first in range(rows[0], rows[1], 16):
        weights, count = net.weights[layer.weights + first * stride :], min(16, rows[1] - first)
        # Another core has just written them, and they come sooner if asked for in order.
        for position in range(16 * stride, 32 * stride, 64 // out.itemsize):
            prefetch(weights, position)
        for column in range(layer.n_out):
            target = out[column * layer.in_stride + first :]
            for j in range(count):
                target[j] = weights[unsigned(j * stride + column)]
