"""Predicting by walking each row down each tree: for any trees, and the quickest for deep ones."""

from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.layout import LARGEST, feature_of
from tenfold.native.jit import inline, kernel, signed, unsigned
from tenfold.native.simd import prefetch

# This many walks advance together, without branches, so that their cache misses overlap.
_LANES = 64
SCRATCH_SIZE = 4 * _LANES
# Walks that have ended are weeded out after this many steps.
_STRIDE = 6
_NODES_PER_LINE = 4
# With more nodes than this for each row, fetching a whole tree costs more than it saves.
_MOST_NODES_PER_ROW = 48


@kernel
def mark_features(nodes: Array, used: Array) -> None:
    for index in range(len(nodes)):
        used[feature_of(nodes[index].probe)] = True


@inline
def _load_probes(X: Array, features: Array, probes: Array) -> int:
    """Copy the rows, with a blank as -inf for the nodes that send it left.

    If there are blanks, a second copy has them as inf. Returns where that starts, or else 0.
    """
    size, has_blanks = len(X) * X.shape[1], False
    for copy in range(2):
        for row in range(len(X)):
            source, target = X[row], probes[copy * size + row * X.shape[1] :]
            for feature in features:
                value: float = source[unsigned(feature)] * 1.0
                has_blanks |= value != value
                value = LARGEST if value > LARGEST else value
                target[unsigned(feature)] = value if value == value else np.inf if copy else -np.inf
        if not has_blanks:
            return 0
    return size


@inline
def _step(node: Any, probes: Array, offset: int, second: int, category_sets: Array) -> int:
    """How many nodes further on the row goes."""
    probe = signed(node.probe)
    if probe >= 0:
        return node.step + (
            probes[unsigned(offset + (probe >> 1) + (probe & 1) * second)] > node.threshold
        )
    code = probes[unsigned(offset + (~probe >> 1))]
    bit = signed(code) + 1 if 0 <= code < 8 * category_sets.shape[1] - 1 else 0
    return node.step + (signed(category_sets[signed(node.threshold), bit >> 3] >> (bit & 7)) & 1)


@inline
def _walk_lanes(
    nodes: Array,
    values: Array,
    category_sets: Array,
    probes: Array,
    second: int,
    n_lanes: int,
    scratch: Array,
    coming: tuple[int, int],
) -> None:
    """Take each lane from its node in `scratch` down to its leaf.

    Meanwhile the `coming` range of nodes is fetched: memory is far quicker read in order.
    """
    fetched, last = coming
    pace = (last - fetched) // (2 * _STRIDE) + 1
    ends, at = scratch[:_LANES], scratch[_LANES:]
    offsets, lanes = scratch[2 * _LANES :], scratch[3 * _LANES :]
    while n_lanes:
        for _ in range(_STRIDE):
            stop = min(fetched + pace, last)
            while fetched < stop:
                prefetch(nodes, fetched)
                fetched += _NODES_PER_LINE
            if second == 0 and len(category_sets) == 0:
                # The usual case has a loop of its own, with half the instructions.
                for index in range(n_lanes):
                    node = nodes[unsigned(at[index])]
                    value = probes[unsigned(offsets[index] + (node.probe >> 1))]
                    at[index] += node.step + (not value <= node.threshold)
            else:
                for index in range(n_lanes):
                    node = nodes[unsigned(at[index])]
                    at[index] += _step(node, probes, offsets[index], second, category_sets)
        n_moving = 0
        for index in range(n_lanes):
            place, lane, kept = at[index], lanes[index], unsigned(n_moving)
            ends[unsigned(lane)] = place
            at[kept], offsets[kept], lanes[kept] = place, offsets[index], lane
            has_ended = nodes[unsigned(place)].step == 0
            prefetch(values, has_ended * place * values.shape[1])
            n_moving += not has_ended
        n_lanes = n_moving


@inline
def _share_of_next_tree(roots: Array, tree: int, row: int, n_rows: int) -> tuple[int, int]:
    """The nodes to fetch while the lanes from `row` on walk `tree`, if so many rows repay it."""
    start = roots[tree + 1]
    per_row = (roots[min(tree + 2, len(roots) - 1)] - start) / n_rows
    if n_rows < _LANES or per_row > _MOST_NODES_PER_ROW:
        return 0, 0
    return start + signed(row * per_row), start + signed((row + _LANES) * per_row)


@inline
def _start_lanes(
    scratch: Array, n_lanes: int, roots: Array, row: int, n_rows: int, width: int
) -> None:
    """Put the rows from `row` on at the first root, then all rows at the next, and so on."""
    at, offsets, lanes = scratch[_LANES:], scratch[2 * _LANES :], scratch[3 * _LANES :]
    tree = 0
    for lane in range(n_lanes):
        at[lane], offsets[lane], lanes[lane] = roots[unsigned(tree)], row * width, lane
        tree, row = (tree + 1, 0) if row + 1 == n_rows else (tree, row + 1)


@inline
def _add_leaves(
    values: Array,
    ends: Array,
    n_lanes: int,
    outputs: Array,
    row: int,
    n_rows: int,
    totals: Array,
    start: int,
) -> None:
    """For lanes in the order of `_start_lanes`, whose rows count from `start`."""
    tree = 0
    for lane in range(n_lanes):
        leaf, first, at = values[unsigned(ends[lane])], outputs[unsigned(tree)], start + row
        for output in range(len(leaf)):
            totals[unsigned(first + output), unsigned(at)] += leaf[output]
        tree, row = (tree + 1, 0) if row + 1 == n_rows else (tree, row + 1)


@kernel
def walk_rows(
    nodes: Array,
    values: Array,
    category_sets: Array,
    roots: Array,
    first_tree: int,
    outputs: Array,
    features: Array,
    X: Array,
    first_row: int,
    last_row: int,
    probes: Array,
    scratch: Array,
    totals: Array,
) -> None:
    """Add the trees' leaf values to the rows' totals, in blocks that fit twice in `probes`."""
    width = X.shape[1]
    for start in range(first_row, last_row, max(len(probes) // width // 2, 1)):
        n_rows = min(len(probes) // width // 2, last_row - start)
        second = _load_probes(X[start : start + n_rows], features, probes)
        # Lanes take the rows of one tree after another, so a single row walks many trees at once.
        for first in range(0, n_rows * len(outputs), _LANES):
            n_lanes = min(_LANES, n_rows * len(outputs) - first)
            tree, row = first // n_rows, first % n_rows
            _start_lanes(scratch, n_lanes, roots[first_tree + tree :], row, n_rows, width)
            coming = _share_of_next_tree(roots, first_tree + tree, row, n_rows)
            _walk_lanes(nodes, values, category_sets, probes, second, n_lanes, scratch, coming)
            _add_leaves(values, scratch, n_lanes, outputs[tree:], row, n_rows, totals, start)
