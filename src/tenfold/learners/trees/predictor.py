"""The one predictor of every tree model. Its two methods give the same sums, bit for bit."""

import functools
import weakref

import numpy as np

from tenfold.core.arrays import Array, aligned_empty, round_up
from tenfold.core.shards import row_ranges
from tenfold.learners.trees import sweep, walk
from tenfold.learners.trees.layout import Trees
from tenfold.native.threads import parallel_map

# From this many rows on, sweeping repays the making of its program.
_SWEEP_FROM_ROWS = 64
_SWEEP_BLOCK_ROWS = 4096
# Columns a power of two apart would compete for the same cache lines.
_ALIASING_PAD = sweep.ROWS
_WALK_BLOCK_CELLS = 1 << 16


class _Prepared:
    """What is derived from a set of trees on first use."""

    def __init__(self, trees: Trees) -> None:
        self._trees = weakref.proxy(trees)
        self.features = np.unique(trees.features)
        self.n_outputs = int(trees.outputs.max()) + trees.values.shape[1]

    @functools.cached_property
    def program(self) -> sweep.Program | None:
        return sweep.compile_program(self._trees)


_prepared: weakref.WeakKeyDictionary[Trees, _Prepared] = weakref.WeakKeyDictionary()


def add_predictions(
    trees: Trees, X: Array, totals: Array, first: int = 0, last: int | None = None
) -> None:
    """Add the values of trees `first` to `last` to `totals`, of shape (outputs, rows)."""
    prepared = _prepared.get(trees) or _prepared.setdefault(trees, _Prepared(trees))
    n_rows = len(X)
    if (
        X.shape[1] != trees.n_features
        or totals.shape[1] != n_rows
        or len(totals) < prepared.n_outputs
    ):
        raise ValueError("The trees do not match the model's features and outputs.")
    outputs = trees.outputs[first:last]
    program = prepared.program if n_rows >= _SWEEP_FROM_ROWS else None

    def sweep_range(rows: tuple[int, int]) -> None:
        assert program is not None
        size = min(_SWEEP_BLOCK_ROWS, round_up(rows[1] - rows[0], sweep.ROWS))
        bins = aligned_empty((len(program.binner.columns), size + _ALIASING_PAD), np.uint8)
        scratch = np.empty((sweep.BATCH, sweep.ROWS), np.uint8), np.empty(sweep.BATCH, np.int64)
        for start in range(*rows, size):
            stop = min(start + size, rows[1])
            program.binner.bin_into(X, start, stop, bins, 0)
            sweep.sweep(
                program, trees.category_sets, first, outputs, bins, *scratch, totals, start, stop
            )

    def walk_range(rows: tuple[int, int]) -> None:
        width = 2 * trees.n_features
        size = min(rows[1] - rows[0], max(16, _WALK_BLOCK_CELLS // width))
        probes, scratch = np.empty((size, width)), np.empty(walk.SCRATCH_SIZE, np.int64)
        model = trees.nodes, trees.values, trees.category_sets, trees.roots[first:], outputs
        for start in range(*rows, size):
            stop = min(start + size, rows[1])
            walk.load_probes(X, start, stop, prepared.features, probes)
            walk.walk(*model, probes.ravel(), width, scratch, totals, start, stop)

    cost_per_row = X.shape[1] + len(outputs) * (10 if program is None else 1)
    parallel_map(walk_range if program is None else sweep_range, row_ranges(n_rows, cost_per_row))
