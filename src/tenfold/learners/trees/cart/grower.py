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
from tenfold.native.jit import kernel, signed, unsigned
from tenfold.native.threads import Spares, parallel_map, thread_count

# A histogram of this many numbers stays in the second-level cache.
_HISTOGRAM_SIZE = 1 << 15
_CELLS_WORTH_A_THREAD = 50_000
# Scores hold the cube of a weight, so a total beyond this, or its inverse, is scaled to 1.
_LARGEST_WEIGHT = 1e30
_UNASKED = np.empty(0)


class Settings(NamedTuple):
    """An estimator's parameters. The last three are relative to a tree's total weight."""

    rules: Rules
    max_leaves: int | None
    min_weight_share: float
    min_decrease: float
    ccp_alpha: float


class Grown(NamedTuple):
    tree: layout.Tree
    # For each node, if they were asked for.
    weights: Array = _UNASKED
    impurities: Array = _UNASKED
    n_rows: Array = _UNASKED


class _Bench(NamedTuple):
    """The memory for one tree at a time."""

    work: Work
    out: layout.Tree
    order: Array  # which of the work's nodes each fitted node is
    stack: Array


class Grower:
    """Grows any number of trees on the same coded rows, from any number of threads."""

    def __init__(self, coded: Coded, y: Array, settings: Settings) -> None:
        self.coded, self.y, self.settings = coded, y, settings
        # Entropy is worked out in nats, and given in bits.
        self._cost_unit = 1 / math.log(2) if settings.rules.entropy else 1.0
        self._scratches = Spares(lambda: _new_scratch(coded, settings.rules))
        self._benches = Spares(lambda: _new_bench(coded, settings.rules, y))

    def grow(self, weight: Array, seed: int, *, in_detail: bool = False) -> Grown:
        """A tree on the rows whose weight is above zero."""
        settings, rules, bench = self.settings, self.settings.rules, self._benches.take()
        work, out = bench.work, bench.out
        total, unit = _plant(weight, seed, work), 1.0
        if not 1 / _LARGEST_WEIGHT < total < _LARGEST_WEIGHT:
            total, unit = _plant(weight / total, seed, work), total
        if settings.min_weight_share or settings.min_decrease:
            min_gain = settings.min_decrease * total / self._cost_unit
            rules = rules._replace(min_weight=settings.min_weight_share * total, min_gain=min_gain)
        self._grow_all(work, rules)
        if settings.max_leaves is not None:
            prune_to_leaves(work.nodes, settings.max_leaves)
        if settings.ccp_alpha > 0:
            prune_by_cost(
                work.nodes[: work.counts[0]], settings.ccp_alpha * total / self._cost_unit
            )

        n_nodes, n_sets = _export(work, self._cost_unit, out, bench.order, bench.stack)
        grown = Grown(out.copy(n_nodes, n_sets))
        if in_detail:
            nodes = work.nodes.take(bench.order[:n_nodes])
            impurities = nodes["cost"] * self._cost_unit / nodes["weight"]
            sizes = nodes["stop"] - nodes["start"]
            grown = Grown(grown.tree, nodes["weight"] * unit, impurities, sizes)
        self._benches.give_back(bench)
        return grown

    def _grow_all(self, work: Work, rules: Rules) -> None:
        """Large nodes are split one at a time, until there are enough subtrees for the threads."""
        n_threads = thread_count()
        large = max(len(work.rows) // (2 * n_threads), _CELLS_WORTH_A_THREAD // rules.max_features)

        def size(index: int) -> int:
            return int(work.nodes["stop"][index] - work.nodes["start"][index])

        def run(index: int, whole: bool) -> None:
            scratch = self._scratches.take()
            grow(index, whole, self.coded, rules, work, scratch)
            self._scratches.give_back(scratch)

        if n_threads == 1 or len(work.rows) <= large:
            return run(0, True)
        frontier, subtrees = [0], []
        while frontier:
            subtrees += [index for index in frontier if size(index) <= large]
            frontier = [index for index in frontier if size(index) > large]
            parallel_map(lambda index: run(index, False), frontier)
            lefts = work.nodes["left"][frontier].tolist()
            frontier = [left + side for left in lefts if left != LEAF for side in (0, 1)]
        parallel_map(lambda index: run(index, True), sorted(subtrees, key=size, reverse=True))


def _new_scratch(coded: Coded, rules: Rules) -> Scratch:
    n_features, n_rows = coded.codes.shape
    n_keys, n_sums = int(coded.n_codes.max()) + 2, max(rules.n_classes, 1)
    histogram = aligned_empty(
        (min(_HISTOGRAM_SIZE, max(n_keys, MOST_BUCKETS) * (n_sums + 3)),), np.float64
    )
    histogram.fill(0)
    return Scratch(
        entries=aligned_empty((4 * n_rows,), np.float64),
        keys=np.empty(n_rows, np.uint32),
        links=np.empty(n_rows, np.uint32),
        numbers=np.empty(n_rows * rules.at_random),
        listed=np.empty(min(n_keys, n_rows) + SLACK, np.uint32),
        heads=np.zeros(n_keys, np.uint32),
        histogram=histogram,
        occupied=np.zeros(n_keys // 64 + 1, np.int64),
        summary=np.zeros(n_keys // 4096 + 1, np.int64),
        sums=np.empty((3, n_sums)),
        categories=np.empty((4, coded.most_categories)),
        features=np.tile(np.arange(n_features), (2, 1)),
        shortlist=np.empty(2 * n_features, CANDIDATE),
        stack=np.empty(66, np.int64),
    )


def _new_bench(coded: Coded, rules: Rules, y: Array) -> _Bench:
    """Sized for the largest possible tree. Memory that is never touched costs nothing."""
    n_rows = len(y)
    n_leaves = max(1, min(n_rows // rules.min_leaf, 2 ** min(rules.max_depth, 32)))
    n_nodes, width = 2 * n_leaves, max(rules.n_classes, 1)
    sets = n_leaves if coded.most_categories else 0, coded.most_categories // 8 + 1
    work = Work(
        counts=np.empty(2, np.int64),
        nodes=np.empty(n_nodes, NODE),
        values=np.empty((n_nodes, width)),
        category_sets=np.empty(sets, np.uint8),
        y=y,
        weight=np.empty(n_rows),
        rows=np.empty(n_rows, np.uint32),
    )
    out = layout.Tree(
        np.empty(n_nodes, layout.NODE),
        np.empty((n_nodes, width)),
        np.empty(n_nodes),
        np.empty(sets, np.uint8),
    )
    return _Bench(work, out, np.empty(n_nodes, np.intp), np.empty(n_nodes, np.intp))


@kernel
def _plant(weight: Array, seed: int, work: Work) -> float:
    """Make the root. Returns its weight."""
    n_rows, total = 0, 0.0
    for row in range(len(weight)):
        work.weight[row], work.rows[unsigned(n_rows)] = weight[row], row
        n_rows, total = n_rows + (weight[row] > 0), total + weight[row]
    root = work.nodes[0]
    root.start, root.stop, root.key, root.depth = 0, n_rows, seed, 0
    work.counts[0], work.counts[1] = 1, 0
    return total


@kernel
def _export(
    work: Work, cost_unit: float, out: layout.Tree, order: Array, stack: Array
) -> tuple[int, int]:
    """Write the tree in an order that does not depend on the threads. Returns its sizes."""
    nodes, depth, n_nodes, n_sets = work.nodes, 1, 1, 0
    order[0], stack[0] = 0, 0
    while depth:
        depth -= 1
        position = stack[depth]
        node, fitted = nodes[order[position]], out.nodes[position]
        fitted.step, fitted.probe, fitted.threshold, out.gains[position] = 0, 0, np.inf, 0.0
        if node.left != LEAF:
            fitted.step, fitted.probe, fitted.threshold = (
                n_nodes - position,
                node.probe,
                node.threshold,
            )
            gain = node.cost - nodes[node.left].cost - nodes[node.left + 1].cost
            out.gains[position] = max(gain, 0.0) * cost_unit
            order[n_nodes], order[n_nodes + 1] = node.left, node.left + 1
            stack[depth], stack[depth + 1] = n_nodes + 1, n_nodes
            depth, n_nodes = depth + 2, n_nodes + 2
    for position in range(n_nodes):
        values, fitted = work.values[order[position]], out.nodes[position]
        for index in range(len(values)):
            out.values[position, index] = values[index]
        if fitted.probe < 0:
            for byte in range(out.category_sets.shape[1]):
                out.category_sets[n_sets, byte] = work.category_sets[signed(fitted.threshold), byte]
            n_sets += 1
    return n_nodes, n_sets
