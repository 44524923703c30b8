"""Handing a CSR matrix's stored entries to kernels."""

import numpy as np

from tenfold.core.arrays import Matrix

# A shard reads at least this many values for each sum that it returns.
_READS_PER_SUM = 4


def check_indices(X: Matrix) -> None:
    """Refuse a CSR matrix that would lead a kernel outside its arrays."""
    if (
        len(X.indptr) != X.shape[0] + 1
        or (np.diff(X.indptr, prepend=0) < 0).any()
        or X.indptr[-1] > min(len(X.data), len(X.indices))
        # Read as unsigned, a negative index is a huge one.
        or X.indices.view(f"u{X.indices.itemsize}").max(initial=0) >= X.shape[1]
    ):
        raise ValueError("The sparse matrix has an index outside its shape.")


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
