"""A network in training: its memory, its threads, and its epochs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.shards import take
from tenfold.core.steps import shuffle
from tenfold.learners.neural import layout, updates
from tenfold.learners.neural.forward import dense_rows
from tenfold.learners.neural.layout import Network, zeros
from tenfold.learners.neural.passes import Batches, Design, Seat, train
from tenfold.learners.neural.updates import Optimiser, Rule
from tenfold.learners.neural.weights import Weights
from tenfold.native.team import run_team
from tenfold.native.threads import stop_if_abandoned, thread_count

# What a thread must have to do in each batch to repay meeting the others.
_WORK_PER_THREAD = 150_000
# What one call of the kernel may copy, and may multiply.
_CHUNK_CELLS, _CHUNK_WORK = 1 << 20, 2e9


class Examples(NamedTuple):
    X: Matrix
    y: Array  # (all of X's rows, outputs); a class is one column of codes
    weight: Array | None
    rows: Array  # those to use, none of weight 0


class Trainer:
    def __init__(
        self, start: Weights, design: Design, rule: Rule, batch_size: int, averages: bool, seed: int
    ) -> None:
        self.design, self.rule, self.batch_size, self.seed = design, rule, batch_size, seed
        widths = [len(start.coefs[0]), *map(len, start.intercepts)]
        self.dtype, self.n_steps = start.coefs[0].dtype, 0
        # A lone last row joins the batch before it, since it has no spread to normalise by.
        self.net = net = Network.allocate(widths, batch_size + 1, self.dtype, learns=True)
        self.load(start, net.weights)
        used = (2, rule.kind != updates.MEASURE, rule.kind == updates.ADAM, averages)
        self.optimiser = Optimiser(*(zeros(len(net.weights) * each, self.dtype) for each in used))
        if averages:
            self.optimiser.average[:] = net.weights
        if rule.kind == updates.NESTEROV:
            self.optimiser.first[:] = net.weights
        worthwhile = min(batch_size * len(net.weights) // _WORK_PER_THREAD, batch_size // 12)
        n_threads = max(1, min(thread_count(), worthwhile) // 2 * 2)
        own_rows = batch_size // n_threads + 2 * layout.TILE
        self.seats = [
            Seat(
                thread,
                n_threads,
                np.zeros((widths[-1], own_rows)),
                np.zeros((widths[-1], own_rows)),
                np.zeros((2, own_rows + 256)),
                np.empty(own_rows + max(widths), np.int64),
            )
            for thread in range(n_threads)
        ]

    def load(self, weights: Weights, flat: Array) -> None:
        for index, matrix in enumerate(self.net.matrices(flat)):
            matrix[:-3], matrix[-3] = weights.coefs[index], weights.intercepts[index]
            if index < len(weights.norms):
                matrix[-2:], self._running(index)[:] = np.split(weights.norms[index], 2)

    def unload(self, flat: Array | None = None) -> Weights:
        """A copy of the weights to predict with, or of another array like them."""
        if flat is None:
            flat = self.optimiser.average if len(self.optimiser.average) else self.net.weights
        matrices = self.net.matrices(flat)
        normalised = matrices[:-1] if self.design.normalises else []
        return Weights(
            [matrix[:-3].copy() for matrix in matrices],
            [matrix[-3].copy() for matrix in matrices],
            [np.vstack([m[-2:], self._running(index)]) for index, m in enumerate(normalised)],
        )

    def state(self) -> tuple[int, list[Weights]]:
        """What `resume` needs beside the weights to predict with."""
        return self.n_steps, [self.unload(flat) for flat in self._carried()]

    def resume(self, n_steps: int, carried: list[Any]) -> None:
        if len(carried) == len(self._carried()):
            self.n_steps = n_steps
            for weights, flat in zip(carried, self._carried(), strict=True):
                self.load(Weights(*weights), flat)

    def _carried(self) -> list[Array]:
        _, first, second, average = self.optimiser
        live = [self.net.weights] if len(average) else []
        return [flat for flat in (first, second, *live) if len(flat)]

    def _running(self, layer: int) -> Array:
        return self.net.block(layer, "statistics", 6)[layout.RUNNING_MEAN :]

    def squared_weights(self) -> float:
        matrices = self.net.matrices(self.net.weights)
        # With einsum, NumPy 2.1 rounds this sum differently from one run to the next.
        rows = (np.vecdot(matrix[:-3], matrix[:-3]) for matrix in matrices)
        return float(sum(squares.sum(dtype=np.float64) for squares in rows))

    def n_batches(self, n_rows: int) -> int:
        return max(1, -(-(n_rows - self.design.normalises) // self.batch_size))

    def epoch(
        self,
        data: Examples,
        alpha: float,
        rate_of: Callable[[Array], Any],
        shuffles: bool,
        vary: Callable[[Array, int], Array] | None = None,
    ) -> float:
        """One pass over the rows. Returns their mean loss as it was met, with the penalty.

        `rate_of` gives the learning rates of step numbers, and `vary(rows, seed)` new variants.
        """
        if shuffles:
            shuffle(data.rows, self.seed + self.n_steps)
        n_batches, size = self.n_batches(len(data.rows)), self.batch_size
        cells, work = size * data.X.shape[1], size * len(self.net.weights)
        per_chunk = max(1, int(min(_CHUNK_CELLS / cells, _CHUNK_WORK / work)))
        total = total_weight = 0.0
        for first in range(0, n_batches, per_chunk):
            stop_if_abandoned()
            count = min(per_chunk, n_batches - first)
            rows = data.rows[
                first * size : None if first + count == n_batches else (first + count) * size
            ]
            edges, weight = np.append(size * np.arange(count), len(rows)), take(data.weight, rows)
            weight = np.ones(len(rows)) if weight is None else weight
            sums, steps = np.add.reduceat(weight, edges[:-1]), self.n_steps + np.arange(count)
            X, positions = data.X, rows
            if vary is not None:
                X, positions = vary(X[rows], self.seed + self.n_steps), np.arange(len(rows))
            X, positions = dense_rows(X, positions, self.dtype)
            batches = Batches(
                X,
                positions,
                y=data.y[rows].astype(np.float64, copy=False),
                shares=weight / sums.repeat(np.diff(edges)),
                losses=np.empty(len(rows)),
                edges=edges,
                rates=np.zeros(count) + rate_of(steps),
                penalties=alpha / sums,
                first_step=self.n_steps,
                seed=self.seed,
            )
            self._run(batches)
            self.n_steps += count
            total, total_weight = total + (batches.losses * weight).sum(), total_weight + sums.sum()
        return float((total + alpha * n_batches * self.squared_weights() / 2) / total_weight)

    def _run(self, batches: Batches) -> None:
        shared = self.net, self.design, batches, self.optimiser, self.rule
        run_team(lambda thread, team: train(team, self.seats[thread], *shared), len(self.seats))
