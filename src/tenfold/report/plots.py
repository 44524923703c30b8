"""The report's plots, as inline SVG."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tenfold import metrics
from tenfold.core.arrays import Array
from tenfold.workflow.scoring import Outcome

_INK, _GUIDE = "#1f5fa8", "#777777"
_MOST_POINTS = 1500
_STYLE: dict[Any, str] = {"svg.fonttype": "none", "svg.hashsalt": "tenfold"}


def roc_plot(outcome: Outcome) -> str:
    false, true, _ = metrics.roc_curve(*outcome.ranking, sample_weight=outcome.weight)
    shown = _evenly(len(false))
    axes = _axes("False positive rate", "True positive rate")
    axes.plot([0, 1], [0, 1], color=_GUIDE, linestyle="--", label="chance")
    axes.plot(false[shown], true[shown], color=_INK, linewidth=2, label="model")
    axes.legend(loc="lower right", frameon=False)
    return _svg(axes)


def residual_plot(outcome: Outcome) -> str:
    shown = _evenly(len(outcome.truth))
    axes = _axes("Predicted", "Actual − predicted")
    axes.axhline(0, color=_GUIDE, linestyle="--")
    errors = (outcome.truth - outcome.predicted)[shown]
    axes.plot(
        outcome.predicted[shown],
        errors,
        "o",
        color=_INK,
        markersize=3.5,
        alpha=0.45,
        markeredgewidth=0,
    )
    return _svg(axes)


def error_histogram(outcome: Outcome) -> str:
    errors = outcome.truth - outcome.predicted
    low, high = (
        np.quantile(errors, [0.005, 0.995]) if len(errors) >= 200 else (errors.min(), errors.max())
    )
    bins = int(np.clip(np.sqrt(len(errors)), 5, 40))
    counts, edges = np.histogram(errors, bins, (low, max(high, low + 1e-9 * abs(low))))
    axes = _axes("Actual − predicted", "Rows")
    axes.stairs(counts, edges, fill=True, color=_INK)
    axes.axvline(0, color=_GUIDE, linestyle="--")
    return _svg(axes)


def _evenly(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(np.intp)


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(4.8, 3.9), layout="constrained").add_subplot()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    for axis, n_ticks in ((axes.xaxis, 5), (axes.yaxis, 6)):
        axis.set_major_locator(MaxNLocator(n_ticks, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    return axes


def _svg(axes: Axes) -> str:
    text = io.StringIO()
    with matplotlib.rc_context(_STYLE):
        figure = axes.get_figure(root=True)
        assert figure is not None
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]
