"""A table as a matrix of numbers. Whatever this learns, it learns from training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.moments import column_moments
from tenfold.core.shards import Partitioned, Shards
from tenfold.features.asinh_scaler import AsinhScaler
from tenfold.learners.trees.cart.explaining import FeatureName
from tenfold.table.types import Column, Table
from tenfold.workflow.column_encoders import ColumnEncoder, Training
from tenfold.workflow.column_learning import LearntColumns
from tenfold.workflow.drafts import MemoryDraft, ShardedDraft, stack_features
from tenfold.workflow.expansions import Expansion, learn_expansion
from tenfold.workflow.sampling import sample_rows

_SOFTENER_ROWS = 5000
# A wild value in a new row must not send a network, or a logarithm, far beyond all it has seen.
_SOFT_REACH = 8.0


class Encoded(NamedTuple):
    X: Matrix  # an array, or Partitioned if the rows came in shards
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
        n_rows = len(training.y)
        table = Table("", {c.name: c for c in columns}, np.broadcast_to(0, n_rows), {}, str)
        return cls._learn(Shards([table]), [n_rows], training, MemoryDraft)

    @classmethod
    def learn_shards(
        cls, shards: Shards[Table], sizes: Sequence[int], training: Training
    ) -> tuple["TableEncoder", Encoded]:
        """As `learn` on the shards' rows in turn. The matrix stays where the shards are.

        Each shard may have levels of its own, in which the same label is spelled the same.
        """
        return cls._learn(shards, sizes, training, ShardedDraft)

    @classmethod
    def _learn(
        cls,
        shards: Shards[Table],
        sizes: Sequence[int],
        training: Training,
        drafting: type[MemoryDraft | ShardedDraft],
    ) -> tuple["TableEncoder", Encoded]:
        learnt, cohorts = LearntColumns.learn(shards, np.cumsum([0, *sizes]), training)
        draft, style = drafting(shards, sizes, learnt, cohorts), training.style
        encoder = cls({}, None, None, single=style.single)
        if not style.for_trees:
            encoder = encoder._with_scaling(draft.X, draft.roles, training)
            draft.apply(encoder._scaled)
        if style.expansion:
            expansion, expand, each = learn_expansion(draft.X, draft.roles, training)
            encoder = replace(encoder, expansion=expansion)
            if expand:
                draft.apply(expand, each)
        if style.single:
            draft.apply(_narrowed)
        categorical = np.flatnonzero(draft.roles == "category").tolist()
        return replace(encoder, encoders=learnt.encoders), Encoded(draft.X, categorical)

    def encode(self, table: Table) -> Array:
        features = [
            f
            for name, encoder in self.encoders.items()
            for f in encoder.encode(table.columns[name])
        ]
        X = self._scaled(stack_features(features, len(table)))
        X = self.expansion.apply(X) if self.expansion and len(X) else X
        return _narrowed(X) if self.single else X

    def feature_names(self) -> list[FeatureName]:
        """What each feature stands for, before any expansion."""
        return [each for name, encoder in self.encoders.items() for each in encoder.names(name)]

    def _with_scaling(self, X: Matrix, roles: Array, training: Training) -> "TableEncoder":
        amounts = np.isin(roles, ("amount", "statistic"))
        shift, scale = _scaling(X, amounts, training)
        if training.style.scaling != "soft" or not amounts.any():
            return replace(self, shift=shift, scale=scale)
        softened, rows = np.flatnonzero(amounts), sample_rows(len(X), _SOFTENER_ROWS)
        sample = X[rows if len(rows) < len(X) else slice(None)][:, softened]
        sample -= shift[softened]
        sample *= scale[softened]
        softener = AsinhScaler().fit(sample)
        return replace(self, shift=shift, scale=scale, softened=softened, softener=softener)

    def _scaled(self, X: Array) -> Array:
        if self.shift is not None:
            X -= self.shift
            X *= self.scale
        if self.softener is not None and len(X):
            softened = self.softener.transform(X[:, self.softened])
            X[:, self.softened] = np.clip(softened, -_SOFT_REACH, _SOFT_REACH, out=softened)
        return X


def _narrowed(X: Array) -> Array:
    return np.ascontiguousarray(X, np.float32)


def _scaling(X: Matrix, amounts: Array, training: Training) -> tuple[Array, Array]:
    """The shift and the scale."""
    is_sharded = isinstance(X, Partitioned)
    if training.style.scaling == "pixels":
        ends = (X.blocks if is_sharded else Shards([X])).map(lambda each: (each.min(), each.max()))
        return np.full(X.shape[1], np.min(ends)), np.full(X.shape[1], 1 / (np.ptp(ends) or 1))
    moments = column_moments(X if is_sharded else read_only(X), training.weight)
    deviation = np.sqrt(moments.variance)
    return moments.mean * amounts, 1 / np.where(amounts & (deviation > 0), deviation, 1)
