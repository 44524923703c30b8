"""Target encoding: a category or a word is replaced by how far it moves the target's mean.

Indicators are a sparse (rows, indicators) matrix, and targets an array of (rows, targets).
"""

import copy
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Matrix

# An effect is shrunk as if it had this many more rows at the overall mean.
_SMOOTHING = 20.0


class Totals(dict[Any, Any]):
    """Several statistics of a shard, which add up key by key."""

    def __add__(self, other: "Totals") -> "Totals":
        return Totals({key: value + other[key] for key, value in self.items()})


@dataclass(frozen=True)
class TargetEffects:
    """effect = Σ weight (y - mean) / (Σ weight + smoothing), over the rows with the indicator."""

    effects: Array  # (indicators, targets)

    def apply(self, indicators: Matrix) -> Array:
        """The sum of each row's effects."""
        return indicators @ self.effects


@dataclass(frozen=True)
class FoldEffects:
    """Each training row's effects as learnt without it, so that they cannot give its target away.

    A row that no fold tests, as the earliest do not in a split by time, has no effect.
    """

    effects: Array  # (folds + 1, indicators, targets), where the first is for no fold
    tested_by: Array  # each cohort's position in `effects`

    def apply(self, indicators: Matrix, cohorts: Array) -> Array:
        apart = _set_apart(indicators, self.tested_by[cohorts], len(self.effects))
        return apart @ self.effects.reshape(-1, self.effects.shape[2])

    def of_codes(self, codes: Array, cohorts: Array) -> Array:
        """For rows that each have one indicator."""
        places = self.tested_by[cohorts] * self.effects.shape[1] + codes
        return self.effects.reshape(-1, self.effects.shape[2]).take(places, axis=0)


@dataclass(frozen=True)
class CohortRows:
    """What a shard needs to know of its rows, to sum their targets."""

    cohorts: Array
    targets: Array
    weight: Array
    origin: Array
    n_cohorts: int

    @functools.cached_property
    def _terms(self) -> Array:
        return np.column_stack([(self.targets - self.origin) * self.weight[:, None], self.weight])

    def sums(self, indicators: Matrix) -> Array:
        """For each cohort and indicator, Σ weight (y - origin) of each target and then Σ weight."""
        sums = _set_apart(indicators, self.cohorts, self.n_cohorts).T @ self._terms
        return sums.reshape(self.n_cohorts, indicators.shape[1], self._terms.shape[1])


class CrossFitting:
    """Learns the effects of all rows, and of each fold, from sums that add up over shards.

    A cohort is the rows that the same folds train on and the same fold tests. So a byte says where
    a row belongs, and one pass over the rows serves every fold.
    """

    def __init__(self, targets: Array, weight: Array, folds: Sequence[tuple[Array, Array]]) -> None:
        self.targets, self.weight = targets, weight
        # A bit for each fold that trains on the row, and above those the fold that tests it.
        marks = np.zeros(len(weight), np.int32)
        for index, (train, test) in enumerate(folds):
            marks[train] += 1 << index
            marks[test] += (index + 1) << len(folds)
        occurs = np.bincount(marks) > 0
        self.cohorts, kinds = (np.cumsum(occurs) - 1).astype(np.uint8)[marks], occurs.nonzero()[0]
        self._tested_by = kinds >> len(folds)
        self._trained = [kinds >= 0, *(kinds >> index & 1 == 1 for index in range(len(folds)))]

        # From a typical target, a large mean costs no digits and sums of whole numbers are exact.
        gaps = (np.abs(y - y.mean()) for y in targets.T)
        self._origin = np.array([targets[gap.argmin(), j] for j, gap in enumerate(gaps)], float)
        (rows,) = self.split(np.array([0, len(weight)]))
        totals = rows.sums(one_hot(np.zeros(len(weight), np.intp), 1))[:, 0]
        trained = [totals[cohorts].sum(axis=0) for cohorts in self._trained]
        self._means = [total[:-1] / (total[-1] or 1) for total in trained]

    def first(self, n_targets: int) -> Self:
        """The same for fewer targets."""
        fewer = copy.copy(self)
        fewer.targets, fewer._origin = self.targets[:, :n_targets], self._origin[:n_targets]
        fewer._means = [mean[:n_targets] for mean in self._means]
        return fewer

    def split(self, starts: Array) -> list[CohortRows]:
        """For the shards that begin at `starts`, which ends with the number of rows."""
        shared = self._origin, len(self._tested_by)
        return [
            CohortRows(self.cohorts[a:b], self.targets[a:b], self.weight[a:b], *shared)
            for a, b in pairwise(starts.tolist())
        ]

    def learn(self, sums: Array) -> tuple[TargetEffects, FoldEffects]:
        """The effects for new rows and for the training rows, from all the shards' `sums`."""
        effects = np.empty((len(self._trained), sums.shape[1], sums.shape[2] - 1))
        for index, (cohorts, mean) in enumerate(zip(self._trained, self._means, strict=True)):
            total = sums[cohorts].sum(axis=0)
            effects[index] = (total[:, :-1] - total[:, -1:] * mean) / (total[:, -1:] + _SMOOTHING)
        overall = TargetEffects(effects[0].copy())
        effects[0] = 0
        return overall, FoldEffects(effects, self._tested_by)


def _set_apart(indicators: Matrix, groups: Array, n_groups: int) -> Matrix:
    """The indicators, with columns of their own for each group of rows."""
    n_rows, width = indicators.shape
    columns = np.repeat(groups.astype(np.intp) * width, np.diff(indicators.indptr))
    columns += indicators.indices
    return sparse.csr_array(
        (indicators.data, columns, indicators.indptr), (n_rows, n_groups * width)
    )


def one_hot(codes: Array, width: int) -> Matrix:
    return sparse.csr_array(
        (np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), width)
    )
