"""A table as a matrix of numbers. Whatever this learns, it learns from training rows alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, read_only
from tenfold.core.moments import column_moments
from tenfold.features.asinh_scaler import AsinhScaler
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

_ENCODERS: dict[str, Callable[[Column, Training], tuple[ColumnEncoder, list[Feature]]]] = {
    "number": NumberEncoder.learn,
    "date": DateEncoder.learn,
    "category": CategoryEncoder.learn,
    "text": TextEncoder.learn,
}
# A wild value in a new row must not send a network, or a logarithm, far beyond all it has seen.
_SOFT_REACH = 8.0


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
    expansion: Expansion | None = None
    softened: Array | None = None  # the features that `softener` then takes
    softener: AsinhScaler | None = None
    single: bool = False

    @classmethod
    def learn(cls, columns: list[Column], training: Training) -> tuple["TableEncoder", Encoded]:
        """The encoder, and the training rows, whose target statistics are cross-fitted."""
        learnt = {
            column.name: _ENCODERS[column.format.kind](column, training) for column in columns
        }
        features = [feature for _, each in learnt.values() for feature in each]
        X, encoders = _matrix(features, len(training.y)), {n: each[0] for n, each in learnt.items()}
        roles = np.array([feature.role for feature in features] or ["indicator"])
        style, amounts = training.style, np.isin(roles, ("amount", "statistic"))
        encoder = cls(encoders, *_scaling(X, amounts, training), single=style.single)
        X = encoder._standardised(X)
        if style.scaling == "soft" and amounts.any():
            softened = np.flatnonzero(amounts)
            encoder = replace(
                encoder, softened=softened, softener=AsinhScaler().fit(X[:, softened])
            )
        expansion, X = learn_expansion(encoder._softened(X), roles, training)
        categorical = np.flatnonzero(roles == "category").tolist()
        return replace(encoder, expansion=expansion), Encoded(encoder._narrowed(X), categorical)

    def encode(self, table: Table) -> Array:
        features = [
            f
            for name, encoder in self.encoders.items()
            for f in encoder.encode(table.columns[name])
        ]
        X = self._softened(self._standardised(_matrix(features, len(table))))
        return self._narrowed(self.expansion.apply(X) if self.expansion and len(X) else X)

    def feature_names(self) -> list[FeatureName]:
        """What each feature stands for, before any expansion."""
        return [each for name, encoder in self.encoders.items() for each in encoder.names(name)]

    def _softened(self, X: Array) -> Array:
        if self.softener is not None and len(X):
            softened = self.softener.transform(X[:, self.softened])
            X[:, self.softened] = np.clip(softened, -_SOFT_REACH, _SOFT_REACH, out=softened)
        return X

    def _narrowed(self, X: Array) -> Array:
        return np.ascontiguousarray(X, np.float32) if self.single else X

    def _standardised(self, X: Array) -> Array:
        if self.shift is not None:
            X -= self.shift
            X *= self.scale
        return X


def _scaling(X: Array, amounts: Array, training: Training) -> tuple[Array | None, Array | None]:
    """The shift and the scale."""
    if training.style.for_trees:
        return None, None
    if training.style.scaling == "pixels":
        return np.full(X.shape[1], X.min()), np.full(X.shape[1], 1 / (np.ptp(X) or 1))
    moments = column_moments(read_only(X), training.weight)
    deviation = np.sqrt(moments.variance)
    return moments.mean * amounts, 1 / np.where(amounts & (deviation > 0), deviation, 1)


def _matrix(features: list[Feature], n_rows: int) -> Array:
    """In Fortran order. A fold in which no column gives a feature gets one of zeros."""
    X = np.zeros((n_rows, max(len(features), 1)), order="F")
    for index, feature in enumerate(features):
        X[:, index] = feature.values
    return X
