"""Predicting with a network's plain matrices."""

from typing import Any

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.shards import cut
from tenfold.learners.neural.activations import ACTIVATIONS, activate
from tenfold.learners.neural.layout import Network, zeros
from tenfold.learners.neural.passes import apply_weights, gather, units_of
from tenfold.learners.neural.weights import Weights
from tenfold.native.jit import inline, kernel
from tenfold.native.simd import (
    add_any_order,
    fma,
    lane,
    lanes_of,
    load_line,
    select,
    splat_line,
    store,
)
from tenfold.native.threads import Spares, parallel_map, stop_if_abandoned, thread_count

_RELU = ACTIVATIONS.index("relu")
_ROWS_AT_A_TIME = 96
_BLOCK_CELLS, _SPARSE_COST = 1 << 18, 4
# Multiplications that repay waking a thread, and that one call may do before Ctrl-C is heard.
_LEAST_WORK, _MOST_WORK = 4e6, 2e9


def dense_rows(X: Matrix, rows: Array, dtype: np.dtype) -> tuple[Array, Array]:
    """A read-only C array that holds these rows, and their positions in it."""
    if not (isinstance(X, np.ndarray) and X.flags.c_contiguous and X.dtype == dtype):
        chosen = _chosen(X, rows) if isinstance(X, np.ndarray) else X[rows].toarray()
        X, rows = np.ascontiguousarray(chosen, dtype), np.arange(len(rows))
    view = X.view()
    view.setflags(write=False)
    return view, rows


def _chosen(X: Matrix, rows: Array) -> Matrix:
    if len(rows) > 1 and (rows[1:] != rows[:-1] + 1).any():
        return X[rows]
    return X if len(rows) == X.shape[0] else X[rows[0] : rows[-1] + 1]


def forward(weights: Weights, activation: str, X: Matrix, rows: Array, depth: int) -> Array:
    """The units of layer `depth`, from 1, for these rows of X."""
    layers, kind = weights.folded(), ACTIVATIONS.index(activation)
    (first, bias), is_sparse = layers[0], not isinstance(X, np.ndarray)
    # SciPy multiplies the stored entries, and the kernel goes on from there.
    if is_sparse:
        layers = [(first[:0], bias), *layers[1:]]
    widths, dtype = [0 if is_sparse else X.shape[1], *(len(b) for _, b in layers)], first.dtype
    net = Network.allocate(widths, min(len(rows), _ROWS_AT_A_TIME), dtype, learns=False)
    for matrix, (coef, bias) in zip(net.matrices(net.weights), layers, strict=True):
        matrix[:-3], matrix[-3] = coef, bias
    out = np.empty((len(rows), widths[depth]), dtype)
    spares = Spares(lambda: net._replace(work=zeros(len(net.work), dtype)))
    spares.give_back(net)

    def run(bounds: tuple[int, int]) -> None:
        stop_if_abandoned()
        own, at = spares.take(), slice(*bounds)
        inputs, places = X, rows[at]
        if is_sparse:
            inputs, places = _chosen(X, places) @ first, np.arange(len(places))
        masks = np.empty(_ROWS_AT_A_TIME, np.int64)
        _predict(own, kind, depth, *dense_rows(inputs, places, dtype), out[at], masks)
        spares.give_back(own)

    work = len(rows) * (
        len(net.weights) + is_sparse * _SPARSE_COST * widths[1] * X.size / X.shape[0]
    )
    n_blocks = max(
        min(thread_count(), work / _LEAST_WORK),
        work / _MOST_WORK,
        len(rows) * widths[is_sparse] / _BLOCK_CELLS,
    )
    parallel_map(run, cut(len(rows), max(1, int(n_blocks))))
    return out


@kernel
def _predict(
    net: Network, activation: int, n_layers: int, X: Array, rows: Array, out: Array, masks: Array
) -> None:
    """The units of layer `n_layers`, for as many rows at a time as the network holds.

    A first layer with no inputs has only its bias, and X holds its weighted sums.
    """
    layers, work, last = net.layers, net.work, net.layers[n_layers - 1]
    size = layers[0].output // layers[0].in_stride
    for start in range(0, len(rows), size):
        own = 0 * start, min(size, len(rows) - start)
        gather(X, rows[start:], own, work, layers[0])
        for index in range(n_layers):
            layer = layers[index]
            if index > 0 and layer.n_out == 1:
                _apply_one_column(net, layers[index - 1], layer, own[1])
            else:
                apply_weights(net, layer, own, masks)
            for row in range(0 if layer.n_in else own[1]):
                units, sums = work[units_of(layer.output, row, layer)], X[rows[start + row]]
                for j in range(len(units)):
                    units[j] += sums[j]
            if index < len(layers) - 1:
                _activate_rows(activation, work, layer, own[1])
        for row in range(own[1]):
            units, target = work[units_of(last.output, row, last)], out[start + row]
            for j in range(len(units)):
                target[j] = units[j]


@inline
def _activate_rows(activation: int, work: Array, layer: Any, n_rows: int) -> None:
    """Each row then ends in the 1 that meets the next layer's bias."""
    for row in range(n_rows):
        first = layer.output + row * layer.stride
        if activation == _RELU:
            # The usual case needs no slopes, and may run into the row's padding.
            for at in range(first, first + layer.n_out, lanes_of(work)):
                sums = load_line(work, at)
                store(work, at, select(sums > 0, sums, sums * 0))
        else:
            activate(activation, work[units_of(layer.output, row, layer)], work[layer.statistics :])
    for row in range(n_rows):
        work[layer.output + row * layer.stride + layer.n_out] = 1


@inline
def _apply_one_column(net: Network, below: Any, layer: Any, n_rows: int) -> None:
    """A single unit would fill one lane of a tile, so its sum runs along the row instead."""
    work, column = net.work, below.statistics + below.stride
    for term in range(below.stride):
        work[column + term] = (
            net.weights[layer.weights + term * layer.stride] if term <= layer.n_in else 0
        )
    for row in range(n_rows):
        sums, first = splat_line(work, 0), layer.input + row * layer.in_stride
        for term in range(0, layer.n_in + 1, lanes_of(work)):
            sums = fma(load_line(work, first + term), load_line(work, column + term), sums)
        total = lane(sums, 0)
        for place in range(1, lanes_of(work)):
            total = add_any_order(total, lane(sums, place))
        work[layer.output + row * layer.stride] = total
