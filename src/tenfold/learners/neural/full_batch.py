"""A network's loss on all its rows, as an objective for L-BFGS."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.neural.trainer import Examples, Trainer


@dataclass
class FullBatch:
    """The trainer's rule must be MEASURE. Dropout silences the same units every time."""

    trainer: Trainer
    data: Examples
    alpha: float

    def evaluate(self, point: Array) -> tuple[float, Array]:
        trainer, rows, weight = self.trainer, self.data.rows, self.data.weight
        trainer.net.weights[:], trainer.n_steps = point, 0
        batches = np.array_split(rows, -(-len(rows) // trainer.batch_size))
        shares = np.array([len(each) if weight is None else weight[each].sum() for each in batches])
        shares = shares / shares.sum()
        value, gradient = 0.0, np.zeros_like(point)
        for batch, share in zip(batches, shares, strict=True):
            some = self.data._replace(rows=batch)
            value += share * trainer.epoch(some, self.alpha * share, lambda _: 0, shuffles=False)
            gradient += share * trainer.optimiser.gradient[: len(point)]
        # The padding between the parameters holds leftovers.
        real = np.zeros_like(gradient)
        for index, matrix in enumerate(trainer.net.matrices(real)):
            normalised = trainer.design.normalises and index < len(trainer.net.layers) - 1
            matrix[: None if normalised else -2] = 1
        return value, np.where(real, gradient, 0)

    def inverse_curvature(self, point: Array) -> Callable[[Array], Array]:
        return np.array
