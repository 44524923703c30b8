"""Finding the rows that change cluster, without measuring most distances exactly.

Both ways list the changes as (row, old cluster, new cluster).
"""

import numpy as np

from tenfold.core.arrays import Array, round_up
from tenfold.core.shards import Rows
from tenfold.learners.cluster.centres import Centres
from tenfold.learners.cluster.screen import IN_DOUBT, Screen
from tenfold.native.jit import kernel, unsigned
from tenfold.native.simd import count_bits, load_line, lowest_bit, mask_bits

NO_CLUSTER = -1
# The screen needs this many cells to repay its making; in fewer columns, slack lasts long enough.
_SCREEN_CELLS, _SCREEN_COLUMNS = 1 << 15, 4
_LANES = 16


def tracker_for(rows: Rows) -> "BySlack | ByScreen":
    count, width = rows.stop - rows.start, rows.X.shape[1]
    large = width >= _SCREEN_COLUMNS and count * width >= _SCREEN_CELLS
    return ByScreen(rows) if large and isinstance(rows.X, np.ndarray) else BySlack(rows)


class BySlack:
    """Each row keeps its slack: how much nearer its own centre is than any other.

    By the triangle inequality, a centre that shifts by s comes at most s nearer, and goes at most s
    farther. So only rows with no slack left are measured again.
    """

    def __init__(self, rows: Rows) -> None:
        count, dense = rows.stop - rows.start, isinstance(rows.X, np.ndarray)
        self.rows, self.labels = rows, np.full(count, NO_CLUSTER, np.int32)
        self.slack = np.full(round_up(count, _LANES), np.inf, rows.X.dtype if dense else np.float64)
        self.slack[:count] = 0
        # Allows for the rounding of a distance, and of the subtractions from the slack.
        self.margin = 1 + (rows.X.shape[1] + 64) * float(np.finfo(self.slack.dtype).eps)

    def reassign(self, centres: Centres, shift: Array) -> Array:
        start, chosen = self.rows.start, np.empty(len(self.labels), np.intp)
        loss = np.empty(len(shift) + 1, self.slack.dtype)
        chosen = chosen[: _out_of_slack(self.labels, shift, loss, self.slack, start, chosen)]
        found, moves = centres.nearest(self.rows.X, chosen), np.empty((len(chosen), 3), np.intp)
        return moves[: _renew(chosen, start, *found, self.margin, self.labels, self.slack, moves)]


@kernel
def _out_of_slack(
    labels: Array, shift: Array, loss: Array, slack: Array, start: int, chosen: Array
) -> int:
    """A row loses the shift of its own centre, and the largest shift of another."""
    largest = runner_up = loss[0] = 0.0
    for move in shift:
        largest, runner_up = max(largest, move), max(runner_up, min(largest, move))
    for cluster, move in enumerate(shift):
        loss[cluster + 1] = move + (runner_up if move == largest else largest)
    for row in range(len(labels)):
        slack[row] -= loss[unsigned(labels[row] + 1)]
    count, lanes = 0, 64 // slack.itemsize
    for first in range(0, len(labels), lanes):
        spent = ~mask_bits(load_line(slack, first) > 0) & ((1 << lanes) - 1)
        for _ in range(count_bits(spent)):
            chosen[unsigned(count)] = start + first + lowest_bit(spent)
            count, spent = count + 1, spent & (spent - 1)
    return count


@kernel
def _renew(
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
    for at in range(len(chosen)):
        best[at] = np.sqrt(second[at]) - np.sqrt(best[at]) * margin
    count = 0
    for at in range(len(chosen)):
        row = unsigned(chosen[at] - start)
        if labels[row] != label[at]:
            moves[count, 0], moves[count, 1], moves[count, 2] = chosen[at], labels[row], label[at]
            count += 1
        labels[row], slack[row] = label[at], best[at]
    return count


class ByScreen:
    """In many columns the slack is soon spent, so every row is measured, but roughly."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.screen = rows, Screen(rows)
        self.labels = np.full(rows.stop - rows.start, NO_CLUSTER, np.int32)

    def reassign(self, centres: Centres, _: Array) -> Array:
        start, label = self.rows.start, self.screen.nearest(centres.points)
        doubtful = np.flatnonzero(label == IN_DOUBT)
        label[doubtful] = centres.nearest(self.rows.X, start + doubtful).label
        moved = np.flatnonzero(label != self.labels)
        moves = np.empty((len(moved), 3), np.intp)
        moves[:, 0], moves[:, 1], moves[:, 2] = start + moved, self.labels[moved], label[moved]
        self.labels = label
        return moves
