"""Predicting by walking each row down each tree: for any trees, and the quickest for deep ones."""

from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.layout import LARGEST, feature_of
from tenfold.native.jit import inline, kernel, signed, unsigned

# This many walks advance together, without branches, so that their cache misses overlap.
_LANES = 64
SCRATCH_SIZE = 4 * _LANES
# Walks that have ended are weeded out after this many steps.
_STRIDE = 6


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
    nodes: Array, category_sets: Array, probes: Array, second: int, n_lanes: int, scratch: Array
) -> None:
    """Take each lane from its node in `scratch` down to its leaf."""
    ends, at = scratch[:_LANES], scratch[_LANES:]
    offsets, lanes = scratch[2 * _LANES :], scratch[3 * _LANES :]
    while n_lanes:
        for _ in range(_STRIDE):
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
            n_moving += nodes[unsigned(place)].step != 0
        n_lanes = n_moving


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
    width, at = X.shape[1], scratch[_LANES:]
    offsets, lanes = scratch[2 * _LANES :], scratch[3 * _LANES :]
    for start in range(first_row, last_row, max(len(probes) // width // 2, 1)):
        n_rows = min(len(probes) // width // 2, last_row - start)
        second = _load_probes(X[start : start + n_rows], features, probes)
        # Lanes take the rows of one tree after another, so a single row walks many trees at once.
        for first in range(0, n_rows * len(outputs), _LANES):
            n_lanes = min(_LANES, n_rows * len(outputs) - first)
            tree, row = first // n_rows, first % n_rows
            for lane in range(n_lanes):
                at[lane], offsets[lane], lanes[lane] = (
                    roots[unsigned(first_tree + tree)],
                    row * width,
                    lane,
                )
                tree, row = (tree + 1, 0) if row + 1 == n_rows else (tree, row + 1)
            _walk_lanes(nodes, category_sets, probes, second, n_lanes, scratch)
            for output in range(values.shape[1]):
                tree, row = first // n_rows, first % n_rows
                for lane in range(n_lanes):
                    value = values[unsigned(scratch[lane]), output]
                    totals[unsigned(outputs[unsigned(tree)] + output), unsigned(start + row)] += (
                        value
                    )
                    tree, row = (tree + 1, 0) if row + 1 == n_rows else (tree, row + 1)
