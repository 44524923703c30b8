"""Growing a decision tree: describe a node, find its best split, part its rows, and go on."""

import math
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
from tenfold.native.jit import inline, kernel, signed, stage, unsigned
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
            node, values, rows, rules, work.y, work.weight, scratch.entries, scratch.sums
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
    total, offset, origin = 0.0, 0.0, y[rows[0]]
    for index in range(len(values)):
        values[index] = 0.0
    for index in range(len(rows)):
        at, target, row_weight = 4 * index, y[rows[index]], weight[rows[index]]
        entries[at + WEIGHT], entries[at + COUNT], entries[at + CLASS] = row_weight, 1.0, target
        total, offset = total + row_weight, offset + row_weight * (target - origin)
        if rules.n_classes > 2:
            values[unsigned(target)] += row_weight
    node.weight, node.left, offset = total, LEAF, offset / total
    if rules.n_classes == 0:
        values[0] = origin + offset
        node.cost = _fill_deviations(entries, len(rows), origin, offset, 1.0)
        return Totals(len(rows), 1, total, node.cost, 0.0, ROUNDING * node.cost)
    if rules.n_classes <= 2:
        values[unsigned(origin)] = total * (1 - abs(offset))
        values[len(values) - 1 - signed(origin)] += total * abs(offset)

    # Only the classes that occur here get a sum, which makes small nodes cheap.
    n_sums, measure, other, places = 0, 0.0, origin, sums[1]
    for index in range(len(values)):
        if values[index] > 0:
            places[index], sums[0, n_sums], n_sums = n_sums, values[index], n_sums + 1
            measure, other = (
                measure + term(values[index], rules.entropy),
                other if index == origin else index,
            )
        values[index] /= total
    if n_sums == 1:
        node.cost = 0.0
    elif n_sums == 2 and not rules.entropy:
        # Gini for two classes is twice the variance of either's indicator.
        n_sums, measure = 1, 0.0
        node.cost = _fill_deviations(
            entries, len(rows), origin, offset, math.sqrt(2) / (other - origin)
        )
    else:
        for at in range(0, 4 * len(rows), 4):
            entries[at + AMOUNT], entries[at + CLASS] = (
                entries[at + WEIGHT],
                places[unsigned(entries[at + CLASS])],
            )
        node.cost = max(
            (0.0 if rules.entropy else total) - side_score(measure, total, rules.entropy), 0.0
        )
    return Totals(
        len(rows),
        n_sums,
        total,
        node.cost,
        measure,
        ROUNDING * (node.cost if n_sums == 1 else total),
    )


@inline
def _fill_deviations(
    entries: Array, n_rows: int, origin: float, offset: float, scale: float
) -> float:
    """Turn the entries' targets into amounts and costs about their mean. Returns the total cost."""
    cost = 0.0
    for index in range(n_rows):
        at = 4 * index
        # In two steps, so that the deviations add up to zero even far from the origin.
        deviation = scale * ((entries[at + CLASS] - origin) - offset)
        entries[at + AMOUNT] = entries[at + WEIGHT] * deviation
        entries[at + COST] = entries[at + AMOUNT] * deviation
        cost += entries[at + COST]
    return cost
