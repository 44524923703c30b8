"""Predicting by walking each row down each tree: for any trees, and the quickest for deep ones."""

from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.layout import LARGEST
from tenfold.native.jit import inline, kernel, signed, unsigned

# This many walks advance together, without branches, so that their cache misses overlap.
_LANES = 256
SCRATCH_SIZE = 4 * _LANES
# Walks that have ended are weeded out after this many steps.
_STRIDE = 3


@kernel
def mark_features(nodes: Array, used: Array) -> None:
    for index in range(len(nodes)):
        used[max(nodes[index].probe, -1 - nodes[index].probe) >> 1] = True


@inline
def _load_probes(X: Array, features: Array, probes: Array) -> None:
    """Copy each value twice: a blank as -inf for nodes that send it left, as inf for others."""
    for row in range(len(X)):
        source, target = X[row], probes[2 * row * X.shape[1] :]
        for index in range(len(features)):
            feature = unsigned(features[index])
            value: float = source[feature] * 1.0
            value = LARGEST if value > LARGEST else value
            target[feature + feature] = value if value == value else -np.inf
            target[feature + feature + unsigned(1)] = value if value == value else np.inf


@inline
def _step(node: Any, probes: Array, offset: int, category_sets: Array) -> int:
    """How many nodes further on the row goes."""
    if node.probe >= 0:
        return node.step + (probes[unsigned(offset + node.probe)] > node.threshold)
    code = probes[unsigned(offset - 1 - node.probe)]
    bit = signed(code) + 1 if 0 <= code < 8 * category_sets.shape[1] - 1 else 0
    return node.step + (signed(category_sets[signed(node.threshold), bit >> 3] >> (bit & 7)) & 1)


@inline
def _walk_lanes(nodes: Array, category_sets: Array, probes: Array, n_lanes: int, scratch: Array) -> None:
    """Take each lane from its node in `scratch` down to its leaf."""
    ends, at = scratch[:_LANES], scratch[_LANES:]
    offsets, lanes = scratch[2 * _LANES :], scratch[3 * _LANES :]
    while n_lanes:
        for _ in range(_STRIDE):
            for index in range(n_lanes):
                at[index] += _step(nodes[unsigned(at[index])], probes, offsets[index], category_sets)
        n_moving = 0
        for index in range(n_lanes):
            node, lane, kept = at[index], lanes[index], unsigned(n_moving)
            ends[unsigned(lane)] = node
            at[kept], offsets[kept], lanes[kept] = node, offsets[index], lane
            n_moving += nodes[unsigned(node)].step != 0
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
    """Add the trees' leaf values to the rows' totals, in blocks of as many rows as `probes` holds."""
    width, at = 2 * X.shape[1], scratch[_LANES:]
    offsets, lanes = scratch[2 * _LANES :], scratch[3 * _LANES :]
    for start in range(first_row, last_row, max(len(probes) // width, 1)):
        n_rows = min(len(probes) // width, last_row - start)
        _load_probes(X[start : start + n_rows], features, probes)
        # Lanes take the rows of one tree after another, so a single row walks many trees at once.
        for first in range(0, n_rows * len(outputs), _LANES):
            n_lanes = min(_LANES, n_rows * len(outputs) - first)
            tree, row = first // n_rows, first % n_rows
            for lane in range(n_lanes):
                at[lane], offsets[lane], lanes[lane] = roots[unsigned(first_tree + tree)], row * width, lane
                tree, row = (tree + 1, 0) if row + 1 == n_rows else (tree, row + 1)
            _walk_lanes(nodes, category_sets, probes, n_lanes, scratch)
            tree, row = first // n_rows, first % n_rows
            for lane in range(n_lanes):
                leaf, first_output = unsigned(scratch[lane]), outputs[unsigned(tree)]
                for output in range(values.shape[1]):
                    totals[unsigned(first_output + output), unsigned(start + row)] += values[leaf, output]
                tree, row = (tree + 1, 0) if row + 1 == n_rows else (tree, row + 1)
