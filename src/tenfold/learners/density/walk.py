"""Sums of a window over many points, by a walk down a k-d tree.

A node whose nearest and farthest corners give nearly the same height is settled at once, as its
weight times their mean; that drops what is out of reach, and takes in what a tophat covers whole.
The other leaves are summed a tile at a time. Queries walk in blocks, but each has its own course,
so its sum does not depend on the others.
"""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.distances import (
    SQUARED_DISTANCE,
    TILE_ROWS,
    empty_tile,
    fill_tile,
    panels_per_tile,
)
from tenfold.core.kd_tree import BLOCK
from tenfold.learners.density.windows import Window, faded, is_endless, to_decays, to_heights
from tenfold.native.jit import inline, kernel, signed, stage
from tenfold.native.simd import (
    add_any_order,
    clamp,
    fma,
    largest_lane,
    load,
    lowest_bit,
    select,
    splat,
    store,
)

QUERIES = 48  # in a block; one bit of a mask each
_HUGE = 1e300
# A query's sum is TOTAL × exp(-SHIFT), and is known to be at least FLOOR × exp(-SHIFT).
_TOTAL, _SHIFT, _FLOOR = range(3)


class PointTree(NamedTuple):
    panels: Array
    weights: Array  # of the points, with 0 for the last panel's padding
    first_panels: Array
    last_panels: Array
    lows: Array
    highs: Array
    masses: Array  # of the nodes


class Job(NamedTuple):
    window: Window
    tolerance: float
    leave_out: bool


class Scratch(NamedTuple):
    columns: Array  # (coordinates, queries)
    chosen: Array  # (queries, coordinates)
    members: Array
    tile: Array
    bounds: Array  # each query's nearest corner, then its farthest
    state: Array
    stack: Array

    @classmethod
    def of_width(cls, width: int) -> "Scratch":
        return cls(
            np.zeros((width, QUERIES)),
            np.empty((QUERIES, width)),
            np.empty(QUERIES, np.int64),
            empty_tile(np.dtype(np.float64)),
            np.zeros(2 * QUERIES),
            np.empty((3, QUERIES)),
            np.empty((64, 2), np.int64),
        )


@kernel
def find_homes(tree: PointTree, rows: Array, homes: Array) -> None:
    """A leaf near each row, found by always taking the nearer child."""
    for row in range(len(rows)):
        node = 0
        while node < len(tree.masses) // 2:
            node, left, right = 2 * node + 1, 0.0, 0.0
            for k in range(rows.shape[1]):
                x = rows[row, k]
                left += (x - clamp(x, tree.lows[node, k], tree.highs[node, k])) ** 2
                right += (x - clamp(x, tree.lows[node + 1, k], tree.highs[node + 1, k])) ** 2
            node += right < left
        homes[row] = node


@kernel
def sum_blocks(
    tree: PointTree, job: Job, rows: Array, homes: Array, scratch: Scratch, logs: Array
) -> None:
    state = scratch.state
    for start in range(0, len(rows), QUERIES):
        block = rows[start : start + QUERIES]
        for query in range(len(block)):
            state[_TOTAL, query] = state[_FLOOR, query] = 0
            state[_SHIFT, query] = _HUGE if is_endless(job.window) else 0
            for k in range(block.shape[1]):
                scratch.columns[k, query] = block[query, k]
        if is_endless(job.window) and len(tree.masses) > 1:
            _find_floors(tree, job, block, homes[start:], scratch)
        _walk(tree, job, block, scratch)
        for query in range(len(block)):
            logs[start + query] = np.log(state[_TOTAL, query]) - state[_SHIFT, query]


@inline
def _find_floors(tree: PointTree, job: Job, block: Array, homes: Array, scratch: Scratch) -> None:
    """What a query's own leaf adds tells from the start how little is negligible."""
    sharing, state = signed(0), scratch.state
    for query in range(len(block)):
        sharing |= 1 << query
        if query + 1 == len(block) or homes[query + 1] != homes[query]:
            _add_leaf(tree, job, block, homes[query], sharing, scratch)
            sharing = signed(0)
    for query in range(len(block)):
        state[_FLOOR, query], state[_TOTAL, query] = state[_TOTAL, query], 0


@inline
def _walk(tree: PointTree, job: Job, block: Array, scratch: Scratch) -> None:
    stack, depth = scratch.stack, 1
    stack[0, 0], stack[0, 1] = 0, (1 << len(block)) - 1
    while depth:
        depth -= 1
        node, waiting = stack[depth, 0], stack[depth, 1]
        waiting = _settle(tree, job, node, waiting, len(block), scratch)
        if waiting and node >= len(tree.masses) // 2:
            _add_leaf(tree, job, block, node, waiting, scratch)
        elif waiting:
            stack[depth, 0], stack[depth + 1, 0] = 2 * node + 2, 2 * node + 1
            stack[depth, 1] = stack[depth + 1, 1] = waiting
            depth += 2


