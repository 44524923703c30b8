"""Choosing where to cut each column into bins.

In a table of edges, edges[column, b] is the largest value of bin b. Bin 0 is for blanks, and the
edges past a column's last bin are LARGEST.
"""

from collections.abc import Sequence

import numpy as np

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.shards import Partitioned, row_ranges
from tenfold.learners.trees.layout import LARGEST
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.threads import parallel_map

MAX_BINS = 255
_TILE_ROWS = 256
_SAMPLE_ROWS = 100_000
_COLUMNS_PER_SORT = 8
_SORT_COST = 8
_DRAWS_AT_ONCE = 1 << 20


def edge_table(n_columns: int) -> Array:
    return np.full((n_columns, MAX_BINS + 1), LARGEST)


def set_category_edges(table: Array, columns: Sequence[int], n_categories: Sequence[int]) -> None:
    """Give category code c the bin c + 1."""
    for column, count in zip(columns, n_categories, strict=True):
        table[column] = LARGEST
        table[column, 1:count] = np.arange(count - 1) + 0.5


def learn_edges(
    X: Matrix, rows: Array | None, n_categories: Array, max_bins: int, rng: np.random.Generator
) -> Array:
    """The edges of X's columns, from these rows or all, or from a sample if they are many."""
    sample = _sample(len(X if rows is None else rows), rng)
    rows = sample if rows is None else rows[sample]
    if isinstance(X, Partitioned):
        X, rows = read_only(X[rows]), np.arange(len(rows))
    table = edge_table(X.shape[1])

    def learn(columns: tuple[int, int]) -> None:
        width = max(_COLUMNS_PER_SORT, _SAMPLE_ROWS // len(rows))
        for first in range(*columns, width):
            values = np.empty((min(width, columns[1] - first), len(rows)))
            _gather_columns(X, rows, first, values)
            values.sort(axis=1)
            _place_edges(values, max_bins, table[first:])

    parallel_map(learn, row_ranges(X.shape[1], _SORT_COST * len(rows), min_rows=4))
    categorical = np.flatnonzero(n_categories)
    set_category_edges(table, categorical.tolist(), n_categories[categorical].tolist())
    return table


def _sample(n_rows: int, rng: np.random.Generator) -> Array:
    if n_rows <= _SAMPLE_ROWS:
        return np.arange(n_rows)
    parts = []
    for start in range(0, n_rows, _DRAWS_AT_ONCE):
        draws = rng.random(min(_DRAWS_AT_ONCE, n_rows - start))
        parts.append(start + np.flatnonzero(draws < _SAMPLE_ROWS / n_rows))
    return np.concatenate(parts)


@kernel
def _gather_columns(X: Array, rows: Array, first: int, values: Array) -> None:
    for start in range(0, len(rows), _TILE_ROWS):
        tile = rows[start : start + _TILE_ROWS]
        for column in range(len(values)):
            source, target = X[:, first + column], values[column, start:]
            for position in range(len(tile)):
                value = source[unsigned(tile[position])]
                target[position] = LARGEST if value > LARGEST else value


@kernel
def _place_edges(sorted_columns: Array, max_bins: int, table: Array) -> None:
    for column in range(len(sorted_columns)):
        values = sorted_columns[column]
        n_values = len(values)
        while n_values > 0 and values[n_values - 1] != values[n_values - 1]:
            n_values -= 1
        gaps_left, n_edges, bin_start = count_gaps(values[:n_values]), 0, 0
        for position in range(1, n_values):
            if values[position] > values[position - 1]:
                if bin_is_full(
                    position - bin_start, n_values - bin_start, gaps_left, max_bins - n_edges
                ):
                    table[column, 1 + n_edges] = halfway(values[position - 1], values[position])
                    n_edges, bin_start = n_edges + 1, position
                gaps_left -= 1


@inline
def count_gaps(ordered: Array) -> int:
    count = 0
    for position in range(1, len(ordered)):
        count += ordered[position] > ordered[position - 1]
    return count


@inline
def bin_is_full(n_rows: int, rows_left: int, gaps_left: int, bins_left: int) -> bool:
    """It has an even share of the rows that remain, or every value left can have its own."""
    return n_rows * bins_left >= rows_left or gaps_left < bins_left


@inline
def halfway(below: float, above: float) -> float:
    """A cut that parts the two, even where they are neighbours or huge."""
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below
