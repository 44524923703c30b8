"""Searching a k-d tree, depth first, the nearer child first.

The key to a box is summed just as the key to a point is, and rounding keeps order, so no point in a
box is nearer than the box: pruning is exact.
"""

import numpy as np

from tenfold.core.arrays import Array, aligned_empty
from tenfold.core.kd_tree import BLOCK, arrange
from tenfold.learners.neighbors.found import Found, bound, keep, would_keep
from tenfold.learners.neighbors.measures import CHEBYSHEV, EUCLIDEAN, MANHATTAN, Measure
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.simd import fma, lane, load, lowest_bit, mask_bits, select, splat
from tenfold.native.threads import parallel_map

TREE_KINDS = (EUCLIDEAN, MANHATTAN, CHEBYSHEV)
_LEAF_ROWS = 64
_DEEPEST = 64
_GATHERED_ROWS = 1 << 14


class TreeIndex:
    def __init__(self, X: Array, measure: Measure) -> None:
        self.measure, self.shape = measure, X.shape
        self.cost = min(X.size, 500 << X.shape[1])
        order, starts, ends, lows, highs = arrange(X, _LEAF_ROWS)
        # Siblings lie side by side, to be measured together: (parent, coordinate, side, child).
        sides = np.stack([lows[1:], highs[1:]], axis=-1).reshape(-1, 2, X.shape[1], 2)
        boxes = np.ascontiguousarray(sides.transpose(0, 2, 3, 1), np.float64)
        self._tree = _panels(X, order), order, starts, ends, _first_rows(order, starts), boxes

    def search(self, queries: Array, found: Found) -> None:
        stack = np.empty(_DEEPEST, np.int64), np.empty(_DEEPEST)
        _walk(self.measure.kind, *self._tree, *stack, queries, found)


def _panels(X: Array, order: Array) -> Array:
    """The rows in order, as (blocks, coordinates, `BLOCK`). The last block is padded."""
    panels = aligned_empty((-(-len(X) // BLOCK), X.shape[1], BLOCK), np.float64)

    def gather(start: int) -> None:
        part = panels[start // BLOCK : (start + _GATHERED_ROWS) // BLOCK]
        rows = np.resize(order[start : start + _GATHERED_ROWS], (len(part), BLOCK))
        part[:] = X.take(rows, axis=0).transpose(0, 2, 1)

    parallel_map(gather, range(0, len(X), _GATHERED_ROWS))
    return panels


def _first_rows(order: Array, starts: Array) -> Array:
    """The lowest index in each node, which lets a search skip rows that could only tie and lose."""
    levels = [np.minimum.reduceat(order, starts[len(starts) // 2 :])]
    while len(levels[-1]) > 1:
        levels.append(np.minimum(levels[-1][::2], levels[-1][1::2]))
    return np.concatenate(levels[::-1])


@kernel
def _walk(
    kind: int,
    panels: Array,
    order: Array,
    starts: Array,
    ends: Array,
    firsts: Array,
    boxes: Array,
    waiting: Array,
    waiting_keys: Array,
    queries: Array,
    found: Found,
) -> None:
    for query in range(len(queries)):
        x, n_waiting = queries[query], 1
        waiting[0], waiting_keys[0] = 0, 0.0
        while n_waiting:
            n_waiting -= 1
            node, key = waiting[unsigned(n_waiting)], waiting_keys[unsigned(n_waiting)]
            while would_keep(found, query, key, firsts[unsigned(node)]):
                if node >= len(boxes):
                    _scan_leaf(kind, panels, order, starts[node], ends[node], x, found, query)
                    break
                left, right = _keys_to_children(kind, boxes, node, x)
                child = 2 * node + 1
                right_is_nearer = right < left
                if left == right:
                    right_is_nearer = firsts[child + 1] < firsts[child]
                waiting[unsigned(n_waiting)] = child + 1 - right_is_nearer
                waiting_keys[unsigned(n_waiting)] = max(left, right)
                n_waiting += max(left, right) <= bound(found, query)
                node, key = child + right_is_nearer, min(left, right)


@inline
def _keys_to_children(kind: int, boxes: Array, node: int, x: Array) -> tuple[float, float]:
    keys = zero = splat(0.0, 2)
    for k in range(len(x)):
        at = (node * len(x) + k) * 4
        gap = _larger(load(boxes, at, 2) - x[k], x[k] - load(boxes, at + 2, 2))
        keys = _add_gap(kind, keys, _larger(gap, zero))
    return lane(keys, 0), lane(keys, 1)


@inline
def _scan_leaf(
    kind: int, panels: Array, order: Array, start: int, end: int, x: Array, found: Found, query: int
) -> None:
    for first in range(start, end, BLOCK):
        keys = splat(0.0, BLOCK)
        for k in range(len(x)):
            keys = _add_gap(kind, keys, load(panels, first * len(x) + k * BLOCK, BLOCK) - x[k])
        near = mask_bits(bound(found, query) >= keys) & ((1 << min(end - first, BLOCK)) - 1)
        while near:
            place = lowest_bit(near)
            near &= near - 1
            key, index = lane(keys, place), order[unsigned(first + place)]
            if would_keep(found, query, key, index):
                keep(found, query, key, index)


@inline
def _add_gap(kind: int, keys: Array, gap: Array) -> Array:
    if kind == EUCLIDEAN:
        return fma(gap, gap, keys)
    size = _larger(gap, 0.0 - gap)
    return keys + size if kind == MANHATTAN else _larger(keys, size)


@inline
def _larger(a: Array, b: Array) -> Array:
    return select(a > b, a, b)
