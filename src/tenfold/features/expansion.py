"""What the transformers that turn each row into a much longer one have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import OneToOneFeatureMixin

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import row_ranges
from tenfold.native.threads import parallel_map, stop_if_abandoned

_BLOCK_CELLS = 1 << 18
_FEWEST_BLOCK_ROWS = 16


def input_names(transformer: Any, input_features: Any) -> list[str]:
    """The names of a fitted transformer's input, with scikit-learn's defaults and checks."""
    return list(OneToOneFeatureMixin.get_feature_names_out(transformer, input_features))


def empty_expansion(X: Array, width: int, order: Any, way_out: str) -> Array:
    refuse_too_large(len(X) * width * X.itemsize, _wording(X, width), way_out)
    return np.empty((len(X), width), X.dtype, order)


def fill_by_rows(X: Array, out: Array, fill: Callable[[Array, Array], Any]) -> list[Any]:
    """Call `fill(rows of X, rows of out)`, both in C order, on blocks that cover all rows.

    Most of the time goes to the first touch of `out`'s pages, so each thread has a stretch of it.
    """
    step = max(_BLOCK_CELLS // out.shape[1], _FEWEST_BLOCK_ROWS)

    def fill_block(rows: slice) -> Any:
        stop_if_abandoned()
        target = out[rows]
        tile = target if target.flags.c_contiguous else np.empty(target.shape, out.dtype)
        result = fill(read_only(np.ascontiguousarray(X[rows])), tile)
        if tile is not target:
            target[:] = tile
        return result

    def fill_stretch(stretch: tuple[int, int]) -> list[Any]:
        start, stop = stretch
        return [fill_block(slice(at, min(at + step, stop))) for at in range(start, stop, step)]

    return [
        result for part in parallel_map(fill_stretch, row_ranges(*out.shape)) for result in part
    ]


def empty_entries(X: Matrix, width: int, n_entries: int, way_out: str) -> tuple[Array, Array]:
    """Room for the values and the columns of a sparse expansion."""
    index = np.dtype(np.int32 if max(width, n_entries, X.shape[0]) < 2**31 else np.int64)
    refuse_too_large(n_entries * (X.dtype.itemsize + index.itemsize), _wording(X, width), way_out)
    return np.empty(n_entries, X.dtype), np.empty(n_entries, index)


def as_csr(*arguments: Any) -> Matrix:
    """A CSR matrix or array, whichever scikit-learn is set to give."""
    arrays = get_config().get("sparse_interface") == "sparray"
    return (sparse.csr_array if arrays else sparse.csr_matrix)(*arguments)


def _wording(X: Matrix, width: int) -> str:
    return f"Expanding {X.shape[0]:,} × {X.shape[1]:,} to {X.shape[0]:,} × {width:,}"
