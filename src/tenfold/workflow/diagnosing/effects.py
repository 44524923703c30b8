"""Which of the user's columns matter, by shuffling each; and how, by partial dependence."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.selection.folds import Fold, map_folds
from tenfold.table.types import Column
from tenfold.workflow.choosing import costs
from tenfold.workflow.diagnosing.comparing import Panel
from tenfold.workflow.diagnosing.lesson import Lesson
from tenfold.workflow.diagnosing.records import Effect
from tenfold.workflow.diagnosing.study import PAIRWISE, Study, enough, seconds_for
from tenfold.workflow.target import Target

_MOST_COLUMNS, _FEWEST_COLUMNS, _LEADING = 100, 20, 6
_FEWEST_ROWS, _ENOUGH_ROWS, _MOST_ROWS, _MOST_SHUFFLES = 150, 600, 4000, 5
_GRID, _FEWEST_AVERAGED, _MOST_AVERAGED = 12, 20, 200
_TIME_SHARE, _MOST_CELLS = 0.25, 2.5e6


class _Pupil(NamedTuple):
    """A model, with rows that it did not learn from."""

    lesson: Lesson
    answer: Callable[[Array], Array]
    unseen: Array


def measure_effects(study: Study, target: Target, seed: int) -> list[Effect]:
    """The most important first. Of very many columns, only the likeliest are measured."""
    shape, columns = (study.n_training_rows, study.shape.n_columns), study.rows.features.columns

    def taught(fold: Fold) -> _Pupil:
        lesson, rng = Lesson.of(study, fold), np.random.default_rng([seed, 13])
        return _Pupil(lesson, lesson.teach(study.subject), rng.permutation(fold[1]))

    pupils = map_folds(taught, enough(study.folds, _ENOUGH_ROWS), shape)
    n_predictions = _affordable_predictions(study)
    n_columns = int(np.clip(n_predictions / _FEWEST_ROWS, _FEWEST_COLUMNS, _MOST_COLUMNS))
    names = list(columns) if len(columns) <= n_columns else _likeliest(pupils[0].lesson, n_columns)
    n_rows = int(np.clip(n_predictions / (len(names) + 1), _FEWEST_ROWS, _MOST_ROWS) / len(pupils))
    parts = map_folds(lambda pupil: _shuffled(study, pupil, names, n_rows, seed), pupils, shape)
    panel = Panel.of(study.rows, np.concatenate([rows for rows, _ in parts]))
    intact, *shuffled = np.concatenate([losses for _, losses in parts], axis=1)
    changes = [panel.change(intact, losses) for losses in shuffled]
    effects = [
        Effect(name, columns[name].format.kind, change.share, change.error)
        for name, change in zip(names, changes, strict=True)
    ]
    effects.sort(key=lambda effect: -effect.importance)
    n_averaged = int(
        np.clip(n_predictions / 4 / _LEADING / _GRID, _FEWEST_AVERAGED, _MOST_AVERAGED)
    )
    leading = _with_responses(study, pupils[0], effects[:_LEADING], n_averaged, target)
    return leading + effects[_LEADING:]


def _affordable_predictions(study: Study) -> float:
    """Predicting a row costs a part of learning from it, or as much where rows are compared."""
    subject, shape = study.subject, study.shape
    width = costs.width(shape, subject.trial.candidate.style)
    part = study.row_share if subject.trial.entry.family in PAIRWISE else 0.2
    per_row = part * subject.cost / shape.n_rows + 2e-8 * (width + 5 * shape.n_outputs)
    return min(_TIME_SHARE * seconds_for(shape) / per_row, _MOST_CELLS / width)


def _likeliest(lesson: Lesson, count: int) -> list[str]:
    """The columns whose own features are most related to the target."""
    encoders, relevance = lesson.encoder.encoders, lesson.relevance()
    ends = np.cumsum([len(encoder.names(name)) for name, encoder in encoders.items()])
    scores = [part.max(initial=-np.inf) for part in np.split(relevance, ends)[:-1]]
    names = list(encoders)
    return [names[index] for index in np.argsort(np.negative(scores), kind="stable")[:count]]


def _answers(study: Study, pupil: _Pupil, rows: Array, edits: list[dict[str, Array]]) -> Array:
    """For each edit, the answers for the rows with those columns' values replaced."""
    table = study.rows.features.take(np.tile(rows, len(edits)))
    for index, edit in enumerate(edits):
        for name, values in edit.items():
            table.columns[name].values[index * len(rows) : (index + 1) * len(rows)] = values
    answers = pupil.answer(pupil.lesson.encoder.encode(table))
    return answers.reshape(len(edits), len(rows), *answers.shape[1:])


def _shuffled(
    study: Study, pupil: _Pupil, names: list[str], n_rows: int, seed: int
) -> tuple[Array, Array]:
    """Some unseen rows, and their losses: intact, and then with each column shuffled."""
    rows, columns = pupil.unseen[:n_rows], study.rows.features.columns
    n_shuffles, rng = min(n_rows // len(rows), _MOST_SHUFFLES), np.random.default_rng([seed, 14])
    repeated = np.tile(rows, n_shuffles)
    donors = np.concatenate([rng.permutation(rows) for _ in range(n_shuffles)])
    edits = [{}, *({name: columns[name].values[donors]} for name in names)]
    judge, calibration = Panel.of(study.rows, repeated).judge, study.subject.trial.calibration
    losses = [
        judge.row_losses(calibration.apply(a)) for a in _answers(study, pupil, repeated, edits)
    ]
    return rows, np.reshape(losses, (len(edits), n_shuffles, len(rows))).mean(axis=1)


def _grid(column: Column) -> Array:
    """The commonest labels, or values from the 2nd to the 98th percentile. Text has none."""
    if column.levels is not None:
        counts = column.counts() * (column.format.kind != "text")
        return np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _GRID)]
    known = column.values[np.isfinite(column.values)]
    if len(distinct := np.unique(known)) <= _GRID:
        return distinct
    grid = np.unique(np.quantile(known, np.linspace(0.02, 0.98, _GRID), method="nearest"))
    # A column that is mostly one value is spanned by its distinct values instead.
    return grid if len(grid) > 2 else distinct[np.linspace(0, len(distinct) - 1, _GRID).astype(int)]


def _with_responses(
    study: Study, pupil: _Pupil, effects: list[Effect], n_rows: int, target: Target
) -> list[Effect]:
    """The mean answer for some rows, when a column is set to each value of its grid in them all."""
    rows, sample = pupil.unseen[:n_rows], study.folds[0][0][:20_000]
    columns = {e.column: study.rows.features.columns[e.column].take(sample) for e in effects}
    grids = {name: _grid(column) for name, column in columns.items()}
    edits = [{name: value} for name, grid in grids.items() for value in grid]
    if not edits:
        return effects
    judge, calibration = Panel.of(study.rows, rows).judge, study.subject.trial.calibration
    means = (judge.mean(calibration.apply(a).T) for a in _answers(study, pupil, rows, edits))

    def described(effect: Effect) -> Effect:
        column, grid = columns[effect.column], grids[effect.column].tolist()
        responses, words = (
            np.array([next(means) for _ in grid]),
            f"predicted {target.format.name!r}",
        )
        if len(grid) < 2:
            return effect
        if target.labels:
            moved_most = int(np.ptp(responses, axis=0).argmax())
            shown = moved_most if target.positive is None else target.positive
            responses, words = responses[:, shown], f"chance of {target.labels[shown]!r}"
        values = grid if column.levels is None else [column.labels[code] for code in grid]
        return replace(effect, values=values, responses=responses.tolist(), response=words)

    return list(map(described, effects))
