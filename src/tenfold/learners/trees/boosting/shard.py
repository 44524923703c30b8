"""Binned rows with their targets, and their raw scores so far."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.losses import Loss
from tenfold.core.shards import take
from tenfold.learners.trees.boosting.binned import select_rows
from tenfold.learners.trees.boosting.histograms import STRETCH, measure
from tenfold.learners.trees.boosting.records import Grown, Membership
from tenfold.learners.trees.boosting.routing import add_tree


class Sample(NamedTuple):
    """Some of a matrix's rows."""

    rows: Array | None  # rising; None for all
    y: Array  # of these rows
    weight: Array | None

    @property
    def total_weight(self) -> float:
        return len(self.y) if self.weight is None else float(self.weight.sum())

    def weighted_rows(self) -> Array | None:
        """The rows whose weight is not zero; None for all of the matrix's."""
        if self.weight is None or self.weight.all():
            return self.rows
        return np.flatnonzero(self.weight) if self.rows is None else self.rows[self.weight > 0]

    def part(self, start: int, stop: int) -> "Sample":
        """Those among the matrix's rows `start` to `stop`, counted from `start`."""
        if self.rows is None:
            return Sample(None, self.y[start:stop], take(self.weight, slice(start, stop)))
        within = slice(*np.searchsorted(self.rows, [start, stop]))
        rows = (self.rows[within] - start).astype(np.uint32)
        return Sample(rows, self.y[within], take(self.weight, within))


class _Scored:
    def __init__(self, y: Array, weight: Array | None, baseline: Array) -> None:
        self.y, self.weight = y, weight
        self.raw = np.repeat(baseline[:, None], len(y), axis=1)

    def total_loss(self, loss: Loss) -> Array:
        """The loss of each stretch of rows."""
        values = loss.values(self.y, self.raw)
        values = values if self.weight is None else values * self.weight
        return np.add.reduceat(values, np.arange(0, len(values), STRETCH))


class Training(_Scored):
    """Rows that trees are grown on: those of a sample that are `within` a range."""

    def __init__(self, columns: Array, sample: Sample, within: slice, baseline: Array) -> None:
        super().__init__(sample.y[within], take(sample.weight, within), baseline)
        self.binned = select_rows(columns, within if sample.rows is None else sample.rows[within])
        self.gradient, self.hessian = np.empty_like(self.raw), np.empty_like(self.raw)

    def differentiate(self, loss: Loss) -> Array:
        """Update the derivatives. Returns their sizes, as (outputs, stretches, 2)."""
        loss.weighted_derivatives(self.y, self.raw, self.weight, self.gradient, self.hessian)
        sums = np.empty((len(self.raw), -(-len(self.y) // STRETCH), 2))
        for output in range(len(sums)):
            measure(self.gradient[output], self.hessian[output], sums[output])
        return sums

    def residuals(self, rows: Array) -> tuple[Array, Array | None]:
        """What is left to explain in these rows, and their weights."""
        return self.y[rows] - self.raw[0, rows], take(self.weight, rows)

    def add(self, tree: Grown, output: int, members: Membership) -> None:
        """Add a tree whose `members` are in their leaves. Rows that were not drawn follow them."""
        columns, raw = self.binned.columns, self.raw[output]
        add_tree(tree, members, columns, raw, True)
        if members.spans[0, 1] < len(raw):
            members.spans[0] = members.spans[0, 1], len(raw)
            add_tree(tree, members, columns, raw, False)


class Watched(_Scored):
    """Rows that early stopping watches."""

    def __init__(self, columns: Array, sample: Sample, baseline: Array) -> None:
        super().__init__(sample.y, sample.weight, baseline)
        self.columns = columns if sample.rows is None else columns.take(sample.rows, axis=1)

    def add(self, tree: Grown, output: int) -> None:
        members = Membership.allocate(len(self.y), len(tree.nodes))
        add_tree(tree, members, self.columns, self.raw[output], False)
