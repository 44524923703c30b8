"""The report's plots in Matplotlib. Each takes a `Result`, and returns the axes that it drew on.

Without `ax`, each opens a new pyplot figure.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tenfold.core.errors import InputError
from tenfold.core.wording import suggestion
from tenfold.report import class_charts, insight_charts, value_charts
from tenfold.report.charts import Chart, Series, short
from tenfold.report.drawing import GUIDE, INK, PALE, SECOND
from tenfold.report.mistakes import Confusion
from tenfold.workflow.result import Result
from tenfold.workflow.scoring import Outcome

__all__ = [
    "actual_against_predicted",
    "calibration",
    "confusion",
    "effect",
    "error_histogram",
    "importance",
    "learning_curve",
    "precision_recall",
    "residuals",
    "roc",
]

_MOST_BARS, _MOST_NAMED_CLASSES, _MOST_NUMBERED_CLASSES = 20, 40, 12
_STYLES: dict[str, dict[str, Any]] = {
    "line": {"color": INK, "linewidth": 2},
    "second": {"color": SECOND, "linewidth": 2, "linestyle": "--"},
    "guide": {"color": GUIDE, "linewidth": 1, "linestyle": ":"},
    "dots": {"color": INK, "linestyle": "", "marker": "o", "markersize": 5},
    "cloud": {"color": INK, "linestyle": "", "marker": ".", "alpha": 0.4, "markeredgewidth": 0},
}


def roc(result: Result, ax: Axes | None = None) -> Axes:
    """Recall against the false alarm rate. More than two classes are pooled."""
    return _draw(class_charts.roc(_ranked(result)), ax)


def precision_recall(result: Result, ax: Axes | None = None) -> Axes:
    """Precision against recall. More than two classes are pooled."""
    return _draw(class_charts.precision_recall(_ranked(result)), ax)


def calibration(result: Result, ax: Axes | None = None) -> Axes:
    """How often what was given a probability came true."""
    return _draw(class_charts.calibration(_ranked(result)), ax)


def actual_against_predicted(result: Result, ax: Axes | None = None) -> Axes:
    return _draw(value_charts.actual_against_predicted(_values(result)), ax)


def residuals(result: Result, ax: Axes | None = None) -> Axes:
    return _draw(value_charts.residuals(_values(result)), ax)


def error_histogram(result: Result, ax: Axes | None = None) -> Axes:
    return _draw(value_charts.error_histogram(_values(result)), ax)


def learning_curve(result: Result, ax: Axes | None = None) -> Axes:
    if not result.diagnosis.curve:
        raise InputError("This run measured no learning curve. It needs more rows, or more time.")
    return _draw(insight_charts.learning_curve(result.diagnosis.curve, result.task), ax)


def effect(result: Result, column: str, ax: Axes | None = None) -> Axes:
    """How the prediction moves with one of the leading columns."""
    effects = {each.column: each for each in result.insights.effects if each.values}
    if column not in effects:
        hint = suggestion(column, effects) if effects else "This run traced none."
        raise InputError(f"Only the leading columns' effects are traced, not {column!r}. {hint}")
    return _draw(insight_charts.effect(effects[column], [effects[column]]), ax)


def importance(result: Result, ax: Axes | None = None) -> Axes:
    """The rise in the loss when each leading column is shuffled, with one standard error."""
    effects = result.insights.effects[:_MOST_BARS][::-1]
    if not effects:
        raise InputError("This run measured no importances. It needs more rows, or more time.")
    ax, places = _axes(ax), range(len(effects))
    rises, errors = 100 * np.array([(each.importance, each.error) for each in effects]).T
    ax.barh(places, rises, xerr=errors, color=INK)
    ax.set_yticks(places, [short(each.column, 30) for each in effects], parse_math=False)
    ax.set_xlabel("Rise in the loss when shuffled (%)")
    return ax


def confusion(result: Result, ax: Axes | None = None) -> Axes:
    """The confusion matrix, shaded by each cell's share of its actual class."""
    matrix, ax = Confusion.of(_classes(result)), _axes(ax)
    labels = [short(label, 24) for label in result.evaluation.labels]
    ax.imshow(shares := matrix.shares, cmap="Blues", vmin=0, vmax=1)
    ax.set(xlabel="Predicted", ylabel="Actual")
    if len(labels) <= _MOST_NAMED_CLASSES:
        ax.set_xticks(range(len(labels)), labels, parse_math=False, rotation=90)
        ax.set_yticks(range(len(labels)), labels, parse_math=False)
    if len(labels) <= _MOST_NUMBERED_CLASSES:
        for (row, column), count in np.ndenumerate(matrix.counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            ax.text(column, row, f"{count:,.0f}", ha="center", va="center", color=colour)
    return ax


def _values(result: Result) -> Outcome:
    if result.task != "regression":
        raise InputError("This plot is for regression. For classes, see confusion and roc.")
    return result.evaluation.outcome


def _classes(result: Result) -> Outcome:
    if result.task == "regression":
        raise InputError("This plot is for classes. For regression, see residuals.")
    return result.evaluation.outcome


def _ranked(result: Result) -> Outcome:
    if not class_charts.can_be_ranked(outcome := _classes(result)):
        raise InputError(f"The {result.scored_rows} all have one class, and this plot needs two.")
    return outcome


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(5.2, 4.2), layout="constrained").add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def _draw(chart: Chart, ax: Axes | None) -> Axes:
    ax = _axes(ax)
    for series in chart.series:
        _draw_series(series, ax)
    for axis, scale in ((ax.xaxis, chart.x), (ax.yaxis, chart.y)):
        places, texts = zip(*scale.ticks, strict=True)
        axis.set_ticks(places, texts, parse_math=False)
        axis.set_label_text(scale.label, parse_math=False)
    ax.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    ax.set_title(chart.title, parse_math=False)
    if any(series.label for series in chart.series):
        ax.legend(frameon=False)
    return ax


def _draw_series(series: Series, ax: Axes) -> None:
    if series.style == "area":
        ax.fill(series.x, series.y, color=INK)
    elif series.style == "whiskers":
        ax.vlines(series.x[::2], series.y[::2], series.y[1::2], color=PALE, linewidth=2)
    else:
        ax.plot(series.x, series.y, label=series.label or None, **_STYLES[series.style])
