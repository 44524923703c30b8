"""How long the search may take: by the wall with --time, and otherwise by estimated work."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tenfold.native.compiling import running_time
from tenfold.native.threads import thread_count
from tenfold.workflow.choosing.shape import Shape

# Estimated work is counted as if on this many cores.
_CORES = 2
_SECONDS_PER_COLUMN = 0.002


@dataclass
class Budget:
    """Times are in seconds of waiting, and costs in the units of `costs.py`."""

    total: float
    deadline: float | None  # on `running_time`'s clock
    interrupted: Callable[[], bool]
    spent: float = 0.0  # the estimated costs so far
    # For each family: its estimated costs, and the time that they really took.
    records: dict[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, shape: Shape, deadline: float | None, interrupted: Callable[[], bool], pictures: bool
    ) -> "Budget":
        if deadline is not None:
            return cls(max(deadline - running_time(), 0), deadline, interrupted)
        usual = np.clip(shape.n_rows / 450, 1.0, 5.5) * max(shape.n_rows / 20_000, 1) ** 0.7
        # A wide table is dearer for every learner, and augmented pictures repay many epochs.
        wide = np.clip(shape.n_rows * shape.tree_width / 4e6, 1, 4) ** 0.5
        return cls(
            float(usual * wide * (3 if pictures else 1) + shape.n_columns * _SECONDS_PER_COLUMN),
            None,
            interrupted,
        )

    @property
    def left(self) -> float:
        if self.deadline is None:
            return self.total - self.spent / _CORES
        return self.deadline - running_time()

    def pace(self, family: str) -> float:
        """The seconds for each unit of cost: at first as for other families, then as measured."""
        if self.deadline is None:
            return 1 / _CORES
        guess = 1 / min(thread_count(), 4)
        paces = [(took + guess / 2) / (cost + 1 / 2) for cost, took in self.records.values()]
        usual, (cost, took) = float(np.median([guess, *paces])), self.records.get(family, (0, 0))
        return (took + usual) / (cost + 1)

    def charge(self, family: str, cost: float, seconds: float) -> None:
        costs, took = self.records.get(family, (0, 0))
        self.spent, self.records[family] = self.spent + cost, (costs + cost, took + seconds)

    def seconds_for(self, cost: float, measured: float) -> float:
        """What work of this cost, which was `measured` to take so long, counts as."""
        return cost / _CORES if self.deadline is None else measured

    def is_over(self, reserve: float) -> bool:
        """Whether work under way must be dropped. Only the wall and the user can say so."""
        return self.interrupted() or (self.deadline is not None and self.left < reserve)
