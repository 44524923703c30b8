"""Working on every fold: taking its rows, and sharing out the threads."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Matrix
from tenfold.core.params import N_JOBS
from tenfold.core.paths import is_own
from tenfold.native.blas import serial_blas
from tenfold.native.threads import parallel_map, thread_limit

T = TypeVar("T")
R = TypeVar("R")

Fold = tuple[Array, Array]

# From this size on a learner keeps the threads busy by itself, and only one fold is in memory.
_LARGE_CELLS = 2_000_000
# On this little data a fit may be so brief that it is mostly Python, which threads only slow down.
_SMALL_CELLS, _BRIEF_SECONDS = 100_000, 7e-4
# Below this, every step of a linear solver is that brief, however long its path.
TINY_CELLS = 50_000


class Split(NamedTuple):
    train: Array
    test: Array
    columns: Array | None = None
    seed: int = 0  # for estimators that have none


@dataclass
class Data:
    X: Any
    y: Any
    params: dict[str, Any]  # for `fit`

    @property
    def shape(self) -> tuple[int, ...]:
        return self.X.shape if hasattr(self.X, "shape") else (len(self.X),)

    def features(self, rows: Array, split: Split, is_pairwise: bool) -> Any:
        """Rows of X. Of a kernel or distance matrix, only the training rows' columns."""
        if split.columns is not None:
            return take_rows(self.X[:, split.columns], rows)
        chosen = take_rows(self.X, rows)
        if not is_pairwise:
            return chosen
        if len(self.shape) != 2 or self.shape[0] != self.shape[1]:
            raise ValueError(f"A precomputed X must be a square matrix; its shape is {self.shape}.")
        return (chosen if sparse.issparse(chosen) else np.asarray(chosen))[:, split.train]

    def part(self, value: Any, rows: Array) -> Any:
        """The rows of a value that has an entry for each; anything else as it is."""
        if not hasattr(value, "shape") and hasattr(value, "__array__"):
            value = np.asarray(value)
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        return take_rows(value, rows) if shape[:1] == self.shape[:1] else value


def numbered(folds: Iterable[tuple[Any, Any]], n_rows: int) -> list[Fold]:
    """The folds as arrays of row numbers; a user may give masks or lists."""
    rows = np.arange(n_rows)
    return [(rows[train], rows[test]) for train, test in folds]


def map_folds(function: Callable[[T], R], folds: Sequence[T], shape: Sequence[int]) -> list[R]:
    """`function` of each fold: side by side for small data of this `shape`, else one by one."""
    with serial_blas:
        if math.prod(shape) >= _LARGE_CELLS:
            return [function(fold) for fold in folds]
        return parallel_map(function, folds)


def map_linear_folds(function: Callable[[T], R], folds: Sequence[T], X: Matrix) -> list[R]:
    """`map_folds` for a linear solver's paths."""
    with thread_limit(1 if X.size < TINY_CELLS else None):
        return map_folds(function, folds, X.shape)


def map_unless_brief(
    function: Callable[[T], list[R]], items: Sequence[T], shape: Sequence[int] | None
) -> list[R]:
    """The joined results of `map_folds`, one for each fit. With no `shape`, no threads."""
    if shape is None:
        return [result for item in items for result in function(item)]
    results: list[R] = []
    n_done, are_brief = 0, math.prod(shape) < _SMALL_CELLS
    while are_brief and n_done < len(items):
        start, latest = perf_counter(), function(items[n_done])
        are_brief = perf_counter() - start < len(latest) * _BRIEF_SECONDS
        results += latest
        n_done += 1
    return results + [each for part in map_folds(function, items[n_done:], shape) for each in part]


def map_for(
    estimator: Any,
    n_jobs: int | None,
    function: Callable[[T], R],
    items: Sequence[T],
    shape: Sequence[int],
) -> list[R]:
    """`map_folds`, if the estimator is Tenfold's own or `n_jobs` is given.

    Another library's estimator may have threads of its own, or share a random generator.
    """
    N_JOBS.check("n_jobs", n_jobs, "this function")
    if n_jobs is None and not ends_in_own(estimator):
        return [function(item) for item in items]
    with thread_limit(n_jobs):
        return map_folds(function, items, shape)


def ends_in_own(estimator: Any) -> bool:
    """Whether the learner inside any pipelines and searches is Tenfold's."""
    if hasattr(estimator, "steps"):
        return ends_in_own(estimator.steps[-1][1])
    inner = getattr(estimator, "estimator", None)
    return is_own(estimator) and (inner is None or ends_in_own(inner))


def take_rows(data: Any, rows: Array) -> Any:
    """Rows of an array, a sparse matrix, a pandas or Polars object, or a list."""
    if data is None:
        return None
    if hasattr(data, "iloc"):
        return data.take(rows)
    if isinstance(data, np.ndarray) and data.flags.c_contiguous:
        return data.take(rows, axis=0)
    if sparse.issparse(data) or hasattr(data, "shape"):
        return data[rows]
    return [data[row] for row in rows]
