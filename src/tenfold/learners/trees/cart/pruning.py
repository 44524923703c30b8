"""Cutting a grown tree back. In its array of nodes, parents come before their children."""

import heapq

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.cart.records import LEAF
from tenfold.native.jit import kernel


def prune_to_leaves(nodes: Array, max_leaves: int) -> None:
    """Keep the splits that growing by the largest gain first would have made."""
    left, cost, key = nodes["left"], nodes["cost"], nodes["key"]
    frontier: list[tuple[float, int, int]] = []

    def offer(node: int) -> None:
        if (child := left[node]) != LEAF:
            heapq.heappush(frontier, (cost[child] + cost[child + 1] - cost[node], key[node], node))

    offer(0)
    for _ in range(max_leaves - 1):
        if frontier:
            child = left[heapq.heappop(frontier)[2]]
            offer(child)
            offer(child + 1)
    left[[node for _, _, node in frontier]] = LEAF


def prune_by_cost(nodes: Array, price: float) -> None:
    """Keep the smallest subtree that minimises Σ_leaves (cost + price)."""
    _prune_by_cost(nodes, price, np.empty(len(nodes)))


@kernel
def _prune_by_cost(nodes: Array, price: float, best: Array) -> None:
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        best[index] = node.cost + price
        if node.left != LEAF:
            below = best[node.left] + best[node.left + 1]
            # A price taken from the path lies exactly on a tie, but for rounding.
            if below < best[index] * (1 - 1e-12):
                best[index] = below
            else:
                node.left = LEAF


def pruning_path(steps: Array, costs: Array) -> tuple[Array, Array]:
    """The prices at which the weakest link gives way, and the leaves' total cost after each.

    Each node holds a heap of the collapses below it, as (-price, cost added, leaves lost). Its own
    collapse takes in all those that would have come at a higher price.
    """
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node in np.flatnonzero(steps)[::-1].tolist():
        left = node + int(steps[node])
        smaller, heap = sorted((heaps.pop(left, []), heaps.pop(left + 1, [])), key=len)
        for collapse in smaller:
            heapq.heappush(heap, collapse)
        added, lost = max(float(costs[node] - costs[left] - costs[left + 1]), 0.0), 1
        while heap and -heap[0][0] >= added / lost:
            _, more_added, more_lost = heapq.heappop(heap)
            added, lost = added + more_added, lost + more_lost
        heapq.heappush(heap, (-added / lost, added, lost))
        heaps[node] = heap
    collapses = np.array([(0, costs[steps == 0].sum(), 0), *sorted(heaps.get(0, []), reverse=True)])
    return np.abs(collapses[:, 0]), np.cumsum(collapses[:, 1])
