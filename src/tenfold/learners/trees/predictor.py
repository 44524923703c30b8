"""The one predictor of every tree model. Its two methods give the same sums, bit for bit."""

import functools
import weakref

import numpy as np

from tenfold.core.arrays import Array, aligned_empty, round_up
from tenfold.core.shards import cut, row_ranges
from tenfold.learners.trees import sweep, walk
from tenfold.learners.trees.layout import Trees
from tenfold.native.threads import parallel_map, thread_count

# From this many rows on, sweeping repays the making of its program.
_SWEEP_FROM_ROWS = 64
_SWEEP_BLOCK_ROWS = 4096
_WALK_BLOCK_CELLS, _FEWEST_WALK_ROWS = 1 << 18, 16
_WALK_COST, _WALKS_PER_CALL = 10, 1 << 21


class _Predictor:
    """What is derived from a set of trees on first use, and the two ways to use it."""

    def __init__(self, trees: Trees) -> None:
        self.trees, self.n_features = weakref.proxy(trees), trees.n_features
        self.n_outputs = int(trees.outputs.max()) + trees.values.shape[1]
        used = np.zeros(trees.n_features, np.bool_)
        walk.mark_features(trees.nodes, used)
        self.features = np.flatnonzero(used)

    @functools.cached_property
    def program(self) -> sweep.Program | None:
        return sweep.compile_program(self.trees)

    def sweep(
        self, X: Array, rows: tuple[int, int], first: int, outputs: Array, totals: Array
    ) -> None:
        program, sets = self.program, self.trees.category_sets
        assert program is not None
        size = min(_SWEEP_BLOCK_ROWS, round_up(rows[1] - rows[0], sweep.ROWS))
        # Columns that lay a power of two apart would compete for the same cache lines.
        bins = aligned_empty((len(program.binner.columns), size + sweep.ROWS), np.uint8)
        scratch = np.empty((sweep.BATCH, sweep.ROWS), np.uint8), np.empty(sweep.BATCH, np.int64)
        for start in range(*rows, size):
            stop = min(start + size, rows[1])
            program.binner.bin_into(X, start, stop, bins, 0)
            sweep.sweep(program, sets, first, outputs, bins, *scratch, totals, start, stop)

    def walk(
        self,
        X: Array,
        rows: tuple[int, int],
        first: int,
        outputs: Array,
        totals: Array,
        values: Array,
    ) -> None:
        trees, width = self.trees, 2 * self.n_features
        size = min(rows[1] - rows[0], max(_FEWEST_WALK_ROWS, _WALK_BLOCK_CELLS // width))
        probes, scratch = np.empty(size * width), np.empty(walk.SCRATCH_SIZE, np.int64)
        walk.walk_rows(
            trees.nodes, values, trees.category_sets, trees.roots, first, outputs, self.features,
            X, rows[0], rows[1], probes, scratch, totals,
        )  # fmt: skip


_predictors: weakref.WeakKeyDictionary[Trees, _Predictor] = weakref.WeakKeyDictionary()


def _predictor(trees: Trees, X: Array) -> _Predictor:
    if X.shape[1] != trees.n_features:
        raise ValueError("The trees do not match the model's features.")
    return _predictors.get(trees) or _predictors.setdefault(trees, _Predictor(trees))


def add_predictions(
    trees: Trees, X: Array, totals: Array, first: int = 0, last: int | None = None
) -> None:
    """Add the values of trees `first` to `last` to `totals`, of shape (outputs, rows)."""
    predictor, (n_outputs, n_rows) = _predictor(trees, X), totals.shape
    if n_rows != len(X) or n_outputs < predictor.n_outputs:
        raise ValueError("The trees do not match the model's outputs.")
    outputs = trees.outputs[first:last]
    if n_rows < _SWEEP_FROM_ROWS:
        predictor.walk(X, (0, n_rows), first, outputs, totals, trees.values)
    elif predictor.program is not None:
        ranges = row_ranges(n_rows, X.shape[1] + len(outputs))
        parallel_map(lambda rows: predictor.sweep(X, rows, first, outputs, totals), ranges)
    else:
        # The more rows walk a tree in turn, the fewer times it is read from memory.
        worthwhile = len(row_ranges(n_rows, X.shape[1] + _WALK_COST * len(outputs)))
        needed = round_up(1 + n_rows * len(outputs) // _WALKS_PER_CALL, thread_count())
        ranges = cut(n_rows, min(needed, worthwhile))
        parallel_map(
            lambda rows: predictor.walk(X, rows, first, outputs, totals, trees.values), ranges
        )


def find_leaves(tree: Trees, X: Array) -> Array:
    """The node where each row ends in a single tree."""
    predictor, leaves = _predictor(tree, X), np.zeros((1, len(X)))
    numbers, output = (
        np.arange(len(tree.nodes), dtype=np.float64)[:, None].copy(),
        np.zeros(1, np.int64),
    )
    parallel_map(
        lambda rows: predictor.walk(X, rows, 0, output, leaves, numbers),
        row_ranges(len(X), _WALK_COST),
    )
    return leaves[0].astype(np.intp)
