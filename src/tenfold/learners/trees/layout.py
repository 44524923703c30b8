"""The one layout of fitted trees."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.jit import inline, kernel

# A row at a node moves on by `step` nodes to go left, and by `step + 1` to go right.
#
# node          step  probe                                     threshold
# leaf          0     0                                         inf
# numeric       > 0   2 * feature, plus 1 if blanks go right    larger values go right
# categorical   > 0   -1 - 2 * feature                          its row of `category_sets`
NODE = np.dtype([("threshold", np.float64), ("step", np.int32), ("probe", np.int32)], align=True)

# Infinity is read as this, so a threshold of this value parts the blanks from everything else.
LARGEST = float(np.finfo(np.float64).max)


@inline
def feature_of(probe: int) -> int:
    return max(probe, -1 - probe) >> 1


class Tree(NamedTuple):
    """One tree, on its way into `Trees`. Its category sets are in the order of their nodes."""

    nodes: Array
    values: Array
    gains: Array
    category_sets: Array

    def copy(self, n_nodes: int, n_sets: int) -> "Tree":
        """The part of a grower's buffers that is in use."""
        nodes, values, gains, sets = self
        # As plain integers, the nodes are copied whole instead of field by field.
        nodes = nodes[:n_nodes].view(np.int64).copy().view(NODE)
        return Tree(nodes, values[:n_nodes].copy(), gains[:n_nodes].copy(), sets[:n_sets].copy())


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees whose leaf values add up. Creating it checks every index that a kernel will follow."""

    n_features: int
    nodes: Array  # of NODE; parents come before their children
    values: Array  # (nodes, width)
    roots: Array  # (trees + 1,), ending with the number of nodes
    outputs: Array  # (trees,), the first of the `width` outputs that each tree adds to
    category_sets: Array  # (sets, bytes); bit 1 + code sends a category right, and bit 0 a blank

    @classmethod
    def join(cls, n_features: int, trees: Iterable[Tree], outputs: Array) -> Self:
        """Trees are taken in one at a time, so a large forest need never be held twice."""
        node_bytes, value_bytes, sets, sizes = bytearray(), bytearray(), [], [0]
        for tree in trees:
            node_bytes += tree.nodes.view(np.int64).data
            value_bytes += tree.values.data
            sets.append(tree.category_sets)
            sizes.append(len(tree.nodes))
        nodes, category_sets = np.frombuffer(node_bytes, NODE), np.concatenate(sets)
        if len(category_sets):
            nodes["threshold"][nodes["probe"] < 0] = np.arange(len(category_sets))
        values, roots = (
            np.frombuffer(value_bytes).reshape(len(nodes), -1),
            np.cumsum(sizes, dtype=np.int64),
        )
        return cls(n_features, nodes, values, roots, outputs.astype(np.int64), category_sets)

    def __len__(self) -> int:
        return len(self.outputs)

    def only(self, index: int) -> "Trees":
        part, roots = slice(*self.roots[index : index + 2]), self.roots[index : index + 2]
        outputs = self.outputs[index : index + 1]
        return Trees(
            self.n_features,
            self.nodes[part],
            self.values[part],
            roots - roots[0],
            outputs,
            self.category_sets,
        )

    def __post_init__(self) -> None:
        if not self._has_right_shapes() or not _are_trees(
            self.nodes,
            self.roots,
            self.n_features,
            len(self.category_sets),
            np.zeros(np.diff(self.roots).max(), np.bool_),
        ):
            raise ValueError("its trees are not well formed")

    def _has_right_shapes(self) -> bool:
        expected = [
            (self.nodes, NODE, 1),
            (self.values, np.float64, 2),
            (self.roots, np.int64, 1),
            (self.outputs, np.int64, 1),
            (self.category_sets, np.uint8, 2),
        ]
        return (
            all(
                a.dtype == dtype and a.ndim == n and a.flags.c_contiguous
                for a, dtype, n in expected
            )
            and isinstance(self.n_features, int)
            and 0 < self.n_features < 2**30
            and len(self.roots) == len(self.outputs) + 1 > 1
            and self.roots[0] == 0
            and self.roots[-1] == len(self.nodes) == len(self.values)
            and bool((self.roots[1:] > self.roots[:-1]).all() and (self.outputs >= 0).all())
            and min(self.values.shape[1], self.category_sets.shape[1]) > 0
        )


@kernel
def _are_trees(nodes: Array, roots: Array, n_features: int, n_sets: int, has_parent: Array) -> bool:
    """Whether all tests are in range, and each node but a root has one earlier parent."""
    valid = True
    for tree in range(len(roots) - 1):
        size = roots[tree + 1] - roots[tree]
        for index in range(size):
            node = nodes[roots[tree] + index]
            valid &= has_parent[index] == (index > 0)
            has_parent[index], left = False, index + node.step
            if node.step == 0:
                valid &= node.probe == 0 and node.threshold == np.inf
            elif index < left < size - 1 and not (has_parent[left] or has_parent[left + 1]):
                has_parent[left] = has_parent[left + 1] = True
                valid &= feature_of(node.probe) < n_features
                valid &= (
                    node.threshold <= LARGEST if node.probe >= 0 else 0 <= node.threshold < n_sets
                )
            else:
                return False
    return valid


def features_of(nodes: Array) -> Array:
    """The feature that each node tests; 0 for a leaf."""
    return np.maximum(nodes["probe"], ~nodes["probe"]) >> 1


def share_of_gain(nodes: Array, gains: Array, n_features: int) -> Array:
    shares = np.zeros(n_features)
    _add_shares(nodes, gains, shares)
    return shares


@kernel
def _add_shares(nodes: Array, gains: Array, shares: Array) -> None:
    total = 0.0
    for gain in gains:
        total += gain
    for index in range(len(nodes) if total > 0 else 0):
        shares[feature_of(nodes[index].probe)] += gains[index] / total
