"""Columns that say what the target says, in other words.

A restatement is a function of the target. A measurement is not: however well it separates the
classes, it varies within them, and however closely it follows an amount, it has noise of its own.
"""

import bisect
import itertools
import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from tenfold.core.arrays import Array
from tenfold.table.types import Column

# The share of the rows that may be typos. Among many distinct values, order is no accident.
_TYPOS, _TYPOS_AMONG_MANY, _MANY = 0.025, 0.06, 200
# Nor may they be more than this share of the rows outside the commonest value.
_TYPOS_AMONG_RARE = 0.25
_FEWEST_ORDERED_ROWS, _FEWEST_FINE_ROWS, _FEWEST_AMOUNTS, _FEWEST_BAND_ROWS = 20, 60, 10, 8
_NATS_BEYOND_CHANCE = 4.0
RECODING = "is a recoding of"


class _Ranked(NamedTuple):
    values: Array
    codes: Array  # each value's position among the distinct ones
    counts: Array

    @classmethod
    def of(cls, values: Array) -> Self:
        return cls(values, *np.unique(values, return_inverse=True, return_counts=True)[1:])

    @property
    def n_uncommon(self) -> int:
        return len(self.codes) - int(self.counts.max())

    @property
    def information(self) -> float:
        """The logarithm of the number of ways to arrange the values."""
        return float(gammaln(len(self.codes) + 1) - gammaln(self.counts + 1).sum())


class Restatements:
    """Judges columns against one target. The more columns are tried, the more proof it takes."""

    def __init__(self, target: Column, classification: bool, n_columns: int) -> None:
        self._y, self._classification = _Ranked.of(target.values), classification
        self._is_ordered = target.levels is None
        self._proof = math.log(n_columns) + _NATS_BEYOND_CHANCE

    def how(self, column: Column) -> str | None:
        """Words for how the column restates the target, if it does."""
        blanks = column.blanks
        if blanks.any() and self._relation(_Ranked.of(blanks.astype(float)), self._y, False):
            return "is blank or not according to"
        if blanks.mean() > 0.75:
            return None
        y = _Ranked.of(self._y.values[~blanks]) if blanks.any() else self._y
        return self._relation(_Ranked.of(column.values[~blanks]), y, column.levels is not None)

    def _relation(self, x: _Ranked, y: _Ranked, has_labels: bool) -> str | None:
        if min(len(x.counts), len(y.counts)) < 2:
            return None
        are_numbers = self._is_ordered and not has_labels
        if are_numbers and self._are_typos(int(np.sum(x.values != y.values)), x, y):
            return "is a copy of"
        if len(y.counts) <= len(y.codes) / 3 and self._are_typos(_n_unmatched(x, y), x, y):
            return RECODING
        if not self._is_ordered or (has_labels and len(x.counts) > len(x.codes) / 5):
            return None
        if not self._is_monotone(_by_median(x, y) if has_labels else x, y):
            return None
        is_coarser = len(x.counts) < len(y.counts) / 2
        return "is a rounding or a banding of" if is_coarser else "rises or falls exactly with"

    def _are_typos(self, n_exceptions: int, x: _Ranked, y: _Ranked) -> bool:
        n_rows = len(x.codes)
        share = _TYPOS_AMONG_MANY if min(len(x.counts), len(y.counts)) >= _MANY else _TYPOS
        return (
            n_exceptions <= share * n_rows
            and n_exceptions <= _TYPOS_AMONG_RARE * min(x.n_uncommon, y.n_uncommon)
            and min(x.information, y.information) - n_exceptions * math.log(n_rows) > self._proof
        )

    def _is_monotone(self, x: _Ranked, y: _Ranked) -> bool:
        correlation = _correlation(x.codes, y.codes)
        if abs(correlation) < 0.15:
            return False
        is_fine = len(x.counts) > len(x.codes) / 2
        if len(x.codes) < (_FEWEST_FINE_ROWS if is_fine else _FEWEST_ORDERED_ROWS):
            # So few rows are often in order by honest means, but never on one exact curve.
            return len(y.counts) > 4 and _is_exact_curve(x.values, y.values)
        codes = x.codes if correlation > 0 else x.codes.max() - x.codes
        order = np.lexsort((codes, y.codes))
        chain = order[_longest_rise(codes[order].tolist())]
        if not self._are_typos(len(order) - len(chain), x, y):
            return False
        n_levels = len(np.unique(codes[chain]))
        if self._classification or len(y.counts) < _FEWEST_AMOUNTS:
            # A yes or no that holds for the first few classes may be a trait of theirs.
            return n_levels > 2 and self._are_typos(_n_off_the_mode(y, x), x, y)
        return n_levels > len(y.counts) / 2 or not _has_valleys(codes[chain], y.values[chain])


