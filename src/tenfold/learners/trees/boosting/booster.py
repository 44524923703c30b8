"""Boosting rounds: each fits a tree to the loss's derivatives, for every output."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.losses import Loss, Pinball
from tenfold.core.shards import Shards, cut, take
from tenfold.learners.trees.boosting.binned import Binned, Slots, select_rows
from tenfold.learners.trees.boosting.grower import Grower, TreeSettings
from tenfold.learners.trees.boosting.histograms import STRETCH, measure
from tenfold.learners.trees.layout import Tree
from tenfold.native.threads import Spares, parallel_map, thread_count

# What a thread must have to do, for each tree, to repay waking it.
_CELLS_PER_THREAD = 60_000
# With fewer rows for each shard, threads share out the features instead.
_ROWS_PER_SHARD = 12_000
_LARGEST_SUM = 1e120


class Sample(NamedTuple):
    """Some of the rows of a binned matrix."""

    columns: Array
    rows: Array | None  # None for all
    y: Array  # of these rows
    weight: Array | None


@dataclass
class _Shard:
    binned: Binned
    y: Array
    weight: Array | None
    raw: Array

    def __post_init__(self) -> None:
        self.gradient, self.hessian = np.empty_like(self.raw), np.empty_like(self.raw)

    def differentiate(self, loss: Loss) -> Array:
        """Update the derivatives. Returns their sizes, as (outputs, stretches, 2)."""
        loss.weighted_derivatives(self.y, self.raw, self.weight, self.gradient, self.hessian)
        sums = np.empty((len(self.raw), -(-len(self.y) // STRETCH), 2))
        for output in range(len(sums)):
            measure(self.gradient[output], self.hessian[output], sums[output])
        return sums

    def total_loss(self, loss: Loss) -> Array:
        values = loss.values(self.y, self.raw)
        values = values if self.weight is None else values * self.weight
        return np.add.reduceat(values, np.arange(0, len(values), STRETCH))


class Booster:
    def __init__(
        self,
        loss: Loss,
        slots: Slots,
        settings: TreeSettings,
        training: Sample,
        validation: Sample | None,
        rng: np.random.Generator,
    ) -> None:
        self.loss, self.validation = loss, validation
        self._next_seed = int(rng.integers(2**62))
        self.baseline = loss.best_constant(training.y, training.weight)
        self.trees: list[Tree] = []
        n_rows, n_outputs = len(training.y), loss.n_outputs
        self.total_weight = n_rows if training.weight is None else training.weight.sum()

        # Threads take whole trees if there are enough to go round, else rows, else features.
        n_threads = thread_count()
        self.threads_share_outputs = n_outputs >= 2 * n_threads or n_outputs % n_threads == 0
        tree_threads = min(n_threads, max(1, n_rows * len(slots.features) // _CELLS_PER_THREAD))
        if self.threads_share_outputs or (n_outputs > 1 and tree_threads == 1):
            self.threads_share_outputs, tree_threads = True, 1
        n_shards = tree_threads if n_rows >= tree_threads * _ROWS_PER_SHARD else 1

        def make_shard(bounds: tuple[int, int]) -> _Shard:
            rows = slice(*bounds)
            binned = select_rows(
                training.columns, rows if training.rows is None else training.rows[rows]
            )
            y = training.y[rows]
            return _Shard(binned, y, take(training.weight, rows), self._starting_scores(len(y)))

        self.shards = Shards(parallel_map(make_shard, cut(n_rows, n_shards, STRETCH)))
        binned = [shard.binned for shard in self.shards.parts]
        self._growers = Spares(lambda: Grower(binned, slots, settings, tree_threads))
        if validation is not None:
            rows = slice(None) if validation.rows is None else validation.rows
            self._validation_columns = np.ascontiguousarray(validation.columns[:, rows])
            self._validation_raw = self._starting_scores(len(validation.y))

    def _starting_scores(self, n_rows: int) -> Array:
        return np.repeat(self.baseline[:, None], n_rows, axis=1)

    def add_round(self) -> None:
        sizes = self.shards.map(_Shard.differentiate, self.loss)
        sums = np.add.reduce(np.concatenate(sizes, axis=1), axis=1).tolist()
        if not math.fsum(map(sum, sums)) < _LARGEST_SUM:
            raise ValueError(
                "Boosting's gradients overflowed. Lower learning_rate, or scale the target down."
            )
        seed, parts = self._next_seed, self.shards.parts
        self._next_seed += self.loss.n_outputs

        def grow(output: int) -> Tree:
            grower = self._growers.take()
            derivatives = [(shard.gradient[output], shard.hessian[output]) for shard in parts]
            tree = grower.grow(derivatives, sums[output], seed + output)
            if isinstance(self.loss, Pinball):
                grower.revalue_leaves(tree, self._best_step)
            grower.add_to_training_rows([shard.raw[output] for shard in parts])
            if self.validation is not None:
                grower.add_to_other_rows(self._validation_columns, self._validation_raw[output])
            self._growers.give_back(grower)
            return tree

        outputs = range(self.loss.n_outputs)
        self.trees += (
            parallel_map(grow, outputs) if self.threads_share_outputs else map(grow, outputs)
        )

    def _best_step(self, rows: list[Array]) -> float:
        """The constant that best corrects these rows of each shard."""
        pairs = list(zip(self.shards.parts, rows, strict=True))
        residuals = np.concatenate([shard.y[own] - shard.raw[0, own] for shard, own in pairs])
        weights = [shard.weight[own] for shard, own in pairs if shard.weight is not None]
        weight = np.concatenate(weights) if weights else None
        return float(self.loss.best_constant(residuals, weight)[0]) if len(residuals) else 0.0

    def training_loss(self) -> float:
        totals = np.concatenate(self.shards.map(_Shard.total_loss, self.loss))
        return float(totals.sum() / self.total_weight)

    def validation_loss(self) -> float:
        assert self.validation is not None
        values = self.loss.values(self.validation.y, self._validation_raw)
        return float(np.average(values, weights=self.validation.weight))
