"""The kernel matrix of the training rows, of which only parts are ever held."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from tenfold.core.arrays import Array, Matrix, aligned_empty, round_up
from tenfold.core.kernel_functions import DensePoints, Formula, kernel_points
from tenfold.core.shards import row_ranges
from tenfold.native.jit import kernel, unsigned
from tenfold.native.threads import parallel_map

# compute(rows, out, places) puts those rows of the matrix in out[places].
Compute = Callable[[Array, Array, Array], None]

# With fewer columns, computing a value again is as quick as fetching it from main memory.
_CACHED_COLUMNS = 48
# Up to this many rows, and multiplications, all of the matrix is computed at once.
_WHOLE_ROWS, _WHOLE_WORK = 2100, 4e9
_WORKING_SET = 768


class Gram(Protocol):
    dtype: np.dtype
    largest_set: int  # the most rows that `square` should be asked for

    def square(self, rows: Array) -> Array:
        """K[rows, rows] for rising rows, padded with zeros to whole vectors. It may be shared."""

    def times(self, rows: Array, columns: Array, coef: Array) -> Array:
        """K[rows, columns] @ coef."""


def gram_of(formula: Formula | None, X: Matrix, dtype: Any, cache_bytes: float) -> Gram:
    """Without a formula, X is the kernel matrix itself."""
    n_rows, work = X.shape[0], X.shape[0] * X.size
    small = n_rows <= _WHOLE_ROWS and n_rows**2 * np.dtype(dtype).itemsize <= cache_bytes
    whole = small and (formula is None or work <= _WHOLE_WORK)
    if formula and isinstance(X, np.ndarray) and X.shape[1] < _CACHED_COLUMNS and not whole:
        return ComputedGram(formula, X, dtype)
    points = formula and kernel_points(formula, X, dtype)
    if whole:
        values = _padded_square(n_rows, dtype)
        if points:
            points.fill_square(X, values)
        else:
            values[:, :n_rows] = X
        return WholeGram(values)

    def compute(rows: Array, out: Array, places: Array) -> None:
        if points:
            points.fill(X[rows], out, places)
        else:
            out[places] = X[rows]

    return CachedGram(compute, n_rows, dtype, cache_bytes)


class ComputedGram:
    """Keeps no values."""

    largest_set = _WORKING_SET

    def __init__(self, formula: Formula, X: Array, dtype: Any) -> None:
        self.formula, self.dtype = formula, np.dtype(dtype)
        self.X = DensePoints(formula, X, dtype).prepare(X)

    def square(self, rows: Array) -> Array:
        points, out = self.X.take(rows, axis=0), _padded_square(len(rows), self.dtype)
        DensePoints(self.formula, points, self.dtype).fill_square(points, out)
        return out

    def times(self, rows: Array, columns: Array, coef: Array) -> Array:
        points = DensePoints(self.formula, self.X.take(columns, axis=0), self.dtype)
        X = self.X if len(rows) == len(self.X) else self.X.take(rows, axis=0)
        return points.expand(X, coef[None])[:, 0]


class WholeGram:
    def __init__(self, values: Array) -> None:
        self._values, self.dtype, self.largest_set = values, values.dtype, len(values)

    def square(self, rows: Array) -> Array:
        if len(rows) == len(self._values):
            return self._values
        out = _padded_square(len(rows), self.dtype)
        _gather(self._values, rows, rows, out)
        return out

    def times(self, rows: Array, columns: Array, coef: Array) -> Array:
        total = np.zeros(len(self._values))
        _add_rows(self._values, columns, coef, 0, total)
        return total[rows]


class CachedGram:
    """Whole rows, of which the longest unused make way. The cache's size changes no answer."""

    largest_set = _WORKING_SET

    def __init__(self, compute: Compute, n_rows: int, dtype: Any, cache_bytes: float) -> None:
        self.dtype, self._compute = np.dtype(dtype), compute
        n_places = int(np.clip(cache_bytes / (n_rows * self.dtype.itemsize), 1, n_rows))
        self._values = np.empty((n_places, n_rows), dtype)
        self._place_of, self._row_in = np.full(n_rows, -1), np.full(n_places, -1)
        self._last_use, self._clock = np.arange(-n_places, 0), 0

    def square(self, rows: Array) -> Array:
        out = _padded_square(len(rows), self.dtype)
        for start in range(0, len(rows), len(self._values)):
            places = self._fetch(rows[start : start + len(self._values)])
            _gather(self._values, places, rows, out[start:])
        return out

    def times(self, rows: Array, columns: Array, coef: Array) -> Array:
        total = np.zeros(len(self._place_of))
        for start in range(0, len(columns), len(self._values)):
            some = slice(start, start + len(self._values))
            self._add(self._fetch(columns[some]), coef[some], total)
        return total[rows]

    def _add(self, places: Array, coef: Array, total: Array) -> None:
        parallel_map(
            lambda at: _add_rows(self._values, places, coef, at[0], total[slice(*at)]),
            row_ranges(len(total), len(places) // 4, min_rows=1024),
        )

    def _fetch(self, rows: Array) -> Array:
        places = self._place_of[rows]
        self._clock += 1
        self._last_use[places[places >= 0]] = self._clock
        if len(missing := rows[places < 0]):
            freed = np.sort(np.argpartition(self._last_use, len(missing) - 1)[: len(missing)])
            evicted = self._row_in[freed]
            self._place_of[evicted[evicted >= 0]] = self._row_in[freed] = -1
            self._compute(missing, self._values, freed)
            self._place_of[missing], self._row_in[freed] = freed, missing
            self._last_use[freed] = self._clock
        return self._place_of[rows]


def _padded_square(size: int, dtype: Any) -> Array:
    square = aligned_empty((size, round_up(size, 16)), dtype)
    square[:, size:] = 0
    return square


@kernel
def _gather(values: Array, places: Array, columns: Array, out: Array) -> None:
    for row in range(len(places)):
        source, target = values[places[row]], out[row]
        for j in range(len(columns)):
            target[j] = source[unsigned(columns[j])]


@kernel
def _add_rows(values: Array, places: Array, coef: Array, start: int, total: Array) -> None:
    n_fours = len(places) // 4 * 4
    for i in range(0, n_fours, 4):
        a, b = values[places[i], start:], values[places[i + 1], start:]
        c, d = values[places[i + 2], start:], values[places[i + 3], start:]
        p, q, r, s = coef[i], coef[i + 1], coef[i + 2], coef[i + 3]
        for j in range(len(total)):
            total[j] = total[j] + p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for i in range(n_fours, len(places)):
        a, p = values[places[i], start:], coef[i]
        for j in range(len(total)):
            total[j] += p * a[j]
