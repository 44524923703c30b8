"""Names for array types, and small helpers for handing arrays to kernels."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
# A dense array, a SciPy CSR matrix or, where a learner takes one, a `Partitioned` matrix.
Matrix: TypeAlias = Any

_CACHE_LINE = 64


def read_only(X: Array) -> Array:
    """A contiguous view that cannot be written, so that one compiled kernel fits all inputs."""
    view = X.view() if X.flags.forc else X.copy()
    view.setflags(write=False)
    return view


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `np.empty`, starting on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % _CACHE_LINE)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
