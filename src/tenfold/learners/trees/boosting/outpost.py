"""A partition's side of boosting: it divides and counts its rows as it is told."""

from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array, aligned_empty, read_only
from tenfold.core.losses import Loss
from tenfold.learners.trees.boosting.binned import Binned, Slots, bin_columns
from tenfold.learners.trees.boosting.histograms import chunk_memory, count, quantise
from tenfold.learners.trees.boosting.records import NONE, SPLIT, Draw, Grown, Membership
from tenfold.learners.trees.boosting.routing import draw_rows, partition
from tenfold.learners.trees.boosting.shard import Sample, Training, Watched
from tenfold.native.jit import kernel

_COUNT_ROOT = np.array([[NONE, NONE, 0]], np.int64), np.zeros(1, SPLIT)


class Share(NamedTuple):
    """A partition's part of the samples."""

    first_row: int  # among all the training rows
    training: Sample
    validation: Sample | None


class Update(NamedTuple):
    """A finished tree, which travels with the next request."""

    tree: Grown
    places: Array  # of its nodes; NONE for leaves whose rows are yet to be divided
    output: int


class Survey(NamedTuple):
    sizes: Array  # (outputs, 2), of Σ|gradient| and Σ hessian
    training_loss: float
    validation_loss: float


class Outpost:
    def __init__(self, block: Any, share: Share, slots: Slots, baseline: Array) -> None:
        columns = bin_columns(read_only(block[:]), slots)
        self.first_row, self.geometry = share.first_row, slots.geometry
        self.training = Training(columns, share.training, slice(None), baseline)
        self.watched = share.validation and Watched(columns, share.validation, baseline)
        self.members = Membership.allocate(len(self.training.y), 1)
        self.pairs = aligned_empty((2 * len(self.training.y),), np.int64)
        self.chunks = chunk_memory()

    def survey(self, update: Update | None, loss: Loss, with_losses: bool) -> Survey:
        """Finish a round, and prepare the next."""
        self._add(update)
        losses = (
            float(rows.total_loss(loss).sum()) if rows and with_losses else 0.0
            for rows in (self.training, self.watched)
        )
        return Survey(self.training.differentiate(loss).sum(axis=1), *losses)

    def start(self, histograms: Array, update: Update | None, output: int, draw: Draw) -> None:
        """Begin a tree, and add to the root's histogram."""
        self._add(update)
        derivatives = self.training.gradient[output], self.training.hessian[output]
        bits = self.geometry.count_bits
        _fill_root(self.members, *derivatives, draw, self.first_row, bits, self.pairs)
        self.expand(histograms, *_COUNT_ROOT)

    def expand(self, histograms: Array, steps: Array, splits: Array) -> None:
        """Take the steps of `Explorer.grow`, and add to the histograms that they ask for."""
        if (last := steps[-1, 1] + 1) >= len(self.members.spans):
            spans = np.resize(self.members.spans, (2 * last, 2))
            self.members = self.members._replace(spans=spans)
        self._take_steps(histograms, steps, splits, self.members)

    def leaf_residuals(self, update: Update) -> list[tuple[Array, Array | None]]:
        members, leaves = self._settle(update), update.tree.nodes["left"] == NONE
        return [
            self.training.residuals(np.sort(members.rows[start:stop]))
            for start, stop in members.spans[leaves].tolist()
        ]

    def _take_steps(
        self, histograms: Array, steps: Array, splits: Array, members: Membership
    ) -> None:
        starts, binned = self.geometry.block_starts, self.training.binned
        _take_steps(steps, splits, binned, members, self.pairs, starts, histograms, *self.chunks)

    def _settle(self, update: Update) -> Membership:
        """The rows in the finished tree's leaves, by its own numbering."""
        members = self.members._replace(spans=self.members.spans[update.places])
        left = update.tree.nodes["left"]
        late = np.flatnonzero((left != NONE) & (update.places[left] == NONE))
        steps = np.column_stack([late, left[late], np.full(len(late), NONE)])
        self._take_steps(np.empty((0, 0), np.int64), steps, update.tree.splits[late], members)
        return members

    def _add(self, update: Update | None) -> None:
        if update is not None:
            self.training.add(update.tree, update.output, self._settle(update))
            if self.watched:
                self.watched.add(update.tree, update.output)


def watch(block: Any, sample: Sample, slots: Slots, baseline: Array) -> Watched:
    return Watched(bin_columns(read_only(block[:]), slots), sample, baseline)


def loss_after(watched: Watched, updates: list[Update], loss: Loss) -> float:
    for update in updates:
        watched.add(update.tree, update.output)
    return float(watched.total_loss(loss).sum())


@kernel
def _fill_root(
    members: Membership,
    gradient: Array,
    hessian: Array,
    draw: Draw,
    first_row: int,
    bits: int,
    pairs: Array,
) -> None:
    quantise(gradient, hessian, draw, first_row, bits, pairs)
    draw_rows(members, pairs, first_row, draw.seed, draw.row_share)


@kernel
def _take_steps(
    steps: Array,
    splits: Array,
    binned: Binned,
    members: Membership,
    pairs: Array,
    block_starts: Array,
    histograms: Array,
    chunk: Array,
    chunk_pairs: Array,
) -> None:
    n_counted, blocks = 0, (0, len(block_starts) - 1)
    for index in range(len(steps)):
        parent, left, counted = steps[index, 0], steps[index, 1], steps[index, 2]
        split = splits[index]
        if parent != NONE:
            partition(members, parent, left, split, binned.columns[split.slot])
        if counted != NONE:
            rows = members.rows[members.spans[counted, 0] : members.spans[counted, 1]]
            total, words = histograms[n_counted], binned.words
            count(total, block_starts, blocks, words, pairs, rows, chunk, chunk_pairs, False)
            n_counted += 1
