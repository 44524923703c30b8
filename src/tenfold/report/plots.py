"""The report's plots, as inline SVG."""


import numpy as np

from tenfold import metrics
from tenfold.core.arrays import Array
from tenfold.report.drawing import GUIDE, INK, new_axes, svg_of
from tenfold.workflow.scoring import Outcome

_MOST_POINTS = 1500


def roc_plot(outcome: Outcome) -> str:
    false, true, _ = metrics.roc_curve(*outcome.ranking, sample_weight=outcome.weight)
    shown = _evenly(len(false))
    axes = new_axes("False positive rate", "True positive rate")
    axes.plot([0, 1], [0, 1], color=GUIDE, linestyle="--", label="chance")
    axes.plot(false[shown], true[shown], color=INK, linewidth=2, label="model")
    axes.legend(loc="lower right", frameon=False)
    return svg_of(axes)


def residual_plot(outcome: Outcome) -> str:
    shown = _evenly(len(outcome.truth))
    axes = new_axes("Predicted", "Actual − predicted")
    axes.axhline(0, color=GUIDE, linestyle="--")
    errors = (outcome.truth - outcome.predicted)[shown]
    axes.plot(
        outcome.predicted[shown],
        errors,
        "o",
        color=INK,
        markersize=3.5,
        alpha=0.45,
        markeredgewidth=0,
    )
    return svg_of(axes)


def error_histogram(outcome: Outcome) -> str:
    errors = outcome.truth - outcome.predicted
    low, high = (
        np.quantile(errors, [0.005, 0.995]) if len(errors) >= 200 else (errors.min(), errors.max())
    )
    bins = int(np.clip(np.sqrt(len(errors)), 5, 40))
    counts, edges = np.histogram(errors, bins, (low, max(high, low + 1e-9 * abs(low))))
    axes = new_axes("Actual − predicted", "Rows")
    axes.stairs(counts, edges, fill=True, color=INK)
    axes.axvline(0, color=GUIDE, linestyle="--")
    return svg_of(axes)


def _evenly(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(np.intp)
