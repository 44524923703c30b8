"""From which probability a row is flagged: for the best F1, or to meet a floor."""

from typing import Any, NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.metrics.thresholds import count_by_threshold

# The least "recall" and "precision" that are asked for. With neither, the aim is F1.
Floors = dict[str, float]

_ONE_SIDED_90 = 1.281552
_FEWEST_FOR_F1 = 10


def wilson(share: Any, n: Any, z: float) -> Any:
    """Wilson's bound on a share of n rows, z standard errors above it; below for a negative z."""
    spread = np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    return (share + z**2 / (2 * n) + z * spread) / (1 + z**2 / n)


class Flagging(NamedTuple):
    """The weight that one threshold flags, or each of several."""

    found: Any  # of the positives among the flagged
    flagged: Any
    positives: float
    row_weights: tuple[float, float]

    @classmethod
    def at(cls, threshold: float, positive: Array, scores: Array, weight: Array | None) -> Self:
        flagged, each = scores >= threshold, np.ones(len(scores)) if weight is None else weight
        found, positives = each @ (flagged & positive), float(each @ positive)
        return cls(found, each @ flagged, positives, _row_weights(positive, weight))

    def total(self, name: str) -> Any:
        """What the "recall" or the "precision" is a share of."""
        return self.positives if name == "recall" else self.flagged

    def share(self, name: str) -> Any:
        return self.found / np.maximum(self.total(name), 1e-300)

    def bound(self, name: str, side: int = -1) -> Any:
        """Its one-sided 90% bound. The half row keeps Wilson's as safe as the exact one."""
        row = self.row_weights[0] if name == "recall" else max(self.row_weights)
        n = np.maximum(self.total(name) / row, 1e-9)
        return wilson(np.clip(self.share(name) + side / (2 * n), 0, 1), n, side * _ONE_SIDED_90)

    @property
    def f1(self) -> Any:
        return 2 * self.found / (self.flagged + self.positives)

    def refutes(self, floors: Floors) -> bool:
        """Whether it misses a floor by more than chance explains."""
        return any(self.bound(name, +1) < floor for name, floor in floors.items())


def _row_weights(positive: Array, weight: Array | None) -> tuple[float, float]:
    """The weight that is worth one row, Σ w² / Σ w (Kish, 1965), among positives and the rest."""

    def of(own: Array) -> float:
        return float(own @ own / own.sum()) if own.any() else 1.0

    return (1.0, 1.0) if weight is None else (of(weight[positive]), of(weight[~positive]))


def choose_threshold(
    floors: Floors, positive: Array, scores: Array, weight: Array | None
) -> float | None:
    """The best of the thresholds whose lower bounds meet the floors, or else the nearest to that.

    None where the rows cannot choose one.
    """
    counts = count_by_threshold(positive, scores, weight, curve=True)
    n_positive = np.count_nonzero(positive if weight is None else weight[positive])
    if not counts.negatives or n_positive < (1 if floors else _FEWEST_FOR_F1):
        return None
    cuts, true, false = counts.curve
    each = Flagging(true, true + false, counts.positives, _row_weights(positive, weight))
    margin = np.zeros(len(cuts))
    for name, floor in floors.items():
        margin = np.minimum(margin, each.bound(name) - floor)
    if margin.max() < 0 and "recall" not in floors:
        # Where precision is out of reach, flagging every row must not pass for a good recall.
        margin[each.flagged > max(each.positives, each.flagged[0])] = -np.inf
    other = {"recall", "precision"} - floors.keys()
    aim = each.share(*other) if len(other) == 1 else each.f1
    allowed = np.flatnonzero(margin == margin.max())
    tied = allowed[aim[allowed] == aim[allowed].max()]
    best = tied[each.f1[tied].argmax()]
    # Halfway to the next score, since new rows fall on both sides of the last one flagged.
    return float(cuts[best] + cuts[best + 1]) / 2 if best + 1 < len(cuts) else 0.0
