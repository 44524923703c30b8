"""The outline of growing one tree, as each thread of a team runs it.

Either every thread has a shard of rows, and their histograms are added up; or there is one shard,
and every thread counts its own range of features. Both ways, each searches its own range.
"""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.boosting.binned import Binned, Slots
from tenfold.learners.trees.boosting.histograms import add_into, count, quantise
from tenfold.learners.trees.boosting.planning import plan, plant
from tenfold.learners.trees.boosting.records import (
    NONE,
    SET_BYTES,
    Draw,
    Growth,
    Limits,
    Membership,
    Penalties,
)
from tenfold.learners.trees.boosting.routing import draw_rows, partition
from tenfold.learners.trees.boosting.splits import find_split, leaf_value
from tenfold.learners.trees.layout import Tree
from tenfold.native.jit import kernel, signed
from tenfold.native.team import meet


class Seat(NamedTuple):
    """One thread's share of the work, and its working memory."""

    thread: int
    first_row: int  # of its shard, among all rows
    count_blocks: tuple[int, int]
    search_blocks: tuple[int, int]
    pairs: Array
    chunk: Array
    chunk_pairs: Array
    drawn: Array
    categories: Array


@kernel
def grow(
    team: Array,
    seat: Seat,
    binned: Binned,
    members: Membership,
    gradient: Array,
    hessian: Array,
    draw: Draw,
    growth: Growth,
    slots: Slots,
    limits: Limits,
    penalties: Penalties,
) -> None:
    progress, nodes, pool, geometry = growth.progress[0], growth.nodes, growth.pool, slots.geometry
    bits, n_shards, leads = geometry.count_bits, len(growth.root_sums), seat.thread == 0
    owns_rows = seat.thread < n_shards
    if owns_rows:
        quantise(gradient, hessian, draw, seat.first_row, bits, seat.pairs)
        sums = draw_rows(members, seat.pairs, seat.first_row, draw.seed, draw.row_share)
        growth.root_sums[seat.thread, 0], growth.root_sums[seat.thread, 1] = sums
    if not meet(team):
        return
    if leads:
        plant(growth, draw.seed, bits, limits)
    meet(team)

    start = geometry.block_starts[seat.search_blocks[0]]
    stop = geometry.block_starts[seat.search_blocks[1]]
    while progress.parent != NONE or progress.counted != NONE:
        if owns_rows and progress.parent != NONE:
            left, split = signed(nodes[progress.parent].left), growth.splits[progress.parent]
            partition(members, progress.parent, left, split, binned.columns[split.slot])
        if progress.counted != NONE:
            if n_shards == 1:
                meet(team)
            counted = pool[nodes[progress.counted].histogram]
            rows = members.rows[
                members.spans[progress.counted, 0] : members.spans[progress.counted, 1]
            ]
            count(
                pool[len(pool) - seat.thread] if owns_rows and not leads else counted,
                geometry.block_starts, seat.count_blocks, binned.words, seat.pairs, rows,
                seat.chunk, seat.chunk_pairs, True,
            )  # fmt: skip
            if n_shards > 1:
                meet(team)
            for shard in range(1, n_shards):
                add_into(counted[start:stop], pool[len(pool) - shard, start:stop], signed(1))
            for side in range(2):
                child = progress.remainder if side else progress.counted
                if child != NONE and nodes[child].can_split:
                    find_split(
                        growth.found[seat.thread, side], nodes[child],
                        pool[nodes[child].histogram], counted[: side * len(counted)],
                        seat.search_blocks, geometry, limits, penalties,
                        seat.drawn, seat.categories,
                    )  # fmt: skip
        meet(team)
        if leads:
            plan(growth, bits, limits)
        meet(team)


@kernel
def export(
    growth: Growth, slots: Slots, penalties: Penalties, per_value: float, per_gain: float, out: Tree
) -> tuple[int, int]:
    """Write the tree in the fitted layout. Returns its numbers of nodes and of category sets."""
    n_sets = 0
    for index in range(growth.progress[0].nodes):
        node, split, fitted = growth.nodes[index], growth.splits[index], out.nodes[index]
        hessian = np.float64(node.mass >> slots.geometry.count_bits)
        out.values[index, 0] = leaf_value(np.float64(node.gradient), hessian, penalties) / per_value
        if node.left == NONE:
            fitted.step, fitted.probe, fitted.threshold, out.gains[index] = 0, 0, np.inf, 0.0
            continue
        fitted.step, out.gains[index] = node.left - index, split.gain / per_gain
        if split.bin == NONE:
            fitted.probe = -1 - 2 * slots.features[split.slot]
            for byte in range(SET_BYTES):
                out.category_sets[n_sets, byte] = split.right_bins[byte]
            n_sets += 1
        else:
            fitted.probe = 2 * slots.features[split.slot] + (split.right_bins[0] & 1)
            fitted.threshold = slots.edges[split.slot, split.bin]
    return growth.progress[0].nodes, n_sets
