"""Predicting with a network's plain matrices."""

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.shards import cut
from tenfold.learners.neural import passes
from tenfold.learners.neural.activations import ACTIVATIONS
from tenfold.learners.neural.layout import Network, zeros
from tenfold.learners.neural.weights import Weights
from tenfold.native.threads import Spares, parallel_map, stop_if_abandoned, thread_count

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
        passes.predict(own, kind, depth, *dense_rows(inputs, places, dtype), out[at], masks)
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
