"""One row of X at a time, dense or sparse, for kernels that visit the rows in random order.

A kernel takes the three fields of `FlatRows` as arguments, and is compiled for one layout.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.native.jit import inline, kernel, signed, unsigned
from tenfold.native.simd import add_any_order, prefetch
from tenfold.native.threads import stop_if_abandoned

# How many visits ahead a row is fetched into the cache.
_AHEAD = 12
# Beyond this many values, the processor sees for itself that a row is being read.
_MOST_FETCHED = 128
_CELLS_PER_CALL = 1 << 26


class FlatRows(NamedTuple):
    values: Array
    columns: Array | None  # None if dense
    starts: Array | None

    @classmethod
    def of(cls, X: Matrix) -> "FlatRows":
        """The rows of an X that has passed `check_features`."""
        if isinstance(X, np.ndarray):
            return cls(read_only(np.ascontiguousarray(X).reshape(-1)), None, None)
        return cls(*map(read_only, (X.data, X.indices, X.indptr)))

    def squared_lengths(self, shape: tuple[int, int], scale: Array, centre: Array) -> Array:
        """Σ scale (x - centre)² for each row."""
        lengths = np.empty(shape[0])
        _squared_lengths(*self, scale, centre, lengths)
        return lengths if self.columns is None else lengths + (scale * centre**2).sum()


def stretches(order: Array, cells_per_row: float, multiple: int = 1) -> Iterator[Array]:
    """`order` in parts that are short enough for a kernel to return soon."""
    size = multiple * (1 + int(_CELLS_PER_CALL / (1 + cells_per_row) / multiple))
    for start in range(0, len(order), size):
        stop_if_abandoned()
        yield order[start : start + size]


@inline
def span(starts: Any, row: int, width: int) -> tuple[int, int]:
    """Where a row's values start, and how many there are."""
    if starts is None:
        return unsigned(row * width), unsigned(width)
    return unsigned(starts[row]), unsigned(starts[row + 1] - starts[row])


@inline
def column_at(columns: Any, start: int, entry: int) -> int:
    if columns is None:
        return entry
    return unsigned(columns[start + entry])


@inline
def dot(values: Array, columns: Any, start: int, count: int, coef: Array) -> float:
    total = 0.0
    for entry in range(count):
        term = values[start + entry] * coef[column_at(columns, start, entry)]
        # Vector gathers are slower than plain loads.
        total = add_any_order(total, term) if columns is None else total + term
    return total


@inline
def add_row(
    values: Array, columns: Any, start: int, count: int, factor: float, coef: Array
) -> None:
    for entry in range(count):
        coef[column_at(columns, start, entry)] += factor * values[start + entry]


@inline
def fetch_ahead(
    values: Array, columns: Any, starts: Any, width: int, order: Array, visit: int
) -> int:
    """Start fetching a row that is visited soon, and return its number."""
    last = len(order) - 1
    if starts is not None:
        prefetch(starts, order[min(visit + 2 * _AHEAD, last)])
    row = order[min(visit + _AHEAD, last)]
    start, count = span(starts, row, width)
    for entry in range(0, min(signed(count), _MOST_FETCHED) + 7, 8):
        prefetch(values, signed(start) + entry)
        if columns is not None:
            prefetch(columns, signed(start) + entry)
    return row


@kernel
def _squared_lengths(
    values: Array, columns: Any, starts: Any, scale: Array, centre: Array, lengths: Array
) -> None:
    for row in range(len(lengths)):
        start, count = span(starts, row, len(scale))
        total = 0.0
        for entry in range(count):
            column, value = column_at(columns, start, entry), values[start + entry]
            if columns is None:
                total = add_any_order(total, scale[column] * (value - centre[column]) ** 2)
            else:
                total += scale[column] * value * (value - 2 * centre[column])
        lengths[row] = total
