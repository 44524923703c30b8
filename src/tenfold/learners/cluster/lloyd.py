"""Lloyd's rounds over shards of rows. Only the rows that change cluster alter the sums."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, read_only
from tenfold.core.shards import Rows, Shards
from tenfold.learners.cluster.centres import Centres
from tenfold.learners.cluster.seeding import dense_rows
from tenfold.learners.cluster.tracking import NO_CLUSTER, tracker_for
from tenfold.native.jit import kernel
from tenfold.native.simd import add_any_order, prefetch

_AHEAD = 8


class Clustering(NamedTuple):
    centres: Array
    labels: Array
    inertia: float
    n_iter: int


@dataclass
class Change:
    """What each cluster gained in a round. Sums are taken from its centre, to lose no digits."""

    pull: Array  # Σ weight (x - centre)
    weight: Array
    members: Array  # rows with any weight
    n_moved: int

    def __add__(self, other: "Change") -> "Change":
        return Change(
            self.pull + other.pull,
            self.weight + other.weight,
            self.members + other.members,
            self.n_moved + other.n_moved,
        )


class Assignment:
    """A shard's rows, with what is known of their distances to the centres."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.tracker = rows, tracker_for(rows)

    def update(self, centres: Centres, shift: Array) -> Change:
        """Give each row its nearest centre, now that each has moved by `shift`."""
        X, start, points = self.rows.X, self.rows.start, centres.points
        moves = self.tracker.reassign(centres, shift)
        weight = np.ones(len(moves))
        if self.rows.weight is not None:
            weight = self.rows.weight[moves[:, 0] - start]
        gained, members = np.zeros((2, len(points)))
        change = Change(np.zeros(points.shape), gained, members, len(moves))
        _count_moves(moves, weight, change.weight, change.members)
        if isinstance(X, np.ndarray):
            _pull_dense(X, moves, weight, points, change.pull)
        else:
            _pull_sparse(
                read_only(X.data), read_only(X.indices), X.indptr, moves, weight, change.pull
            )
            change.pull -= change.weight[:, None] * points
        return change


def assign(rows: Rows, centres: Centres) -> tuple[Array, float]:
    """Each row's nearest centre, and the weighted sum of the squared distances to them."""
    labels, best, _ = centres.nearest(rows.X, np.arange(rows.start, rows.stop))
    return labels, float((best if rows.weight is None else best * rows.weight).sum(dtype=float))


def label_rows(shards: Shards[Rows], centres: Centres) -> tuple[Array, float]:
    """`assign` for all the shards."""
    labels, inertias = zip(*shards.map(assign, centres), strict=True)
    return np.concatenate(labels), sum(inertias)


def lloyd(shards: Shards[Rows], kind: type, points: Array, max_iter: int, tol: float) -> Clustering:
    """Move each centre to the mean of its rows, until no row moves or Σ shift² ≤ tol."""
    assignments = shards.keep(Assignment, changing=True)
    means, (weight, members, shift) = points.astype(np.float64), np.zeros((3, len(points)))
    n_iter = 0
    while n_iter < max_iter:
        n_iter += 1
        change = assignments.sum(Assignment.update, kind(points), shift)
        if not change.n_moved:
            break
        members += change.members
        _move_means(points, change.pull, change.weight, members, weight, means)
        repaired = not members.all() and _repair(shards, kind, means, members == 0, points.dtype)
        before, points = points, means.astype(points.dtype)
        if _measure_shift(before, points, shift) <= tol and not repaired:
            break
    del assignments
    return Clustering(points, *label_rows(shards, kind(points)), n_iter)


def _repair(shards: Shards[Rows], kind: type, means: Array, empty: Array, dtype: np.dtype) -> bool:
    """Move the centres of empty clusters onto the rows that are farthest from any other."""
    answers = shards.map(_farthest, kind(means[~empty].astype(dtype)), int(empty.sum()))
    distances, points = map(np.concatenate, zip(*answers, strict=True))
    chosen = _largest_distinct(distances, int(empty.sum()))
    means[np.flatnonzero(empty)[: len(chosen)]] = points[chosen]
    return len(chosen) > 0


def _farthest(rows: Rows, centres: Centres, count: int) -> tuple[Array, Array]:
    distances = centres.nearest(rows.X, np.arange(rows.start, rows.stop)).best
    if rows.weight is not None:
        distances[rows.weight == 0] = 0
    chosen = _largest_distinct(distances, count)
    return distances[chosen], dense_rows(rows.X, rows.start + chosen)


def _largest_distinct(distances: Array, count: int) -> Array:
    """Where the largest positive values are. Of equal ones, which may be copies, only the first."""
    values = np.unique(distances)[::-1][:count]
    return np.array([(distances == value).argmax() for value in values[values > 0]], np.intp)


@kernel
def _count_moves(moves: Array, weight: Array, gained: Array, members: Array) -> None:
    for move in range(len(moves)):
        for cluster, sign in ((moves[move, 1], -1), (moves[move, 2], 1)):
            if cluster != NO_CLUSTER and weight[move] > 0:
                gained[cluster] += sign * weight[move]
                members[cluster] += sign


@kernel
def _pull_dense(X: Array, moves: Array, weight: Array, points: Array, pull: Array) -> None:
    for move in range(len(moves)):
        x, ahead = X[moves[move, 0]], moves[min(move + _AHEAD, len(moves) - 1), 0]
        prefetch(X, ahead * len(x))
        prefetch(X, ahead * len(x) + len(x) // 2)
        prefetch(X, ahead * len(x) + len(x) - 1)
        for cluster, share in ((moves[move, 1], -weight[move]), (moves[move, 2], weight[move])):
            if cluster != NO_CLUSTER:
                centre, total = points[cluster], pull[cluster]
                for column in range(len(x)):
                    total[column] += share * (np.float64(x[column]) - centre[column])


@kernel
def _pull_sparse(
    values: Array, columns: Array, row_starts: Array, moves: Array, weight: Array, sums: Array
) -> None:
    for move in range(len(moves)):
        row = moves[move, 0]
        for cluster, share in ((moves[move, 1], -weight[move]), (moves[move, 2], weight[move])):
            if cluster != NO_CLUSTER:
                for entry in range(row_starts[row], row_starts[row + 1]):
                    sums[cluster, columns[entry]] += share * values[entry]


@kernel
def _move_means(
    points: Array, pull: Array, gained: Array, members: Array, weight: Array, means: Array
) -> None:
    """mean = centre + Σ weight (x - centre) / Σ weight; the centre is the last mean, rounded."""
    for cluster in range(len(points)):
        before = weight[cluster]
        weight[cluster] = after = before + gained[cluster] if members[cluster] else 0.0
        if after > 0:
            for column in range(points.shape[1]):
                centre = points[cluster, column]
                total = before * (means[cluster, column] - centre) + pull[cluster, column]
                means[cluster, column] = centre + total / after


@kernel
def _measure_shift(before: Array, after: Array, shift: Array) -> float:
    """How far each centre has moved. Returns the sum of the squares."""
    total = 0.0
    for cluster in range(len(before)):
        squares = 0.0
        for column in range(before.shape[1]):
            gap = np.float64(after[cluster, column]) - before[cluster, column]
            squares = add_any_order(squares, gap * gap)
        shift[cluster] = np.sqrt(squares)
        total += squares
    return total
