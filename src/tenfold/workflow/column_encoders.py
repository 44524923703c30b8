"""Turning one column into features: as it is for trees, and filled in and one-hot for the rest."""

import calendar
import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Matrix
from tenfold.features.target_statistics import CrossFitting, TargetEffects
from tenfold.learners.trees.cart.explaining import FeatureName
from tenfold.table.labels import match_labels
from tenfold.table.types import BLANK, Column
from tenfold.workflow.column_summaries import LARGEST, NumberSummary, look_up
from tenfold.workflow.splitter import Splitter

# Up to this many labels are used as they are. With more, target statistics join or replace them.
MOST_PLAIN_LABELS = 32
_INNER_FOLDS = 5
_MOST_TARGETS = 10
_DAY = 86400
_NO_YES = ("no", "yes")
_PART_LABELS = {
    "month": calendar.month_abbr[1:],
    "weekday": calendar.day_abbr[:],
    "hour": [str(hour) for hour in range(24)],
    "day": [str(day) for day in range(1, 32)],
}


class Style(NamedTuple):
    """What a learner wants of its features."""

    for_trees: bool  # blanks and any scale are fine
    one_hot: bool
    expansion: str | None = None  # one of those in expansions.py
    # Unless for trees: "standard", "soft" to tame the tails, or "pixels" for all alike.
    scaling: str = "standard"
    all_effects: bool = False  # target statistics even for a column of few labels
    single: bool = False  # float32


class Feature(NamedTuple):
    values: Array
    role: str = "amount"  # or "statistic" of a label, "indicator", "category", or "code"


@dataclass(frozen=True)
class Training:
    """What an encoder may learn from, beside its column."""

    y: Array
    classification: bool
    weight: Array
    splitter: Splitter
    style: Style

    @functools.cached_property
    def targets(self) -> Array:
        """The value, or an indicator for the second of two classes, or for the commonest."""
        if not self.classification:
            return self.y[:, None]
        counts = np.bincount(self.y)
        classes = [1] if len(counts) == 2 else np.argsort(-counts, kind="stable")[:_MOST_TARGETS]
        return self.y[:, None] == classes

    @functools.cached_property
    def cross_fitting(self) -> CrossFitting:
        return CrossFitting(self.targets, self.weight, self.splitter.folds(_INNER_FOLDS))


class ColumnEncoder(Protocol):
    def encode(self, column: Column) -> list[Feature]: ...

    def names(self, column: str) -> list[FeatureName]:
        """One for each feature that `encode` gives."""


@dataclass(frozen=True)
class NumberEncoder:
    """For trees, the number. Otherwise a blank is the median, with an indicator if any was seen."""

    fill: float | None = None
    low: float = 0.0  # what the infinities become
    high: float = 0.0
    flags_blanks: bool = False

    @classmethod
    def of(cls, summary: NumberSummary, flags_blanks: bool) -> Self:
        low, high = (summary.low, summary.high) if summary.n_usable else (0.0, 0.0)
        return cls(summary.typical, low, high, flags_blanks)

    @classmethod
    def filling(cls, column: Column, flags_blanks: bool) -> Self:
        return cls.of(NumberSummary.of(column.values, slice(None)), flags_blanks)

    def encode(self, column: Column) -> list[Feature]:
        values = column.values
        if self.fill is None:
            return [Feature(values)]
        if not (np.abs(values) < LARGEST).all():
            values = np.select(
                [column.blanks, values >= LARGEST, values <= -LARGEST],
                [self.fill, self.high, self.low],
                values,
            )
        return [
            Feature(values),
            *([Feature(column.blanks, "indicator")] if self.flags_blanks else []),
        ]

    def names(self, column: str) -> list[FeatureName]:
        return [
            FeatureName(column),
            *[FeatureName(f"{column} is blank", _NO_YES)] * self.flags_blanks,
        ]


@dataclass(frozen=True)
class DateEncoder:
    """The trend, and whichever of the month, weekday, hour and day of the month vary."""

    trend: NumberEncoder
    parts: list[str]
    for_trees: bool

    def encode(self, column: Column) -> list[Feature]:
        features, blanks = self.trend.encode(column), column.blanks
        for part in self.parts:
            values = np.where(
                blanks, np.nan, calendar_part(np.where(blanks, 0, column.values), part)
            )
            period = len(_PART_LABELS[part])
            features += (
                [Feature(values)]
                if self.for_trees
                else [Feature(values == v, "indicator") for v in range(period)]
            )
        return features

    def names(self, column: str) -> list[FeatureName]:
        trend, *names = self.trend.names(column)
        for part in self.parts:
            name, labels = f"{part} of {column}", _PART_LABELS[part]
            names += (
                [FeatureName(name, labels)]
                if self.for_trees
                else [FeatureName(f"{name} is {label}", _NO_YES) for label in labels]
            )
        return [trend._replace(is_date=True), *names]


