"""Finding a node's best split in its histogram.

With G and H the sums of gradients and hessians, a leaf's value is -shrink(G) / (H + l2) and its
score is shrink(G)² / (H + l2), where shrink moves G towards zero by l1. A split's gain is the
children's scores less the parent's.
"""

from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.boosting.histograms import add_into
from tenfold.learners.trees.boosting.records import (
    BLOCK,
    LINE,
    NONE,
    PAIR_AT,
    SET_BYTES,
    Geometry,
    Limits,
    Penalties,
)
from tenfold.native.elementary import ROUNDER, ROUNDER_BITS, random_bits
from tenfold.native.jit import inline, signed, stage, unsigned
from tenfold.native.simd import clamp, fma, lane, load, mask_bits, pick, reinterpret, select, splat

# A gain below this share of the parent's score is rounding.
_ROUNDING = 1e-11
# Rarer categories are too noisy to rank, and go right along with those never seen.
_FEWEST_CATEGORY_ROWS = 10


class Totals(NamedTuple):
    gradient: float
    hessian: float
    n_rows: int
    count_bits: int
    min_rows: int


@inline
def leaf_value(gradient: float, hessian: float, penalties: Penalties) -> float:
    shrunk = gradient - clamp(gradient, -penalties.l1, penalties.l1)
    return -shrunk / (hessian + penalties.l2) if hessian >= penalties.min_hessian else 0.0


@inline
def _children_score(gradient: Any, hessian: Any, totals: Totals, penalties: Penalties) -> Any:
    """For the left child's sums, as floats or as vectors."""
    left = gradient - clamp(gradient, -penalties.l1, penalties.l1)
    right = totals.gradient - gradient
    right = right - clamp(right, -penalties.l1, penalties.l1)
    left_mass, right_mass = hessian + penalties.l2, totals.hessian - hessian + penalties.l2
    return (left * left * right_mass + right * right * left_mass) / (left_mass * right_mass)


@inline
def _is_allowed(hessian: Any, count: Any, totals: Totals, penalties: Penalties) -> Any:
    enough_rows = (count > totals.min_rows - 1) & (totals.n_rows - totals.min_rows + 1 > count)
    least = penalties.min_hessian
    return enough_rows & (hessian >= least) & (totals.hessian - least >= hessian)


