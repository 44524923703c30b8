"""Linkage from the distances between all pairs of rows.

A chain runs from a cluster to its nearest, and on to that one's nearest, until two are each
other's. Those merge, and the rest of the chain stays valid. The merged cluster's distance to
another follows from its parts': the larger, their mean weighted by size, or Ward's rule.
"""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.pairwise import Pairwise
from tenfold.learners.cluster.dendrogram import Merges
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.simd import prefetch
from tenfold.native.threads import parallel_map, stop_if_abandoned

# Distances that one call may read before Ctrl-C is heard.
_MOST_READS = 1 << 24
_AHEAD = 24
_LINKAGES = ("complete", "average", "ward")
_COMPLETE, _AVERAGE = range(2)


def by_chain(pairwise: Pairwise, linkage: str) -> Merges:
    n_rows, rule = pairwise.count, _LINKAGES.index(linkage)
    alive = np.arange(n_rows)
    # The distance between i < j is at offset[i] + j.
    offset = alive * (2 * n_rows - alive - 3) // 2 - 1
    table = _upper_triangle(pairwise, offset), offset
    merges = Merges.empty(n_rows - 1)
    size, chain, length = np.ones(n_rows), np.empty(n_rows + 1, np.intp), 0
    step = _MOST_READS // n_rows + 1
    for start in range(0, n_rows - 1, step):
        stop_if_abandoned()
        some = tuple(part[start : start + step] for part in merges)
        length = _follow(table, rule, alive[: n_rows - start], size, chain, length, some)
    return merges


def _upper_triangle(pairwise: Pairwise, offset: Array) -> Array:
    n_rows = pairwise.count
    triangle = np.empty(n_rows * (n_rows - 1) // 2)

    def run(start: int) -> None:
        rows = np.arange(start, min(start + pairwise.block_rows, n_rows))
        _store(np.ascontiguousarray(pairwise.block(rows, start)), start, offset, triangle)

    parallel_map(run, range(0, n_rows, pairwise.block_rows))
    return triangle


@inline
def _place(offset: Array, a: int, b: int) -> int:
    return unsigned(offset[unsigned(min(a, b))] + max(a, b))


@inline
def _nearest(table: tuple, alive: Array, tip: int, previous: int) -> tuple[int, float]:
    """The previous link wins ties, so that the chain cannot run in a circle."""
    triangle, offset = table
    nearest, least = previous, triangle[_place(offset, tip, previous)]
    for at in range(len(alive)):
        prefetch(triangle, _place(offset, tip, alive[unsigned(min(at + _AHEAD, len(alive) - 1))]))
        other = alive[at]
        if other != tip and triangle[_place(offset, tip, other)] < least:
            nearest, least = other, triangle[_place(offset, tip, other)]
    return nearest, least


@inline
def _to_union(
    rule: int, a: float, b: float, between: float, sizes: tuple[float, float], own: float
) -> float:
    """Lance and Williams: a cluster's distance to the union of two, from those to each."""
    if rule == _COMPLETE:
        return max(a, b)
    total = sizes[0] + sizes[1]
    if rule == _AVERAGE:
        return a + sizes[1] / total * (b - a)
    squares = (sizes[0] + own) * a * a + (sizes[1] + own) * b * b - own * between * between
    return max(np.sqrt(squares / (total + own)), between)


@kernel
def _store(distances: Array, start: int, offset: Array, triangle: Array) -> None:
    """Rows from `start` on, against the points from `start` on."""
    for row in range(len(distances)):
        values, target = (
            distances[row, row + 1 :],
            triangle[offset[start + row] + start + row + 1 :],
        )
        for other in range(len(values)):
            target[other] = values[other]


@inline
def _absorb(table: tuple, rule: int, alive: Array, size: Array, kept: int, gone: int) -> None:
    """Update the distances to `kept`, and close the gap that `gone` leaves among the living."""
    triangle, offset = table
    sizes, between, count = (size[kept], size[gone]), triangle[_place(offset, kept, gone)], 0
    size[kept] += size[gone]
    for at in range(len(alive)):
        ahead, other = alive[unsigned(min(at + _AHEAD, len(alive) - 1))], alive[at]
        prefetch(triangle, _place(offset, kept, ahead))
        prefetch(triangle, _place(offset, gone, ahead))
        alive[unsigned(count)] = other
        count += other != gone
        if other != gone and other != kept:
            place = _place(offset, kept, other)
            a, b = triangle[place], triangle[_place(offset, gone, other)]
            triangle[place] = _to_union(rule, a, b, between, sizes, size[other])


@kernel
def _follow(
    table: tuple, rule: int, alive: Array, size: Array, chain: Array, length: int, merges: tuple
) -> int:
    """Fill `merges`, and return the length of the chain that is left."""
    left, right, height = merges
    for merge in range(len(left)):
        if length == 0:
            chain[0], length = alive[0], 1
        while True:
            tip = chain[length - 1]
            previous = chain[length - 2] if length > 1 else alive[int(alive[0] == tip)]
            nearest, least = _nearest(table, alive, tip, previous)
            if length > 1 and nearest == previous:
                break
            chain[length] = nearest
            length += 1
        length -= 2
        left[merge], right[merge], height[merge] = tip, nearest, least
        _absorb(table, rule, alive, size, max(tip, nearest), min(tip, nearest))
        alive = alive[:-1]
    return length
