"""Target statistics for the values of a column, or of two together, that recur."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.features.target_statistics import TargetEffects, cross_fitted_effects, one_hot
from tenfold.selection.crosses import brief_fit
from tenfold.selection.folds import Fold

_SAMPLE_ROWS, _MOST_COLUMNS, _MOST_KEPT, _MOST_TARGETS = 20_000, 10, 10, 3
_ROWS_PER_VALUE = 3
# In standard errors.
_CLEAR = 2.5


@dataclass(frozen=True)
class Combination:
    columns: tuple[int, int]  # the same twice for a single column
    keys: Array  # sorted; those that occur more than once
    effects: TargetEffects  # with one more, for all other keys

    def transform(self, X: Array) -> Array:
        return self.effects.effects[_codes(_keys(X, self.columns), self.keys)]


@dataclass(frozen=True)
class CombinationEffects:
    """Finds what trees cannot: a label written as a number, or a shop's way with a product."""

    combinations: list[Combination]

    @classmethod
    def learn(
        cls, X: Array, targets: Array, weight: Array, folds: Sequence[Fold], usable: Array
    ) -> tuple[Self, Array]:
        """From the `usable` columns. Also the rows' own features, each learnt without that row."""
        targets, found, own = targets[:, :_MOST_TARGETS], [], [np.empty((len(X), 0))]
        rows = slice(None, None, len(X) // _SAMPLE_ROWS + 1)
        for columns in _telling(X[rows], targets[rows], usable):
            keys = _keys(X, columns)
            distinct, counts = np.unique(keys, return_counts=True)
            recurring = distinct[counts > 1]
            indicators = one_hot(_codes(keys, recurring), len(recurring) + 1)
            # Rows with a key of their own say nothing about each other.
            indicators.data[indicators.indices == len(recurring)] = 0
            found.append(
                Combination(columns, recurring, TargetEffects.learn(indicators, targets, weight))
            )
            own.append(cross_fitted_effects(indicators, targets, weight, folds))
        return cls(found), np.hstack(own)

    def transform(self, X: Array) -> Array:
        return np.hstack(
            [np.empty((len(X), 0)), *(each.transform(X) for each in self.combinations)]
        )


def _keys(X: Array, columns: tuple[int, int]) -> Array:
    """A hash of the two values. Adding 0 makes -0 the same as 0."""
    a, b = (np.nan_to_num(X[:, j] + 0.0, nan=-1e308).view(np.uint64) for j in columns)
    mixed = (a ^ (a >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> 29)) * np.uint64(0xBF58476D1CE4E5B9) + (b ^ (b >> 32))


def _codes(keys: Array, known: Array) -> Array:
    places = np.searchsorted(known, keys)
    return np.where(np.append(known, np.uint64(0))[places] == keys, places, len(known))


def _telling(X: Array, targets: Array, usable: Array) -> list[tuple[int, int]]:
    """The columns and pairs within whose cells a short boosting run errs in the same direction."""
    residuals, importances = brief_fit(X, targets)
    # A label's code stands just after its statistics, which take its importance.
    for j in np.flatnonzero(~usable[:-1]):
        importances[j + 1] += importances[j]
    ranked = [j for j in np.argsort(-importances, kind="stable").tolist() if usable[j]][
        : 4 * _MOST_COLUMNS
    ]
    cells = {j: np.unique(X[:, j], return_inverse=True)[1] for j in ranked}
    discrete = [j for j in ranked if 0 < cells[j].max() < len(X) / _ROWS_PER_VALUE]
    scores = {(j, j): _agreement(cells[j], residuals) for j in discrete}
    for a, b in itertools.combinations(discrete[:_MOST_COLUMNS], 2):
        joint = cells[a] * (cells[b].max() + 1) + cells[b]
        joint = joint if joint.max() < 8 * len(X) else np.unique(joint, return_inverse=True)[1]
        scores[a, b] = _agreement(joint, residuals)
    best = sorted(scores, key=lambda columns: -scores[columns])[:_MOST_KEPT]
    return [columns for columns in best if scores[columns] > _CLEAR]


def _agreement(cells: Array, residuals: Array) -> float:
    """The sum of products of two residuals in the same cell, in standard errors."""
    total = variance = 0.0
    damping = 1 / (np.bincount(cells) + 10)
    for each in residuals:
        squares = np.bincount(cells, each**2)
        total += (damping * (np.bincount(cells, each) ** 2 - squares)).sum()
        variance += 2 * (damping**2 * (squares**2 - np.bincount(cells, (each**2) ** 2))).sum()
    return float(total / np.sqrt(variance)) if variance > 0 else 0.0