@inline
def _scan_numeric(
    lines: Array,
    blanks_left: int,
    comb: tuple[int, Any],
    bar: float,
    totals: Totals,
    penalties: Penalties,
) -> Any:
    """For each of a block's slots: the best score above `bar`, and the last bin on its left.

    The `comb` is a random start, and a bit mask for each slot that lets one bin in so many through.
    """
    # With a = H_left + l2 and a + b = mass, the score without l1 is G² / mass plus
    # (G_left - a G / mass)² mass / (a b). That screens out most bins without a division.
    mass = totals.hessian + 2 * penalties.l2
    mean = totals.gradient / mass
    needed = (bar * (1 - _ROUNDING) - totals.gradient * mean) / mass
    count_mask = (1 << totals.count_bits) - 1

    best, best_bin = splat(bar, BLOCK), splat(np.int64(0), BLOCK)
    blanks = load(lines, 0, LINE) * blanks_left
    gradients, masses = pick(blanks, 0, 4, 2, 6) + ROUNDER_BITS, pick(blanks, 1, 5, 3, 7)
    for last_bin in range(1, len(lines) // LINE):
        line = load(lines, last_bin * LINE, LINE)
        gradients, masses = gradients + pick(line, 0, 4, 2, 6), masses + pick(line, 1, 5, 3, 7)
        gradient = reinterpret(gradients, np.float64) - ROUNDER
        hessians = (reinterpret(masses, np.uint64) >> totals.count_bits) | ROUNDER_BITS
        hessian = reinterpret(hessians, np.float64) - ROUNDER
        left_mass = hessian + penalties.l2
        excess = fma(left_mass, -mean, gradient)
        if mask_bits(excess * excess > left_mass * fma(left_mass, -needed, needed * mass)):
            score = _children_score(gradient, hessian, totals, penalties)
            better = (score > best) & _is_allowed(hessian, masses & count_mask, totals, penalties)
            better = better & (comb[1] & (last_bin + comb[0]) == 0)
            best, best_bin = select(better, score, best), select(better, last_bin, best_bin)
    return best, best_bin


@inline
def _comb(key: int, block: int, slot_bins: Array, max_thresholds: int) -> tuple[int, Any]:
    n_bins, masks = load(slot_bins, block * BLOCK, BLOCK), splat(np.int64(0), BLOCK)
    if max_thresholds > 255:
        return 0, masks
    for doublings in range(8):
        masks = select(n_bins > (max_thresholds << doublings) + 1, (2 << doublings) - 1, masks)
    return random_bits(key, -10 - block) & 0xFF, masks


@inline
def _record_numeric(
    split: Any, lines: Array, last_bin: int, blanks_left: bool, totals: Totals
) -> None:
    gradient, mass = 0, 0
    for position in range(0 if blanks_left else LINE, (last_bin + 1) * LINE, LINE):
        gradient, mass = gradient + lines[position], mass + lines[position + 1]
    split.left_gradient, split.left_mass, split.bin = gradient, mass, last_bin
    for byte in range(SET_BYTES):
        split.right_bins[byte] = 0xFF << min(max(last_bin + 1 - 8 * byte, 0), 8)
    if lines[1] == 0:
        # No blank was seen here, so a new one follows the majority.
        blanks_left = 2 * (mass & ((1 << totals.count_bits) - 1)) > totals.n_rows
    split.right_bins[0] |= 0 if blanks_left else 1


@stage
def _split_categories(
    split: Any,
    lines: Array,
    n_bins: int,
    bar: float,
    totals: Totals,
    penalties: Penalties,
    scratch: Array,
) -> float:
    """Order the categories by their mean gradient, and try each run from either end on the left."""
    bits, count_mask = totals.count_bits, (1 << totals.count_bits) - 1
    means, common, order = scratch[0], scratch[1], scratch[2]
    n_common = 0
    for category in range(n_bins + 1):
        gradient, mass = lines[category * LINE], lines[category * LINE + 1]
        means[n_common] = gradient / ((mass >> bits) + penalties.category_smoothing)
        common[n_common] = category
        n_common += (mass & count_mask) >= _FEWEST_CATEGORY_ROWS
    for index in range(n_common):
        rank, mean = 0, means[index]
        for other in range(n_common):
            rank += (means[other] < mean) | ((means[other] == mean) & (other < index))
        order[rank] = common[index]

    best_first, best_last = 0, NONE
    for direction in range(1, -2, -2):
        first = 0 if direction == 1 else n_common - 1
        gradient, mass = 0, 0
        for taken in range((n_common + 1) // 2):
            position = unsigned(order[first + direction * taken]) * unsigned(LINE)
            gradient, mass = gradient + lines[position], mass + lines[position + unsigned(1)]
            hessian = np.float64(mass >> bits)
            score = _children_score(np.float64(gradient), hessian, totals, penalties)
            if score > bar and _is_allowed(hessian, mass & count_mask, totals, penalties):
                bar, split.left_gradient, split.left_mass = score, gradient, mass
                best_first, best_last = (0, taken) if direction == 1 else (first - taken, first)
    if best_last != NONE:
        split.bin = NONE
        for byte in range(SET_BYTES):
            split.right_bins[byte] = 0xFF
        for index in range(best_first, best_last + 1):
            category = signed(order[index])
            split.right_bins[category >> 3] ^= 1 << (category & 7)
    return bar


@inline
def _draw_features(key: int, slot_bins: Array, limits: Limits, drawn: Array) -> None:
    """Mark `features_per_split` of the slots, each set being as likely as any other."""
    wanted, remaining = limits.features_per_split, limits.n_features
    for slot in range(len(slot_bins)):
        drawn[slot] = False
        if slot_bins[slot] > 0:
            drawn[slot] = (
                wanted == remaining or random_bits(key, slot) * 2.0**-63 * remaining < wanted
            )
            wanted, remaining = wanted - drawn[slot], remaining - 1


@stage
def find_split(
    split: Any,
    node: Any,
    histogram: Array,
    sibling: Array,
    blocks: tuple[int, int],
    geometry: Geometry,
    limits: Limits,
    penalties: Penalties,
    drawn: Array,
    scratch: Array,
) -> None:
    """Write into `split` the node's best within a range of blocks. The first of equals wins.

    If `sibling` is not empty, the histogram is still the parent's, and the sibling's is taken off
    each block just before it is searched, while that is in the cache.
    """
    first_block, last_block = blocks
    bits, starts = geometry.count_bits, geometry.block_starts
    gradient, hessian = np.float64(node.gradient), np.float64(node.mass >> bits)
    totals = Totals(gradient, hessian, node.mass & ((1 << bits) - 1), bits, limits.min_rows)
    shrunk = gradient - clamp(gradient, -penalties.l1, penalties.l1)
    own_score = shrunk * shrunk / (hessian + penalties.l2)
    bar = own_score * (1 + _ROUNDING) + penalties.min_gain
    _draw_features(node.key, geometry.slot_bins, limits, drawn)

    split.slot, best_bin, best_blanks_left = NONE, 0, False
    for block in range(first_block, min(last_block, geometry.numeric_blocks)):
        lines = histogram[starts[block] : starts[block + 1]]
        add_into(lines, sibling[starts[block] : starts[block + 1]], signed(-1))
        has_blanks = mask_bits(pick(load(lines, 0, LINE), 1, 5, 3, 7) > 0) > 0
        comb = _comb(node.key, block, geometry.slot_bins, limits.max_thresholds)
        for blanks_left in range(1 + has_blanks):
            scores, bins = _scan_numeric(lines, blanks_left, comb, bar, totals, penalties)
            for index in range(BLOCK):
                if lane(scores, index) > bar and drawn[block * BLOCK + index]:
                    bar, split.slot = lane(scores, index), block * BLOCK + index
                    best_bin, best_blanks_left = lane(bins, index), blanks_left == 1
    if split.slot != NONE:
        lines = histogram[starts[split.slot // BLOCK] + PAIR_AT[split.slot % BLOCK] :]
        _record_numeric(split, lines, best_bin, best_blanks_left, totals)

    first_block = min(max(first_block, geometry.numeric_blocks), last_block)
    start, stop = starts[first_block], starts[last_block]
    add_into(histogram[start:stop], sibling[start:stop], signed(-1))
    for slot in range(BLOCK * first_block, BLOCK * last_block):
        if drawn[slot]:
            lines = histogram[starts[slot // BLOCK] + PAIR_AT[slot % BLOCK] :]
            n_bins = geometry.slot_bins[slot]
            score = _split_categories(split, lines, n_bins, bar, totals, penalties, scratch)
            if score > bar:
                bar, split.slot = score, slot
    split.gain = 0.0 if split.slot == NONE else bar - own_score
