"""A batch's way through the network, as each thread of a team runs it.

Threads take rows on the way forward and back. Each half of the batch then gives a gradient of its
own, so that two threads pass each other no units, which costs as much as computing them. Last,
threads take rows of the weights for the step. Their number changes no sum's order.
"""

from typing import Any, NamedTuple

from tenfold.core.arrays import Array
from tenfold.core.losses import softmax
from tenfold.core.row_losses import row_loss
from tenfold.learners.neural import batch_norm
from tenfold.learners.neural.activations import activate, drop
from tenfold.learners.neural.layout import TILE, Network
from tenfold.learners.neural.products import Factor, multiply
from tenfold.learners.neural.updates import Optimiser, Rule, transpose, update
from tenfold.native.elementary import exp, random_bits
from tenfold.native.jit import inline, kernel, stage, unsigned
from tenfold.native.simd import prefetch
from tenfold.native.team import meet

# Beside the codes of `row_loss`.
SOFTMAX, POISSON = -1, -2


class Design(NamedTuple):
    activation: int
    loss: int
    dropout: float
    normalises: bool


class Batches(NamedTuple):
    """Rows of X in their order, with their targets (rows, outputs) and weights in that order."""

    X: Array
    rows: Array
    y: Array
    shares: Array  # each row's weight, as a share of its batch's
    losses: Array  # filled in for each row
    edges: Array  # of the batches
    rates: Array  # for each batch
    penalties: Array
    first_step: int
    seed: int


class Seat(NamedTuple):
    thread: int
    n_threads: int  # 1, or an even number
    scores: Array  # (outputs, rows) of float64
    probabilities: Array
    scratch: Array  # (2, 256 or more) of float64
    masks: Array  # an int64 for each row of a product


@inline
def _part(count: int, multiple: int, index: int, n_parts: int) -> tuple[int, int]:
    n_units = (count + multiple - 1) // multiple
    first, last = n_units * index // n_parts, n_units * (index + 1) // n_parts
    return min(first * multiple, count), min(last * multiple, count)


@inline
def _share(count: int, multiple: int, seat: Seat) -> tuple[int, int]:
    return _part(count, multiple, seat.thread, seat.n_threads)


@inline
def units_of(start: int, row: int, layer: Any) -> slice:
    return slice(start + row * layer.stride, start + row * layer.stride + layer.n_out)


