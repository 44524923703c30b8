"""The sums behind F-tests, from one pass over X."""

from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.checks import refuse_non_finite
from tenfold.core.shards import Rows, row_ranges, shard_rows
from tenfold.core.stored import rows_worth_a_shard
from tenfold.native.jit import kernel, unsigned
from tenfold.native.simd import add_any_order
from tenfold.native.threads import parallel_map

_SUM, _SQUARES, _GROUPS = range(3)
# Up to here, a vector pass down a column for each group beats adding its values one at a time.
_FEW_GROUPS = 4
_FEWEST_SHARD_ROWS = 128


class GroupSums(NamedTuple):
    """For each column, where d is x less an origin: Σ d, Σ d², and Σ factor · d in each group."""

    total: Array
    squares: Array
    groups: Array


def group_sums(X: Matrix, groups: Array, n_groups: int, factors: Array, shifted: bool) -> GroupSums:
    """With `shifted`, dense X is measured from its first row, so a large mean costs no digits."""
    n_columns = X.shape[1]
    origin = np.zeros(n_columns)
    if shifted and isinstance(X, np.ndarray):
        origin[:] = X[0]

    def shard_sums(rows: Rows) -> Array:
        sums, part = np.zeros((_GROUPS + n_groups, n_columns)), rows.X
        own_factors: Any = rows.weight
        if not isinstance(part, np.ndarray):
            stored = read_only(part.data), read_only(part.indices), part.indptr.astype(np.int64)
            _add_stored(*stored, rows.y, own_factors, sums)
        elif part.flags.c_contiguous:
            _add_rows(part[rows.start : rows.stop], origin, rows.y, own_factors, sums)
        else:
            _add_columns(part.T, rows.start, origin, rows.y, own_factors, sums)
        return sums

    if getattr(X, "format", None) == "csc":
        sums = _sums_by_column(X, groups, n_groups, factors)
    else:
        min_rows = max(rows_worth_a_shard(X, _GROUPS + n_groups), _FEWEST_SHARD_ROWS)
        with np.errstate(invalid="ignore", over="ignore"):
            sums = shard_rows(X, groups, factors, min_rows=min_rows).sum(shard_sums)
    refuse_non_finite(X, sums[_SUM])
    return GroupSums(sums[_SUM], sums[_SQUARES], sums[_GROUPS:])


def _sums_by_column(X: Matrix, groups: Array, n_groups: int, factors: Array) -> Array:
    sums = np.zeros((X.shape[1], _GROUPS + n_groups))
    stored, starts = (read_only(X.data), read_only(X.indices)), X.indptr.astype(np.int64)

    def add(span: tuple[int, int]) -> None:
        _add_stored_columns(*stored, starts[span[0] :], groups, factors, sums[slice(*span)])

    parallel_map(add, row_ranges(X.shape[1], X.nnz // X.shape[1]))
    return sums.T


@kernel
def _add_rows(X: Array, origin: Array, groups: Array, factors: Array, sums: Array) -> None:
    total, squares = sums[_SUM], sums[_SQUARES]
    for row in range(len(X)):
        values, group, factor = X[row], sums[_GROUPS + groups[row]], factors[row]
        for column in range(len(values)):
            offset = values[column] - origin[column]
            total[column] += offset
            squares[column] += offset * offset
            group[column] += factor * offset


@kernel
def _add_columns(
    columns: Array, start: int, origin: Array, groups: Array, factors: Array, sums: Array
) -> None:
    n_groups = len(sums) - _GROUPS
    for column in range(len(columns)):
        values, first = columns[column, start:], origin[column]
        total, squares = 0.0, 0.0
        for row in range(len(groups)):
            offset = values[row] - first
            total, squares = add_any_order(total, offset), add_any_order(squares, offset * offset)
        sums[_SUM, column], sums[_SQUARES, column] = total, squares
        if n_groups > _FEW_GROUPS:
            for row in range(len(groups)):
                group = unsigned(_GROUPS + groups[row])
                sums[group, column] += factors[row] * (values[row] - first)
            continue
        for wanted in range(n_groups):
            total = 0.0
            for row in range(len(groups)):
                term = factors[row] * (values[row] - first)
                total = add_any_order(total, term if groups[row] == wanted else 0.0)
            sums[_GROUPS + wanted, column] = total


@kernel
def _add_stored(
    values: Array, columns: Array, starts: Array, groups: Array, factors: Array, sums: Array
) -> None:
    total, squares = sums[_SUM], sums[_SQUARES]
    for row in range(len(groups)):
        group, factor = sums[_GROUPS + groups[row]], factors[row]
        for entry in range(starts[row], starts[row + 1]):
            column, value = unsigned(columns[unsigned(entry)]), np.float64(values[unsigned(entry)])
            total[column] += value
            squares[column] += value * value
            group[column] += factor * value


@kernel
def _add_stored_columns(
    values: Array, rows: Array, starts: Array, groups: Array, factors: Array, sums: Array
) -> None:
    for column in range(len(sums)):
        total, squares, by_group = 0.0, 0.0, sums[column, _GROUPS:]
        for entry in range(starts[column], starts[column + 1]):
            row, value = unsigned(rows[unsigned(entry)]), np.float64(values[unsigned(entry)])
            total, squares = total + value, squares + value * value
            by_group[unsigned(groups[row])] += factors[row] * value
        sums[column, _SUM], sums[column, _SQUARES] = total, squares
