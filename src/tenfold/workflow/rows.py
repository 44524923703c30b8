"""Labelled rows, as the learning steps take them."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.shards import take
from tenfold.table.types import Table
from tenfold.workflow.column_encoders import Style, Training
from tenfold.workflow.encoding import Encoded, TableEncoder
from tenfold.workflow.splitter import Splitter


@dataclass(frozen=True)
class LabelledRows:
    features: Table  # holds only the columns that a model may use
    y: Array  # values, or class positions
    n_classes: int  # 0 for regression
    weight: Array | None
    splitter: Splitter
    is_sample: bool = False  # of a table that stays on a cluster

    def take(self, rows: Array) -> Self:
        return dataclasses.replace(
            self,
            features=self.features.take(rows),
            y=self.y[rows],
            weight=take(self.weight, rows),
            splitter=self.splitter.take(rows),
        )

    def training(self, style: Style) -> Training:
        weight = np.ones(len(self.y)) if self.weight is None else self.weight
        return Training(self.y, self.n_classes > 0, weight, self.splitter, style)

    def learn_encoding(self, style: Style) -> tuple[TableEncoder, Encoded]:
        return TableEncoder.learn(list(self.features.columns.values()), self.training(style))

    def constant_prediction(self) -> Array:
        """The mean, or the share of each class."""
        if not self.n_classes:
            return np.array(np.average(self.y, weights=self.weight))
        totals = np.bincount(self.y, self.weight, self.n_classes)
        return totals / totals.sum()


def widen(probabilities: Array, seen: Array, n_classes: int, n_rows: int) -> Array:
    """Probabilities over all classes. A 0 counts as half a row in `n_rows`: it is never sure."""
    if len(seen) == n_classes and probabilities.all():
        return probabilities
    wide = np.zeros((len(probabilities), n_classes))
    wide[:, seen] = probabilities
    wide[wide == 0] = 0.5 / n_rows
    return wide / wide.sum(axis=1, keepdims=True)
