"""The charts of the diagnosis and of the columns' effects."""

from collections.abc import Sequence

import numpy as np

from tenfold.report.charts import Axis, Chart, Series, short
from tenfold.workflow.diagnosing.records import CurvePoint, Effect

_MOST_LABELS = 10


def learning_curve(curve: Sequence[CurvePoint], task: str) -> Chart:
    rows, training, validation, error = np.array(
        [(p.rows, p.training_loss, p.validation_loss, p.error) for p in curve]
    ).T
    low, high = np.maximum(validation - error, 0), validation + error
    return Chart(
        "Learning curve",
        Axis.of_numbers("Rows learnt from", np.r_[0, rows]),
        Axis.of_numbers(
            "Squared error" if task == "regression" else "Log loss", np.r_[training, low, high]
        ),
        [
            Series.whiskers(rows, low, high),
            Series("line", rows, validation, "on other rows"),
            Series("dots", rows, validation),
            Series("second", rows, training, "on its own rows"),
        ],
        "Lower is better. While the solid line still falls, more rows help. A wide gap between "
        "the lines is overfitting. Bars are one standard error.",
    )


def effect(shown: Effect, among: Sequence[Effect]) -> Chart:
    """Effects with the same response share its scale, so that their sizes can be compared."""
    scale = [y for each in among if each.response == shown.response for y in each.responses]
    label, responses = short(shown.response[:1].upper() + shown.response[1:]), shown.responses
    percent, title = shown.response.startswith("chance"), short(shown.column)
    if isinstance(shown.values[0], str):
        labels = list(map(str, shown.values[:_MOST_LABELS]))
        dots = Series("dots", np.array(responses[: len(labels)]), np.arange(len(labels)))
        x = Axis.of_numbers(label, scale, percent, n=3)
        return Chart(title, x, Axis.of_labels(labels), [dots])
    values = list(map(float, shown.values))
    return Chart(
        title,
        Axis.of_dates(title, values)
        if shown.kind == "date"
        else Axis.of_numbers(title, values, n=4),
        Axis.of_numbers(label, scale, percent, n=4),
        [Series(style, np.array(values), np.array(responses)) for style in ("line", "dots")],
    )
