"""Growing a decision tree: describe a node, find its best split, part its rows, and go on."""

from typing import Any

from tenfold.core.arrays import Array
from tenfold.learners.trees.cart.coding import Coded
from tenfold.learners.trees.cart.cuts import side_score, term
from tenfold.learners.trees.cart.records import (
    AMOUNT,
    CLASS,
    COST,
    COUNT,
    LEAF,
    ROUNDING,
    WEIGHT,
    Rules,
    Scratch,
    Totals,
    Work,
)
from tenfold.learners.trees.cart.splitting import split
from tenfold.native.elementary import random_bits
from tenfold.native.jit import kernel, stage, unsigned
from tenfold.native.simd import atomic_add


@kernel
def grow(first: int, whole: bool, coded: Coded, rules: Rules, work: Work, scratch: Scratch) -> None:
    """Split the node `first` and, if `whole`, all below it."""
    stack, depth = scratch.stack, 1
    stack[0] = first
    while depth:
        depth -= 1
        node, values = work.nodes[stack[depth]], work.values[stack[depth]]
        rows = work.rows[node.start : node.stop]
        totals = _describe(
            node, values, rows, rules, work.y, work.weight, scratch.entries, scratch.sums[0]
        )
        if node.cost == 0 or node.depth >= rules.max_depth or len(rows) < rules.min_split:
            continue
        n_left = split(node, rows, totals, coded, rules, work, scratch)
        if n_left == 0:
            continue
        left = node.left = atomic_add(work.counts, 0, 2)
        for side in range(2):
            child = work.nodes[left + side]
            child.start = node.start + side * n_left
            child.stop = node.stop if side else node.start + n_left
            child.key, child.depth = random_bits(node.key, -2 - side), node.depth + 1
        if whole:
            # The smaller child comes next, so the stack is never deeper than log₂ of the rows.
            smaller = left + (2 * n_left > len(rows))
            stack[depth], stack[depth + 1], depth = 2 * left + 1 - smaller, smaller, depth + 2


@stage
def _describe(
    node: Any,
    values: Array,
    rows: Array,
    rules: Rules,
    y: Array,
    weight: Array,
    entries: Array,
    sums: Array,
) -> Totals:
    """Fill in the node's weight, cost and values, and its rows' entries."""
    for index in range(len(sums)):
        sums[index] = 0.0
    total, offset, origin, is_mixed, one_sum = 0.0, 0.0, y[rows[0]], False, rules.n_sums == 1
    for index in range(len(rows)):
        entry, target, row_weight = entries[4 * index :], y[rows[index]], weight[rows[index]]
        entry[WEIGHT], entry[COUNT] = row_weight, 1.0
        entry[AMOUNT], entry[CLASS] = (target, 0.0) if one_sum else (row_weight, target)
        total, offset = total + row_weight, offset + row_weight * (target - origin)
        is_mixed |= target != origin
        if not one_sum:
            sums[unsigned(target)] += row_weight

    measure = cost = 0.0
    if one_sum:
        offset /= total
        mean = origin + offset
        for index in range(len(rows)):
            entry = entries[4 * index :]
            # In two steps, so that the deviations add up to zero even far from the origin.
            deviation = (entry[AMOUNT] - origin) - offset
            entry[AMOUNT] = entry[WEIGHT] * deviation
            entry[COST] = entry[AMOUNT] * deviation
            cost += entry[COST]
        values[0] = 1 - mean if rules.n_classes else mean
        values[len(values) - 1] = mean if len(values) > 1 else values[0]
    else:
        for index in range(len(sums)):
            measure, values[index] = measure + term(sums[index], rules.entropy), sums[index] / total
        cost = (0.0 if rules.entropy else total) - side_score(measure, total, rules.entropy)
    node.weight, node.cost, node.left = total, max(cost, 0.0) if is_mixed else 0.0, LEAF
    return Totals(len(rows), total, cost, measure, ROUNDING * (cost if one_sum else total))
