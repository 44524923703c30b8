"""Passes over the rows of a design matrix, which every linear solver is made of."""

from collections.abc import Iterator

import numpy as np

from tenfold.core.affine import empty_like_order, rescale_into
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import refuse_non_finite
from tenfold.core.shards import Rows, row_ranges
from tenfold.core.short_rows import add_to_rows
from tenfold.core.stored import canonical
from tenfold.native.blas import serial_blas, serial_product
from tenfold.native.jit import kernel, unsigned
from tenfold.native.simd import add_any_order
from tenfold.native.threads import parallel_map

# A block is used twice in a row, and must still be in the cache the second time.
_BLOCK_CELLS = 1 << 18
_FEWEST_BLOCK_ROWS = 512


def block_rows(n_columns: int) -> int:
    return max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // n_columns)


def float64_blocks(rows: Rows) -> Iterator[tuple[Matrix, Rows]]:
    """The rows in cache-sized blocks, each with its features in float64."""
    if not isinstance(rows.X, np.ndarray):
        yield rows.features, rows
        return
    for block in rows.blocks(max(1, _BLOCK_CELLS // rows.X.shape[1])):
        yield block.features.astype(np.float64, copy=False), block


def augmented_blocks(rows: Rows, shift: Array, scale: Array, dtype: type) -> Iterator[Array]:
    """Blocks of √weight · [X, 1, Y], each column shifted and scaled. They share one buffer."""
    n_features = rows.X.shape[1]
    size = min(block_rows(len(shift)), rows.stop - rows.start)
    buffer = empty_like_order(rows.X, (size, len(shift)), dtype)
    terms = np.stack([shift, scale, np.zeros_like(shift)])
    targets = slice(n_features + 1, None)
    for block in rows.blocks(size):
        rescale_into(block.X, block.start, block.stop, terms, buffer, 0)
        out = buffer[: block.stop - block.start]
        out[:, n_features] = 1
        out[:, targets] = (block.y - shift[targets]) * scale[targets]
        if block.weight is not None:
            out *= np.sqrt(block.weight).astype(dtype)[:, None]
        yield out


def centre_full_columns(X: Matrix, centre: Array) -> tuple[Matrix, Array]:
    """A CSR matrix less `centre` in its columns without zeros, and what each column lost.

    Only in those can the mean dwarf the spread, so that centring a product would cancel its digits.
    """
    X = canonical(X)
    shift = centre * (np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0])
    if shift.any():
        X = type(X)((X.data - shift[X.indices], X.indices, X.indptr), X.shape)
    return X, shift


def linear_scores(X: Matrix, coef: Array, intercept: Array | float) -> Array:
    """X coefᵀ + intercept, for coef of shape (features,) or (outputs, features)."""
    ranges = row_ranges(*X.shape) if isinstance(X, np.ndarray) else []
    with np.errstate(invalid="ignore"):
        if len(ranges) <= 1:
            scores = serial_product(X, coef.T) if ranges else _sparse_scores(X, coef)
            add_to_rows(scores, intercept)
            refuse_non_finite(X, scores.sum())
            return scores
        scores = np.empty((len(X), *coef.shape[:-1]), np.result_type(X, coef))

        def fill(span: tuple[int, int]) -> float:
            part = np.matmul(X[slice(*span)], coef.T, out=scores[slice(*span)])
            add_to_rows(part, intercept)
            return part.sum()

        with serial_blas:
            refuse_non_finite(X, parallel_map(fill, ranges))
    return scores


def _sparse_scores(X: Matrix, coef: Array) -> Array:
    if coef.ndim > 1:
        return X @ coef.T
    if len(coef) != X.shape[1]:
        raise ValueError(f"X has {X.shape[1]} columns, and there are {len(coef)} coefficients.")
    scores = np.empty(X.shape[0], np.promote_types(X.dtype, coef.dtype))
    _multiply_stored(X.data, X.indices, X.indptr, np.ascontiguousarray(coef), scores)
    return scores


@kernel
def _multiply_stored(values: Array, columns: Array, starts: Array, coef: Array, out: Array) -> None:
    for row in range(len(out)):
        total = 0.0
        for entry in range(unsigned(starts[row]), unsigned(starts[row + 1])):
            total = add_any_order(total, values[entry] * coef[unsigned(columns[entry])])
        out[row] = total
