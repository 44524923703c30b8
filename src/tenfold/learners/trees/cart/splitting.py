"""Finding a node's best split, recording it, and parting the node's rows by it."""

from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.trees.cart.coding import Coded
from tenfold.learners.trees.cart.cuts import (
    NO_CUT,
    best_cut,
    best_cut_of_one_sum,
    score_two_keys,
    screen,
    side_score,
)
from tenfold.learners.trees.cart.keys import (
    RANKS,
    category_keys,
    random_keys,
    ranked_keys,
    value_at,
)
from tenfold.learners.trees.cart.records import (
    ROUNDING,
    WEIGHT,
    Rules,
    Scratch,
    Totals,
    Work,
)
from tenfold.learners.trees.edges import halfway
from tenfold.learners.trees.layout import LARGEST
from tenfold.native.elementary import random_bits
from tenfold.native.jit import inline, signed, stage, unsigned
from tenfold.native.simd import add_any_order, atomic_add

# With many classes, categories are ordered by this many of them.
_MOST_ORDERINGS = 8
_FEWEST_SCREENED_ROWS = 48


@stage
def split(
    node: Any, rows: Array, totals: Totals, coded: Coded, rules: Rules, work: Work, scratch: Scratch
) -> int:
    """Find the best split among features drawn at random, and part the rows. Returns the left's.

    In a large node, every feature is first screened, and only those that might win are searched.
    """
    own_score = side_score(totals.measure, totals.weight, rules.entropy)
    floor = bar = own_score + rules.min_gain - totals.tolerance
    screens = totals.n_sums == 1 and not rules.at_random and len(rows) >= _FEWEST_SCREENED_ROWS
    features, shortlist, n_features = scratch.features, scratch.shortlist, len(coded.codes)
    best_feature, best_variant, chosen_cut = -1, 0, NO_CUT
    n_drawn = n_listed = n_searched = 0
    # More than `max_features` are drawn only while none of them can part these rows.
    found_useful = False
    feature = variant = n_variants = 0
    # A flawless split ends the search.
    while bar < own_score + node.cost:
        is_listed, variant = False, variant + 1
        if variant >= n_variants:
            if n_drawn < (rules.max_features if found_useful else n_features):
                feature, variant = _draw(features, n_drawn, node.key), 0
                n_drawn += 1
            elif n_searched < n_listed:
                candidate, n_searched = shortlist[n_searched], n_searched + 1
                if candidate.ceiling < floor - 2 * totals.tolerance:
                    continue
                feature, variant = signed(candidate.feature), signed(candidate.variant)
                is_listed = True
            else:
                break
        low, high, n_variants, _, _ = _give_keys(
            feature, variant, node.key, rows, totals, coded, rules, scratch
        )
        if is_listed:
            n_variants = 0
        elif low == high:
            continue
        else:
            found_useful = True
            if screens:
                candidate, n_listed = shortlist[n_listed], n_listed + 1
                candidate.feature, candidate.variant = feature, variant
                floor, candidate.ceiling = screen(low, high, floor, totals, rules, scratch)
                continue
        if rules.at_random:
            score, cut = score_two_keys(bar, totals, rules, scratch)
        elif totals.n_sums == 1:
            # Starting just under the floor spares the search its many small improvements.
            start = max(bar, floor - 2 * totals.tolerance)
            score, cut = best_cut_of_one_sum(high + 1, start, totals, rules, scratch)
        else:
            score, cut = best_cut(high + 1, bar, totals, rules, scratch)
        if cut != NO_CUT:
            bar, best_feature, best_variant, chosen_cut = score, feature, variant, cut
            floor = max(floor, bar - totals.tolerance)
    for index in range(n_drawn):
        features[0, features[1, index]] = features[1, index]
    if best_feature < 0:
        return 0
    return _apply(
        node, rows, best_feature, best_variant, chosen_cut, totals, coded, rules, work, scratch
    )


