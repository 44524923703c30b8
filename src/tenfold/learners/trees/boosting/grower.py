"""The memory and the threads for growing trees, and the units of each tree's integers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array, aligned_empty
from tenfold.learners.trees import layout
from tenfold.learners.trees.boosting import histograms, records
from tenfold.learners.trees.boosting.binned import Binned, Slots
from tenfold.learners.trees.boosting.growing import Seat, export, grow
from tenfold.learners.trees.boosting.records import (
    Draw,
    Grown,
    Growth,
    Limits,
    Membership,
    Penalties,
)
from tenfold.native.team import run_team

# Added to a category's hessian when ranking it, so that small ones stay near the middle.
_CATEGORY_SMOOTHING = 10.0
# The fewest units of hessian in a leaf, where they are rounded at random.
_COARSE_LEAF = 16.0
# Sums often land on a power of two, where the order of adding them must not decide the unit.
_NUDGE = 1 + math.pi / 1e4


@dataclass(frozen=True)
class TreeSettings:
    limits: Limits
    learning_rate: float
    l1: float
    l2: float
    min_hessian: float
    min_gain: float
    row_share: float


class Units(NamedTuple):
    draw: Draw
    penalties: Penalties
    per_value: float
    per_gain: float


class Sapling:
    """The memory in which tree after tree is planned."""

    def __init__(
        self, slots: Slots, settings: TreeSettings, n_rows: int, n_threads: int = 1
    ) -> None:
        self.slots, self.settings, limits = slots, settings, settings.limits
        n_nodes = 2 * limits.max_leaves - 1
        n_histograms = 2 + (limits.max_leaves if limits.best_first else n_rows.bit_length())
        self.growth = Growth(
            progress=np.zeros(1, records.PROGRESS),
            nodes=np.empty(n_nodes, records.NODE),
            splits=np.empty(n_nodes, records.SPLIT),
            frontier=np.empty(n_nodes, np.int32),
            free=np.empty(n_histograms, np.int32),
            pool=np.empty((0, 0), np.int64),
            found=np.empty((n_threads, 2), records.SPLIT),
            root_sums=np.empty((1, 2), np.int64),
        )
        self.out = layout.Tree(
            np.empty(n_nodes, layout.NODE),
            np.empty((n_nodes, 1)),
            np.empty(n_nodes),
            np.empty((n_nodes, records.SET_BYTES), np.uint8),
        )

    def units(self, sums: Sequence[float], seed: int) -> Units:
        """Those of a tree, given Σ|gradient| and Σ hessian."""
        settings, bits = self.settings, self.slots.geometry.count_bits
        # Powers of two that bring the sums to at most half of what their integers can hold.
        per_gradient, per_hessian = _units_for(sums[0], 50), _units_for(sums[1], 62 - bits)
        per_gain = per_gradient / per_hessian * per_gradient
        least_hessian = _COARSE_LEAF if bits > records.COARSE_BITS else 1.0
        penalties = Penalties(
            settings.l1 * per_gradient,
            settings.l2 * per_hessian,
            max(settings.min_hessian * per_hessian, least_hessian),
            settings.min_gain * per_gain,
            _CATEGORY_SMOOTHING * per_hessian,
        )
        draw = Draw(per_gradient, per_hessian, settings.row_share, seed)
        return Units(draw, penalties, per_gradient / per_hessian / settings.learning_rate, per_gain)

    def export(self, units: Units) -> layout.Tree:
        return self.out.copy(*export(self.growth, self.slots, *units[1:], self.out))

    def grown(self, tree: layout.Tree) -> Grown:
        """The tree just exported, which is good until the next is begun."""
        n_nodes = len(tree.nodes)
        return Grown(self.growth.nodes[:n_nodes], self.growth.splits[:n_nodes], tree.values)


class Grower(Sapling):
    """Grows trees on rows in this process. There is one shard, or one for each thread."""

    def __init__(
        self, shards: Sequence[Binned], slots: Slots, settings: TreeSettings, n_threads: int
    ) -> None:
        self.shards, starts = shards, slots.geometry.block_starts
        sizes, n_blocks = [len(shard.words) for shard in shards], len(starts) - 1
        super().__init__(slots, settings, sum(sizes), n_threads)
        self.growth = self.growth._replace(
            pool=aligned_empty((len(self.growth.free) + len(shards) - 1, starts[-1]), np.int64),
            root_sums=np.empty((len(shards), 2), np.int64),
        )
        self.members = [Membership.allocate(size, len(self.growth.nodes)) for size in sizes]
        pairs = [aligned_empty((2 * size,), np.int64) for size in sizes]
        self.seats = []
        for thread in range(n_threads):
            shard = thread % len(shards)
            blocks = n_blocks * thread // n_threads, n_blocks * (thread + 1) // n_threads
            chunk, chunk_pairs = histograms.chunk_memory()
            self.seats.append(
                Seat(
                    thread,
                    first_row=sum(sizes[:shard]),
                    count_blocks=blocks if len(shards) == 1 else (0, n_blocks),
                    search_blocks=blocks,
                    pairs=pairs[shard],
                    chunk=chunk,
                    chunk_pairs=chunk_pairs,
                    drawn=np.empty(len(slots.features), np.bool_),
                    categories=np.empty((3, 257)),
                )
            )

    def grow(
        self, derivatives: Sequence[tuple[Array, Array]], sums: Sequence[float], seed: int
    ) -> layout.Tree:
        """A tree for each shard's gradients and hessians, given Σ|gradient| and Σ hessian."""
        units = self.units(sums, seed)
        shared: Any = units.draw, self.growth, self.slots, self.settings.limits, units.penalties

        def take_part(thread: int, team: Array) -> None:
            shard = thread % len(self.shards)
            rows = self.shards[shard], self.members[shard], *derivatives[shard]
            grow(team, self.seats[thread], *rows, *shared)

        run_team(take_part, len(self.seats))
        return self.export(units)

    def leaf_rows(self, tree: layout.Tree) -> Iterator[list[Array]]:
        """For each leaf of the tree just grown, its rows in each shard."""
        for leaf in np.flatnonzero(tree.nodes["step"] == 0).tolist():
            yield [members.rows[slice(*members.spans[leaf])] for members in self.members]


def _units_for(total: float, bits: int) -> float:
    return math.ldexp(1.0, bits - max(math.frexp(_NUDGE * total)[1], -400))
