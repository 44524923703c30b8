"""A table as a matrix of numbers. Whatever this learns, it learns from training rows alone."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, read_only
from tenfold.core.moments import column_moments
from tenfold.learners.trees.cart.explaining import FeatureName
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
from tenfold.workflow.expansions import Expansion, learn_expansion
from tenfold.workflow.splitter import Splitter

_ENCODERS: dict[str, Callable[[Column, Training], tuple[ColumnEncoder, list[Feature]]]] = {
    "number": NumberEncoder.learn,
    "date": DateEncoder.learn,
    "category": CategoryEncoder.learn,
    "text": TextEncoder.learn,
}


class Encoded(NamedTuple):
    X: Array
    categorical: list[int]  # the features that hold category codes
    splitter: Splitter  # for a learner that splits these rows again


@dataclass(frozen=True)
class TableEncoder:
    encoders: dict[str, ColumnEncoder]
    # For learners other than trees, amounts are standardised. Indicators stay 0 or 1, so that a
    # penalty shrinks a rare label more than a common one.
    shift: Array | None
    scale: Array | None
    expansion: Expansion | None = None

    @classmethod
    def learn(cls, columns: list[Column], training: Training) -> tuple["TableEncoder", Encoded]:
        """The encoder, and the training rows, whose target statistics are cross-fitted."""
        learnt = {
            column.name: _ENCODERS[column.format.kind](column, training) for column in columns
        }
        features = [feature for _, each in learnt.values() for feature in each]
        X, encoders = _matrix(features, len(training.y)), {n: each[0] for n, each in learnt.items()}
        if training.style.for_trees:
            categorical = [j for j, feature in enumerate(features) if feature.role == "category"]
            return cls(encoders, None, None), Encoded(X, categorical, training.splitter)
        moments = column_moments(read_only(X), training.weight)
        amounts = np.array([feature.role == "amount" for feature in features] or [False])
        deviation = np.sqrt(moments.variance)
        scale = 1 / np.where(amounts & (deviation > 0), deviation, 1)
        encoder = cls(encoders, moments.mean * amounts, scale)
        X = encoder._standardised(X)
        encoder = dataclasses.replace(encoder, expansion=learn_expansion(X, amounts, training))
        return encoder, Encoded(encoder._expanded(X), [], training.splitter)

    def encode(self, table: Table) -> Array:
        features = [
            f
            for name, encoder in self.encoders.items()
            for f in encoder.encode(table.columns[name])
        ]
        return self._expanded(self._standardised(_matrix(features, len(table))))

    def feature_names(self) -> list[FeatureName]:
        """What each feature stands for, before any expansion."""
        return [each for name, encoder in self.encoders.items() for each in encoder.names(name)]

    def _expanded(self, X: Array) -> Array:
        return X if self.expansion is None or not len(X) else self.expansion.apply(X)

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
