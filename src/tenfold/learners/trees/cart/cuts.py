"""The best cut of a node's rows by their keys.

Gini and variance both come to maximising Σ_sides Σ sum² / weight, and entropy to maximising
Σ_sides [Σ sum log sum - weight log weight]. Keys are visited in order through a bitmap of those
that occur, so there is no sorting, and a small node skips the keys that it lacks.
"""



from tenfold.core.arrays import Array
from tenfold.learners.trees.cart.records import AMOUNT, COUNT, SUM, WEIGHT, Rules, Scratch, Totals
from tenfold.native.elementary import log
from tenfold.native.jit import inline, signed, stage, unsigned
from tenfold.native.simd import lane, load, lowest_bit, splat, store

NO_CUT = -1
_WORD_KEYS, _SUMMARY_KEYS = 64, 64 * 64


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
def _pop_lowest(occupied: Array, base: int, words: int) -> tuple[int, int]:
    """Clear the lowest key among these `words`, without a branch. Returns it, and the words left."""
    word = base + lowest_bit(words)
    bits = occupied[unsigned(word)]
    rest = bits & (bits - 1)
    occupied[unsigned(word)] = rest
    return _WORD_KEYS * word + lowest_bit(bits), words & (words - (rest == 0))


@inline
def _mark(keys: Array, n_keys: int, occupied: Array, summary: Array) -> tuple[int, int]:
    """Set the keys' bits. Returns the range of `summary` that is in use."""
    if n_keys <= _SUMMARY_KEYS:
        words = 0
        for index in range(len(keys)):
            key = signed(keys[index])
            occupied[unsigned(key >> 6)] |= 1 << (key & 63)
            words |= 1 << (key >> 6)
        summary[0] = words
        return 0, 1
    low, high = n_keys, 0
    for index in range(len(keys)):
        key = signed(keys[index])
        occupied[unsigned(key >> 6)] |= 1 << (key & 63)
        summary[unsigned(key >> 12)] |= 1 << ((key >> 6) & 63)
        low, high = min(low, key), max(high, key)
    return low >> 12, (high >> 12) + 1


@stage
def best_cut_of_one_sum(
    n_keys: int, bar: float, totals: Totals, rules: Rules, scratch: Scratch
) -> tuple[float, int]:
    """The best score above `bar`, and the lowest key on its right; or `bar` and NO_CUT.

    The one sum is about the node's mean, so the two sides' sums are opposites.
    """
    keys, histogram, entries = scratch.keys[: totals.n_rows], scratch.histogram, scratch.entries
    for index in range(len(keys)):
        at = 4 * signed(keys[index])
        store(histogram, at, load(histogram, at, 4) + load(entries, 4 * index, 4))
    first, last = _mark(keys, n_keys, scratch.occupied, scratch.summary)
    cut, left = NO_CUT, load(histogram, 0, 4) * 0.0
    for group in range(first, last):
        words, scratch.summary[group] = scratch.summary[group], 0
        while words != 0:
            key, words = _pop_lowest(scratch.occupied, 64 * group, words)
            weight, n_left, total = lane(left, WEIGHT), lane(left, COUNT), lane(left, AMOUNT)
            spread = weight * (totals.weight - weight)
            # The test needs no division, and seldom passes.
            if total * total * totals.weight > bar * spread and _allowed(n_left, weight, totals, rules):
                bar, cut = total * total * totals.weight / spread + totals.tolerance, key
            entry = load(histogram, 4 * key, 4)
            left = left + entry
            store(histogram, 4 * key, splat(0.0, 4))
    return bar, cut


@inline
def _move(sums: Array, index: int, amount: float, entropy: bool) -> tuple[float, float]:
    """Move an amount from the right side to the left. Returns how each side's measure changes."""
    left, right = sums[1, index], sums[2, index]
    sums[1, index], sums[2, index] = left + amount, right - amount
    if entropy:
        return term(left + amount, True) - term(left, True), term(right - amount, True) - term(right, True)
    return amount * (2 * left + amount), amount * (amount - 2 * right)


@stage
def best_cut(
    n_keys: int, bar: float, totals: Totals, rules: Rules, scratch: Scratch
) -> tuple[float, int]:
    """As `best_cut_of_one_sum`, for any number of sums and of keys.

    Where many rows share a key they are added up first. Otherwise each key heads a chain of rows.
    """
    keys, entries, sums = scratch.keys[: totals.n_rows], scratch.entries, scratch.sums
    histogram, heads, links, width = scratch.histogram, scratch.heads, scratch.links, 2 + rules.n_sums
    added_up = n_keys * width <= min(len(histogram), 2 * len(keys))
    for index in range(len(keys)):
        key = unsigned(keys[index])
        if added_up:
            at = signed(key) * width
            store(histogram, at, load(histogram, at, 2) + load(entries, 4 * index, 2))
            histogram[unsigned(at + 2 + signed(entries[4 * index + SUM]))] += entries[4 * index + AMOUNT]
        else:
            links[index], heads[key] = heads[key], index + 1
    first, last = _mark(keys, n_keys, scratch.occupied, scratch.summary)

    for index in range(rules.n_sums):
        sums[1, index], sums[2, index] = 0.0, sums[0, index]
    cut, n_left, weight, left, right = NO_CUT, 0.0, 0.0, 0.0, totals.measure
    for group in range(first, last):
        words, scratch.summary[group] = scratch.summary[group], 0
        while words != 0:
            key, words = _pop_lowest(scratch.occupied, 64 * group, words)
            score = side_score(left, weight, rules.entropy) + side_score(right, totals.weight - weight, rules.entropy)
            if score > bar and _allowed(n_left, weight, totals, rules):
                bar, cut = score + totals.tolerance, key
            if added_up:
                entry = histogram[key * width : (key + 1) * width]
                weight, n_left = weight + entry[WEIGHT], n_left + entry[COUNT]
                for index in range(rules.n_sums):
                    changes = _move(sums, index, entry[2 + index], rules.entropy)
                    left, right = left + changes[0], right + changes[1]
                for index in range(width):
                    entry[index] = 0.0
            else:
                link, heads[unsigned(key)] = signed(heads[unsigned(key)]), 0
                while link != 0:
                    row = entries[4 * (link - 1) :]
                    weight, n_left, link = weight + row[WEIGHT], n_left + 1, signed(links[unsigned(link - 1)])
                    changes = _move(sums, unsigned(row[SUM]), row[AMOUNT], rules.entropy)
                    left, right = left + changes[0], right + changes[1]
    return bar, cut