@inline
def _draw(features: Array, n_drawn: int, key: int) -> int:
    """The next step of a shuffle."""
    place = n_drawn + ((random_bits(key, n_drawn) >> 32) * (features.shape[1] - n_drawn) >> 31)
    feature = features[0, place]
    features[0, place], features[1, n_drawn] = features[0, n_drawn], place
    return feature


@inline
def _apply(
    node: Any,
    rows: Array,
    feature: int,
    variant: int,
    cut: int,
    totals: Totals,
    coded: Coded,
    rules: Rules,
    work: Work,
    scratch: Scratch,
) -> int:
    keys = scratch.keys
    _, _, n_variants, threshold, blanks_right = _give_keys(
        feature, variant, node.key, rows, totals, coded, rules, scratch
    )
    n_left, left_weight, highest_left = 0, 0.0, 0
    for index in range(len(rows)):
        is_left = signed(keys[index] < cut)
        n_left, highest_left = n_left + is_left, max(highest_left, is_left * signed(keys[index]))
        left_weight = add_any_order(left_weight, is_left * scratch.entries[4 * index + WEIGHT])
    # What this node never saw follows the greater weight.
    right_is_heavier = left_weight < totals.weight * (0.5 + ROUNDING)
    if coded.is_categorical[feature]:
        index = atomic_add(work.counts, 1, 1)
        node.probe, node.threshold = -1 - 2 * feature, index
        ranks = scratch.categories[RANKS, : coded.n_codes[feature]]
        _record_categories(work.category_sets[index], ranks, cut, right_is_heavier)
    else:
        if not rules.at_random:
            threshold = _midpoint(coded, feature, rows, keys, highest_left, cut)
            blanks_right = right_is_heavier if n_variants == 1 else variant == 0
        node.probe, node.threshold = 2 * feature + blanks_right, threshold
    _part(rows, keys, cut, scratch.links)
    return n_left


@inline
def _give_keys(
    feature: int,
    variant: int,
    key: int,
    rows: Array,
    totals: Totals,
    coded: Coded,
    rules: Rules,
    scratch: Scratch,
) -> tuple[int, int, int, float, bool]:
    """Returns the keys' bounds, the number of variants, any random cut, and its blanks' side."""
    codes, n_codes = coded.codes[feature], coded.n_codes[feature]
    seed = random_bits(key, -4 - feature) | 1 if rules.at_random else 0
    if coded.is_categorical[feature]:
        n_orderings = min(totals.n_sums, _MOST_ORDERINGS) if totals.n_sums > 2 and not seed else 1
        class_ = (
            _commonest(scratch.sums[0, : totals.n_sums], variant)
            if totals.n_sums > _MOST_ORDERINGS
            else variant
        )
        n_keys = category_keys(
            codes, n_codes, rows, class_ if totals.n_sums > 1 else -1, seed, scratch
        )
        return 0, n_keys - 1, n_orderings, 0.0, False
    if rules.at_random:
        threshold, blanks_right, are_parted = random_keys(coded, feature, rows, seed, scratch)
        return 0, signed(are_parted), 1, threshold, blanks_right
    low, high, has_blanks = ranked_keys(codes, rows, n_codes if variant == 0 else 0, scratch.keys)
    return low, high, 1 + has_blanks, 0.0, False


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
def _midpoint(
    coded: Coded, feature: int, rows: Array, keys: Array, left_key: int, right_key: int
) -> float:
    """Halfway between the largest value on the left and the smallest on the right."""
    below, above = -np.inf, np.inf
    for index in range(len(rows)):
        if keys[index] == left_key or keys[index] == right_key:
            value = value_at(coded, rows[index], feature)
            below = value if keys[index] == left_key and value > below else below
            above = value if keys[index] == right_key and value < above else above
    return LARGEST if above == np.inf else halfway(below, above)


@inline
def _record_categories(members: Array, ranks: Array, cut: int, unseen_right: bool) -> None:
    for byte in range(len(members)):
        members[byte] = 0
    for code in range(len(ranks)):
        members[code >> 3] |= signed(unseen_right if ranks[code] < 0 else ranks[code] >= cut) << (
            code & 7
        )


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
