"""What a classifier mistakes for what, and how that changes with the threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.report.class_charts import RATE
from tenfold.workflow.result import percent
from tenfold.workflow.scoring import Outcome

_QUANTILES = np.linspace(0, 1, 101)


def row_weights(outcome: Outcome) -> Array:
    """Scaled to a mean of 1, so that their sums read as rows and agree with the scores."""
    weight = outcome.weight
    return np.ones(len(outcome.truth)) if weight is None else weight / (weight.mean() or 1)


@dataclass(frozen=True)
class Confusion:
    counts: Array  # a row for each actual class, and a column for each predicted one

    @classmethod
    def of(cls, outcome: Outcome) -> "Confusion":
        n = outcome.predicted.shape[1]
        cells = np.bincount(outcome.truth * n + outcome.chosen, row_weights(outcome), n * n)
        return cls(cells.reshape(n, n))

    @property
    def shares(self) -> Array:
        """Of each actual class."""
        totals = self.counts.sum(axis=1, keepdims=True)
        return self.counts / np.where(totals > 0, totals, 1)

    def commonest(self, n: int) -> list[tuple[int, int, float]]:
        """The actual class, the predicted one and the rows, for the n commonest mistakes."""
        actual, predicted = np.nonzero(self.counts - np.diag(self.counts.diagonal()))
        counts = self.counts[actual, predicted]
        worst = np.argsort(-counts, kind="stable")[:n]
        return [(int(actual[i]), int(predicted[i]), float(counts[i])) for i in worst]

    def hardest(self, n: int) -> list[tuple[int, float, float, float | None]]:
        """The class, its rows, recall and precision, for the n classes of lowest recall."""
        rows, chosen, right = self.counts.sum(1), self.counts.sum(0), self.counts.diagonal()
        present = sorted(np.flatnonzero(rows).tolist(), key=lambda c: right[c] / rows[c])
        return [(c, rows[c], right[c] / rows[c], _share(right[c], chosen[c])) for c in present[:n]]


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def slider_stops(outcome: Outcome) -> tuple[list[dict[str, Any]], int]:
    """What the page shows at each threshold, and the position of the model's own.

    The stops are the hundredths, and rounded quantiles, since a rare class has all its
    probabilities near zero. No row's own probability reaches the page.
    """
    positive, scores = outcome.ranking
    weight, own = row_weights(outcome), outcome.threshold
    quantiles = [float(f"{q:.2g}") for q in np.quantile(scores, _QUANTILES) if q >= 1e-4]
    own = 0.5 if own is None else own
    thresholds = np.unique([*_QUANTILES.round(2), *quantiles, own])
    passed = np.searchsorted(thresholds, scores, side="right")
    true, false = (
        np.bincount(passed, weight * side, len(thresholds) + 1)[::-1].cumsum()[::-1]
        for side in (positive, ~positive)
    )
    # At its own threshold, the model's choices also settle the ties.
    start, flagged = int(np.searchsorted(thresholds, own)), outcome.chosen == outcome.positive
    true[start + 1], false[start + 1] = (weight @ (flagged & s) for s in (positive, ~positive))
    counts = zip(thresholds, true[1:], false[1:], strict=True)
    return [_stop(*each, true[0], false[0]) for each in counts], start


def _stop(
    threshold: float, hits: float, alarms: float, positives: float, negatives: float
) -> dict[str, Any]:
    misses, cleared = max(positives - hits, 0), max(negatives - alarms, 0)
    recall, precision = round(hits / positives, 12), _share(hits, hits + alarms)
    counts = {"hits": hits, "alarms": alarms, "misses": misses, "cleared": cleared}
    words = {name: f"{count:,.0f}" for name, count in counts.items()} | {
        "threshold": f"{threshold:.3g}",
        "recall": percent(recall),
        "precision": percent(precision),
        "accuracy": percent(round((hits + cleared) / (positives + negatives), 12)),
    }
    markers = {
        "roc": _place(alarms / negatives, recall),
        "precision_recall": _place(recall, 1 if precision is None else precision),
    }
    return {"words": words, "markers": markers}


def _place(x: float, y: float) -> list[str]:
    return [f"{RATE.at(x):g}%", f"{100 - RATE.at(y):g}%"]
