"""Finding a node's best split, recording it, and parting the node's rows by it."""

from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.cart.coding import Coded
from tenfold.learners.trees.cart.cuts import NO_CUT, best_cut, best_cut_of_one_sum, side_score, term
from tenfold.learners.trees.cart.keys import RANKS, category_keys, random_keys, ranked_keys, value_at
from tenfold.learners.trees.cart.records import ROUNDING, AMOUNT, COUNT, LEAF, SUM, WEIGHT, Rules, Scratch, Totals, Work
from tenfold.learners.trees.layout import LARGEST
from tenfold.native.elementary import random_bits
from tenfold.native.jit import inline, kernel, signed, stage, unsigned
from tenfold.native.simd import atomic_add

# With many classes, categories are ordered by this many of them.
_MOST_ORDERINGS = 8


@stage
def split(node: Any, rows: Array, totals: Totals, coded: Coded, rules: Rules, work: Work, scratch: Scratch) -> int:
    """Find the best split among features drawn at random, and part the rows. Returns the left's."""
    own_score = side_score(totals.measure, totals.weight, rules.entropy)
    bar = own_score + rules.min_gain - totals.tolerance
    features, keys, n_features = scratch.features, scratch.keys, len(coded.codes)
    best_feature, best_variant, chosen_cut = -1, 0, NO_CUT
    # Features that cannot part these rows do not count. A flawless split ends the search.
    n_drawn = n_useful = 0
    while n_drawn < n_features and n_useful < rules.max_features and bar < own_score + node.cost:
        draw = n_drawn + ((random_bits(node.key, n_drawn) >> 31) * (n_features - n_drawn) >> 32)
        feature, features[0, draw], features[1, n_drawn] = signed(features[0, draw]), features[0, n_drawn], draw
        n_drawn += 1
        variant, n_variants = 0, 1
        while variant < n_variants:
            n_keys, n_variants, _, _ = _give_keys(feature, variant, node.key, rows, coded, rules, scratch)
            n_useful += variant == 0 and n_keys > 1
            if n_keys > 1:
                if rules.n_sums == 1 and 4 * n_keys <= len(scratch.histogram):
                    bar, cut = best_cut_of_one_sum(n_keys, bar, totals, rules, scratch)
                else:
                    bar, cut = best_cut(n_keys, bar, totals, rules, scratch)
                if cut != NO_CUT:
                    best_feature, best_variant, chosen_cut = feature, variant, cut
            variant += 1
    for index in range(n_drawn):
        features[0, features[1, index]] = features[1, index]
    if best_feature < 0:
        return 0

    _, n_variants, threshold, blanks_right = _give_keys(best_feature, best_variant, node.key, rows, coded, rules, scratch)
    n_left, left_weight, highest_left = 0, 0.0, 0
    for index in range(len(rows)):
        is_left = keys[index] < chosen_cut
        n_left, left_weight = n_left + is_left, left_weight + is_left * scratch.entries[4 * index + WEIGHT]
        highest_left = max(highest_left, signed(keys[index]) if is_left else 0)
    # What this node never saw follows the greater weight.
    right_is_heavier = left_weight < totals.weight * (0.5 + ROUNDING)
    if coded.is_categorical[best_feature]:
        index = atomic_add(work.counts, 1, 1)
        node.probe, node.threshold = -1 - 2 * best_feature, index
        ranks = scratch.categories[RANKS, : coded.n_codes[best_feature]]
        _record_categories(work.category_sets[index], ranks, chosen_cut, right_is_heavier)
    else:
        if not rules.at_random:
            threshold = _midpoint(coded, best_feature, rows, keys, highest_left, chosen_cut)
            blanks_right = right_is_heavier if n_variants == 1 else best_variant == 0
        node.probe, node.threshold = 2 * best_feature + blanks_right, threshold
    _part(rows, keys, chosen_cut, scratch.links)
    return n_left


@inline
def _give_keys(
    feature: int, variant: int, key: int, rows: Array, coded: Coded, rules: Rules, scratch: Scratch
) -> tuple[int, int, float, bool]:
    """Returns a bound on the keys (1 if all are equal), the number of variants, and any random cut."""
    codes, n_codes = coded.codes[feature], coded.n_codes[feature]
    seed = random_bits(key, -4 - feature) | 1 if rules.at_random else 0
    if coded.is_categorical[feature]:
        n_orderings = min(rules.n_sums, _MOST_ORDERINGS) if rules.n_sums > 2 and not seed else 1
        sum_ = _commonest(scratch.sums[0], variant) if rules.n_sums > _MOST_ORDERINGS else variant
        return category_keys(codes, n_codes, rows, sum_, seed, scratch), n_orderings, 0.0, False
    varies, has_blanks = ranked_keys(codes, rows, n_codes if variant == 0 else 0, scratch.keys)
    if varies and rules.at_random:
        threshold, blanks_right = random_keys(coded, feature, rows, seed, scratch)
        return 2, 1, threshold, blanks_right
    return n_codes + 1 if varies else 1, 1 + (has_blanks and varies), 0.0, False


@inline
def _commonest(sums: Array, rank: int) -> int:
    for index in range(len(sums)):
        above = 0
        for other in range(len(sums)):
            above += (sums[other] > sums[index]) | ((sums[other] == sums[index]) & (other < index))
        if above == rank:
            return index
    return 0


@inline
def _midpoint(coded: Coded, feature: int, rows: Array, keys: Array, left_key: int, right_key: int) -> float:
    """Halfway between the largest value on the left and the smallest on the right."""
    below, above = -np.inf, np.inf
    for index in range(len(rows)):
        if keys[index] == left_key or keys[index] == right_key:
            value = value_at(coded, rows[index], feature)
            below = value if keys[index] == left_key and value > below else below
            above = value if keys[index] == right_key and value < above else above
    middle = below / 2 + above / 2
    return LARGEST if above == np.inf else middle if below <= middle < above else below


@inline
def _record_categories(members: Array, ranks: Array, cut: int, unseen_right: bool) -> None:
    for byte in range(len(members)):
        members[byte] = 0
    for code in range(len(ranks)):
        members[code >> 3] |= signed(unseen_right if ranks[code] < 0 else ranks[code] >= cut) << (code & 7)


@inline
def _part(rows: Array, keys: Array, cut: int, spare: Array) -> None:
    n_right = 0
    for index in range(len(rows)):
        row = rows[index]
        rows[unsigned(index - n_right)] = spare[unsigned(n_right)] = row
        n_right += keys[index] >= cut
    right = rows[len(rows) - n_right :]
    for index in range(n_right):
        right[index] = spare[index]
