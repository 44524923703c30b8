"""What the encoders need to know of a column, in summaries that add up over shards."""

import functools
import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.core.arrays import Array

# A number of this size counts as infinite.
LARGEST = 1e150


@dataclass(frozen=True)
class NumberSummary:
    """Of the numbers that are neither blank nor infinite."""

    sample: Array
    n_usable: int
    total: float
    low: float
    high: float
    has_blanks: bool

    @classmethod
    def of(cls, values: Array, sampled: Array | slice) -> Self:
        sample, has_blanks = values[sampled], False
        low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
        if not (low > -LARGEST and high < LARGEST):
            has_blanks = bool(np.isnan(low))
            values, sample = (each[np.abs(each) < LARGEST] for each in (values, sample))
            low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
        return cls(sample, len(values), float(values.sum()), float(low), float(high), has_blanks)

    def __add__(self, other: Self) -> "NumberSummary":
        return NumberSummary(
            np.concatenate([self.sample, other.sample]),
            self.n_usable + other.n_usable,
            self.total + other.total,
            min(self.low, other.low),
            max(self.high, other.high),
            self.has_blanks or other.has_blanks,
        )

    @property
    def typical(self) -> float:
        """The median of the sample or, if numbers are so rare that it has none, the mean of all."""
        if len(self.sample):
            return float(np.median(self.sample))
        return self.total / self.n_usable if self.n_usable else 0.0


@dataclass(frozen=True)
class DateSummary:
    trend: NumberSummary
    extremes: dict[str, set[float]]  # each shard's least and greatest value of each part

    def __add__(self, other: Self) -> "DateSummary":
        extremes = {part: seen | other.extremes[part] for part, seen in self.extremes.items()}
        return DateSummary(self.trend + other.trend, extremes)


@dataclass(frozen=True)
class Tally:
    """The number of rows with each label or word. A sum has them in sorted order."""

    labels: list[str]
    counts: Array

    def __add__(self, other: Self) -> "Tally":
        labels = sorted(dict.fromkeys(self.labels + other.labels))
        position_of = dict(zip(labels, itertools.count()))
        counts = np.zeros(len(labels), np.intp)
        for each in (self, other):
            counts[look_up(each.labels, position_of)[:-1]] += each.counts
        return Tally(labels, counts)


class Ranking:
    """The labels or words that have at least `fewest_rows`, the commonest first."""

    def __init__(self, tally: Tally, fewest_rows: int) -> None:
        n_kept = np.count_nonzero(tally.counts >= fewest_rows)
        self._kept = np.argsort(-tally.counts, kind="stable")[:n_kept]
        self._tallied: list[str] | None = tally.labels
        self.labels = [tally.labels[index] for index in self._kept.tolist()]
        self.counts = tally.counts[self._kept]

    def __len__(self) -> int:
        return len(self.labels)

    def __getstate__(self) -> dict[str, object]:
        """Workers are not sent the rare labels, which can be nearly as many as the rows."""
        return {"labels": self.labels, "counts": self.counts, "_tallied": None}

    @functools.cached_property
    def _rank_of(self) -> dict[str, int]:
        return dict(zip(self.labels, itertools.count()))

    def ranks(self, labels: list[str]) -> Array:
        """As `look_up`, which is spared for the very labels that were tallied."""
        if labels is not self._tallied:
            return look_up(labels, self._rank_of)
        ranks = np.full(len(labels) + 1, len(self))
        ranks[self._kept] = np.arange(len(self))
        return ranks


def look_up(labels: list[str], position_of: dict[str, int]) -> Array:
    """Each label's position, and then a blank's. It and unknown labels come after all the known."""
    unknown = len(position_of)
    return np.array([*map(position_of.get, labels, itertools.repeat(unknown)), unknown], np.intp)
