"""Working on every fold: taking its rows, and sharing out the threads."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array
from tenfold.core.params import N_JOBS
from tenfold.native.threads import parallel_map, serial_blas, thread_limit

T = TypeVar("T")
R = TypeVar("R")

Fold = tuple[Array, Array]

# From this size on a learner keeps the threads busy by itself, and only one fold is in memory.
_LARGE_CELLS = 2_000_000


def map_folds(function: Callable[[T], R], folds: Sequence[T], shape: Sequence[int]) -> list[R]:
    """`function` of each fold: side by side for small data of this `shape`, else one by one."""
    with serial_blas:
        if math.prod(shape) >= _LARGE_CELLS:
            return [function(fold) for fold in folds]
        return parallel_map(function, folds)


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
    final = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    if n_jobs is None and not type(final).__module__.startswith("tenfold."):
        return [function(item) for item in items]
    with thread_limit(n_jobs):
        return map_folds(function, items, shape)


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
