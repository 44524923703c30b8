"""Each point's distance to its k-th nearest neighbour in the plane, in the maximum norm.

A k-d tree halves the points along the longer side of their box. Node 1 is the root, node i has
children 2i and 2i + 1, and all leaves lie at the same depth.
"""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.jit import inline, kernel, signed, unsigned

_LEAF_POINTS = 16


def neighbour_distances(points: Array, orders: Array, k: int) -> Array:
    """`points` has shape (2, n), with n > k. `orders` sorts each of its rows, and is used up."""
    n_points = points.shape[1]
    depth = ((n_points - 1) // _LEAF_POINTS).bit_length()
    boxes, spans = np.empty((2 << depth, 2, 2)), np.empty((2 << depth, 2), np.int64)
    _build(points, orders, boxes, spans, np.empty(n_points, np.int64), np.empty(n_points, np.uint8))
    x, y = points[0][orders[0]], points[1][orders[0]]
    found, distances = np.empty(n_points), np.empty(n_points)
    # Padding keeps each thread's scratch in cache lines of its own.
    nearest, pending = np.empty(k + 17)[8:-8], np.empty(2 * depth + 18, np.int64)[8:]
    _search(x, y, boxes, spans, nearest, pending, found)
    distances[orders[0]] = found
    return distances


@kernel
def _build(
    points: Array, orders: Array, boxes: Array, spans: Array, spare: Array, is_late: Array
) -> None:
    spans[1, 0], spans[1, 1] = 0, points.shape[1]
    for node in range(1, len(spans)):
        start, stop, box = spans[node, 0], spans[node, 1], boxes[node]
        for axis in range(2):
            box[axis, 0] = points[axis, orders[axis, start]]
            box[axis, 1] = points[axis, orders[axis, stop - 1]]
        if 2 * node >= len(spans):
            continue
        middle, axis = (start + stop) // 2, int(box[1, 1] - box[1, 0] > box[0, 1] - box[0, 0])
        spans[2 * node, 0], spans[2 * node, 1] = start, middle
        spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop
        along, across = orders[axis, start:stop], orders[1 - axis, start:stop]
        for at in range(len(along)):
            is_late[unsigned(along[at])] = at >= middle - start
        n_early = n_late = 0
        for at in range(len(across)):
            point = across[at]
            across[unsigned(n_early)] = spare[unsigned(n_late)] = point
            late = signed(is_late[unsigned(point)])
            n_early, n_late = n_early + 1 - late, n_late + late
        for at in range(n_late):
            across[unsigned(n_early + at)] = spare[at]


@inline
def _gap(box: Array, x: float, y: float) -> float:
    return max(max(box[0, 0] - x, x - box[0, 1]), max(box[1, 0] - y, y - box[1, 1]))


@inline
def _offer(nearest: Array, distance: float) -> None:
    """Merge a distance into the sorted list of the smallest."""
    for rank in range(len(nearest)):
        held = nearest[rank]
        nearest[rank] = distance if distance < held else held
        distance = held if distance < held else distance


@kernel
def _search(
    xs: Array, ys: Array, boxes: Array, spans: Array, nearest: Array, pending: Array, found: Array
) -> None:
    """`nearest` has k + 1 places, since each point finds itself too."""
    first_leaf, last = len(spans) // 2, unsigned(len(nearest) - 1)
    for leaf in range(first_leaf, len(spans)):
        for point in range(spans[leaf, 0], spans[leaf, 1]):
            x, y = xs[point], ys[point]
            for rank in range(len(nearest)):
                nearest[rank] = np.inf
            # Search the point's own leaf, and then the sibling of each node above it.
            pending[0], n_pending, ancestor = leaf, 1, leaf
            while n_pending or ancestor > 1:
                if n_pending:
                    n_pending -= 1
                    node = pending[unsigned(n_pending)]
                else:
                    node, ancestor = ancestor ^ 1, ancestor >> 1
                if _gap(boxes[unsigned(node)], x, y) >= nearest[last]:
                    continue
                if node < first_leaf:
                    later = _gap(boxes[2 * node], x, y) < _gap(boxes[2 * node + 1], x, y)
                    pending[n_pending] = 2 * node + later
                    pending[n_pending + 1] = 2 * node + 1 - later
                    n_pending += 2
                    continue
                for other in range(spans[node, 0], spans[node, 1]):
                    _offer(nearest, max(abs(xs[unsigned(other)] - x), abs(ys[unsigned(other)] - y)))
            found[point] = nearest[last]
