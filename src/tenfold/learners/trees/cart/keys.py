"""Giving a node's rows their keys: the order in which one feature offers to cut them.

A feature has several *variants*: blanks first or last, or its categories ordered by each class.
"""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.cart.coding import Coded
from tenfold.learners.trees.cart.records import AMOUNT, CLASS, WEIGHT, Scratch
from tenfold.learners.trees.layout import LARGEST
from tenfold.native.elementary import random_bits
from tenfold.native.jit import inline, signed, stage, unsigned

_PRESENT, _MEANS, _WEIGHTS, RANKS = range(4)


@inline
def value_at(coded: Coded, row: int, feature: int) -> float:
    value = np.float64(
        coded.values[unsigned(signed(row) * coded.row_stride + feature * coded.feature_stride)]
    )
    return LARGEST if value > LARGEST else value


@inline
def ranked_keys(codes: Array, rows: Array, blank_key: int, keys: Array) -> tuple[int, int, bool]:
    """The codes. Returns bounds on them (equal if they all are), and whether any is blank."""
    for index in range(len(rows)):
        keys[index] = codes[rows[index]]
    lowest, highest = keys[0], keys[0]
    for index in range(len(rows)):
        lowest, highest = min(lowest, keys[index]), max(highest, keys[index])
    if lowest > 0 or highest == 0 or blank_key == 0:
        return signed(lowest), signed(highest), lowest == 0 < highest
    for index in range(len(rows)):
        keys[index] = keys[index] if keys[index] else blank_key
    return 1, blank_key, True


@stage
def random_keys(
    coded: Coded, feature: int, rows: Array, seed: int, scratch: Scratch
) -> tuple[float, bool, bool]:
    """0 or 1, by a threshold drawn between the extremes.

    Returns it, the blanks' side, and whether the rows are parted at all.
    """
    low, high, values = np.inf, -np.inf, scratch.numbers
    for index in range(len(rows)):
        value = values[index] = value_at(coded, rows[index], feature)
        low, high = value if value < low else low, value if value > high else high
    share = random_bits(seed, 0) * 2.0**-63
    threshold = low * (1 - share) + high * share
    threshold = threshold if low <= threshold < high else low if low < high else LARGEST
    blanks_right = random_bits(seed, 1) & 1 == 1 or not low < high
    keys, n_right = scratch.keys, 0
    for index in range(len(rows)):
        is_right = (values[index] > threshold) | (blanks_right & (values[index] != values[index]))
        keys[index], n_right = is_right, n_right + is_right
    return threshold, blanks_right, 0 < n_right < len(rows)


@stage
def category_keys(
    codes: Array, n_codes: int, rows: Array, sum_: int, seed: int, scratch: Scratch
) -> int:
    """Rank the categories that occur by their share of class `sum_`, or for -1 by their mean.

    For one sum or two classes, the best subset is a run of that order. With a seed they are instead
    put into two sets at random. Each code's key is left in `scratch.categories[RANKS]`, with -1 for
    one that does not occur. Returns a bound on the keys.
    """
    present, means = scratch.categories[_PRESENT], scratch.categories[_MEANS]
    weights, ranks = scratch.categories[_WEIGHTS], scratch.categories[RANKS]
    for code in range(n_codes):
        means[code], weights[code], ranks[code] = 0.0, 0.0, -1.0
    for index in range(len(rows)):
        code, entry = codes[rows[index]], scratch.entries[4 * index :]
        weights[code] += entry[WEIGHT]
        means[code] += entry[AMOUNT] if sum_ < 0 or entry[CLASS] == sum_ else 0.0
    n_present = 0
    for code in range(n_codes):
        if weights[code] > 0:
            mean = random_bits(seed, code) if seed else means[code] / weights[code]
            # Rounded, so that rounding in the sums does not decide between equal means.
            present[n_present], means[n_present] = code, np.float32(mean)
            n_present += 1
    cut = 1 + random_bits(seed, n_codes) % max(n_present - 1, 1)
    for index in range(n_present):
        rank = 0
        for other in range(n_present):
            rank += (means[other] < means[index]) | (
                (means[other] == means[index]) & (other < index)
            )
        ranks[signed(present[index])] = rank >= cut if seed else rank
    for index in range(len(rows)):
        scratch.keys[index] = ranks[codes[rows[index]]]
    return n_present
