"""The one layout of fitted trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array

# A row at a node moves on by `step` nodes to go left, and by `step + 1` to go right.
#
# node          step  probe                                     threshold
# leaf          0     0                                         inf
# numeric       > 0   2 * feature, plus 1 if blanks go right    larger values go right
# categorical   > 0   -1 - 2 * feature                          its row of `category_sets`
NODE = np.dtype([("threshold", np.float64), ("step", np.int32), ("probe", np.int32)], align=True)

# Infinity is read as this, so a threshold of this value parts the blanks from everything else.
LARGEST = float(np.finfo(np.float64).max)


class Tree(NamedTuple):
    """One tree, on its way into `Trees`. Its category sets are in the order of their nodes."""

    nodes: Array
    values: Array
    gains: Array
    category_sets: Array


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
    def join(cls, n_features: int, trees: Sequence[Tree], outputs: Array) -> Self:
        sizes = [len(tree.nodes) for tree in trees]
        # Joining the bytes avoids NumPy's slow comparison of record types.
        nodes = np.frombuffer(bytearray().join(tree.nodes.data for tree in trees), NODE)
        categorical = nodes["probe"] < 0
        nodes["threshold"][categorical] = np.arange(categorical.sum())
        return cls(
            n_features,
            nodes,
            np.concatenate([tree.values for tree in trees]),
            np.cumsum([0, *sizes], dtype=np.int64),
            outputs.astype(np.int64),
            np.concatenate([tree.category_sets for tree in trees]),
        )

    def __len__(self) -> int:
        return len(self.outputs)

    @property
    def features(self) -> Array:
        """The feature that each node tests; 0 for a leaf."""
        probe = self.nodes["probe"]
        return np.maximum(probe, ~probe) >> 1

    def __post_init__(self) -> None:
        if not (self._has_right_shapes() and self._is_a_forest() and self._has_valid_tests()):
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
            and len(self.roots) == len(self.outputs) + 1 > 1
            and self.roots[0] == 0
            and self.roots[-1] == len(self.nodes) == len(self.values)
            and bool((self.roots[1:] > self.roots[:-1]).all() and (self.outputs >= 0).all())
            and min(self.values.shape[1], self.category_sets.shape[1]) > 0
        )

    def _is_a_forest(self) -> bool:
        """Whether each node but the roots has exactly one parent, earlier in its own tree."""
        step = self.nodes["step"]
        parents = np.flatnonzero(step)
        left = parents + step[parents]
        ends = np.repeat(self.roots[1:], np.diff(self.roots))[parents]
        if (step < 0).any() or (left + 1 >= ends).any():
            return False
        reached = np.zeros(len(step), bool)
        reached[left] = reached[left + 1] = reached[self.roots[:-1]] = True
        return bool(reached.all()) and 2 * len(left) + len(self) == len(step)

    def _has_valid_tests(self) -> bool:
        probe, threshold, leaf = (
            self.nodes["probe"],
            self.nodes["threshold"],
            self.nodes["step"] == 0,
        )
        sets = threshold[probe < 0]
        return bool(
            (self.features < self.n_features).all()
            and np.where(leaf, (probe == 0) & (threshold == np.inf), threshold <= LARGEST).all()
            and ((sets >= 0) & (sets < len(self.category_sets))).all()
        )
