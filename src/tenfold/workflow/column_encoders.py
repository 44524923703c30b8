"""Turning one column into features: as it is for trees, and filled in and one-hot for the rest."""

import calendar
import functools
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Matrix
from tenfold.features.target_statistics import TargetEffects, cross_fitted_effects, one_hot
from tenfold.learners.trees.cart.explaining import FeatureName
from tenfold.selection.folds import Fold
from tenfold.table.labels import match_labels
from tenfold.table.types import BLANK, Column
from tenfold.workflow.splitter import Splitter

# Up to this many labels are used as they are. With more, target statistics join or replace them.
MOST_PLAIN_LABELS = 32
_INNER_FOLDS = 5
_MOST_TARGETS = 10
_MOST_WORDS, _FEWEST_WORD_ROWS, _WORD_CELLS = 300, 3, 1e7
_DAY = 86400
_LARGEST = 1e150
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
    def folds(self) -> list[Fold]:
        return self.splitter.folds(_INNER_FOLDS)

    @functools.cached_property
    def targets(self) -> Array:
        """The value, or an indicator for the second of two classes, or for the commonest."""
        if not self.classification:
            return self.y[:, None]
        counts = np.bincount(self.y)
        classes = [1] if len(counts) == 2 else np.argsort(-counts, kind="stable")[:_MOST_TARGETS]
        return (self.y[:, None] == classes).astype(np.float64)

    def effects(self, indicators: Matrix) -> tuple[TargetEffects, Array]:
        """The effects for new rows, and the training rows' own."""
        own = cross_fitted_effects(indicators, self.targets, self.weight, self.folds)
        return TargetEffects.learn(indicators, self.targets, self.weight), own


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
    def learn(cls, column: Column, training: Training) -> tuple[Self, list[Feature]]:
        plain = training.style.for_trees
        flags = bool(column.blanks.any()) and training.style.scaling != "pixels"
        encoder = cls() if plain else cls.filling(column, flags)
        return encoder, encoder.encode(column)

    @classmethod
    def filling(cls, column: Column, flags_blanks: bool) -> Self:
        usable = column.values[np.abs(column.values) < _LARGEST]
        usable = usable if len(usable) else np.zeros(1)
        return cls(float(np.median(usable)), float(usable.min()), float(usable.max()), flags_blanks)

    def encode(self, column: Column) -> list[Feature]:
        values = column.values
        if self.fill is None:
            return [Feature(values)]
        if not (np.abs(values) < _LARGEST).all():
            values = np.select(
                [column.blanks, values >= _LARGEST, values <= -_LARGEST],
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

    @classmethod
    def learn(cls, column: Column, training: Training) -> tuple[Self, list[Feature]]:
        known = column.values[~column.blanks]
        parts = ["month", "weekday", "hour", *(["day"] if training.style.for_trees else [])]
        varying = [part for part in parts if len(known) and np.ptp(_calendar(known, part)) > 0]
        encoder = cls(NumberEncoder.learn(column, training)[0], varying, training.style.for_trees)
        return encoder, encoder.encode(column)

    def encode(self, column: Column) -> list[Feature]:
        features, blanks = self.trend.encode(column), column.blanks
        for part in self.parts:
            values = np.where(blanks, np.nan, _calendar(np.where(blanks, 0, column.values), part))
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


def _calendar(seconds: Array, part: str) -> Array:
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

    @classmethod
    def learn(cls, column: Column, training: Training) -> tuple[Self, list[Feature]]:
        counts = column.counts()
        many = np.count_nonzero(counts) > (2 if training.style.all_effects else MOST_PLAIN_LABELS)
        kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > many)]
        position_of = np.full(len(counts) + 1, len(kept))
        position_of[kept] = np.arange(len(kept))
        codes = position_of[column.values]
        effects, own = (
            training.effects(one_hot(codes, len(kept) + 1)) if many and len(kept) else (None, None)
        )
        labels = [column.labels[code] for code in kept]
        encoder = cls(
            labels, np.bincount(codes, minlength=len(kept) + 1), effects, training.style.one_hot
        )
        return encoder, encoder._features(codes, own)

    def encode(self, column: Column) -> list[Feature]:
        codes = match_labels(column.labels, self.labels)[column.values]
        codes[codes == BLANK] = len(self.labels)
        return self._features(codes, None if self.effects is None else self.effects.effects[codes])

    def _features(self, codes: Array, effects: Array | None) -> list[Feature]:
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

    @classmethod
    def learn(cls, column: Column, training: Training) -> tuple[Self, list[Feature]]:
        vocabulary, presence = _word_presence(column)
        counts = np.bincount(presence.indices, minlength=len(vocabulary))
        kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= _FEWEST_WORD_ROWS)]
        n_rows = len(column.values)
        n_indicators = int(
            min(len(kept), _MOST_WORDS, n_rows // 10, max(20, _WORD_CELLS // n_rows))
        )
        effects, own = training.effects(presence[:, kept])
        encoder = cls([vocabulary[word] for word in kept], n_indicators, effects)
        return encoder, encoder._features(presence, presence[:, kept], own)

    def encode(self, column: Column) -> list[Feature]:
        vocabulary, presence = _word_presence(column)
        position_of = {word: position for position, word in enumerate(self.words)}
        positions = np.array(
            [position_of.get(word, len(self.words)) for word in vocabulary], np.intp
        )
        known = (presence @ one_hot(positions, len(self.words) + 1))[:, :-1]
        known.sort_indices()
        return self._features(presence, known, self.effects.apply(known))

    def _features(self, presence: Matrix, known: Matrix, effects: Array) -> list[Feature]:
        indicators = known[:, : self.n_indicators].astype(bool).toarray(order="F").T
        n_words = Feature(np.log1p(np.diff(presence.indptr)))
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


def _word_presence(column: Column) -> tuple[list[str], Matrix]:
    """The column's vocabulary, and a sparse matrix of which rows hold which words."""
    assert column.levels is not None
    vocabulary, labels, words = column.levels.words
    shape = len(column.levels) + 1, len(vocabulary)
    return vocabulary, sparse.csr_array((np.ones(len(words)), (labels, words)), shape)[
        column.values
    ]
