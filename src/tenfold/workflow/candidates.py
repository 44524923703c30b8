"""Which models to try. The list follows from the table's shape, never from the clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.errors import InputError
from tenfold.core.wording import suggestion
from tenfold.learners.linear.logistic import LogisticRegression
from tenfold.learners.linear.regression import Ridge
from tenfold.learners.trees.boosting.estimators import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)

# One boosting run may touch about this many cells, summed over its trees.
_BOOSTING_CELLS = 5e9
# A tree costs as much as this many more rows would, for searching its histograms.
_TREE_OVERHEAD_ROWS = 4000
_FEWEST_ROUNDS, _MOST_ROUNDS, _ROUND_GROWTH = 30, 2000, 1.3


class Shape(NamedTuple):
    n_rows: int
    n_columns: int
    n_classes: int  # 0 for regression


@dataclass(frozen=True)
class Candidate:
    """A learner, with the values of its path parameter from the simplest model on."""

    name: str
    learner: Any
    path: list[Any]
    for_trees: bool


def _linear(shape: Shape, seed: int) -> list[Candidate]:
    penalties = [
        float(f"{shape.n_rows * 10.0**power:.1g}")
        for power in (0, -0.5, -1, -1.5, -2, -2.5, -3, -4, -5, -7)
    ]
    if shape.n_classes:
        strengths = [float(f"{4 / penalty:.1g}") for penalty in penalties[1:-1]]
        return [
            Candidate("logistic regression", LogisticRegression(max_iter=200), strengths, False)
        ]
    return [Candidate("ridge regression", Ridge(), [10.0 * shape.n_rows, *penalties], False)]


def _boosting(shape: Shape, seed: int) -> list[Candidate]:
    n_rows, trees_per_round = shape.n_rows, shape.n_classes if shape.n_classes > 2 else 1
    cells_per_round = (n_rows + _TREE_OVERHEAD_ROWS) * (shape.n_columns + 4) * trees_per_round
    most_rounds = int(np.clip(_BOOSTING_CELLS / cells_per_round, _FEWEST_ROUNDS, _MOST_ROUNDS))
    n_steps = int(np.log(most_rounds / 5) / np.log(_ROUND_GROWTH))
    rounds = np.geomspace(5, most_rounds, n_steps + 1).round().astype(int).tolist()
    rate = 0.05 if most_rounds == _MOST_ROUNDS else 0.1 if most_rounds >= 150 else 0.2
    sizes = [4, 16] if n_rows < 3000 else [8, 48] if n_rows < 100_000 else [128]
    if trees_per_round > 5:
        sizes = [8 if n_rows < 3000 else 24]
    cls = HistGradientBoostingClassifier if shape.n_classes else HistGradientBoostingRegressor
    return [
        Candidate(
            f"boosting, {leaves} leaves",
            cls(
                learning_rate=rate if leaves > 8 else max(rate, 0.1),
                max_leaf_nodes=leaves,
                min_samples_leaf=int(np.clip(n_rows // 30, 2, 10)),
                l2_regularization=1.0 if trees_per_round == 1 else 0.1,
                subsample=0.8,
                max_features=0.5 if trees_per_round == 1 else 0.3,
                random_state=seed,
            ),
            rounds,
            True,
        )
        for leaves in sizes
    ]


# The cheap families come first.
FAMILIES: dict[str, Callable[[Shape, int], list[Candidate]]] = {
    "linear": _linear,
    "boosting": _boosting,
}


def choose_families(asked: Sequence[str] | None) -> list[str]:
    for name in asked or ():
        if name.lower() not in FAMILIES:
            raise InputError(f"--models has no {name!r}. {suggestion(name, FAMILIES)}")
    return [name for name in FAMILIES if not asked or name in map(str.lower, asked)]
