"""The charts of a classifier's probabilities."""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.shards import take
from tenfold.metrics.thresholds import count_by_threshold
from tenfold.report.charts import Axis, Chart, Series
from tenfold.workflow.scoring import Outcome
from tenfold.workflow.threshold import wilson

_CURVE_POINTS, _POOLED_CELLS = 300, 500_000
_BINS, _FEWEST_IN_A_BIN = 10, 10
RATE = Axis.of_numbers("", [0, 1], percent=True)


def can_be_ranked(outcome: Outcome) -> bool:
    positive, _, weight = _ranking(outcome)
    return bool(np.count_nonzero(np.bincount(positive, weight)) == 2)


def _ranking(outcome: Outcome) -> tuple[Array, Array, Array | None]:
    """Which are positive, their scores and weights. Many classes are pooled, each against all."""
    if outcome.positive is not None:
        return *outcome.ranking, outcome.weight
    some = outcome.take(slice(None, None, outcome.predicted.size // _POOLED_CELLS + 1))
    n_classes = some.predicted.shape[1]
    weight = None if some.weight is None else np.repeat(some.weight, n_classes)
    return (some.truth[:, None] == np.arange(n_classes)).ravel(), some.predicted.ravel(), weight


def _flagged(outcome: Outcome) -> tuple[Array, Array]:
    """The true and the false positives, as the threshold falls."""
    _, true, false = count_by_threshold(*_ranking(outcome), curve=True).curve
    return true, false


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """Points evenly spaced along the curve, so that a sharp corner keeps its shape."""
    length = np.r_[0, np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y)))]
    kept = np.unique(np.searchsorted(length, np.linspace(0, length[-1], _CURVE_POINTS)))
    return (x, y) if len(x) <= _CURVE_POINTS else (x[kept], y[kept])


def _rate(label: str) -> Axis:
    return Axis(label, RATE.low, RATE.high, RATE.ticks)


def _pooled(outcome: Outcome) -> str:
    return " Each class is taken against the rest, and all are pooled." * (outcome.positive is None)


def roc(outcome: Outcome) -> Chart:
    true, false = _flagged(outcome)
    curve = _thinned(np.r_[0, false / false[-1]], np.r_[0, true / true[-1]])
    return Chart(
        "ROC curve",
        _rate("False alarm rate"),
        _rate("Recall"),
        [Series.guide([0, 1], [0, 1], "chance"), Series("line", *curve, "model")],
        "The nearer to the top left corner, the better." + _pooled(outcome),
    )


def precision_recall(outcome: Outcome) -> Chart:
    true, false = _flagged(outcome)
    recall, precision = _thinned(true / true[-1], true / (true + false))
    # In steps, as average precision counts it: a straight line between points would flatter.
    steps = np.r_[0, np.repeat(recall, 2)[:-1]], np.repeat(precision, 2)
    return Chart(
        "Precision and recall",
        _rate("Recall"),
        _rate("Precision"),
        [Series.guide([0, 1], [precision[-1]] * 2, "chance"), Series("line", *steps, "model")],
        "The nearer to the top right corner, the better." + _pooled(outcome),
    )


def calibration(outcome: Outcome) -> Chart:
    binary = outcome.positive is not None
    happened, stated = (
        outcome.ranking
        if binary
        else (outcome.truth == outcome.chosen, outcome.predicted.max(axis=1))
    )
    weight = np.ones(len(stated)) if outcome.weight is None else outcome.weight
    happened, stated, weight = (take(a, np.flatnonzero(weight)) for a in (happened, stated, weight))
    bins = _bins(stated)
    totals = np.bincount(bins, weight)
    x, y = (np.bincount(bins, weight * values) / totals for values in (stated, happened))
    effective_rows = totals**2 / np.bincount(bins, weight**2)
    low, high = (wilson(np.clip(y, 0, 1), effective_rows, z) for z in (-1.96, 1.96))
    top = 1 if max(x.max(), high.max()) > 0.5 else max(x.max(), high.max())
    return Chart(
        "Calibration",
        Axis.of_numbers(f"Probability {'given' if binary else 'of its choice'}", [0, top], True),
        Axis.of_numbers("How often it was so", [0, top], True),
        [
            Series.guide([0, top], [0, top], "ideal"),
            Series.whiskers(x, low, high),
            Series("dots", x, y, "model"),
        ],
        "Near the diagonal, a probability means what it says. Bars are 95% intervals.",
    )


def _bins(probabilities: Array) -> Array:
    """Bins of equal width, with each sparse one merged into its neighbour."""
    narrow = (probabilities / (probabilities.max() or 1) * _BINS).astype(np.intp).clip(0, _BINS - 1)
    merged, current, held, left = [], 0, 0, len(probabilities)
    for count in np.bincount(narrow).tolist():
        if min(held, left) >= _FEWEST_IN_A_BIN:
            current, held = current + 1, 0
        merged.append(current)
        held, left = held + count, left - count
    return np.array(merged)[narrow]
