"""Building a k-d tree, as plain arrays that kernels can walk.

The tree is complete and numbered like a heap: node i has the children 2i + 1 and 2i + 2, and the
nodes from `len(starts) // 2` on are leaves. A node is cut near the median of its widest coordinate,
with ties broken by row, so no node is empty and equal rows cannot unbalance it. Every node starts
at a multiple of `BLOCK` rows.
"""

import numpy as np

from tenfold.core.arrays import Array, read_only
from tenfold.native.jit import inline, kernel, signed, stage, unsigned
from tenfold.native.threads import parallel_map

BLOCK = 8
_SAMPLE = 32
# A thread's share of the building is a subtree of at most this many values.
_TASK_VALUES = 1 << 18


def arrange(X: Array, leaf_size: int) -> tuple[Array, Array, Array, Array, Array]:
    """The tree of X's finite rows, as order, starts, ends, lows and highs.

    Node i holds the rows `order[starts[i]:ends[i]]`, which lie between `lows[i]` and `highs[i]`.
    A leaf holds at most `leaf_size`, a multiple of 16, of them.
    """
    X = read_only(np.ascontiguousarray(X))
    depth = ((len(X) - 1) // max(leaf_size - leaf_size % BLOCK, 2 * BLOCK)).bit_length()
    starts, ends = _node_ranges(len(X), depth)
    order, keys = np.arange(len(X)), np.empty(len(X))
    lows, highs = np.empty((2, len(starts), X.shape[1]), X.dtype)
    top = min(depth, (X.size // _TASK_VALUES).bit_length())

    def cut(level: int, n_levels: int) -> None:
        parallel_map(
            lambda node: _cut_subtree(X, order, keys, starts, ends, lows, highs, node, n_levels),
            range(2**level - 1, 2 ** (level + 1) - 1),
        )

    for level in range(top):
        cut(level, 1)
    cut(top, depth - top + 1)
    _join_boxes(lows, highs)
    return order, starts, ends, lows, highs


def _node_ranges(n_rows: int, depth: int) -> tuple[Array, Array]:
    n_blocks = -(-n_rows // BLOCK)
    edges = [np.arange(2**level + 1) * n_blocks >> level for level in range(depth + 1)]
    starts = np.concatenate([each[:-1] for each in edges])
    ends = np.concatenate([each[1:] for each in edges])
    return starts * BLOCK, np.minimum(ends * BLOCK, n_rows)


@kernel
def _cut_subtree(
    X: Array,
    order: Array,
    keys: Array,
    starts: Array,
    ends: Array,
    lows: Array,
    highs: Array,
    root: int,
    n_levels: int,
) -> None:
    """Cut the nodes of `n_levels` levels from `root` down, and measure the leaves among them."""
    for level in range(n_levels):
        for node in range(((root + 1) << level) - 1, ((root + 2) << level) - 1):
            start, end = starts[node], ends[node]
            rows, is_leaf = order[start:end], node >= len(starts) // 2
            step = 1 if is_leaf else max(1, len(rows) // _SAMPLE)
            axis = _measure_box(X, rows, step, lows[node], highs[node])
            if is_leaf:
                continue
            if step > 1 and lows[node, axis] == highs[node, axis]:
                axis = _measure_box(X, rows, signed(1), lows[node], highs[node])
            values = keys[start:end]
            for i in range(len(rows)):
                values[i] = X[unsigned(rows[i]), unsigned(axis)]
            _select(values, rows, ends[2 * node + 1] - start)


@stage
def _measure_box(X: Array, rows: Array, step: int, low: Array, high: Array) -> int:
    """Fit the box to every `step`th row, and return its widest coordinate."""
    widest = 0
    for k in range(X.shape[1]):
        least = most = X[rows[0], k]
        for i in range(0, len(rows), step):
            value = X[unsigned(rows[unsigned(i)]), k]
            least, most = min(least, value), max(most, value)
        low[k], high[k] = least, most
        if most - least > high[widest] - low[widest]:
            widest = k
    return widest


@stage
def _select(keys: Array, rows: Array, count: int) -> None:
    """Move the `count` smallest pairs of key and row to the front: quickselect, branch-free."""
    low, high, draw = 0, len(rows) - 1, len(rows)
    while low < count <= high:
        draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
        third = (high - low) // 3
        first = low + (draw * (third + 1) >> 31)
        _swap(keys, rows, _middle(keys, first, first + third, first + 2 * third), high)
        pivot_key, pivot_row, below = keys[high], rows[high], unsigned(low)
        for i in range(unsigned(low), unsigned(high)):
            key, row = keys[i], rows[i]
            _swap(keys, rows, i, below)
            below += unsigned((key < pivot_key) | ((key == pivot_key) & (row < pivot_row)))
        _swap(keys, rows, below, high)
        place = signed(below)
        low, high = (place + 1, high) if place < count else (low, place - 1)


@inline
def _middle(keys: Array, a: int, b: int, c: int) -> int:
    if (keys[a] <= keys[b]) == (keys[b] <= keys[c]):
        return b
    return c if (keys[a] <= keys[b]) == (keys[a] <= keys[c]) else a


@inline
def _swap(keys: Array, rows: Array, a: int, b: int) -> None:
    keys[a], keys[b], rows[a], rows[b] = keys[b], keys[a], rows[b], rows[a]


@kernel
def _join_boxes(lows: Array, highs: Array) -> None:
    for node in range(len(lows) // 2 - 1, -1, -1):
        for k in range(lows.shape[1]):
            lows[node, k] = min(lows[2 * node + 1, k], lows[2 * node + 2, k])
            highs[node, k] = max(highs[2 * node + 1, k], highs[2 * node + 2, k])