def _correlation(x: Array, y: Array) -> float:
    with np.errstate(all="ignore"):
        x, y = x - x.mean(), y - y.mean()
        return float(np.sum(x * y) / np.sqrt(np.sum(x * x) * np.sum(y * y)))


def _is_exact_curve(x: Array, y: Array) -> bool:
    """Whether they make a straight line on plain or logarithmic axes."""
    with np.errstate(all="ignore"):
        xs, ys = ((values, np.log(values), np.log1p(values)) for values in (x, y))
    return any(abs(_correlation(*pair)) > 1 - 1e-7 for pair in itertools.product(xs, ys))


def _n_off_the_mode(given: _Ranked, other: _Ranked) -> int:
    """The rows that lack the commonest `other` value among those with their `given` value."""
    pairs, counts = np.unique(given.codes * len(other.counts) + other.codes, return_counts=True)
    modes = np.zeros(len(given.counts), np.intp)
    np.maximum.at(modes, pairs // len(other.counts), counts)
    return len(given.codes) - int(modes.sum())


def _n_unmatched(x: _Ranked, y: _Ranked) -> int:
    """The rows that stand in the way of a one-to-one match."""
    return max(_n_off_the_mode(y, x), _n_off_the_mode(x, y))


def _by_median(x: _Ranked, y: _Ranked) -> _Ranked:
    """Labels, put in the order of their rows' median target."""
    middles = np.cumsum(x.counts) - (x.counts + 1) // 2
    medians = y.codes[np.lexsort((y.codes, x.codes))][middles]
    return _Ranked.of(np.argsort(np.argsort(medians, kind="stable"))[x.codes])


def _longest_rise(values: list[int]) -> list[int]:
    """The positions of a longest subsequence that never falls, by patience sorting."""
    tops: list[int] = []
    lengths = []
    for value in values:
        length = bisect.bisect_right(tops, value)
        tops[length : length + 1] = [value]
        lengths.append(length)
    chain: list[int] = []
    for position in reversed(range(len(values))):
        if lengths[position] == len(tops) - 1 - len(chain):
            chain.append(position)
    return chain[::-1]


def _has_valleys(bands: Array, y: Array) -> bool:
    """Whether the sorted target thins out between the bands.

    A cause with a large effect makes a hump of each band. Bands that were cut from the target
    begin and end where its values are as dense as anywhere.
    """
    parts, valleys = np.split(y, np.flatnonzero(np.diff(bands)) + 1), []
    for below, above in itertools.pairwise(parts):
        if (size := min(len(below), len(above))) >= _FEWEST_BAND_ROWS:
            reach = max(2, size // 8)
            spacing = (above[reach - 1] - below[-reach]) / (2 * reach - 1)
            valleys.append(spacing > 2 * max(_middle_spacing(below), _middle_spacing(above)))
    if not valleys:
        return len(parts) < _FEWEST_AMOUNTS
    return 2 * sum(valleys) > len(valleys)


def _middle_spacing(ordered: Array) -> float:
    """The mean distance between neighbours, from the first quartile to the third."""
    quarter = len(ordered) // 4
    return float(ordered[-1 - quarter] - ordered[quarter]) / (len(ordered) - 1 - 2 * quarter)
