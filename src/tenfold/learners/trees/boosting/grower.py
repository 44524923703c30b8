"""The memory and the threads for growing trees, and the units of each tree's integers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tenfold.core.arrays import Array, aligned_empty
from tenfold.learners.trees import layout
from tenfold.learners.trees.boosting import histograms, records
from tenfold.learners.trees.boosting.binned import Binned, Slots
from tenfold.learners.trees.boosting.growing import Draw, Seat, export, grow
from tenfold.learners.trees.boosting.records import Growth, Limits, Membership, Penalties
from tenfold.learners.trees.boosting.routing import add_tree
from tenfold.native.team import run_team
from tenfold.native.threads import parallel_map

# Added to a category's hessian when ranking it, so that small ones stay near the middle.
_CATEGORY_SMOOTHING = 10.0


@dataclass(frozen=True)
class TreeSettings:
    limits: Limits
    learning_rate: float
    l1: float
    l2: float
    min_hessian: float
    min_gain: float
    row_share: float


class Grower:
    """Grows tree after tree in the same memory. There is one shard, or one for each thread."""

    def __init__(
        self, shards: Sequence[Binned], slots: Slots, settings: TreeSettings, n_threads: int
    ) -> None:
        self.shards, self.slots, self.settings = shards, slots, settings
        starts, limits = slots.geometry.block_starts, settings.limits
        sizes = [len(shard.words) for shard in shards]
        n_nodes, n_blocks = 2 * limits.max_leaves - 1, len(starts) - 1
        n_histograms = 2 + (limits.max_leaves if limits.best_first else sum(sizes).bit_length())
        self.growth = Growth(
            progress=np.zeros(1, records.PROGRESS),
            nodes=np.empty(n_nodes, records.NODE),
            splits=np.empty(n_nodes, records.SPLIT),
            frontier=np.empty(n_nodes, np.int32),
            free=np.empty(n_histograms, np.int32),
            pool=aligned_empty((n_histograms + len(shards) - 1, starts[-1]), np.int64),
            found=np.empty((n_threads, 2), records.SPLIT),
            root_sums=np.empty((len(shards), 2), np.int64),
        )
        self.out = layout.Tree(
            np.empty(n_nodes, layout.NODE),
            np.empty((n_nodes, 1)),
            np.empty(n_nodes),
            np.empty((n_nodes, records.SET_BYTES), np.uint8),
        )
        self.members = [Membership.allocate(size, n_nodes) for size in sizes]
        pairs = [aligned_empty((2 * size,), np.int64) for size in sizes]
        self.seats = []
        for thread in range(n_threads):
            shard = thread % len(shards)
            blocks = n_blocks * thread // n_threads, n_blocks * (thread + 1) // n_threads
            self.seats.append(
                Seat(
                    thread,
                    first_row=sum(sizes[:shard]),
                    count_blocks=blocks if len(shards) == 1 else (0, n_blocks),
                    search_blocks=blocks,
                    pairs=pairs[shard],
                    chunk=np.empty(histograms.CHUNK_BLOCKS * histograms.CHUNK_STRIDE, np.uint32),
                    chunk_pairs=aligned_empty((2 * histograms.CHUNK,), np.int64),
                    drawn=np.empty(len(slots.features), np.bool_),
                    categories=np.empty((3, 257)),
                )
            )

    def grow(
        self, derivatives: Sequence[tuple[Array, Array]], sums: Sequence[float], seed: int
    ) -> layout.Tree:
        """A tree for each shard's gradients and hessians, given Σ|gradient| and Σ hessian."""
        settings, growth, slots, out = self.settings, self.growth, self.slots, self.out
        # Powers of two that bring the sums to at most half of what their integers can hold.
        per_gradient = _units_for(sums[0], 50)
        per_hessian = _units_for(sums[1], 62 - slots.geometry.count_bits)
        per_gain = per_gradient / per_hessian * per_gradient
        draw = Draw(per_gradient, per_hessian, settings.row_share, seed)
        penalties = Penalties(
            settings.l1 * per_gradient,
            settings.l2 * per_hessian,
            max(settings.min_hessian * per_hessian, 1.0),
            settings.min_gain * per_gain,
            _CATEGORY_SMOOTHING * per_hessian,
        )

        def take_part(thread: int, team: Array) -> None:
            shard = thread % len(self.shards)
            rows = self.shards[shard], self.members[shard], *derivatives[shard]
            grow(team, self.seats[thread], *rows, draw, growth, slots, settings.limits, penalties)

        run_team(take_part, len(self.seats))
        per_value = per_gradient / per_hessian / settings.learning_rate
        n_nodes, n_sets = export(growth, slots, penalties, per_value, per_gain, out)
        return out.copy(n_nodes, n_sets)

    def revalue_leaves(self, tree: layout.Tree, best_step: Callable[[list[Array]], float]) -> None:
        """Replace the leaves' values in the tree just grown, given their rows in each shard."""
        for leaf in np.flatnonzero(tree.nodes["step"] == 0).tolist():
            rows = [members.rows[slice(*members.spans[leaf])] for members in self.members]
            tree.values[leaf] = self.out.values[leaf] = self.settings.learning_rate * best_step(
                rows
            )

    def add_to_training_rows(self, raw: Sequence[Array]) -> None:
        """Add the tree just grown to each shard's raw scores."""

        def add(shard: int) -> None:
            members, columns = self.members[shard], self.shards[shard].columns
            add_tree(self.growth, members, columns, self.out.values, raw[shard], True)
            if self.settings.row_share < 1:
                members.spans[0] = members.spans[0, 1], len(raw[shard])
                add_tree(self.growth, members, columns, self.out.values, raw[shard], False)

        parallel_map(add, range(len(raw)))

    def add_to_other_rows(self, columns: Array, raw: Array) -> None:
        """Add the tree just grown to the raw scores of binned rows that it was not grown on."""
        members = Membership.allocate(len(raw), len(self.out.nodes))
        add_tree(self.growth, members, columns, self.out.values, raw, False)


def _units_for(total: float, bits: int) -> float:
    return math.ldexp(1.0, bits - max(math.frexp(total)[1], -400))
