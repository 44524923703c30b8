"""Learning the columns' encoders from shards of rows, in two passes that each take all columns.

The first sums a summary of each column. The second, where labels or words are to have target
statistics, sums the targets of their rows.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.shards import Shards, within_blocks
from tenfold.features.target_statistics import (
    CohortRows,
    FoldEffects,
    TargetEffects,
    Totals,
    one_hot,
)
from tenfold.table.types import Column, Format, Levels, Table
from tenfold.workflow.column_encoders import (
    MOST_PLAIN_LABELS,
    CategoryEncoder,
    ColumnEncoder,
    DateEncoder,
    Feature,
    NumberEncoder,
    Style,
    TextEncoder,
    Training,
    calendar_part,
    word_presence,
    words_of,
)
from tenfold.workflow.column_summaries import DateSummary, NumberSummary, Ranking, Tally
from tenfold.workflow.sampling import sample_rows

_MEDIAN_ROWS = 20_000
_MOST_WORDS, _FEWEST_WORD_ROWS, _WORD_CELLS = 300, 3, 1e7


class _Learner:
    """Made from the sum of a column's summaries. Workers are sent it, so it holds no rows."""

    encoder: Any
    wants_effects = False

    def __init__(self, summary: Any, training: Training) -> None: ...

    @staticmethod
    def summarise(column: Column, sampled: Array | slice, style: Style) -> Any:
        raise NotImplementedError

    def features(self, column: Column, cohorts: Any) -> list[Feature]:
        """Those of training rows."""
        return self.encoder.encode(column)


class _NumberLearner(_Learner):
    @staticmethod
    def summarise(column: Column, sampled: Array | slice, style: Style) -> Any:
        return 0 if style.for_trees else NumberSummary.of(column.values, sampled)

    def __init__(self, summary: NumberSummary, training: Training) -> None:
        style = training.style
        self.encoder = (
            NumberEncoder()
            if style.for_trees
            else NumberEncoder.of(summary, summary.has_blanks and style.scaling != "pixels")
        )


class _DateLearner(_Learner):
    @staticmethod
    def summarise(column: Column, sampled: Array | slice, style: Style) -> DateSummary:
        known, extremes = column.values[~column.blanks], {}
        for part in ["month", "weekday", "hour", *(["day"] if style.for_trees else [])]:
            values = calendar_part(known, part)
            extremes[part] = {values.min(), values.max()} if len(known) else set()
        return DateSummary(_NumberLearner.summarise(column, sampled, style), extremes)

    def __init__(self, summary: DateSummary, training: Training) -> None:
        varying = [part for part, extremes in summary.extremes.items() if len(extremes) > 1]
        trend = _NumberLearner(summary.trend, training).encoder
        self.encoder = DateEncoder(trend, varying, training.style.for_trees)


class _LabelLearner(_Learner):
    ranking: Ranking
    own: FoldEffects

    def indicators(self, column: Column) -> Matrix:
        raise NotImplementedError

    def take_effects(self, effects: TargetEffects, own: FoldEffects) -> None:
        self.encoder, self.own = dataclasses.replace(self.encoder, effects=effects), own


class _CategoryLearner(_LabelLearner):
    @staticmethod
    def summarise(column: Column, sampled: Array | slice, style: Style) -> Tally:
        return Tally(column.labels, column.counts())

    def __init__(self, summary: Tally, training: Training) -> None:
        style = training.style
        many = np.count_nonzero(summary.counts) > (2 if style.all_effects else MOST_PLAIN_LABELS)
        self.ranking = ranking = Ranking(summary, 2 if many else 1)
        self.wants_effects = bool(many and len(ranking))
        counts = np.append(ranking.counts, len(training.y) - ranking.counts.sum())
        self.encoder = CategoryEncoder(ranking.labels, counts, None, style.one_hot)

    def _codes(self, column: Column) -> Array:
        return self.ranking.ranks(column.labels)[column.values]

    def indicators(self, column: Column) -> Matrix:
        return one_hot(self._codes(column), len(self.ranking) + 1)

    def features(self, column: Column, cohorts: Any) -> list[Feature]:
        codes = self._codes(column)
        own = self.own.of_codes(codes, cohorts) if self.wants_effects else None
        return self.encoder.features(codes, own)


