"""The best cut of a node's rows by their keys.

Gini and variance both come to maximising Σ_sides Σ sum² / weight, and entropy to maximising
Σ_sides [Σ sum log sum - weight log weight].
"""

import math

from tenfold.core.arrays import Array
from tenfold.learners.trees.cart.ordering import chain_rows, list_keys
from tenfold.learners.trees.cart.records import (
    AMOUNT,
    CLASS,
    COST,
    COUNT,
    WEIGHT,
    Rules,
    Scratch,
    Totals,
)
from tenfold.native.elementary import log
from tenfold.native.jit import inline, signed, stage, unsigned
from tenfold.native.simd import add_any_order, lane, load, splat, store

NO_CUT = -1
# Following a row along its chain takes as long as adding up this many sums.
_ADDS_PER_ROW = 8
# A node's rows are screened in at most this many buckets, of about this many rows each.
MOST_BUCKETS, _BUCKET_ROWS = 256, 4


@inline
def term(total: float, entropy: bool) -> float:
    if entropy:
        return total * log(total) if total > 1e-300 else 0.0
    return total * total


@inline
def side_score(measure: float, weight: float, entropy: bool) -> float:
    return measure - term(weight, True) if entropy else measure / weight


@inline
def _allowed(n_left: float, left_weight: float, totals: Totals, rules: Rules) -> bool:
    has_rows = (n_left >= rules.min_leaf) & (totals.n_rows - n_left >= rules.min_leaf)
    least = max(rules.min_weight, 1e-13 * totals.weight)
    return has_rows & (left_weight >= least) & (totals.weight - left_weight >= least)


