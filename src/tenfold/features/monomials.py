"""All products of columns up to a degree, ordered by degree and then as in a dictionary.

The terms of degree d that begin with column j are x_j times a tail of the terms of degree d - 1:
those that begin with j or later, or only later if no column may repeat. So each term costs one
multiplication. Positions count from the first term of degree 1.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import row_ranges
from tenfold.core.stored import canonical
from tenfold.features.expansion import (
    as_csr,
    empty_entries,
    empty_expansion,
    fill_by_rows,
)
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.simd import load, store
from tenfold.native.threads import parallel_map, thread_count

WAY_OUT = "Lower the degree, set interaction_only=True, or select fewer columns first."
_LANES = 8
# With so few, each vector load would stall on the stores just before it.
_FEW_COLUMNS = 4
# With fewer rows, a column is too short to repay a call to NumPy.
_LONG_COLUMN = 512


class Terms(NamedTuple):
    """The constant if `bias`, and the products of `low` to `high` columns, where `low` ≥ 1."""

    low: int
    high: int
    distinct: bool
    bias: bool

    def up_to(self, degree: int, n_columns: int) -> int:
        """How many products have 1 to `degree` factors."""
        if self.distinct:
            return sum(math.comb(n_columns, d) for d in range(1, min(degree, n_columns) + 1))
        return math.comb(n_columns + degree, degree) - 1

    def count(self, n_columns: int) -> int:
        return self.bias + self.up_to(self.high, n_columns) - self.up_to(self.low - 1, n_columns)


def expand_dense(X: Array, terms: Terms, order: str) -> Array:
    out = empty_expansion(X, terms.count(X.shape[1]), order, WAY_OUT)
    if out.shape[1] == terms.bias:
        out.fill(1)
        return out
    n_products = terms.up_to(terms.high, X.shape[1])
    _refuse_large_scratch(n_products * X.itemsize)
    runs = _runs(X.shape[1], terms.high, terms.distinct)

    def fill(rows: Array, target: Array) -> None:
        _expand_rows(rows, runs, terms.bias, np.zeros(n_products + _LANES, X.dtype), target)

    if order == "F" and terms.low == 1 and len(X) >= _LONG_COLUMN:
        out[:, 0] = 1
        products = out[:, int(terms.bias) :]
        parallel_map(
            lambda rows: _expand_columns(X[slice(*rows)], runs, products[slice(*rows)]),
            row_ranges(len(X), out.shape[1], max(_LONG_COLUMN, len(X) // thread_count())),
        )
    else:
        fill_by_rows(X, out, fill)
    return out


def expand_sparse(X: Matrix, terms: Terms) -> Matrix:
    """The same for a CSR matrix, from the products of each row's stored values alone."""
    X = canonical(X)
    lengths, kinds, n_rows = np.unique(np.diff(X.indptr), return_inverse=True, return_counts=True)
    counts = [terms.count(length) for length in lengths.tolist()]
    n_entries = sum(count * n for count, n in zip(counts, n_rows.tolist(), strict=True))
    width, longest = terms.count(X.shape[1]), int(lengths[-1])
    values, columns = empty_entries(X, width, n_entries, WAY_OUT)
    starts = np.concatenate([[0], np.cumsum(np.array(counts)[kinds])])
    room = max(terms.up_to(terms.high, longest), longest)
    _refuse_large_scratch(16 * room)
    runs = _runs(X.shape[1], terms.high, terms.distinct)
    shifts = runs[:, :, 2] - runs[:, :, 0]
    offset = terms.bias - terms.up_to(terms.low - 1, X.shape[1])
    source = read_only(X.data), read_only(X.indices)

    def fill(rows: tuple[int, int]) -> None:
        edges = slice(rows[0], rows[1] + 1)
        scratch = np.empty(room, X.dtype), np.empty(room, np.int64), np.empty(longest + 1, np.int64)
        stored = (*source, X.indptr[edges].astype(np.int64))
        target = values, columns, starts[edges]
        _expand_stored(stored, shifts, terms.distinct, terms.bias, offset, scratch, target)

    parallel_map(fill, row_ranges(X.shape[0], n_entries // X.shape[0]))
    return as_csr((values, columns, starts.astype(columns.dtype)), (X.shape[0], width))


def _refuse_large_scratch(n_bytes: int) -> None:
    refuse_too_large(n_bytes * thread_count(), "The products of lower degree", WAY_OUT)


@functools.lru_cache(maxsize=4)
def _runs(n_columns: int, high: int, distinct: bool) -> Array:
    """For each degree from 2 and each first column: the tail's start and end, and where it goes."""
    n_degrees = max((min(high, n_columns) if distinct else high) - 1, 0)
    refuse_too_large(24 * n_degrees * n_columns, "The plan of the products", WAY_OUT)
    runs = np.empty((n_degrees, n_columns, 3), np.int64)
    starts = np.arange(n_columns + 1)
    for run in runs:
        tails, end = starts[1:] if distinct else starts[:-1], starts[-1]
        starts = end + np.concatenate([[0], np.cumsum(end - tails)])
        run[:, 0], run[:, 1], run[:, 2] = tails, end, starts[:-1]
    return runs


def _expand_columns(X: Array, runs: Array, products: Array) -> None:
    products[:, : X.shape[1]] = X
    for degree in runs.tolist():
        for column, (start, end, at) in enumerate(degree):
            target = products[:, at : at + end - start]
            np.multiply(products[:, start:end], products[:, column, None], out=target)


@kernel
def _expand_rows(X: Array, runs: Array, bias: bool, products: Array, out: Array) -> None:
    n_kept = out.shape[1] - bias
    kept = products[len(products) - _LANES - n_kept :]
    for row in range(len(X)):
        x, target = X[row], out[row, int(bias) :]
        for column in range(len(x)):
            products[column] = x[column]
        for degree in range(len(runs)):
            for column in range(len(x)):
                run, factor = runs[degree, column], x[column]
                shift = run[2] - run[0]
                if len(x) <= _FEW_COLUMNS:
                    for term in range(run[0], run[1]):
                        products[unsigned(term + shift)] = products[unsigned(term)] * factor
                    continue
                # What the last vector writes past the run, the next run overwrites.
                for term in range(run[0], run[1], _LANES):
                    store(products, term + shift, load(products, term, _LANES) * factor)
        out[row, 0] = 1
        for term in range(n_kept):
            target[term] = kept[term]


@kernel
def _expand_stored(
    X: tuple, shifts: Array, distinct: bool, bias: bool, offset: int, scratch: tuple, out: tuple
) -> None:
    stored, stored_columns, stored_starts = X
    products, positions, tails = scratch
    values, columns, starts = out
    for row in range(len(starts) - 1):
        first, length = stored_starts[row], stored_starts[row + 1] - stored_starts[row]
        for entry in range(length):
            products[entry], positions[entry] = stored[first + entry], stored_columns[first + entry]
            tails[entry] = entry
        tails[length] = length
        for degree in range(len(shifts)):
            _next_degree(products, positions, tails, length, shifts[degree], distinct)
        at = starts[row]
        if bias:
            values[at], columns[at] = 1, 0
            at += 1
        n_kept = starts[row + 1] - at
        skipped = tails[length] - n_kept
        for term in range(n_kept):
            values[unsigned(at + term)] = products[unsigned(skipped + term)]
            columns[unsigned(at + term)] = positions[unsigned(skipped + term)] + offset


@inline
def _next_degree(
    products: Array, positions: Array, tails: Array, length: int, shifts: Array, distinct: bool
) -> None:
    """Append one row's terms of the next degree. `tails` has where each factor's terms begin."""
    end = at = tails[length]
    for entry in range(length):
        start, factor, shift = tails[entry + distinct], products[entry], shifts[positions[entry]]
        tails[entry] = at
        for term in range(end - start):
            products[unsigned(at + term)] = factor * products[unsigned(start + term)]
            positions[unsigned(at + term)] = shift + positions[unsigned(start + term)]
        at += end - start
    tails[length] = at
