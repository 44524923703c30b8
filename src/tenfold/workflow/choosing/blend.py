"""Averaging candidates, with weights chosen greedily on their out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.calibration import Calibration
from tenfold.core.shards import take

_ROUNDS, _MOST_MEMBERS, _MOST_ROWS = 25, 8, 40_000
_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Judge:
    """Judges predictions for the validation rows by a loss that needs no threshold."""

    truth: Array
    weight: Array | None
    kind: str  # "log", "squared" or "absolute"
    groups: Array | None = None  # of rows that are not independent

    def take(self, rows: slice | Array) -> "Judge":
        return Judge(self.truth[rows], take(self.weight, rows), self.kind, take(self.groups, rows))

    def essence(self, predictions: Array) -> Array:
        """The one number for each row on which its loss depends. It averages as predictions do."""
        if self.kind == "log":
            return predictions[np.arange(len(self.truth)), self.truth]
        return predictions - self.truth

    def losses(self, essence: Array) -> Array:
        if self.kind == "log":
            return -np.log(np.maximum(essence, _LEAST_PROBABILITY))
        return essence**2 if self.kind == "squared" else abs(essence)

    def mean(self, values: Array) -> Array:
        return np.average(values, axis=-1, weights=self.weight)

    def error(self, values: Array) -> float:
        """The standard error of their mean."""
        weight = np.ones(len(values)) if self.weight is None else self.weight
        deviations = weight * (values - self.mean(values))
        independent = deviations if self.groups is None else np.bincount(self.groups, deviations)
        # The deviations of a single group cancel.
        return float(max(np.linalg.norm(independent), np.linalg.norm(deviations)) / weight.sum())

    def row_losses(self, predictions: Array) -> Array:
        return self.losses(self.essence(predictions))

    def loss(self, predictions: Array) -> float:
        return float(self.mean(self.row_losses(predictions)))

    def calibration(self, predictions: Array) -> Calibration:
        if self.kind != "log":
            return Calibration()
        return Calibration.learn(predictions, self.truth, self.weight)

    def calibrated(self, predictions: Array) -> Array:
        return self.calibration(predictions).apply(predictions)


def greedy_weights(judge: Judge, predictions: Sequence[Array]) -> Array:
    """Add, again and again, whichever candidate most lowers the average's loss (Caruana, 2004)."""
    rows = slice(None, None, len(judge.truth) // _MOST_ROWS + 1)
    judge = judge.take(rows)
    essences = np.array([judge.essence(each[rows]) for each in predictions])
    counts, total = np.zeros(len(essences)), np.zeros(essences.shape[1])
    best, lowest = counts, np.inf
    for size in range(1, _ROUNDS + 1):
        full = np.count_nonzero(counts) == _MOST_MEMBERS
        open_to = np.flatnonzero(counts) if full else np.arange(len(counts))
        losses = judge.mean(judge.losses((total + essences[open_to]) / size))
        counts[chosen := open_to[losses.argmin()]] += 1
        total += essences[chosen]
        if losses.min() < lowest * (1 - 1e-9):
            best, lowest = counts / size, losses.min()
    return best


def average(weights: Sequence[float] | Array, predictions: Sequence[Array]) -> Array:
    parts = [weight * each for weight, each in zip(weights, predictions, strict=True) if weight]
    return sum(parts[1:], parts[0])
