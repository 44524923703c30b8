"""Growing one tree from histograms that are counted far away, in few trips.

Each trip expands several leaves that are likely to be split, and their children are searched. The
plan then follows through what is known, in its own order, until it needs another trip. So the tree
is the one that threads would grow: an expansion that goes unused has only reordered some rows.

Known nodes are numbered by *place*, in the order in which they were explored.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.boosting.binned import Slots
from tenfold.learners.trees.boosting.grower import Sapling, TreeSettings, Units
from tenfold.learners.trees.boosting.planning import divide, plan, plant
from tenfold.learners.trees.boosting.records import (
    LINE,
    NODE,
    NONE,
    SPLIT,
    Geometry,
    Growth,
    Limits,
    Penalties,
)
from tenfold.learners.trees.boosting.splits import find_split
from tenfold.learners.trees.layout import Tree
from tenfold.native.jit import kernel, signed

_TRIP_BYTES, _TRIP_LEAVES = 1 << 24, 256
# The share of the spare leaves that a trip bets on. The rest will go to nodes not yet known.
_BET = 0.5


class Known(NamedTuple):
    """By place."""

    nodes: Array
    splits: Array
    promise: Array  # the least gain on the way from the root, by which the plan reaches a node


class Explorer(Sapling):
    def __init__(self, slots: Slots, settings: TreeSettings) -> None:
        super().__init__(slots, settings, n_rows=1 << slots.geometry.count_bits)
        self.known = Known(np.empty(1, NODE), np.empty(1, SPLIT), np.empty(1))
        self.places = np.zeros(len(self.growth.nodes), np.int32)
        self.scratch = np.empty(len(slots.features), np.bool_), np.empty((3, 257))
        histogram_bytes = 8 * int(slots.geometry.block_starts[-1])
        self.most_per_trip = min(max(_TRIP_BYTES // histogram_bytes, 1), _TRIP_LEAVES)

    def grow(self, root: Array, count: Callable[[Array, Array], Array], units: Units) -> Tree:
        """The tree, given the root's histogram. `places` then has the place of each node, or NONE.

        `count(steps, splits)` divides rows, and gives the histograms that the steps ask for. A step
        is three places: the parent, its left child, and the child to count or NONE.
        """
        growth, geometry, limits = self.growth, self.slots.geometry, self.settings.limits
        bits, search = geometry.count_bits, (geometry, limits, units.penalties, *self.scratch)
        growth.root_sums[0] = root[: geometry.block_starts[1]].reshape(-1, LINE)[:, :2].sum(axis=0)
        _plant(growth, self.known, units.draw.seed, bits, limits)
        self.n_known, histograms = 1, dict[int, Array]()

        def look_at(place: int, parent: int, histogram: Array, sibling: Array) -> None:
            if _search(self.known, place, parent, histogram, sibling, *search):
                histograms[place] = histogram

        look_at(0, NONE, root, root[:0])
        while (needed := _follow(growth, self.known, self.places, bits, limits)) != NONE:
            steps = self._steps(self._choose(needed, list(histograms)))
            counts = iter(count(steps, self.known.splits[steps[:, 0]]))
            for parent, left, counted in steps.tolist():
                remainder = histograms.pop(parent)
                if counted != NONE:
                    histogram = next(counts)
                    look_at(2 * left + 1 - counted, parent, remainder, histogram)
                    look_at(counted, parent, histogram, root[:0])
        return self.export(units)

    def _choose(self, needed: int, leaves: list[int]) -> list[int]:
        """The leaves to expand, out of those that have a split."""
        limits, promise = self.settings.limits, self.known.promise[: self.n_known]
        if limits.best_first:
            n_splits = int(self.growth.progress["nodes"][0]) // 2
            n_likely = n_splits + math.ceil(_BET * (limits.max_leaves - 1 - n_splits))
            bar = np.sort(promise)[-n_likely:][0]
            leaves = sorted(
                (leaf for leaf in leaves if promise[leaf] >= bar), key=promise.__getitem__
            )
        # Otherwise the newest go first, which holds few histograms at once.
        return [needed, *(leaf for leaf in reversed(leaves) if leaf != needed)][
            : self.most_per_trip
        ]

    def _steps(self, parents: list[int]) -> Array:
        steps = np.empty((len(parents), 3), np.int64)
        steps[:, 0], steps[:, 1] = parents, self.n_known + 2 * np.arange(len(parents))
        self.n_known += 2 * len(parents)
        if self.n_known > len(self.known.nodes):
            self.known = Known(*(np.resize(each, 2 * self.n_known) for each in self.known))
        _divide(self.known, steps, self.slots.geometry.count_bits, self.settings.limits)
        return steps


@kernel
def _plant(growth: Growth, known: Known, key: int, bits: int, limits: Limits) -> None:
    plant(growth, key, bits, limits)
    known.nodes[0] = growth.nodes[0]


@kernel
def _divide(known: Known, steps: Array, bits: int, limits: Limits) -> None:
    """Make each step's children, and say which to count."""
    for step in steps:
        parent, left = step[0], step[1]
        smaller = divide(known.nodes, parent, known.splits[parent], left, bits, limits)
        step[2] = smaller if known.nodes[2 * left + 1 - smaller].can_split else NONE
        known.promise[left] = known.promise[left + 1] = 0


@kernel
def _search(
    known: Known,
    place: int,
    parent: int,
    histogram: Array,
    sibling: Array,
    geometry: Geometry,
    limits: Limits,
    penalties: Penalties,
    drawn: Array,
    categories: Array,
) -> bool:
    """Whether the node has a split."""
    node, split = known.nodes[place], known.splits[place]
    if not node.can_split:
        return False
    blocks = signed(0), len(geometry.block_starts) - 1
    find_split(
        split, node, histogram, sibling, blocks, geometry, limits, penalties, drawn, categories
    )
    known.promise[place] = split.gain if parent == NONE else min(split.gain, known.promise[parent])
    return split.gain > 0


@kernel
def _follow(growth: Growth, known: Known, places: Array, bits: int, limits: Limits) -> int:
    """Plan as far as is known. Returns the place to expand next, or NONE when the tree is done."""
    progress = growth.progress[0]
    while progress.parent != NONE or progress.counted != NONE:
        if progress.parent != NONE:
            place, left = places[progress.parent], growth.nodes[progress.parent].left
            first = known.nodes[place].left
            if first == NONE and progress.counted != NONE:
                return place
            places[left], places[left + 1] = first, NONE if first == NONE else first + 1
        for side in range(2):
            child = progress.remainder if side else progress.counted
            if child != NONE:
                growth.found[0, side] = known.splits[places[child]]
        plan(growth, bits, limits)
    return NONE
