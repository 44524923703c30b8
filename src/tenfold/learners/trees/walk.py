"""Predicting by walking each row down each tree: for any trees, and the quickest for deep ones."""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.layout import LARGEST
from tenfold.native.jit import kernel, signed, unsigned

# This many walks advance together, without branches, so that their cache misses overlap.
_LANES = 16
SCRATCH_SIZE = 4 * _LANES


@kernel
def load_probes(X: Array, start: int, stop: int, features: Array, probes: Array) -> None:
    """Copy each value twice: a blank as -inf for nodes that send it left, as inf for others."""
    for row in range(stop - start):
        source, target = X[start + row], probes[row]
        for index in range(len(features)):
            feature = unsigned(features[index])
            value: float = source[feature] * 1.0
            value = LARGEST if value > LARGEST else value
            target[feature + feature] = value if value == value else -np.inf
            target[feature + feature + unsigned(1)] = value if value == value else np.inf


@kernel
def walk(
    nodes: Array,
    values: Array,
    category_sets: Array,
    roots: Array,
    outputs: Array,
    probes: Array,
    width: int,
    scratch: Array,
    totals: Array,
    start: int,
    stop: int,
) -> None:
    """Add the trees' leaf values to totals[:, start:stop], for the rows in the flat `probes`."""
    at, offsets = scratch[:_LANES], scratch[_LANES:]
    rows, first_outputs = scratch[2 * _LANES :], scratch[3 * _LANES :]
    n_codes = 8 * category_sets.shape[1] - 1
    tree, row = 0, 0
    while tree < len(outputs):
        n_lanes = 0
        while n_lanes < _LANES and tree < len(outputs):
            at[n_lanes], offsets[n_lanes] = roots[tree], row * width
            rows[n_lanes], first_outputs[n_lanes] = start + row, outputs[tree]
            n_lanes, row = n_lanes + 1, row + 1
            if start + row == stop:
                tree, row = tree + 1, 0
        moving = 1
        while moving:
            moving = 0
            for lane in range(n_lanes):
                node = nodes[unsigned(at[lane])]
                if node.probe >= 0:
                    right = signed(probes[unsigned(offsets[lane] + node.probe)] > node.threshold)
                else:
                    code = probes[unsigned(offsets[lane] - 1 - node.probe)]
                    bit = signed(code) + 1 if 0 <= code < n_codes else 0
                    right = signed(category_sets[signed(node.threshold), bit >> 3] >> (bit & 7)) & 1
                at[lane] += node.step + right
                moving |= node.step
        for lane in range(n_lanes):
            leaf, target = unsigned(at[lane]), unsigned(rows[lane])
            for output in range(values.shape[1]):
                totals[unsigned(first_outputs[lane] + output), target] += values[leaf, output]