@inline
def _measure_corners(tree: PointTree, node: int, size: int, scratch: Scratch) -> None:
    """The least and greatest squared distance to the node's box, rounded as a tile's are."""
    for first in range(0, size, 8):
        near = far = splat(0.0, 8)
        for k in range(len(scratch.columns)):
            x = load(scratch.columns, k * QUERIES + first, 8)
            low, high = tree.lows[node, k], tree.highs[node, k]
            gap, reach = x - clamp(x, low, high), select(x - low > high - x, x - low, high - x)
            near, far = fma(gap, gap, near), fma(reach, reach, far)
        store(scratch.bounds, first, near)
        store(scratch.bounds, size + first, far)


@inline
def _settle(
    tree: PointTree, job: Job, node: int, waiting: int, count: int, scratch: Scratch
) -> int:
    """Add the node to the sums for which its bounds are close enough. Returns the others."""
    size, state = (count + 7) & -8, scratch.state
    _measure_corners(tree, node, size, scratch)
    bounds, touching = scratch.bounds[: 2 * size], 0
    for query in range(count if job.leave_out else 0):
        touching |= (bounds[query] == 0) << query
    if is_endless(job.window):
        to_decays(job.window, bounds)
        for query in range(size):
            bounds[query] = faded(bounds[query], state[_SHIFT, query])
        far = bounds[size:]
        for query in range(size):
            far[query] = faded(far[query], state[_SHIFT, query])
    else:
        to_heights(job.window, bounds)
    allowed, settled = waiting & ~touching, 0
    for query in range(count):
        most, least, total = bounds[query], bounds[size + query], state[_TOTAL, query]
        slack = 2 * job.tolerance * max(total, state[_FLOOR, query])
        is_settled = (allowed >> query) & (most - least <= slack) & (most < _HUGE)
        state[_TOTAL, query] = total + (tree.masses[node] * (most + least) / 2 if is_settled else 0)
        settled |= is_settled << query
    return waiting & ~settled


@stage
def _add_leaf(
    tree: PointTree, job: Job, block: Array, leaf: int, waiting: int, scratch: Scratch
) -> None:
    count, members = 0, scratch.members
    while waiting:
        members[count] = lowest_bit(waiting)
        count, waiting = count + 1, waiting & (waiting - 1)
    rows = block
    if count < len(block):
        rows = scratch.chosen[:count]
        for row in range(count):
            source, target = block[members[row]], rows[row]
            for k in range(len(source)):
                target[k] = source[k]
    step, last = panels_per_tile(tree.panels), tree.last_panels[leaf]
    for panel in range(tree.first_panels[leaf], last, step):
        some, weights = tree.panels[panel : min(panel + step, last)], tree.weights[panel * BLOCK :]
        for first in range(0, count, TILE_ROWS):
            fill_tile(SQUARED_DISTANCE, rows, first, some, scratch.tile)
            for row in range(min(TILE_ROWS, count - first)):
                values = scratch.tile[row, : len(some) * BLOCK]
                _add_points(job, values, weights, scratch.state, members[first + row])


@inline
def _add_points(job: Job, values: Array, weights: Array, state: Array, query: int) -> None:
    """Add the points at these squared distances to a query's sum."""
    total = 0.0
    if job.leave_out:
        for j in range(len(values)):
            values[j] = np.inf if values[j] == 0 else values[j]
    if is_endless(job.window):
        to_decays(job.window, values)
        shift = _lower_shift(values, state, query)
        for j in range(len(values)):
            total = add_any_order(total, weights[j] * faded(values[j], shift))
    else:
        to_heights(job.window, values)
        for j in range(len(values)):
            total = add_any_order(total, weights[j] * values[j])
    state[_TOTAL, query] += total


@inline
def _lower_shift(decays: Array, state: Array, query: int) -> float:
    """Keep the query's shift at the least decay that it has met."""
    shift = state[_SHIFT, query]
    least = splat(shift, 8)
    for first in range(0, len(decays), 8):
        some = load(decays, first, 8)
        least = select(least > some, some, least)
    lower = -largest_lane(0.0 - least)
    if lower < shift:
        state[_TOTAL, query] *= faded(shift, lower)
        state[_FLOOR, query] *= faded(shift, lower)
        state[_SHIFT, query] = lower
    return lower
