"""Handing a CSR matrix's stored entries to kernels."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Matrix, read_only

# A shard reads at least this many values for each sum that it returns.
_READS_PER_SUM = 4


class Stored(NamedTuple):
    """A CSR matrix with sorted columns, in the one set of types that kernels are compiled for."""

    values: Array
    columns: Array
    starts: Array

    @classmethod
    def of(cls, X: Matrix) -> Self:
        X = canonical(X.tocsr() if sparse.issparse(X) else sparse.csr_array(X))
        values = read_only(X.data.astype(np.float64, copy=False))
        return cls(values, X.indices.astype(np.uint32), X.indptr.astype(np.int64))


def check_indices(X: Any) -> None:
    """Refuse a sparse matrix that would lead a kernel, or SciPy, outside its arrays."""
    layout = X.format if sparse.issparse(X) and X.ndim == 2 else None
    if layout in ("csr", "csc"):
        (n_lines, length), starts = X.shape if layout == "csr" else X.shape[::-1], X.indptr
        is_sound = (
            len(starts) == n_lines + 1
            and 0 <= starts[0] <= starts[-1] <= min(len(X.data), len(X.indices))
            and (n_lines == 1 or not (starts[1:] < starts[:-1]).any())
            and _are_below(X.indices, length)
        )
    else:
        is_sound = layout != "coo" or all(map(_are_below, X.coords, X.shape))
    if not is_sound:
        raise ValueError("The sparse matrix has an index outside its shape.")


def _are_below(indices: Array, limit: int) -> bool:
    # Read as unsigned, a negative index is a huge one.
    return not len(indices) or indices.view(f"u{indices.itemsize}").max() < limit


def canonical(X: Matrix) -> Matrix:
    """X with columns that are sorted and distinct within each row."""
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def rows_worth_a_shard(X: Matrix, sums_per_column: int) -> int:
    """The fewest rows of X, sparse or dense, that repay a set of sums for every column."""
    n_rows, n_columns = X.shape
    return max(1, _READS_PER_SUM * sums_per_column * n_columns * n_rows // max(X.size, 1))
