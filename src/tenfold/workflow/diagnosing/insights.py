"""Which columns matter and how, and where the model does worst."""

import warnings

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.wording import figure
from tenfold.table.types import Table
from tenfold.workflow.choosing.choose import Choice
from tenfold.workflow.diagnosing.comparing import Panel
from tenfold.workflow.diagnosing.effects import measure_effects
from tenfold.workflow.diagnosing.records import Insights, Miss
from tenfold.workflow.diagnosing.segments import worst_segments
from tenfold.workflow.diagnosing.spelling import spelled
from tenfold.workflow.diagnosing.study import Study
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.target import Target

_MISSES, _SHOWN_COLUMNS, _SEGMENTED_COLUMNS = 10, 4, 40


def explain(choice: Choice, rows: LabelledRows, target: Target, seed: int) -> Insights:
    study, tested = Study.of(choice, rows, seed), choice.search.tested
    try:
        with warnings.catch_warnings(action="ignore"):
            effects = measure_effects(study, target, seed)
        method = _method(study, len(effects))
    except ValueError as error:
        effects, method = [], f"Importance was not measured, since {study.name} failed: {error}"
    names = [effect.column for effect in effects] or list(rows.features.columns)
    table = rows.features.only(names[:_SEGMENTED_COLUMNS]).take(tested)
    panel, predictions = Panel.of(rows, tested), choice.winner.predictions
    losses = panel.judge.row_losses(predictions)
    misses = [
        _miss(table, row, panel.judge.truth[row], predictions[row], target)
        for row in np.argsort(-losses, kind="stable")[:_MISSES].tolist()
        if not target.labels or predictions[row].argmax() != panel.judge.truth[row]
    ]
    segments = worst_segments(list(table.columns.values()), panel, losses)
    return Insights(effects, misses, segments, method)


def _method(study: Study, n_measured: int) -> str:
    loss, n_columns = "log loss" if study.rows.n_classes else "squared error", study.shape.n_columns
    screened = f" Of the {n_columns:,} columns, only the {n_measured} likeliest were tried."
    return (
        f"Importance is the rise in {loss} when a column is shuffled, on rows that the learner did "
        f"not learn from. The learner is: {study.name}."
    ) + screened * (n_measured < n_columns)


def _miss(table: Table, row: int, truth: Array, prediction: Array, target: Target) -> Miss:
    if target.labels:
        actual = target.labels[int(truth)]
        predicted = f"{target.labels[prediction.argmax()]} ({prediction.max():.1%})"
    else:
        actual, predicted = figure(float(truth)), figure(float(prediction))
    cells = {
        name: table.cell(name, row) or spelled(column, column.values[row])
        for name, column in list(table.columns.items())[:_SHOWN_COLUMNS]
    }
    return Miss(table.where(row), actual, predicted, cells)
