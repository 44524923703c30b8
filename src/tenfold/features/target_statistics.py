"""Target encoding: a category or a word is replaced by how far it moves the target's mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Matrix

# An effect is shrunk as if it had this many more rows at the overall mean.
_SMOOTHING = 20.0


@dataclass(frozen=True)
class TargetEffects:
    """effect = Σ weight (y - mean) / (Σ weight + smoothing), over the rows that have the indicator.

    Indicators are a sparse (rows, indicators) matrix, and targets an array of (rows, targets).
    """

    effects: Array  # (indicators, targets)

    @classmethod
    def learn(cls, indicators: Matrix, targets: Array, weight: Array) -> Self:
        mean = np.einsum("i,ij->j", weight, targets) / (weight.sum() or 1)
        sums = indicators.T @ ((targets - mean) * weight[:, None])
        return cls(sums / (indicators.T @ weight + _SMOOTHING)[:, None])

    def apply(self, indicators: Matrix) -> Array:
        """The sum of each row's effects."""
        return indicators @ self.effects


def cross_fitted_effects(
    indicators: Matrix, targets: Array, weight: Array, folds: Iterable[tuple[Array, Array]]
) -> Array:
    """Each training row's effects as learnt without it, so that they cannot give its target away.

    A row that no fold tests, as the earliest do not in a split by time, has no effect.
    """
    encoded = np.zeros(targets.shape)
    for train, test in folds:
        fold_weight = np.zeros_like(weight)
        fold_weight[train] = weight[train]
        encoded[test] = TargetEffects.learn(indicators, targets, fold_weight).apply(indicators)[
            test
        ]
    return encoded


def one_hot(codes: Array, width: int) -> Matrix:
    return sparse.csr_array(
        (np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), width)
    )
