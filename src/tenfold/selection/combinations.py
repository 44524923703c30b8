"""Target statistics for the values of a column, or of two together, that recur."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.shards import Partitioned, Shards
from tenfold.features.target_statistics import (
    CohortRows,
    CrossFitting,
    FoldEffects,
    TargetEffects,
    Totals,
    one_hot,
)
from tenfold.selection.crosses import brief_fit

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
        cls, X: Matrix, fitting: CrossFitting, usable: Array
    ) -> tuple[Self, list[FoldEffects], list[Array]]:
        """From the `usable` columns of an array or a Partitioned.

        Also what `cross_fitted` takes: the folds' effects, and the cohorts of each block.
        """
        whole = X
        if not isinstance(X, Partitioned):
            whole = Partitioned(Shards([X]), [len(X)], X.shape[1], X.dtype)
        fitting, rows = fitting.first(_MOST_TARGETS), slice(None, None, len(X) // _SAMPLE_ROWS + 1)
        pairs = _telling(X[rows], fitting.targets[rows].astype(np.float64), usable)
        seen = whole.blocks.sum(_see_keys, pairs)
        recurring = {pair: seen[pair].keys[seen[pair].recurs] for pair in pairs}
        sums = whole.blocks.sum(_sum_targets, recurring, each=fitting.split(whole.starts))
        found, own = [], []
        for pair in pairs:
            # Rows with a key of their own say nothing about each other.
            sums[pair][:, -1] = 0
            effects, by_fold = fitting.learn(sums.pop(pair))
            found.append(Combination(pair, recurring[pair], effects))
            own.append(by_fold)
        return cls(found), own, whole.split(fitting.cohorts)

    def cross_fitted(self, X: Array, own: list[FoldEffects], cohorts: Array) -> Array:
        """The features of a block of training rows, each learnt without that row."""
        features = (
            effects.of_codes(_codes(_keys(X, each.columns), each.keys), cohorts)
            for each, effects in zip(self.combinations, own, strict=True)
        )
        return np.hstack([np.empty((len(X), 0)), *features])

    def transform(self, X: Array) -> Array:
        return np.hstack(
            [np.empty((len(X), 0)), *(each.transform(X) for each in self.combinations)]
        )


@dataclass(frozen=True)
class _Seen:
    keys: Array  # sorted
    recurs: Array

    def __add__(self, other: Self) -> "_Seen":
        keys, counts = np.unique(np.append(self.keys, other.keys), return_counts=True)
        recurs = counts > 1
        for each in (self, other):
            recurs[np.searchsorted(keys, each.keys[each.recurs])] = True
        return _Seen(keys, recurs)


def _see_keys(X: Array, pairs: list[tuple[int, int]]) -> Totals:
    seen = Totals()
    for pair in pairs:
        keys, counts = np.unique(_keys(X, pair), return_counts=True)
        seen[pair] = _Seen(keys, counts > 1)
    return seen


def _sum_targets(X: Array, rows: CohortRows, recurring: dict[tuple[int, int], Array]) -> Totals:
    sums = Totals()
    for pair, keys in recurring.items():
        sums[pair] = rows.sums(one_hot(_codes(_keys(X, pair), keys), len(keys) + 1))
    return sums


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
