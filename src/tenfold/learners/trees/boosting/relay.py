"""Boosting on partitions: splits are chosen here, and rows are counted where they lie."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.losses import Pinball
from tenfold.core.shards import Partitioned, Shards
from tenfold.learners.trees.boosting.booster import Booster
from tenfold.learners.trees.boosting.exploring import Explorer
from tenfold.learners.trees.boosting.outpost import (
    Outpost,
    Share,
    Survey,
    Update,
    loss_after,
    watch,
)
from tenfold.learners.trees.boosting.records import NONE, Grown
from tenfold.learners.trees.boosting.shard import Sample, Watched
from tenfold.learners.trees.layout import Tree


class RelayBooster(Booster):
    def _take_rows(self, X: Matrix, X_val: Matrix | None) -> None:
        self._explorer = Explorer(self.slots, self.settings)
        training = _parts(self.training, X)
        first_rows = accumulate((len(part.y) for part in training), initial=0)
        held: list[Any] = [None] * len(training)
        self._watched: Shards[Watched] | None = None
        if self.validation is not None and X_val is None:
            held = _parts(self.validation, X)
        elif self.validation is not None and X_val is not None:
            if not isinstance(X_val, Partitioned):
                X_val = Partitioned(Shards([X_val]), [len(X_val)], X_val.shape[1], X_val.dtype)
            self._watched = X_val.blocks.keep(
                watch, self.slots, self.baseline, each=_parts(self.validation, X_val), changing=True
            )
        shares = list(map(Share, first_rows, training, held))
        self._outposts = X.blocks.keep(
            Outpost, self.slots, self.baseline, each=shares, changing=True
        )
        self._unsent: Update | None = None
        self._unwatched: list[Update] = []
        self._surveyed: Survey | None = None
        self._has_losses = False

    def _survey(self, *, with_losses: bool) -> Survey:
        """One trip serves the end of a round and the start of the next."""
        if self._surveyed is None or with_losses > self._has_losses:
            parts = self._outposts.map(Outpost.survey, self._send(), self.loss, with_losses)
            self._surveyed = Survey._make(map(sum, zip(*parts, strict=True)))
            self._has_losses = with_losses
        return self._surveyed

    def _send(self) -> Update | None:
        update, self._unsent = self._unsent, None
        return update

    def _differentiate(self) -> Array:
        return self._survey(with_losses=False).sizes

    def _grow_trees(self, sums: list[list[float]], seed: int) -> list[Tree]:
        self._surveyed = None
        return [self._grow(output, each, seed + output) for output, each in enumerate(sums)]

    def _grow(self, output: int, sums: list[float], seed: int) -> Tree:
        explorer, outposts = self._explorer, self._outposts
        units = explorer.units(sums, seed)
        width = int(self.slots.geometry.block_starts[-1])

        def count(steps: Array, splits: Array) -> Array:
            shape = int(np.count_nonzero(steps[:, 2] != NONE)), width
            return outposts.tally(Outpost.expand, shape, steps, splits)

        (root,) = outposts.tally(Outpost.start, (1, width), self._send(), output, units.draw)
        tree = explorer.grow(root, count, units)
        nodes, splits, values = explorer.grown(tree)
        places = explorer.places[: len(nodes)].copy()
        update = Update(Grown(nodes.copy(), splits.copy(), values), places, output)
        if isinstance(self.loss, Pinball):
            by_shard = outposts.map(Outpost.leaf_residuals, update)
            self._revalue_leaves(tree, zip(*by_shard, strict=True))
        self._unsent = update
        if self._watched is not None:
            self._unwatched.append(update)
        return tree

    def _training_total(self) -> float:
        return self._survey(with_losses=True).training_loss

    def _validation_total(self) -> float:
        if self._watched is None:
            return self._survey(with_losses=True).validation_loss
        updates, self._unwatched = self._unwatched, []
        return float(np.sum(self._watched.map(loss_after, updates, self.loss)))


def _parts(sample: Sample, X: Partitioned) -> list[Sample]:
    return [sample.part(*bounds) for bounds in pairwise(X.starts.tolist())]
