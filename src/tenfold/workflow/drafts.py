"""The training rows' matrix, while the steps that make it are learnt one after another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.shards import Each, Partitioned, Shards
from tenfold.table.types import Table
from tenfold.workflow.column_encoders import Feature
from tenfold.workflow.column_learning import LearntColumns

Step = Callable[..., Array]


class MemoryDraft:
    """Of one shard in this process. Each step is taken at once, and may alter the matrix."""

    def __init__(
        self,
        shards: Shards[Table],
        sizes: Sequence[int],
        learnt: LearntColumns,
        cohorts: Sequence[Any],
    ) -> None:
        features = learnt.features(shards.parts[0], cohorts[0])
        self.X, self.roles = stack_features(features, sizes[0]), _roles(features)

    def apply(self, step: Step, each: Each = None) -> None:
        """X becomes `step(X)`, with a further argument if there is one for `each` shard."""
        self.X = step(self.X, *(each or ()))


class ShardedDraft:
    """Of shards anywhere. When the matrix is asked for, it is made afresh from the tables.

    Kept shards hold on to those they came from, so a matrix for each step would all stay in memory.
    """

    def __init__(
        self,
        shards: Shards[Table],
        sizes: Sequence[int],
        learnt: LearntColumns,
        cohorts: Sequence[Any],
    ) -> None:
        self.roles = _roles(learnt.outline())
        self._shards, self._sizes, self._learnt = shards, sizes, learnt
        self._steps: list[Step] = []
        self._arguments: list[list[Any]] = [[(own,)] for own in cohorts]
        self._made: Partitioned | None = None

    def apply(self, step: Step, each: Each = None) -> None:
        self._steps, self._made = [*self._steps, step], None
        self._arguments = [
            [*earlier, () if each is None else (each[index],)]
            for index, earlier in enumerate(self._arguments)
        ]

    @property
    def X(self) -> Partitioned:
        if self._made is None:
            blocks = self._shards.keep(_block, self._learnt, self._steps, each=self._arguments)
            width, dtype = blocks.map(lambda block: (block.shape[1], block.dtype))[0]
            self._made = Partitioned(blocks, self._sizes, width, dtype)
        return self._made


def _block(table: Table, arguments: list[Any], learnt: LearntColumns, steps: list[Step]) -> Array:
    X = stack_features(learnt.features(table, *arguments[0]), len(table))
    for step, own in zip(steps, arguments[1:], strict=True):
        X = step(X, *own)
    return X


def stack_features(features: list[Feature], n_rows: int) -> Array:
    """In Fortran order. A fold in which no column gives a feature gets one of zeros."""
    X = np.zeros((n_rows, max(len(features), 1)), order="F")
    for index, feature in enumerate(features):
        X[:, index] = feature.values
    return X


def _roles(features: list[Feature]) -> Array:
    return np.array([feature.role for feature in features] or ["indicator"])
