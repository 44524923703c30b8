"""What the data cannot settle is measured both ways, and left to the user."""

import dataclasses
import shlex
from dataclasses import dataclass
from functools import cached_property

from tenfold.core.findings import Finding
from tenfold.core.wording import excerpt, figure, listing, printable
from tenfold.table.types import Table
from tenfold.workflow.guard.dependence import Clue, find_entity, find_time, rows_of_some_entities
from tenfold.workflow.guard.strength import strengths
from tenfold.workflow.guard.trial import (
    Trial,
    narrowed,
    sample_size,
    sampled,
    try_out,
    with_columns,
)
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.scoring import Metric

# Shares of the baseline's loss that one column removes.
_DECISIVE_FOR_CLASSES, _DECISIVE_FOR_AMOUNTS, _STRONG = 0.75, 0.95, 0.08
_MOST_SUSPECTS, _FEWEST_OTHERS = 3, 3
# A column is leant on if the model keeps less of its skill than this without it.
_LEFT_WITHOUT = 0.6
_TELLING_GAP = 0.05


def flags(option: str, names: list[str]) -> str:
    """The option for each of the first few names, as a shell takes it."""
    return " ".join(f"{option} {shlex.quote(printable(name))}" for name in names[:6])


@dataclass
class Opinions:
    table: Table  # the training rows, with all their columns
    rows: LabelledRows
    metric: Metric
    positive: int | None

    def __post_init__(self) -> None:
        self._chosen, self._sample = sampled(self.rows)
        self._strengths = strengths(self._sample)
        self._sample = narrowed(self._sample, self._strengths)

    @cached_property
    def _usual(self) -> Trial | None:
        return try_out(self._sample)

    def on_strong_columns(self) -> Finding | None:
        """For a column that nearly settles the target, or that towers over the others."""
        names, top = list(self._sample.features.columns), max(self._strengths.values())
        decisive = _DECISIVE_FOR_CLASSES if self.rows.n_classes else _DECISIVE_FOR_AMOUNTS
        bar = decisive if top >= decisive else 0.8 * top
        suspects = [name for name in names if self._strengths[name] >= bar]
        others = [name for name in names if name not in suspects]
        towers = top >= _STRONG and len(suspects) <= min(
            _MOST_SUSPECTS, len(others) / _FEWEST_OTHERS
        )
        if not others or not (top >= decisive or towers):
            return None
        usual, without = self._usual, try_out(with_columns(self._sample, others))
        if usual is None or without is None:
            return None
        is_leant_on = max(without.skill, 0) < min(
            _LEFT_WITHOUT * usual.skill, usual.skill - usual.noise
        )
        if top < decisive and not is_leant_on:
            return None
        it, is_ = ("it", "is") if len(suspects) == 1 else ("them", "are")
        message = (
            f"{listing(suspects)} {is_} suspiciously strong, and {is_} kept. "
            f"{self._scores(usual, f'with {it}', without, 'without')} Whatever is known only "
            f"after the outcome must be left out: {flags('--drop', suspects)}."
        )
        return Finding("suspicious", suspects, "noted", message)

    def on_entities(self) -> Finding | None:
        if (clue := find_entity(self.table, self.rows)) is None:
            return None
        name, rows = str(clue.name), self.rows
        chosen = rows_of_some_entities(clue.values, sample_size(rows), rows.splitter.seed)
        others = [other for other in self._sample.features.columns if other != name]
        if not others:
            return None
        sample = with_columns(rows, [name, *others]).take(chosen)
        splitter = dataclasses.replace(sample.splitter, groups=clue.values[chosen])
        usual = self._usual if len(chosen) == len(rows.y) else try_out(sample)
        strict = try_out(dataclasses.replace(with_columns(sample, others), splitter=splitter))
        if usual is None or strict is None or not _is_worth_showing(clue, usual, strict):
            return None
        message = (
            f"Rows repeat the same {excerpt(name)}. "
            f"{self._scores(usual, self._usually, strict, 'on ones that it has not seen')} "
            f"If the model is for new ones, use {flags('--group', [name])}."
        )
        return Finding("repeated_entity", [name], "noted", message)

    def on_time(self) -> Finding | None:
        if (clue := find_time(self.table, self.rows)) is None:
            return None
        splitter = dataclasses.replace(self._sample.splitter, times=clue.values[self._chosen])
        usual, strict = self._usual, try_out(dataclasses.replace(self._sample, splitter=splitter))
        if usual is None or strict is None or not _is_worth_showing(clue, usual, strict):
            return None
        scores = self._scores(usual, self._usually, strict, "on later rows than it learnt from")
        if clue.name is None:
            message = (
                f"Neighbouring rows are alike. {scores} If the rows are in order of time and the "
                "model is for the future, give --time-column a column that dates or numbers them."
            )
            return Finding("time_order", [], "noted", message)
        message = (
            f"{excerpt(clue.name)} places the rows in time. {scores} If the model is for the "
            f"future, use {flags('--time-column', [clue.name])}."
        )
        return Finding("time_order", [clue.name], "noted", message)

    @property
    def _usually(self) -> str:
        return "on a random split" if self.rows.splitter.times is None else "on the split by time"

    def _scores(self, first: Trial, first_words: str, second: Trial, second_words: str) -> str:
        one, other = (
            figure(self.metric.score(dataclasses.replace(trial.outcome, positive=self.positive)))
            for trial in (first, second)
        )
        return (
            f"A quick model has {self.metric.title} {one} {first_words}, and {other} "
            f"{second_words}."
        )


def _is_worth_showing(clue: Clue, usual: Trial, strict: Trial) -> bool:
    return clue.is_plain or usual.skill - strict.skill > _TELLING_GAP + strict.noise
