"""A table as a matrix of numbers. Whatever this learns, it learns from training rows alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, read_only
from tenfold.core.moments import column_moments
from tenfold.table.types import Column, Table
from tenfold.workflow.column_encoders import (
    CategoryEncoder,
    ColumnEncoder,
    DateEncoder,
    Feature,
    NumberEncoder,
    TextEncoder,
    Training,
)

_ENCODERS: dict[str, Callable[[Column, Training], tuple[ColumnEncoder, list[Feature]]]] = {
    "number": NumberEncoder.learn,
    "date": DateEncoder.learn,
    "category": CategoryEncoder.learn,
    "text": TextEncoder.learn,
}


class Encoded(NamedTuple):
    X: Array
    categorical: list[int]  # the features that hold category codes


@dataclass(frozen=True)
class TableEncoder:
    encoders: dict[str, ColumnEncoder]
    # For learners other than trees, amounts are standardised. Indicators stay 0 or 1, so that a
    # penalty shrinks a rare label more than a common one.
    shift: Array | None
    scale: Array | None

    @classmethod
    def learn(cls, columns: list[Column], training: Training) -> tuple["TableEncoder", Encoded]:
        """The encoder, and the training rows, whose target statistics are cross-fitted."""
        learnt = {
            column.name: _ENCODERS[column.format.kind](column, training) for column in columns
        }
        features = [feature for _, each in learnt.values() for feature in each]
        X, shift, scale = _matrix(features, len(training.y)), None, None
        if not training.style.for_trees:
            moments = column_moments(read_only(X), training.weight)
            amounts = np.array([feature.role == "amount" for feature in features] or [False])
            deviation = np.sqrt(moments.variance)
            shift, scale = (
                moments.mean * amounts,
                1 / np.where(amounts & (deviation > 0), deviation, 1),
            )
        encoder = cls({name: pair[0] for name, pair in learnt.items()}, shift, scale)
        categorical = [
            index for index, feature in enumerate(features) if feature.role == "category"
        ]
        return encoder, Encoded(encoder._standardised(X), categorical)

    def encode(self, table: Table) -> Array:
        features = [
            f
            for name, encoder in self.encoders.items()
            for f in encoder.encode(table.columns[name])
        ]
        return self._standardised(_matrix(features, len(table)))

    def _standardised(self, X: Array) -> Array:
        if self.shift is not None:
            X -= self.shift
            X *= self.scale
        return X


def _matrix(features: list[Feature], n_rows: int) -> Array:
    """In Fortran order. A fold in which no column gives a feature gets one of zeros."""
    X = np.zeros((n_rows, max(len(features), 1)), order="F")
    for index, feature in enumerate(features):
        X[:, index] = feature.values
    return X
