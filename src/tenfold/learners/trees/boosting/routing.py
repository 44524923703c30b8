"""Sending a shard's rows down a growing tree."""

from typing import Any

from tenfold.core.arrays import Array
from tenfold.learners.trees.boosting.records import NONE, Grown, Membership
from tenfold.native.elementary import random_bits
from tenfold.native.jit import kernel, signed, stage, unsigned


@stage
def draw_rows(members: Membership, pairs: Array, first_row: int, seed: int, share: float) -> Any:
    """Give the root a random `share` of the rows, with the rest behind. Returns its sums.

    A row's draw depends on its number among all rows, and so not on the shards.
    """
    rows, n_rows = members.rows, len(members.rows)
    gradient, mass, n_drawn = 0, 0, 0
    if share >= 1:
        n_drawn = n_rows
        for row in range(n_rows):
            rows[row] = row
            gradient, mass = gradient + pairs[2 * row], mass + pairs[2 * row + 1]
    else:
        limit = signed(share * 2.0**63)
        for row in range(n_rows):
            drawn = signed(random_bits(seed, first_row + row) < limit)
            rows[unsigned(n_drawn)] = members.spare[unsigned(row - n_drawn)] = row
            n_drawn += drawn
            gradient, mass = gradient + drawn * pairs[2 * row], mass + drawn * pairs[2 * row + 1]
        for index in range(n_rows - n_drawn):
            rows[unsigned(n_drawn + index)] = members.spare[index]
    members.spans[0, 0], members.spans[0, 1] = 0, n_drawn
    return gradient, mass


@stage
def partition(members: Membership, parent: int, left: int, split: Any, bins: Array) -> None:
    """Reorder the parent's rows so that the left child's come first, keeping their order."""
    sides, spare, spans = members.sides, members.spare, members.spans
    for byte in range(len(split.right_bins)):
        for bit in range(8):
            sides[8 * byte + bit] = (split.right_bins[byte] >> bit) & 1
    start, stop = spans[parent, 0], spans[parent, 1]
    rows = members.rows[start:stop]
    n_right = 0
    for index in range(len(rows)):
        row = rows[index]
        rows[unsigned(index - n_right)] = spare[unsigned(n_right)] = row
        n_right += signed(sides[bins[row]])
    right = members.rows[stop - n_right :]
    for index in range(n_right):
        right[index] = spare[index]
    spans[left, 0], spans[left, 1] = start, stop - n_right
    spans[left + 1, 0], spans[left + 1, 1] = stop - n_right, stop


@kernel
def add_tree(tree: Grown, members: Membership, columns: Array, raw: Array, placed: bool) -> None:
    """Add the leaf values to the raw scores of the root's rows, which may be `placed` already."""
    for node in range(len(tree.nodes)):
        left, split = signed(tree.nodes[node].left), tree.splits[node]
        if left == NONE:
            rows = members.rows[members.spans[node, 0] : members.spans[node, 1]]
            value = tree.values[node, 0]
            for index in range(len(rows)):
                raw[rows[index]] += value
        elif not placed:
            partition(members, node, left, split, columns[split.slot])
