"""Batch normalisation: y = scale ẑ + shift, where ẑ = (z - mean) / √(variance + ε) over the batch.

Statistics need all of the batch's rows, so threads take columns for them, and rows for the rest.
"""

from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.neural import layout
from tenfold.native.jit import inline, stage

EPSILON = 1e-5
_RUNNING_SHARE = 0.1


@inline
def _row(start: int, row: int, layer: Any, columns: tuple[int, int]) -> slice:
    at = start + row * layer.stride
    return slice(at + columns[0], at + columns[1])


@stage
def measure(work: Array, layer: Any, n_rows: int, columns: tuple[int, int], step: int) -> None:
    """The batch's mean and 1 / deviation of each column, which also move the running ones."""
    mean = work[_row(layer.statistics, layout.MEAN, layer, columns)]
    spread = work[_row(layer.statistics, layout.PRECISION, layer, columns)]
    running_mean = work[_row(layer.statistics, layout.RUNNING_MEAN, layer, columns)]
    running_variance = work[_row(layer.statistics, layout.RUNNING_VARIANCE, layer, columns)]
    each = work.dtype.type(1 / n_rows)
    for j in range(len(mean)):
        mean[j] = spread[j] = 0
    for row in range(n_rows):
        z = work[_row(layer.output, row, layer, columns)]
        for j in range(len(z)):
            mean[j] += z[j] * each
    for row in range(n_rows):
        z = work[_row(layer.output, row, layer, columns)]
        for j in range(len(z)):
            spread[j] += (z[j] - mean[j]) * (z[j] - mean[j])
    # The first batches are averaged evenly, so that no made-up start lingers.
    share = max(_RUNNING_SHARE, 1 / (step + 1))
    for j in range(len(mean)):
        running_mean[j] += share * (mean[j] - running_mean[j])
        running_variance[j] += share * (spread[j] / max(n_rows - 1, 1) - running_variance[j])
        spread[j] = 1 / np.sqrt(spread[j] * each + EPSILON)


@stage
def normalise(weights: Array, work: Array, layer: Any, row: int) -> None:
    columns, own = (0, layer.n_out), layer.weights + layer.n_in * layer.stride
    mean = work[_row(layer.statistics, layout.MEAN, layer, columns)]
    precision = work[_row(layer.statistics, layout.PRECISION, layer, columns)]
    scale = weights[_row(own, layout.SCALE, layer, columns)]
    shift = weights[_row(own, layout.SHIFT, layer, columns)]
    z, normalised = (
        work[_row(layer.output, row, layer, columns)],
        work[_row(layer.normalised, row, layer, columns)],
    )
    for j in range(len(z)):
        normalised[j] = (z[j] - mean[j]) * precision[j]
    for j in range(len(z)):
        z[j] = scale[j] * normalised[j] + shift[j]


@stage
def measure_deltas(work: Array, layer: Any, n_rows: int, columns: tuple[int, int]) -> None:
    """The batch's means of δ and of δ ẑ. Their sums are the shift's and the scale's slopes."""
    deltas = work[_row(layer.statistics, layout.MEAN_DELTA, layer, columns)]
    products = work[_row(layer.statistics, layout.MEAN_PRODUCT, layer, columns)]
    each = work.dtype.type(1 / n_rows)
    for j in range(len(deltas)):
        deltas[j] = products[j] = 0
    for row in range(n_rows):
        delta = work[_row(layer.delta, row, layer, columns)]
        normalised = work[_row(layer.normalised, row, layer, columns)]
        for j in range(len(delta)):
            deltas[j] += delta[j] * each
            products[j] += delta[j] * normalised[j] * each


@stage
def pass_back(weights: Array, work: Array, layer: Any, row: int) -> None:
    """From the slope δ by y to that by z: scale (δ - mean δ - ẑ mean δẑ) / deviation."""
    columns, own = (0, layer.n_out), layer.weights + layer.n_in * layer.stride
    deltas = work[_row(layer.statistics, layout.MEAN_DELTA, layer, columns)]
    products = work[_row(layer.statistics, layout.MEAN_PRODUCT, layer, columns)]
    precision = work[_row(layer.statistics, layout.PRECISION, layer, columns)]
    scale = weights[_row(own, layout.SCALE, layer, columns)]
    delta, normalised = (
        work[_row(layer.delta, row, layer, columns)],
        work[_row(layer.normalised, row, layer, columns)],
    )
    for j in range(len(delta)):
        delta[j] = scale[j] * precision[j] * (delta[j] - deltas[j] - normalised[j] * products[j])


@stage
def own_gradients(gradient: Array, work: Array, layer: Any, n_rows: int) -> None:
    columns, own = (0, layer.n_out), layer.weights + layer.n_in * layer.stride
    for parameter, statistic in (
        (layout.SCALE, layout.MEAN_PRODUCT),
        (layout.SHIFT, layout.MEAN_DELTA),
    ):
        means = work[_row(layer.statistics, statistic, layer, columns)]
        slopes = gradient[_row(own, parameter, layer, columns)]
        for j in range(len(means)):
            slopes[j] = means[j] * n_rows
