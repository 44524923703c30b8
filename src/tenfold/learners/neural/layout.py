"""Where a network's numbers lie in its flat arrays.

Every matrix is row-major, with rows of an odd number of cache lines (so that a column does not
crowd into a few cache sets) and with spare rows up to a whole tile. A layer's parameters are one
matrix: a row for each input, then the bias, then batch normalisation's scale and shift. Its input
ends in a constant 1, so that the bias needs no code of its own.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array, aligned_empty, round_up
from tenfold.core.memory import refuse_too_large

TILE = 6
BIAS, SCALE, SHIFT = range(3)
# The rows of a layer's statistics: of this batch, of its gradient, and the running ones.
MEAN, PRECISION, MEAN_DELTA, MEAN_PRODUCT, RUNNING_MEAN, RUNNING_VARIANCE = range(6)

LAYER = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("n_in", "n_out", "in_stride", "stride"),
            "weights",  # in the arrays of parameters
            # In `work`:
            *("input", "output", "transposed", "delta", "slope", "normalised", "statistics"),
        )
    ]
)


class Network(NamedTuple):
    layers: Array  # of LAYER
    weights: Array
    work: Array

    @classmethod
    def allocate(cls, widths: Sequence[int], n_rows: int, dtype: Any, learns: bool) -> Self:
        """Zeros, for `n_rows` at a time. Unless it `learns`, it can only go forward."""
        lanes, n_rows = 64 // np.dtype(dtype).itemsize, round_up(n_rows, TILE)
        strides = [(-(-(width + TILE) // lanes) | 1) * lanes for width in widths]
        layers: list[tuple[int, ...]] = []
        n_weights, at, end = 0, 0, n_rows * strides[0]
        for (n_in, n_out), (in_stride, stride) in zip(
            pairwise(widths), pairwise(strides), strict=True
        ):
            block = n_rows * stride
            # Each half of a batch has a copy.
            transposed = 2 * n_out * in_stride * bool(layers)
            sizes = [
                block,
                *(size * learns for size in (transposed, block, block, block)),
                6 * stride,
            ]
            starts = [end := end + size for size in (0, *sizes)][:-1]
            layers.append((n_in, n_out, in_stride, stride, n_weights, at, *starts))
            at, n_weights = starts[0], n_weights + (n_in + 1 + TILE) * stride
        refuse_too_large(
            (end + n_weights * (7 if learns else 1)) * np.dtype(dtype).itemsize,
            "This network",
            "Use narrower layers, or a smaller batch_size.",
        )
        return cls(np.array(layers, LAYER), zeros(n_weights, dtype), zeros(end, dtype))

    def matrices(self, flat: Array) -> list[Array]:
        """Each layer's part of the weights or of an array like them, as (inputs + 3, outputs)."""
        return [
            flat[start : start + (n_in + 3) * stride].reshape(-1, stride)[:, :n_out]
            for n_in, n_out, _, stride, start, *_ in self.layers.tolist()
        ]

    def block(self, layer: int, name: str, n_rows: int) -> Array:
        """The first rows of one of a layer's matrices that has a column for each output."""
        record = self.layers[layer]
        start, stride = record[name], record["stride"]
        return self.work[start : start + n_rows * stride].reshape(-1, stride)[:, : record["n_out"]]


def zeros(size: int, dtype: Any) -> Array:
    array = aligned_empty((size,), dtype)
    array.fill(0)
    return array