def calendar_part(seconds: Array, part: str) -> Array:
    """A part of each date, counted from 0."""
    days = np.floor(seconds / _DAY).astype(np.int64)
    if part == "hour":
        return (seconds - days * _DAY) // 3600
    if part == "weekday":
        return (days + 3) % 7
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    if part == "month":
        return months.astype(np.int64) % 12
    return days - months.astype("datetime64[D]").astype(np.int64)


@dataclass(frozen=True)
class CategoryEncoder:
    """Few labels are one-hot, or codes. Many get target statistics and counts.

    A new label, or one seen only once among many, counts as a blank.
    """

    labels: list[str]  # the commonest first
    counts: Array  # ends with that of the blanks
    effects: TargetEffects | None
    one_hot: bool

    def encode(self, column: Column) -> list[Feature]:
        codes = match_labels(column.labels, self.labels)[column.values]
        codes[codes == BLANK] = len(self.labels)
        return self.features(codes, None if self.effects is None else self.effects.effects[codes])

    def features(self, codes: Array, effects: Array | None) -> list[Feature]:
        n_labels, features = len(self.labels), []
        if effects is not None:
            features = [Feature(x, "statistic") for x in (*effects.T, np.log1p(self.counts)[codes])]
            if not self.one_hot:
                # The rank by count tells labels apart, for combinations with other columns.
                features.append(Feature(codes, "code"))
        if self.one_hot:
            return features + [Feature(codes == code, "indicator") for code in self._shown]
        if effects is None:
            # Trees split a yes or no as well by its code, and then need no least number of rows.
            features = [
                Feature(
                    np.where(codes < n_labels, codes, np.nan),
                    "category" if n_labels > 2 else "amount",
                )
            ]
        return features

    @property
    def _shown(self) -> list[int]:
        """The codes that get an indicator: the commonest, and the blank's if there were any."""
        return [
            *range(min(len(self.labels), MOST_PLAIN_LABELS)),
            *[len(self.labels)] * bool(self.counts[-1]),
        ]

    def names(self, column: str) -> list[FeatureName]:
        names = (
            []
            if self.effects is None
            else [*_effect_names(column, self.effects), FeatureName(f"log count of {column}")]
        )
        if self.one_hot:
            labels = [*self.labels, "blank"]
            return names + [
                FeatureName(f"{column} is {labels[code]}", _NO_YES) for code in self._shown
            ]
        return (
            [*names, FeatureName(f"rank by count of {column}")]
            if names
            else [FeatureName(column, self.labels)]
        )


def _effect_names(column: str, effects: TargetEffects) -> list[FeatureName]:
    count = effects.effects.shape[1]
    return [
        FeatureName(f"effect {index + 1} of {column}" if count > 1 else f"effect of {column}")
        for index in range(count)
    ]


@dataclass(frozen=True)
class TextEncoder:
    """An indicator for each common word, the summed effects of all words, and their number."""

    words: list[str]  # the commonest first
    n_indicators: int
    effects: TargetEffects

    def encode(self, column: Column) -> list[Feature]:
        positions = look_up(words_of(column)[0], dict(zip(self.words, itertools.count())))
        known = word_presence(column, positions)
        return self.features(column, known, self.effects.apply(known))

    def features(self, column: Column, known: Matrix, effects: Array) -> list[Feature]:
        indicators = known[:, : self.n_indicators].astype(bool).toarray(order="F").T
        lengths = np.bincount(words_of(column)[1], minlength=len(column.labels) + 1)
        n_words = Feature(np.log1p(lengths[column.values]))
        return [
            n_words,
            *(Feature(effect, "statistic") for effect in effects.T),
            *(Feature(word, "indicator") for word in indicators),
        ]

    def names(self, column: str) -> list[FeatureName]:
        words = [
            FeatureName(f"{column} has {word!r}", _NO_YES)
            for word in self.words[: self.n_indicators]
        ]
        return [FeatureName(f"log words in {column}"), *_effect_names(column, self.effects), *words]


def words_of(column: Column) -> tuple[list[str], Array, Array]:
    assert column.levels is not None
    return column.levels.words


def word_presence(column: Column, positions: Array) -> Matrix:
    """Which rows hold which known words. `positions` are what `look_up` makes of the vocabulary."""
    _, labels, words = words_of(column)
    words, n_labels, n_known = positions[words], len(column.labels) + 1, positions[-1]
    known = words < n_known
    starts = np.append(0, np.bincount(labels[known], minlength=n_labels).cumsum())
    by_label = sparse.csr_array((np.ones(starts[-1]), words[known], starts), (n_labels, n_known))
    return by_label[column.values]
