"""Boosting rounds: each fits a tree to the loss's derivatives, for every output."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.losses import Loss, Pinball
from tenfold.core.shards import Shards, cut
from tenfold.learners.trees.boosting.binned import Slots, bin_columns
from tenfold.learners.trees.boosting.grower import Grower, TreeSettings
from tenfold.learners.trees.boosting.histograms import STRETCH
from tenfold.learners.trees.boosting.shard import Sample, Training, Watched
from tenfold.learners.trees.layout import Tree
from tenfold.native.threads import Spares, parallel_map, thread_count

# What a thread must have to do, for each tree, to repay waking it.
_CELLS_PER_THREAD = 60_000
# With fewer rows for each shard, threads share out the features instead.
_ROWS_PER_SHARD = 12_000
_LARGEST_SUM = 1e120


class Booster(ABC):
    """The validation sample is of X_val's rows or, without that, of X's."""

    def __init__(
        self,
        loss: Loss,
        slots: Slots,
        settings: TreeSettings,
        X: Matrix,
        training: Sample,
        X_val: Matrix | None,
        validation: Sample | None,
        rng: np.random.Generator,
    ) -> None:
        self.loss, self.slots, self.settings = loss, slots, settings
        self.training, self.validation = training, validation
        self._weights = training.total_weight, validation.total_weight if validation else 0.0
        self._next_seed = int(rng.integers(2**62))
        self.baseline = loss.best_constant(training.y, training.weight)
        self.trees: list[Tree] = []
        self._take_rows(X, X_val)

    def add_round(self) -> None:
        sums = self._differentiate().tolist()
        if not math.fsum(map(sum, sums)) < _LARGEST_SUM:
            raise ValueError(
                "Boosting's gradients overflowed. Lower learning_rate, or scale the target down."
            )
        self.trees += self._grow_trees(sums, self._next_seed)
        self._next_seed += self.loss.n_outputs

    def training_loss(self) -> float:
        return self._training_total() / self._weights[0]

    def validation_loss(self) -> float:
        return self._validation_total() / self._weights[1]

    def _revalue_leaves(
        self, tree: Tree, leaves: Iterable[Sequence[tuple[Array, Array | None]]]
    ) -> None:
        """Give each leaf the constant that best corrects it, from each shard's residuals."""
        for leaf, parts in zip(np.flatnonzero(tree.nodes["step"] == 0), leaves, strict=True):
            residuals = np.concatenate([own for own, _ in parts])
            weights = [own for _, own in parts if own is not None]
            weight = np.concatenate(weights) if weights else None
            step = self.loss.best_constant(residuals, weight)[0] if len(residuals) else 0.0
            tree.values[leaf] = self.settings.learning_rate * step

    @abstractmethod
    def _take_rows(self, X: Matrix, X_val: Matrix | None) -> None:
        """Bin the samples' rows, and start their scores at the baseline."""

    @abstractmethod
    def _differentiate(self) -> Array:
        """Update the derivatives. Returns Σ|gradient| and Σ hessian for each output."""

    @abstractmethod
    def _grow_trees(self, sums: list[list[float]], seed: int) -> Iterable[Tree]:
        """A tree for each output, which is added to the rows' scores."""

    @abstractmethod
    def _training_total(self) -> float: ...

    @abstractmethod
    def _validation_total(self) -> float: ...


class ThreadBooster(Booster):
    """For rows in this process."""

    def _take_rows(self, X: Matrix, X_val: Matrix | None) -> None:
        slots, settings, training = self.slots, self.settings, self.training
        n_rows, n_outputs = len(training.y), self.loss.n_outputs

        # Threads take whole trees if there are enough to go round, else rows, else features.
        n_threads = thread_count()
        self.threads_share_outputs = n_outputs >= 2 * n_threads or n_outputs % n_threads == 0
        tree_threads = min(n_threads, max(1, n_rows * len(slots.features) // _CELLS_PER_THREAD))
        if self.threads_share_outputs or (n_outputs > 1 and tree_threads == 1):
            self.threads_share_outputs, tree_threads = True, 1
        n_shards = tree_threads if n_rows >= tree_threads * _ROWS_PER_SHARD else 1

        columns = bin_columns(X, slots)
        self.shards = Shards(
            parallel_map(
                lambda bounds: Training(columns, training, slice(*bounds), self.baseline),
                cut(n_rows, n_shards, STRETCH),
            )
        )
        binned = [shard.binned for shard in self.shards.parts]
        self._growers = Spares(lambda: Grower(binned, slots, settings, tree_threads))
        if self.validation is not None:
            others = columns if X_val is None else bin_columns(X_val, slots)
            self._watched = Watched(others, self.validation, self.baseline)

    def _differentiate(self) -> Array:
        sizes = self.shards.map(Training.differentiate, self.loss)
        return np.add.reduce(np.concatenate(sizes, axis=1), axis=1)

    def _grow_trees(self, sums: list[list[float]], seed: int) -> Iterable[Tree]:
        parts = self.shards.parts

        def grow(output: int) -> Tree:
            grower = self._growers.take()
            derivatives = [(shard.gradient[output], shard.hessian[output]) for shard in parts]
            tree = grower.grow(derivatives, sums[output], seed + output)
            if isinstance(self.loss, Pinball):
                leaves = (list(map(Training.residuals, parts, r)) for r in grower.leaf_rows(tree))
                self._revalue_leaves(tree, leaves)
            grown, members = grower.grown(tree), grower.members
            parallel_map(lambda at: parts[at].add(grown, output, members[at]), range(len(parts)))
            if self.validation is not None:
                self._watched.add(grown, output)
            self._growers.give_back(grower)
            return tree

        outputs = range(self.loss.n_outputs)
        return parallel_map(grow, outputs) if self.threads_share_outputs else map(grow, outputs)

    def _training_total(self) -> float:
        return float(np.concatenate(self.shards.map(Training.total_loss, self.loss)).sum())

    def _validation_total(self) -> float:
        return float(self._watched.total_loss(self.loss).sum())
