"""The charts of a regression's errors."""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.report.charts import Axis, Chart, Series
from tenfold.workflow.scoring import Outcome

_MOST_POINTS, _MOST_SOLID = 1200, 80


def _some(outcome: Outcome) -> tuple[Array, Array, str]:
    """The predictions and the truth of a sample, and a sentence if it is not all the rows."""
    n_rows = len(outcome.truth)
    some = outcome.take(np.linspace(0, n_rows - 1, min(n_rows, _MOST_POINTS)).astype(np.intp))
    note = f" {_MOST_POINTS:,} of the rows are shown." if n_rows > _MOST_POINTS else ""
    return some.predicted, some.truth, note


def _points(x: Array, y: Array) -> Series:
    return Series("dots" if len(x) <= _MOST_SOLID else "cloud", x, y)


def actual_against_predicted(outcome: Outcome) -> Chart:
    predicted, truth, note = _some(outcome)
    ends = [min(predicted.min(), truth.min()), max(predicted.max(), truth.max())]
    return Chart(
        "Actual against predicted",
        Axis.of_numbers("Predicted", ends),
        Axis.of_numbers("Actual", ends),
        [_points(predicted, truth), Series.guide(ends, ends)],
        "A perfect model keeps to the diagonal." + note,
    )


def residuals(outcome: Outcome) -> Chart:
    predicted, truth, note = _some(outcome)
    x = Axis.of_numbers("Predicted", predicted)
    return Chart(
        "Residuals",
        x,
        Axis.of_numbers("Actual − predicted", np.r_[0, truth - predicted]),
        [_points(predicted, truth - predicted), Series.guide([x.low, x.high], [0, 0])],
        "A curve is a pattern that the model missed. A fan means that errors grow." + note,
    )


def error_histogram(outcome: Outcome) -> Chart:
    errors = outcome.truth - outcome.predicted
    trimmed = len(errors) >= 200
    ends = np.quantile(errors, [0.005, 0.995] if trimmed else [0, 1])
    x = Axis.of_numbers("Actual − predicted", [0, *ends])
    counts, edges = np.histogram(errors, int(np.clip(len(errors) ** 0.5, 5, 40)), (x.low, x.high))
    return Chart(
        "Size of the errors",
        x,
        Axis.of_numbers("Rows", [0, max(counts.max(), 5)]),
        [
            Series("area", np.repeat(edges, 2), np.r_[0, np.repeat(counts, 2), 0]),
            Series.guide([0, 0], [0, counts.max()]),
        ],
        "Right of zero, it guessed too low." + " The most extreme are left out." * trimmed,
    )