@kernel
def train(
    team: Array,
    seat: Seat,
    net: Network,
    design: Design,
    data: Batches,
    optimiser: Optimiser,
    rule: Rule,
) -> None:
    """Take a step for each batch."""
    layers, work = net.layers, net.work
    # The threads of one half are a crew.
    crew_size = (seat.n_threads + 1) // 2
    crew, place = seat.thread // crew_size, seat.thread % crew_size
    if not meet(team):
        return
    for batch in range(len(data.rates)):
        start, step = data.edges[batch], data.first_step + batch
        n_rows = data.edges[batch + 1] - start
        rows = _share(n_rows, TILE, seat)
        for layer in layers[1:]:
            transpose(net, layer, crew, _part(layer.n_in, 16, place, crew_size))
        if crew_size > 1:
            meet(team)
        gather(data.X, data.rows[start:], rows, work, layers[0])
        for index in range(len(layers) - 1):
            layer = layers[index]
            apply_weights(net, layer, rows, seat.masks)
            if design.normalises:
                meet(team)
                batch_norm.measure(work, layer, n_rows, _share(layer.n_out, 16, seat), step)
                meet(team)
            key = random_bits(data.seed, step * len(layers) + index)
            for row in range(*rows):
                if design.normalises:
                    batch_norm.normalise(net.weights, work, layer, row)
                units, slopes = (
                    work[units_of(layer.output, row, layer)],
                    work[units_of(layer.slope, row, layer)],
                )
                activate(design.activation, units, slopes)
                if design.dropout > 0:
                    drop(design.dropout, random_bits(key, row), units, slopes)
                work[layer.output + row * layer.stride + layer.n_out] = 1
        apply_weights(net, layers[-1], rows, seat.masks)
        _differentiate_loss(design.loss, data, start, rows, work, layers[-1], seat)

        for index in range(len(layers) - 2, -1, -1):
            layer = layers[index]
            _pass_back(work, layers[index + 1], layer, rows, crew, seat.masks)
            if design.normalises:
                meet(team)
                batch_norm.measure_deltas(work, layer, n_rows, _share(layer.n_out, 16, seat))
                meet(team)
                for row in range(*rows):
                    batch_norm.pass_back(net.weights, work, layer, row)
        if crew_size > 1:
            meet(team)
        for half in range(crew, 2, seat.n_threads // crew_size):
            for layer in layers:
                own = _part(layer.n_in + 1, TILE, place, crew_size)
                gradient = optimiser.gradient[half * len(net.weights) :]
                _find_gradient(work, layer, _part(n_rows, TILE, half, 2), own, gradient, seat.masks)
        meet(team)
        pace = data.rates[batch], data.penalties[batch], step
        for index in range(len(layers)):
            layer = layers[index]
            first, last = _share(layer.n_in + 1, 1, seat)
            if design.normalises and index < len(layers) - 1 and first <= layer.n_in < last:
                batch_norm.own_gradients(optimiser.gradient, work, layer, n_rows)
                last += 2
            update(net.weights, layer, (first, last), optimiser, rule, pace)
        meet(team)


@stage
def gather(X: Array, order: Array, rows: tuple[int, int], work: Array, layer: Any) -> None:
    width = layer.n_in
    for row in range(*rows):
        coming = order[min(row + 4, len(order) - 1)] * width
        for position in range(0, min(width, 128), 64 // X.itemsize):
            prefetch(X, coming + position)
        source, target = X[unsigned(order[row])], work[row * layer.in_stride :]
        for j in range(width):
            target[j] = source[j]
        target[width] = 1


@inline
def apply_weights(net: Network, layer: Any, rows: tuple[int, int], masks: Array) -> None:
    inputs = net.work[layer.input + rows[0] * layer.in_stride :]
    outputs = net.work[layer.output + rows[0] * layer.stride :]
    shape = rows[1] - rows[0], layer.n_in + 1, layer.n_out
    multiply(
        Factor(inputs, layer.in_stride, 1),
        net.weights[layer.weights :],
        outputs,
        layer.stride,
        shape,
        masks,
    )


@stage
def _differentiate_loss(
    loss: int, data: Batches, start: int, rows: tuple[int, int], work: Array, layer: Any, seat: Seat
) -> None:
    if loss == SOFTMAX:
        for row in range(*rows):
            scores = work[units_of(layer.output, row, layer)]
            for j in range(len(scores)):
                seat.scores[j, row - rows[0]] = scores[j]
        softmax(
            seat.scores, seat.probabilities, seat.scratch[0, : rows[1] - rows[0]], seat.scratch[1]
        )
    for row in range(*rows):
        scores, delta = (
            work[units_of(layer.output, row, layer)],
            work[units_of(layer.delta, row, layer)],
        )
        y, share, own, total = data.y[start + row], data.shares[start + row], row - rows[0], 0.0
        for j in range(len(scores)):
            if loss == SOFTMAX:
                value = (seat.scratch[0, own] - scores[j]) if y[0] == j else 0.0
                slope = seat.probabilities[j, own] - (y[0] == j)
            elif loss == POISSON:
                mean = exp(1.0 * scores[j] + 0.0)
                value, slope = mean - y[j] * scores[j], mean - y[j]
            else:
                value, slope = row_loss(loss, 0.0, y[j], 1.0 * scores[j])
            total, delta[j] = total + value, share * slope
        data.losses[start + row] = total


@stage
def _pass_back(
    work: Array, above: Any, layer: Any, rows: tuple[int, int], crew: int, masks: Array
) -> None:
    """δ = (δ above) Wᵀ × the activation's slope."""
    deltas = work[above.delta + rows[0] * above.stride :]
    out, shape = (
        work[layer.delta + rows[0] * layer.stride :],
        (rows[1] - rows[0], above.n_out, layer.n_out),
    )
    multiply(
        Factor(deltas, above.stride, 1),
        work[above.transposed + crew * above.n_out * above.in_stride :],
        out,
        layer.stride,
        shape,
        masks,
    )
    for row in range(*rows):
        delta, slopes = (
            work[units_of(layer.delta, row, layer)],
            work[units_of(layer.slope, row, layer)],
        )
        for j in range(len(delta)):
            delta[j] *= slopes[j]


@inline
def _find_gradient(
    work: Array,
    layer: Any,
    rows: tuple[int, int],
    own: tuple[int, int],
    gradient: Array,
    masks: Array,
) -> None:
    """inputsᵀ δ over these rows of the batch, for this thread's `own` rows of the weights."""
    inputs = Factor(work[layer.input + rows[0] * layer.in_stride + own[0] :], 1, layer.in_stride)
    deltas, out = (
        work[layer.delta + rows[0] * layer.stride :],
        gradient[layer.weights + own[0] * layer.stride :],
    )
    multiply(
        inputs, deltas, out, layer.stride, (own[1] - own[0], rows[1] - rows[0], layer.n_out), masks
    )
