"""The memory and the threads for growing decision trees, and their export to the fitted layout."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, aligned_empty
from tenfold.learners.trees import layout
from tenfold.learners.trees.cart.coding import Coded
from tenfold.learners.trees.cart.cuts import MOST_BUCKETS
from tenfold.learners.trees.cart.growing import grow
from tenfold.learners.trees.cart.ordering import SLACK
from tenfold.learners.trees.cart.pruning import prune_by_cost, prune_to_leaves
from tenfold.learners.trees.cart.records import CANDIDATE, LEAF, NODE, Rules, Scratch, Work
from tenfold.native.jit import kernel
from tenfold.native.threads import parallel_map, thread_count

# A histogram of this many numbers stays in the second-level cache.
_HISTOGRAM_SIZE = 1 << 15
_CELLS_WORTH_A_THREAD = 50_000


class Settings(NamedTuple):
    """An estimator's parameters. The last three are relative to a tree's total weight."""

    rules: Rules
    max_leaves: int | None
    min_weight_share: float
    min_decrease: float
    ccp_alpha: float


class Grown(NamedTuple):
    tree: layout.Tree
    weights: Array
    impurities: Array
    n_rows: Array
    depth: int


class Grower:
    """Grows any number of trees on the same coded rows, from any number of threads."""

    def __init__(self, coded: Coded, y: Array, settings: Settings) -> None:
        self.coded, self.y, self.settings = coded, y, settings
        rules = settings.rules
        self._most_categories = int((coded.n_codes * coded.is_categorical).max())
        # Costs are kept in the units of the scores. These turn them into those of the impurity.
        self._cost_unit = (
            1 / math.log(2)
            if rules.entropy
            else 2.0
            if (rules.n_classes, rules.n_sums) == (2, 1)
            else 1.0
        )
        self._idle: list[Scratch] = []

    def grow(self, weight: Array, seed: int) -> Grown:
        """A tree on the rows whose weight is above zero."""
        settings, rows = self.settings, np.flatnonzero(weight).astype(np.uint32)
        total = float(weight.sum())
        rules = settings.rules._replace(
            min_weight=settings.min_weight_share * total,
            min_gain=settings.min_decrease * total / self._cost_unit,
        )
        n_leaves = max(1, min(len(rows) // rules.min_leaf, 2 ** min(rules.max_depth, 32)))
        n_sets = n_leaves if self._most_categories else 0
        work = Work(
            counts=np.array([1, 0]),
            nodes=np.empty(2 * n_leaves, NODE),
            values=np.empty((2 * n_leaves, max(rules.n_classes, 1))),
            category_sets=np.empty((n_sets, self._most_categories // 8 + 1), np.uint8),
            y=self.y,
            weight=weight,
            rows=rows,
        )
        work.nodes[0] = 0, len(rows), seed, 0, 0, 0, 0, LEAF, 0
        self._grow_all(work, rules)

        nodes = work.nodes[: work.counts[0]]
        if settings.max_leaves is not None:
            prune_to_leaves(nodes, settings.max_leaves)
        if settings.ccp_alpha > 0:
            prune_by_cost(nodes, settings.ccp_alpha * total / self._cost_unit)
        return self._export(work, nodes)

    def _grow_all(self, work: Work, rules: Rules) -> None:
        """Large nodes are split one at a time, until there are enough subtrees for the threads."""
        n_threads = thread_count()
        large = max(len(work.rows) // (2 * n_threads), _CELLS_WORTH_A_THREAD // rules.max_features)

        def size(index: int) -> int:
            return int(work.nodes["stop"][index] - work.nodes["start"][index])

        def run(index: int, whole: bool) -> None:
            try:
                scratch = self._idle.pop()
            except IndexError:
                scratch = self._new_scratch()
            grow(index, whole, self.coded, rules, work, scratch)
            self._idle.append(scratch)

        frontier, subtrees = [0], []
        while n_threads > 1 and frontier:
            subtrees += [index for index in frontier if size(index) <= large]
            frontier = [index for index in frontier if size(index) > large]
            parallel_map(lambda index: run(index, False), frontier)
            lefts = work.nodes["left"][frontier].tolist()
            frontier = [left + side for left in lefts if left != LEAF for side in (0, 1)]
        parallel_map(
            lambda index: run(index, True), sorted(subtrees, key=size, reverse=True) + frontier
        )

    def _new_scratch(self) -> Scratch:
        n_features, n_rows = self.coded.codes.shape
        n_keys, n_sums = int(self.coded.n_codes.max()) + 2, self.settings.rules.n_sums
        histogram = aligned_empty(
            (min(_HISTOGRAM_SIZE, max(n_keys, MOST_BUCKETS) * (n_sums + 3)),), np.float64
        )
        histogram.fill(0)
        return Scratch(
            entries=aligned_empty((4 * n_rows,), np.float64),
            keys=np.empty(n_rows, np.uint32),
            links=np.empty(n_rows, np.uint32),
            numbers=np.empty(n_rows * self.settings.rules.at_random),
            listed=np.empty(min(n_keys, n_rows) + SLACK, np.uint32),
            heads=np.zeros(n_keys, np.uint32),
            histogram=histogram,
            occupied=np.zeros(n_keys // 64 + 1, np.int64),
            summary=np.zeros(n_keys // 4096 + 1, np.int64),
            sums=np.empty((3, n_sums)),
            categories=np.empty((4, self._most_categories)),
            features=np.tile(np.arange(n_features), (2, 1)),
            shortlist=np.empty(2 * n_features, CANDIDATE),
            stack=np.empty(66, np.int64),
        )

    def _export(self, work: Work, nodes: Array) -> Grown:
        order, fitted, gains = (
            np.empty(len(nodes), np.intp),
            np.empty(len(nodes), layout.NODE),
            np.empty(len(nodes)),
        )
        count = _arrange(nodes, order, fitted, gains, np.empty(len(nodes), np.intp))
        order, fitted = order[:count], fitted[:count]
        sets = fitted["threshold"][fitted["probe"] < 0].astype(np.intp)
        values = work.values.take(order, axis=0)
        tree = layout.Tree(
            fitted, values, gains[:count] * self._cost_unit, work.category_sets[sets]
        )
        weights, costs = nodes["weight"][order], nodes["cost"][order]
        n_rows = (nodes["stop"] - nodes["start"])[order]
        return Grown(
            tree,
            weights,
            costs * self._cost_unit / weights,
            n_rows,
            int(nodes["depth"][order].max()),
        )


@kernel
def _arrange(nodes: Array, order: Array, fitted: Array, gains: Array, stack: Array) -> int:
    """Put the nodes in an order that does not depend on the threads. Returns how many there are."""
    order[0], stack[0], depth, count = 0, 0, 1, 1
    while depth:
        depth -= 1
        position = stack[depth]
        node, out = nodes[order[position]], fitted[position]
        out.step, out.probe, out.threshold, gains[position] = 0, 0, np.inf, 0.0
        if node.left != LEAF:
            out.step, out.probe, out.threshold = count - position, node.probe, node.threshold
            gains[position] = max(
                node.cost - nodes[node.left].cost - nodes[node.left + 1].cost, 0.0
            )
            order[count], order[count + 1] = node.left, node.left + 1
            stack[depth], stack[depth + 1] = count + 1, count
            depth, count = depth + 2, count + 2
    return count
