"""Predicting by sweeping each node over many binned rows at once: the quickest for small trees.

Each row carries a one-byte label for where it stands in the tree. A left child keeps its parent's
label and the k-th split's right child gets the label k, so a split is one vector step: rows that
have its label and fail its test take the new one.
"""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.binning import Binner
from tenfold.learners.trees.edges import MAX_BINS, edge_table, set_category_edges
from tenfold.learners.trees.layout import LARGEST, Trees, features_of
from tenfold.native.jit import inline, kernel
from tenfold.native.simd import load, reinterpret, select, splat, store

ROWS = 256
BATCH = 4
_MOST_LEAVES = 256
_SPLIT = np.dtype(
    [
        ("column", np.int32),
        ("category_set", np.int32),  # -1 for a numeric split
        ("label", np.uint8),
        # Bins are compared as signed bytes after adding the bias, which wraps the blank's bin 0
        # round to the top if blanks go right.
        ("bias", np.uint8),
        ("limit", np.int8),
        ("set_bytes", np.uint8),
    ],
    align=True,
)


class Program(NamedTuple):
    binner: Binner
    splits: Array
    first_splits: Array  # (trees + 1,)
    leaf_values: Array  # tree t's label k is at first_splits[t] + t + k


def compile_program(trees: Trees) -> Program | None:
    """The trees as vector steps, or None if they do not fit in bytes."""
    sizes = np.diff(trees.roots)
    too_wide = trees.values.shape[1] > 1 or trees.category_sets.shape[1] > (MAX_BINS + 1) // 8
    if too_wide or sizes.max() >= 2 * _MOST_LEAVES:
        return None
    parents = np.flatnonzero(trees.nodes["step"])
    nodes = trees.nodes[parents]
    categorical = nodes["probe"] < 0
    # A feature gets one column for its numeric splits, and one for its categorical ones.
    keys, columns = np.unique(2 * features_of(nodes) + categorical, return_inverse=True)
    edges, ranks = _rank_thresholds(
        columns, np.where(categorical, 0, nodes["threshold"]), len(keys)
    )
    if edges is None:
        return None
    category_columns = np.flatnonzero(keys & 1).tolist()
    set_category_edges(edges, category_columns, [MAX_BINS] * len(category_columns))

    first_splits = np.cumsum([0, *sizes // 2])
    tree_of_node = np.repeat(np.arange(len(trees)), sizes)
    new_labels = np.arange(1, len(parents) + 1) - first_splits[tree_of_node[parents]]
    labels = _labels(len(trees.nodes), parents, parents + nodes["step"], new_labels)
    leaves = np.flatnonzero(trees.nodes["step"] == 0)
    leaf_values = np.empty(len(leaves))
    owners = tree_of_node[leaves]
    leaf_values[first_splits[owners] + owners + labels[leaves]] = trees.values[leaves, 0]

    splits = np.zeros(len(parents), _SPLIT)
    splits["column"], splits["label"] = columns, labels[parents]
    blanks_right = nodes["probe"] & 1
    splits["bias"], splits["limit"] = 128 - blanks_right, ranks + 1 - blanks_right - 128
    splits["bias"][categorical], splits["limit"][categorical], splits["category_set"] = 0, 0, -1
    sets = nodes["threshold"][categorical].astype(np.intp)
    splits["category_set"][categorical] = sets
    splits["set_bytes"][categorical] = _bytes_that_matter(trees.category_sets)[sets]
    return Program(Binner.build(keys >> 1, edges), splits, first_splits, leaf_values)


def _rank_thresholds(columns: Array, thresholds: Array, n: int) -> tuple[Array | None, Array]:
    """Each column's distinct thresholds as an edge table, and each one's position in its row."""
    distinct, positions = np.unique(thresholds, return_inverse=True)
    pairs, positions = np.unique(columns * len(distinct) + positions, return_inverse=True)
    column, value = np.divmod(pairs, max(len(distinct), 1))
    ranks = np.arange(len(pairs)) - np.searchsorted(column, column)
    if (ranks[distinct[value] < LARGEST] >= MAX_BINS - 1).any():
        return None, ranks
    edges = edge_table(n)
    edges[column, 1 + ranks] = distinct[value]
    return edges, ranks[positions]


def _labels(n_nodes: int, parents: Array, left: Array, new_labels: Array) -> Array:
    labels = np.zeros(n_nodes, np.intp)
    labels[left + 1] = new_labels
    source = np.arange(n_nodes)
    source[left] = parents
    for _ in range(_MOST_LEAVES.bit_length() - 1):
        source = source[source]
    return labels[source]


def _bytes_that_matter(category_sets: Array) -> Array:
    """How many leading bytes of each set differ from "all go right"."""
    return ((category_sets != 0xFF) * np.arange(1, category_sets.shape[1] + 1)).max(axis=1)


@inline
def _membership(bins: Array, members: Array, n_bytes: int) -> Array:
    """Each bin's bit in the set, as 0 or 1. Past the first `n_bytes` bytes, all are 1."""
    byte_index = bins >> 3
    found = splat(np.uint8(0xFF), ROWS)
    for index in range(n_bytes):
        found = select(byte_index == index, members[index], found)
    return (found >> (bins & 7)) & 1


@inline
def _leaf_labels(splits: Array, category_sets: Array, bins: Array, offset: int) -> Array:
    label = splat(np.uint8(0), ROWS)
    for index in range(len(splits)):
        split = splits[index]
        column = load(bins, split.column * bins.shape[1] + offset, ROWS)
        if split.category_set >= 0:
            column = _membership(column, category_sets[split.category_set], split.set_bytes)
        right = reinterpret(column + split.bias, np.int8) > split.limit
        label = select((label == split.label) & right, index + 1, label)
    return label


@kernel
def sweep(
    program: Program,
    category_sets: Array,
    first_tree: int,
    outputs: Array,
    bins: Array,
    labels: Array,
    starts: Array,
    totals: Array,
    start: int,
    stop: int,
) -> None:
    """Add the trees' leaf values to totals[:, start:stop]. `bins` is padded to whole vectors."""
    firsts, values = program.first_splits[first_tree:], program.leaf_values[first_tree:]
    for offset in range(0, stop - start, ROWS):
        n_rows = min(ROWS, stop - start - offset)
        for output in range(len(totals)):
            target = totals[output, start + offset :]
            # Trees are added in their order, but BATCH at a time where there are enough.
            waiting = 0
            for tree in range(len(outputs)):
                if outputs[tree] == output:
                    splits = program.splits[firsts[tree] : firsts[tree + 1]]
                    store(labels, waiting * ROWS, _leaf_labels(splits, category_sets, bins, offset))
                    starts[waiting], waiting = firsts[tree] + tree, waiting + 1
                if waiting == BATCH:
                    a, b, c, d = (
                        values[starts[0] :],
                        values[starts[1] :],
                        values[starts[2] :],
                        values[starts[3] :],
                    )
                    for row in range(n_rows):
                        total = target[row] + a[labels[0, row]] + b[labels[1, row]]
                        target[row] = total + c[labels[2, row]] + d[labels[3, row]]
                    waiting = 0
            for index in range(waiting):
                a = values[starts[index] :]
                for row in range(n_rows):
                    target[row] += a[labels[index, row]]