class _TextLearner(_LabelLearner):
    wants_effects = True

    @staticmethod
    def summarise(column: Column, sampled: Array | slice, style: Style) -> Tally:
        vocabulary, labels, words = words_of(column)
        counts = np.bincount(words, column.counts()[labels], len(vocabulary))
        return Tally(vocabulary, counts.astype(np.intp))

    def __init__(self, summary: Tally, training: Training) -> None:
        self.ranking, n_rows = Ranking(summary, _FEWEST_WORD_ROWS), len(training.y)
        most = min(len(self.ranking), _MOST_WORDS, n_rows // 10, max(20, _WORD_CELLS // n_rows))
        self.encoder = TextEncoder(self.ranking.labels, int(most), TargetEffects(np.empty((0, 0))))

    def indicators(self, column: Column) -> Matrix:
        return word_presence(column, self.ranking.ranks(words_of(column)[0]))

    def features(self, column: Column, cohorts: Any) -> list[Feature]:
        known = self.indicators(column)
        return self.encoder.features(column, known, self.own.apply(known, cohorts))


_LEARNERS: dict[str, type[_Learner]] = {
    "number": _NumberLearner,
    "date": _DateLearner,
    "category": _CategoryLearner,
    "text": _TextLearner,
}


@dataclass(frozen=True)
class LearntColumns:
    """The columns' encoders, and what else it takes to encode the rows that they learnt from."""

    learners: dict[str, _Learner]

    @classmethod
    def learn(
        cls, shards: Shards[Table], starts: Array, training: Training
    ) -> tuple[Self, Sequence[Array | None]]:
        """Also each shard's cohorts. `starts` has their first rows, then the number of rows."""
        style, n_rows = training.style, len(training.y)
        sampled: Sequence[Array | slice] = [slice(None)] * len(shards)
        if n_rows > _MEDIAN_ROWS and not style.for_trees:
            sampled = within_blocks(sample_rows(n_rows, _MEDIAN_ROWS), starts)
        learners = {
            name: _LEARNERS[kind](summary, training)
            for (name, kind), summary in shards.sum(_summarise, style, each=sampled).items()
        }
        wanting: dict[str, Any] = {n: each for n, each in learners.items() if each.wants_effects}
        if not wanting:
            return cls(learners), [None] * len(shards)
        fitting = training.cross_fitting
        for name, sums in shards.sum(_sum_targets, wanting, each=fitting.split(starts)).items():
            wanting[name].take_effects(*fitting.learn(sums))
        return cls(learners), [fitting.cohorts[a:b] for a, b in pairwise(starts.tolist())]

    @property
    def encoders(self) -> dict[str, ColumnEncoder]:
        return {name: learner.encoder for name, learner in self.learners.items()}

    def features(self, table: Table, cohorts: Any) -> list[Feature]:
        """Those of a shard's rows, whose target statistics are cross-fitted."""
        return [
            feature
            for name, learner in self.learners.items()
            for feature in learner.features(table.columns[name], cohorts)
        ]

    def outline(self) -> list[Feature]:
        """The features of no rows, which still have their roles."""
        numbers = Column(Format("", "number"), np.empty(0))
        labels = Column(Format("", "category"), np.empty(0, np.int32), Levels([]))
        return [
            feature
            for each in self.learners.values()
            for feature in each.encoder.encode(
                labels if isinstance(each, _LabelLearner) else numbers
            )
        ]


def _summarise(table: Table, sampled: Array | slice, style: Style) -> Totals:
    summaries = Totals()
    for name, column in table.columns.items():
        kind = column.format.kind
        summaries[name, kind] = _LEARNERS[kind].summarise(column, sampled, style)
    return summaries


def _sum_targets(table: Table, rows: CohortRows, learners: dict[str, _LabelLearner]) -> Totals:
    return Totals(
        {name: rows.sums(each.indicators(table.columns[name])) for name, each in learners.items()}
    )
