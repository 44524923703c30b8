"""Which leaf to split next: the one with the largest gain."""

from typing import Any

from tenfold.core.arrays import Array
from tenfold.learners.trees.boosting.records import NONE, Growth, Limits
from tenfold.native.elementary import random_bits
from tenfold.native.jit import inline, signed, stage


@inline
def _fill(
    node: Any, gradient: int, mass: int, key: int, depth: int, bits: int, limits: Limits
) -> None:
    node.gradient, node.mass, node.key, node.depth, node.left = gradient, mass, key, depth, NONE
    node.can_split = depth < limits.max_depth and (mass & ((1 << bits) - 1)) >= 2 * limits.min_rows


@stage
def plant(growth: Growth, key: int, bits: int, limits: Limits) -> None:
    """Start a tree, with a first step that counts the root."""
    gradient, mass = 0, 0
    for shard in range(len(growth.root_sums)):
        gradient, mass = gradient + growth.root_sums[shard, 0], mass + growth.root_sums[shard, 1]
    progress = growth.progress[0]
    progress.parent, progress.counted, progress.remainder = NONE, 0, NONE
    progress.nodes, progress.frontier, progress.free = 1, 0, len(growth.free) - 1
    _fill(growth.nodes[0], gradient, mass, key, signed(0), bits, limits)
    growth.nodes[0].histogram = 0
    for index in range(progress.free):
        growth.free[index] = progress.free - index


@inline
def _best_of(found: Array) -> int:
    """Which thread found the best split, or NONE."""
    best, gain = NONE, 0.0
    for thread in range(len(found)):
        if found[thread].gain > gain:
            best, gain = thread, found[thread].gain
    return best


@inline
def divide(nodes: Array, index: int, split: Any, left: int, bits: int, limits: Limits) -> int:
    """Give a node its children, at `left` and the next. Returns the one with fewer rows."""
    parent = nodes[index]
    parent.left = left
    for side in range(2):
        gradient = parent.gradient - split.left_gradient if side else split.left_gradient
        mass = parent.mass - split.left_mass if side else split.left_mass
        key = random_bits(parent.key, -2 - side)
        _fill(nodes[left + side], gradient, mass, key, parent.depth + 1, bits, limits)
    count_mask = (1 << bits) - 1
    return left + ((nodes[left + 1].mass & count_mask) < (nodes[left].mass & count_mask))


@stage
def plan(growth: Growth, bits: int, limits: Limits) -> None:
    """Take in the last step's splits, and set up the next step. Without one, `parent` is NONE."""
    progress, nodes, splits, frontier = (
        growth.progress[0],
        growth.nodes,
        growth.splits,
        growth.frontier,
    )
    # The smaller child goes in last, so that growing depth first holds few histograms at once.
    for side in range(1, -1, -1):
        child = progress.remainder if side else progress.counted
        if child == NONE:
            continue
        best = _best_of(growth.found[:, side]) if nodes[child].can_split else NONE
        if best == NONE:
            growth.free[progress.free] = nodes[child].histogram
            progress.free += 1
            continue
        splits[child] = growth.found[best, side]
        at = progress.frontier
        while limits.best_first and at > 0 and splits[frontier[at - 1]].gain >= splits[child].gain:
            frontier[at] = frontier[at - 1]
            at -= 1
        frontier[at] = child
        progress.frontier += 1

    progress.parent, progress.counted, progress.remainder = NONE, NONE, NONE
    spare_leaves = limits.max_leaves - (progress.nodes + 1) // 2
    if spare_leaves == 0 or progress.frontier == 0:
        return
    progress.frontier -= 1
    progress.parent = frontier[progress.frontier]
    parent, left = nodes[progress.parent], progress.nodes
    progress.nodes = left + 2
    smaller = divide(nodes, progress.parent, splits[progress.parent], left, bits, limits)
    larger = 2 * left + 1 - smaller
    if spare_leaves > 1 and nodes[larger].can_split:
        progress.counted, progress.remainder, progress.free = smaller, larger, progress.free - 1
        nodes[smaller].histogram, nodes[larger].histogram = (
            growth.free[progress.free],
            parent.histogram,
        )
    else:
        growth.free[progress.free] = parent.histogram
        progress.free += 1
