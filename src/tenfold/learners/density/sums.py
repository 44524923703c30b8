"""Arranging points and queries for the walk that sums a window over them."""

import numpy as np

from tenfold.core.arrays import Array, aligned_empty, read_only, round_up
from tenfold.core.distances import (
    to_panels,
)
from tenfold.core.kd_tree import BLOCK, arrange
from tenfold.core.shards import cut
from tenfold.learners.density.duplicates import distinct_rows
from tenfold.learners.density.walk import QUERIES, Job, PointTree, Scratch, find_homes, sum_blocks
from tenfold.learners.density.windows import Window
from tenfold.native.threads import Spares, parallel_map

# Multiplications that repay waking a thread, and that one call may do before Ctrl-C is heard.
_LEAST_WORK, _MOST_WORK = 2e6, 2e9
_CHUNK_CELLS = 1 << 16


class WindowSums:
    """Weighted points, ready for any window. Copies of a point are merged."""

    def __init__(self, points: Array, weight: Array | None) -> None:
        if points.ndim != 2 or not points.size or points.dtype not in (np.float32, np.float64):
            raise ValueError("The density's points are not a table of floats.")
        if weight is not None and weight.shape != points.shape[:1]:
            raise ValueError("The density needs one weight for each point.")
        points, weight = _merge_copies(read_only(points), weight)
        self.n_distinct, self.width = points.shape
        # Boxes rule out less as the dimension grows, so they are asked less often.
        order, starts, ends, lows, highs = arrange(points, min(64 * self.width, 512))
        weights = np.zeros(round_up(len(order), BLOCK))
        weights[: len(order)] = 1 if weight is None else weight[order]
        weights /= weights.sum()
        self._tree = PointTree(
            _padded_panels(points, order),
            weights,
            starts // BLOCK,
            -(-ends // BLOCK),
            np.asarray(lows, np.float64),
            np.asarray(highs, np.float64),
            _node_masses(weights, starts),
        )
        width = self.width
        self._scratch = Spares(lambda: Scratch.of_width(width))

    def log_means(
        self, X: Array, window: Window, tolerance: float, *, leave_out: bool = False
    ) -> Array:
        """log Σ weight k(‖x - point‖ / h) / Σ weight, with a relative `tolerance` on the sum.

        With `leave_out`, a point adds nothing to the sum at its own place.
        """
        if X.shape[1] != self.width:
            raise ValueError("The density's points do not match the model's features.")
        job = Job(window, float(tolerance), leave_out)
        if len(X) == 1:
            return self._run(job, X)
        firsts, copy_of = distinct_rows(X)
        homes, logs = np.empty(len(firsts), np.int64), np.empty(len(firsts))
        work = len(firsts) * self.n_distinct * (self.width + 16)
        wanted = max(min(work / _LEAST_WORK, 16), work / _MOST_WORK, X.size / _CHUNK_CELLS)
        chunks = [slice(*span) for span in cut(len(firsts), int(wanted) + 1, QUERIES)]
        parallel_map(lambda at: find_homes(self._tree, _plain(X[firsts[at]]), homes[at]), chunks)
        # Queries that share a block should share most of their walk.
        order = homes.argsort()

        def run(at: slice) -> None:
            logs[order[at]] = self._run(job, X[firsts[order[at]]], homes[order[at]])

        parallel_map(run, chunks)
        return logs[copy_of]

    def _run(self, job: Job, X: Array, homes: Array | None = None) -> Array:
        rows, logs, scratch = _plain(X), np.empty(len(X)), self._scratch.take()
        if homes is None:
            find_homes(self._tree, rows, homes := np.empty(len(X), np.int64))
        sum_blocks(self._tree, job, rows, homes, scratch, logs)
        self._scratch.give_back(scratch)
        return logs


def _merge_copies(points: Array, weight: Array | None) -> tuple[Array, Array | None]:
    firsts, copy_of = distinct_rows(points)
    if len(firsts) < len(points):
        return points[firsts], np.bincount(copy_of, weight)
    return points, weight


def _plain(X: Array) -> Array:
    return np.array(X, np.float64, order="C", copy=None if X.flags.writeable else True)


def _padded_panels(points: Array, order: Array) -> Array:
    """Padded with the last point, so that no query finds a nearest point that is not there."""
    n_panels, width = -(-len(order) // BLOCK), points.shape[1]
    panels = aligned_empty((n_panels, width, BLOCK), np.float64)
    for start, stop in cut(n_panels, points.size // _CHUNK_CELLS + 1):
        rows = order.take(np.arange(start * BLOCK, stop * BLOCK), mode="clip")
        panels[start:stop] = to_panels(_plain(points[rows]))
    return panels


def _node_masses(weights: Array, starts: Array) -> Array:
    levels = [np.add.reduceat(weights, starts[len(starts) // 2 :])]
    while len(levels[-1]) > 1:
        levels.append(levels[-1][::2] + levels[-1][1::2])
    return np.concatenate(levels[::-1])