@inline
def screen(
    low: int, high: int, floor: float, totals: Totals, rules: Rules, scratch: Scratch
) -> tuple[float, float]:
    """Bounds on the best score of one sum, from a coarse histogram of the keys from low to high.

    A cut between two buckets raises the `floor`, if it scores more. No cut scores above the
    ceiling, which is only worked out where it passes the floor.
    """
    keys, histogram, entries = scratch.keys[: totals.n_rows], scratch.histogram, scratch.entries
    span = high - low + 1
    n_buckets = min(span, MOST_BUCKETS, len(keys) // _BUCKET_ROWS)
    scale = (n_buckets << 32) // span
    for index in range(len(keys)):
        at = 4 * ((signed(keys[index]) - low) * scale >> 32)
        store(histogram, at, load(histogram, at, 4) + load(entries, 4 * index, 4))

    whole, left, ceiling = totals.weight, splat(0.0, 4), 0.0
    for bucket in range(n_buckets):
        entry, before = load(histogram, 4 * bucket, 4), left
        store(histogram, 4 * bucket, splat(0.0, 4))
        left = before + entry
        weight, total = lane(left, WEIGHT), lane(left, AMOUNT)
        spread = weight * (whole - weight)
        if total * total * whole > floor * spread and _allowed(
            lane(left, COUNT), weight, totals, rules
        ):
            floor = total * total * whole / spread
            ceiling = max(ceiling, floor)
        # Inside the bucket, the left sum can stray by half of Σ|amount| from the mean of its ends.
        # By Cauchy-Schwarz that is at most √(weight × cost), and a side scores at most its cost.
        start = lane(before, WEIGHT)
        stray = (
            math.sqrt(lane(entry, WEIGHT) * lane(entry, COST))
            if n_buckets < span
            else abs(lane(entry, AMOUNT))
        )
        reach = (abs(total + lane(before, AMOUNT)) + stray) / 2
        narrowest = min(spread, start * (whole - start))
        if (
            reach * reach * whole >= (floor - totals.tolerance) * narrowest
            and lane(entry, COUNT) > 0
        ):
            by_left = lane(left, COST) / max(whole - weight, 0.0)
            by_right = (totals.cost - lane(before, COST) + totals.tolerance) / start
            by_reach = reach * reach / narrowest if narrowest > 0 else math.inf
            ceiling = max(ceiling, whole * min(by_reach, by_left, by_right))
    return floor, ceiling


@inline
def best_cut_of_one_sum(
    n_keys: int, bar: float, totals: Totals, rules: Rules, scratch: Scratch
) -> tuple[float, int]:
    """The best score above `bar`, and the lowest key on its right; or `bar` and NO_CUT.

    The one sum is about the node's mean, so the two sides' sums are opposites.
    """
    keys, histogram, entries = scratch.keys[: totals.n_rows], scratch.histogram, scratch.entries
    added_up = 4 * n_keys <= len(histogram)
    if added_up:
        for index in range(len(keys)):
            at = 4 * signed(keys[index])
            store(histogram, at, load(histogram, at, 4) + load(entries, 4 * index, 4))
    else:
        chain_rows(keys, scratch.heads, scratch.links)
    cut, left, whole = NO_CUT, splat(0.0, 4), totals.weight
    for key in scratch.listed[: list_keys(keys, n_keys, scratch)]:
        weight, total = lane(left, WEIGHT), lane(left, AMOUNT)
        spread = weight * (whole - weight)
        # The test needs no division, and seldom passes.
        if total * total * whole > bar * spread and _allowed(
            lane(left, COUNT), weight, totals, rules
        ):
            bar, cut = total * total * whole / spread + totals.tolerance, signed(key)
        if added_up:
            left = left + load(histogram, 4 * signed(key), 4)
            store(histogram, 4 * signed(key), splat(0.0, 4))
        else:
            link, scratch.heads[key] = signed(scratch.heads[key]), 0
            while link != 0:
                left, link = (
                    left + load(entries, 4 * (link - 1), 4),
                    signed(scratch.links[unsigned(link - 1)]),
                )
    return bar, cut


@inline
def _move(sums: Array, index: int, amount: float, entropy: bool) -> tuple[float, float]:
    """Move an amount from the right side to the left. Returns how each side's measure changes."""
    left, right = sums[1, index], sums[2, index]
    sums[1, index], sums[2, index] = left + amount, right - amount
    if entropy:
        return term(left + amount, True) - term(left, True), term(right - amount, True) - term(
            right, True
        )
    return amount * (2 * left + amount), amount * (amount - 2 * right)


@stage
def best_cut(
    n_keys: int, bar: float, totals: Totals, rules: Rules, scratch: Scratch
) -> tuple[float, int]:
    """As `best_cut_of_one_sum`, for a sum for each class.

    Where many rows share a key they are added up first. Otherwise each key heads a chain of rows.
    """
    keys, entries, sums = scratch.keys[: totals.n_rows], scratch.entries, scratch.sums
    histogram, heads, links, width = (
        scratch.histogram,
        scratch.heads,
        scratch.links,
        2 + totals.n_sums,
    )
    added_up = n_keys * width <= min(len(histogram), _ADDS_PER_ROW * len(keys))
    if added_up:
        for index in range(len(keys)):
            at, row = signed(keys[index]) * width, entries[4 * index :]
            store(histogram, at, load(histogram, at, 2) + load(row, 0, 2))
            histogram[unsigned(at + 2 + signed(row[CLASS]))] += row[AMOUNT]
    else:
        chain_rows(keys, heads, links)

    for index in range(totals.n_sums):
        sums[1, index], sums[2, index] = 0.0, sums[0, index]
    cut, n_left, weight, left, right, entropy = NO_CUT, 0.0, 0.0, 0.0, totals.measure, rules.entropy
    for key in scratch.listed[: list_keys(keys, n_keys, scratch)]:
        score = side_score(left, weight, entropy) + side_score(
            right, totals.weight - weight, entropy
        )
        if score > bar and _allowed(n_left, weight, totals, rules):
            bar, cut = score + totals.tolerance, signed(key)
        if added_up:
            entry = histogram[signed(key) * width :]
            weight, n_left = weight + entry[WEIGHT], n_left + entry[COUNT]
            for index in range(totals.n_sums):
                changes = _move(sums, index, entry[2 + index], entropy)
                left, right = add_any_order(left, changes[0]), add_any_order(right, changes[1])
            for index in range(width):
                entry[index] = 0.0
        else:
            link, heads[key] = signed(heads[key]), 0
            while link != 0:
                row, link = entries[4 * (link - 1) :], signed(links[unsigned(link - 1)])
                weight, n_left = weight + row[WEIGHT], n_left + 1
                changes = _move(sums, unsigned(row[CLASS]), row[AMOUNT], entropy)
                left, right = left + changes[0], right + changes[1]
    return bar, cut


@inline
def score_two_keys(bar: float, totals: Totals, rules: Rules, scratch: Scratch) -> tuple[float, int]:
    """As `best_cut`, for any sums, where the keys are 0 and 1 and so need no histogram."""
    keys, entries, sums, left = scratch.keys, scratch.entries, scratch.sums, splat(0.0, 4)
    for index in range(totals.n_rows):
        left = left + load(entries, 4 * index, 4) * (1 - signed(keys[index]))
    weight, whole = lane(left, WEIGHT), totals.weight
    if totals.n_sums == 1:
        score = lane(left, AMOUNT) ** 2 * whole / (weight * (whole - weight))
    else:
        for index in range(totals.n_sums):
            sums[1, index], sums[2, index] = 0.0, 0.0
        for index in range(totals.n_rows):
            entry = entries[4 * index :]
            sums[unsigned(1 + signed(keys[index])), unsigned(entry[CLASS])] += entry[AMOUNT]
        on_left, on_right, entropy = 0.0, 0.0, rules.entropy
        for index in range(totals.n_sums):
            on_left += term(sums[1, index], entropy)
            on_right += term(sums[2, index], entropy)
        score = side_score(on_left, weight, entropy) + side_score(on_right, whole - weight, entropy)
    if score > bar and _allowed(lane(left, COUNT), weight, totals, rules):
        return score + totals.tolerance, 1
    return bar, NO_CUT
