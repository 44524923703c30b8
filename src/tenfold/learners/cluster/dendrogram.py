"""From merges in any order to SciPy's linkage matrix, and from that to flat clusters."""

import heapq
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.jit import inline, kernel


class Merges(NamedTuple):
    """For each merge, any one row from each of its two clusters, and its height."""

    left: Array
    right: Array
    height: Array

    @classmethod
    def empty(cls, count: int) -> "Merges":
        return cls(np.empty(count, np.intp), np.empty(count, np.intp), np.empty(count))


@inline
def root_of(parent: Array, item: int) -> int:
    """The name of an item's set in a union-find forest, halving the path to it."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


def linkage_matrix(merges: Merges) -> Array:
    """Row i is (child, child, height, size) for cluster n + i, from the lowest merge up."""
    order = np.argsort(merges.height, kind="stable")
    matrix = np.empty((len(order), 4))
    matrix[:, 2] = merges.height[order]
    _name_clusters(merges.left[order], merges.right[order], np.arange(2 * len(order) + 1), matrix)
    return matrix


def flat_labels(children: Array, n_clusters: int) -> Array:
    """The clusters that are left when the last `n_clusters` - 1 merges are undone.

    They are numbered by their places in a heap of the nodes, as scikit-learn's are.
    """
    n_rows = len(children) + 1
    heap = [-(2 * n_rows - 2)]
    for _ in range(n_clusters - 1):
        left, right = children[-heap[0] - n_rows].tolist()
        heapq.heappush(heap, -left)
        heapq.heappushpop(heap, -right)
    labels = np.empty(2 * n_rows - 1, np.intp)
    labels[np.negative(heap)] = np.arange(n_clusters)
    _hand_down(children[: n_rows - n_clusters], n_rows, labels)
    return labels[:n_rows].copy()


@kernel
def _name_clusters(left: Array, right: Array, parent: Array, matrix: Array) -> None:
    n_rows = len(left) + 1
    for merge in range(len(left)):
        a, b = root_of(parent, left[merge]), root_of(parent, right[merge])
        parent[a] = parent[b] = n_rows + merge
        matrix[merge, 0], matrix[merge, 1], matrix[merge, 3] = min(a, b), max(a, b), 0
        for child in (a, b):
            matrix[merge, 3] += 1 if child < n_rows else matrix[child - n_rows, 3]


@kernel
def _hand_down(children: Array, n_rows: int, labels: Array) -> None:
    for merge in range(len(children) - 1, -1, -1):
        labels[children[merge, 0]] = labels[children[merge, 1]] = labels[n_rows + merge]
