"""Lloyd's rounds over shards of rows.

Each row keeps its slack: how much nearer its own centre is than any other. By the triangle
inequality, a round uses up at most the move of its own centre plus the largest move of another,
so only rows with no slack left are measured again. Only rows that change cluster alter the sums.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, read_only
from tenfold.core.shards import Rows, Shards
from tenfold.learners.cluster.centres import DenseCentres, SparseCentres
from tenfold.learners.cluster.seeding import dense_rows
from tenfold.native.jit import kernel, unsigned

Centres = DenseCentres | SparseCentres
_NO_CLUSTER = -1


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
    """A shard's rows, with the cluster and the slack of each."""

    def __init__(self, rows: Rows) -> None:
        count, dense = rows.stop - rows.start, isinstance(rows.X, np.ndarray)
        self.rows = rows
        self.labels = np.full(count, _NO_CLUSTER, np.int32)
        self.slack = np.zeros(count, rows.X.dtype if dense else np.float64)
        # Allows for the rounding of a distance, and of the subtractions from the slack.
        self.margin = 1 + (rows.X.shape[1] + 64) * float(np.finfo(self.slack.dtype).eps)

    def update(self, centres: Centres, drift: Array) -> Change:
        """Give each row its nearest centre. Those of cluster c have lost drift[c] of slack."""
        X, start, points = self.rows.X, self.rows.start, centres.points
        chosen = np.empty(len(self.labels), np.intp)
        chosen = chosen[: _out_of_slack(self.labels, drift, self.slack, start, chosen)]
        found = centres.nearest(X, chosen)
        moves = np.empty((len(chosen), 3), np.intp)
        moves = moves[: _record(chosen, start, *found, self.margin, self.labels, self.slack, moves)]
        weight = np.ones(len(moves))
        if self.rows.weight is not None:
            weight = self.rows.weight[moves[:, 0] - start]
        change = Change(np.zeros(points.shape), *np.zeros((2, len(points))), len(moves))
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
    """Move each centre to the mean of its rows, until no row moves or Σ ‖move‖² ≤ tol."""
    assignments = Shards([Assignment(rows) for rows in shards.parts])
    means, (weight, members, drift) = points.astype(np.float64), np.zeros((3, len(points)))
    n_iter = 0
    while n_iter < max_iter:
        n_iter += 1
        change = assignments.sum(Assignment.update, kind(points), drift)
        if not change.n_moved:
            break
        members += change.members
        _move_means(points, change.pull, change.weight, members, weight, means)
        repaired = not members.all() and _repair(shards, kind, means, members == 0, points.dtype)
        before, points = points, means.astype(points.dtype)
        if _measure_drift(before, points, drift) <= tol and not repaired:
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
def _out_of_slack(labels: Array, drift: Array, slack: Array, start: int, chosen: Array) -> int:
    count = 0
    for row in range(len(labels)):
        slack[row] -= drift[unsigned(max(labels[row], 0))]
        chosen[unsigned(count)] = start + row
        count += not slack[row] > 0
    return count


@kernel
def _record(
    chosen: Array,
    start: int,
    label: Array,
    best: Array,
    second: Array,
    margin: float,
    labels: Array,
    slack: Array,
    moves: Array,
) -> int:
    """Renew the chosen rows, and list those that moved as (row, from, to)."""
    for at in range(len(chosen)):
        best[at] = np.sqrt(second[at]) - np.sqrt(best[at]) * margin
    count = 0
    for at in range(len(chosen)):
        row, move = unsigned(chosen[at] - start), moves[unsigned(count)]
        move[0], move[1], move[2] = chosen[at], labels[row], label[at]
        count += labels[row] != label[at]
        labels[row], slack[row] = label[at], best[at]
    return count


@kernel
def _count_moves(moves: Array, weight: Array, gained: Array, members: Array) -> None:
    for move in range(len(moves)):
        for cluster, sign in ((moves[move, 1], -1), (moves[move, 2], 1)):
            if cluster != _NO_CLUSTER and weight[move] > 0:
                gained[cluster] += sign * weight[move]
                members[cluster] += sign


@kernel
def _pull_dense(X: Array, moves: Array, weight: Array, points: Array, pull: Array) -> None:
    for move in range(len(moves)):
        x = X[moves[move, 0]]
        for cluster, share in ((moves[move, 1], -weight[move]), (moves[move, 2], weight[move])):
            if cluster != _NO_CLUSTER:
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
            if cluster != _NO_CLUSTER:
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
def _measure_drift(before: Array, after: Array, drift: Array) -> float:
    """drift[c] = the move of centre c plus the largest move of another. Returns Σ ‖move‖²."""
    total = largest = runner_up = 0.0
    for cluster in range(len(before)):
        squares = 0.0
        for column in range(before.shape[1]):
            squares += (np.float64(after[cluster, column]) - before[cluster, column]) ** 2
        drift[cluster] = move = np.sqrt(squares)
        total += squares
        largest, runner_up = max(largest, move), max(runner_up, min(largest, move))
    for cluster in range(len(before)):
        drift[cluster] += runner_up if drift[cluster] == largest else largest
    return total
