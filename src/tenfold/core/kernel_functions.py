"""Kernel functions k(x, z), between any rows and a fixed set of points."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array, Matrix, round_up
from tenfold.core.distances import (
    PRODUCT,
    SQUARED_DISTANCE,
    TILE_ROWS,
    empty_tile,
    fill_tile,
    panels_per_tile,
    to_panels,
)
from tenfold.core.finite import check_finite
from tenfold.core.shards import cut
from tenfold.core.stored import Stored, check_indices
from tenfold.native.elementary import exp, exp32
from tenfold.native.jit import inline, kernel, signed, stage
from tenfold.native.simd import add_any_order
from tenfold.native.threads import parallel_map, stop_if_abandoned, thread_count

NAMES = ("linear", "poly", "rbf", "sigmoid")
_LINEAR, _POLY, _RBF, _SIGMOID = range(4)
# Multiplications that repay waking a thread, and that one call may do before Ctrl-C is heard.
_LEAST_WORK, _MOST_WORK = 3e6, 1e9
_BLOCK_CELLS, _SPARSE_CELLS = 1 << 18, 1 << 16
_MIRRORED_WIDTH = 100


class Formula(NamedTuple):
    """x·z, (γ x·z + c)^degree, exp(-γ ‖x - z‖²) or tanh(γ x·z + c)."""

    code: int
    gamma: float
    coef0: float
    degree: int

    @classmethod
    def named(cls, name: str, gamma: float, coef0: float = 0, degree: int = 1) -> Self:
        return cls(NAMES.index(name), float(gamma), float(coef0), int(degree))

    def on_itself(self, X: Matrix) -> Array:
        """k(x, x) for each row."""
        values = np.zeros(X.shape[0]) if self.code == _RBF else squared_lengths(X)
        _apply_to_all(self, values)
        return values


def squared_lengths(X: Matrix) -> Array:
    if isinstance(X, np.ndarray):
        return np.einsum("ij,ij->i", X, X, dtype=np.float64)
    lengths = np.empty(X.shape[0])
    _add_squares(Stored.of(X), lengths)
    return lengths


def kernel_points(formula: Formula, points: Matrix, dtype: Any) -> "DensePoints | SparsePoints":
    if isinstance(points, np.ndarray):
        return DensePoints(formula, points, dtype)
    return SparsePoints(formula, points)


class DensePoints:
    """Values are computed in `dtype`."""

    def __init__(self, formula: Formula, points: Array, dtype: Any) -> None:
        self.formula, self.dtype, (self.count, self.width) = formula, np.dtype(dtype), points.shape
        # Distances do not depend on the origin, and float32 is finest near it.
        moves = formula.code == _RBF and dtype == np.float32 != points.dtype and len(points)
        self._origin = points.mean(axis=0) if moves else None
        self._panels = to_panels(self.prepare(points))

    def prepare(self, X: Matrix) -> Array:
        if X.shape[1] != self.width:
            raise ValueError(f"X has {X.shape[1]} columns, and the kernel's points {self.width}.")
        rows = X if isinstance(X, np.ndarray) else X.toarray()
        if self._origin is not None:
            rows = rows - self._origin
        return np.require(rows, self.dtype, ("C", "W"))

    def fill(self, X: Matrix, out: Array, places: Array | None = None) -> None:
        """out[places[i], j] = k(row i, point j). `out` is C-contiguous, and of `dtype`."""
        places = np.arange(X.shape[0]) if places is None else places
        self._for_blocks(X, partial(_fill, self.formula, self._panels, self.count, out), places)

    def fill_square(self, points: Array, out: Array) -> None:
        """`fill` for the points themselves. Where values are dear, only half are computed."""
        if self.width < _MIRRORED_WIDTH:
            return self.fill(points, out)
        lanes = self._panels.shape[2]

        def run(bounds: tuple[int, int]) -> None:
            start, stop = bounds
            rows, panels = self.prepare(points[start:stop]), self._panels[: -(-stop // lanes)]
            _fill(self.formula, panels, stop, out, rows, np.arange(*bounds), empty_tile(self.dtype))
            out[:start, start:stop] = out[start:stop, :start].T

        parallel_map(run, cut(self.count, self.count // 96 + 1, 48)[::-1])

    def expand(self, X: Matrix, coef: Array) -> Array:
        """Σⱼ coef[c, j] k(row i, point j), as (rows, len(coef))."""
        padded = np.zeros((len(coef), round_up(self.count, self._panels.shape[2])), self.dtype)
        padded[:, : self.count] = coef
        sums = np.zeros((X.shape[0], len(coef)))
        self._for_blocks(X, partial(_expand, self.formula, self._panels, padded), sums)
        return sums

    def _for_blocks(self, X: Matrix, function: Callable[..., None], by_row: Array) -> None:
        def run(bounds: tuple[int, int]) -> None:
            stop_if_abandoned()
            at = slice(*bounds)
            function(self.prepare(X[at]), by_row[at], empty_tile(self.dtype))

        (n_rows, width), n_threads = X.shape, thread_count()
        work = n_rows * self.count * (width + 16)
        n_blocks = int(max(work / _MOST_WORK, n_rows * width / _BLOCK_CELLS)) + 1
        if work > _LEAST_WORK:
            n_blocks = round_up(n_blocks, min(n_threads, int(work / _LEAST_WORK) + 1))
        parallel_map(run, cut(n_rows, n_blocks, TILE_ROWS))


class SparsePoints:
    """The same for sparse points, in float64. Each entry of a row meets only its column's."""

    def __init__(self, formula: Formula, points: Matrix) -> None:
        check_indices(points)
        self.formula, (self.count, self.width) = formula, points.shape
        self._by_column, self._lengths = Stored.of(points.T), squared_lengths(points)

    def fill(self, X: Matrix, out: Array, places: Array | None = None) -> None:
        def keep(at: slice, values: Array) -> None:
            out[at if places is None else places[at], : self.count] = values

        self._for_blocks(X, keep)

    fill_square = fill

    def expand(self, X: Matrix, coef: Array) -> Array:
        return np.vstack(
            self._for_blocks(X, lambda _, values: np.einsum("ij,cj->ic", values, coef))
        )

    def _for_blocks(self, X: Matrix, use: Callable[[slice, Array], Any]) -> list[Any]:
        if X.shape[1] != self.width:
            raise ValueError(f"X has {X.shape[1]} columns, and the kernel's points {self.width}.")
        rows, size = Stored.of(X), max(1, _SPARSE_CELLS // max(self.count, 1))

        def run(start: int) -> Any:
            some = rows._replace(starts=rows.starts[start : start + size + 1])
            values = np.zeros((len(some.starts) - 1, self.count))
            _fill_sparse(self.formula, some, self._by_column, self._lengths, values)
            return use(slice(start, start + len(values)), values)

        return parallel_map(run, range(0, X.shape[0], size))


def kernel_matrix(formula: Formula, X: Matrix, points: Matrix, dtype: Any = np.float64) -> Array:
    """k(x, z) for every row x of X and every point z."""
    check_finite(X)
    out = np.empty((X.shape[0], points.shape[0]), dtype)
    kernel_points(formula, points, dtype).fill(X, out)
    return out


@stage
def _apply(formula: Formula, values: Array) -> None:
    """Turn products or squared distances into kernel values."""
    gamma, coef0 = values.dtype.type(formula.gamma), values.dtype.type(formula.coef0)
    if formula.code == _RBF and values.itemsize == 4:
        for j in range(len(values)):
            values[j] = exp32(np.float32(-gamma * values[j]))
    elif formula.code == _RBF:
        for j in range(len(values)):
            values[j] = exp(-formula.gamma * values[j])
    elif formula.code == _SIGMOID:
        for j in range(len(values)):
            values[j] = 1 - 2 / (exp(2 * (formula.gamma * values[j] + formula.coef0)) + 1)
    elif formula.code == _POLY:
        for j in range(len(values)):
            values[j] = _power(gamma * values[j] + coef0, formula.degree, values.dtype.type(1))


@inline
def _power(base: float, degree: int, one: float) -> float:
    """Degrees up to 3 need no loop, so that the caller's can be vectorised."""
    result = (base if degree & 1 else one) * (base * base if degree & 2 else one)
    if degree > 3:
        for _ in range(degree >> 2):
            result *= base * base * base * base
    return result


@kernel
def _apply_to_all(formula: Formula, values: Array) -> None:
    _apply(formula, values)


@inline
def _squared_length(rows: Stored, row: int) -> float:
    total = 0.0
    for value in rows.values[rows.starts[row] : rows.starts[row + 1]]:
        total += value * value
    return total


@kernel
def _add_squares(rows: Stored, lengths: Array) -> None:
    for row in range(len(lengths)):
        lengths[row] = _squared_length(rows, row)


@kernel
def _fill_sparse(
    formula: Formula, rows: Stored, by_column: Stored, lengths: Array, out: Array
) -> None:
    """`out` starts as zeros. ‖x - z‖² is taken as ‖x‖² - 2 x·z + ‖z‖²."""
    for row in range(len(out)):
        products = out[row]
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column, value = signed(rows.columns[entry]), rows.values[entry]
            span = slice(by_column.starts[column], by_column.starts[column + 1])
            points, others = by_column.columns[span], by_column.values[span]
            for other in range(len(points)):
                products[points[other]] += value * others[other]
        if formula.code == _RBF:
            own = _squared_length(rows, row)
            for point in range(len(products)):
                products[point] = max(lengths[point] - 2 * products[point] + own, 0.0)
        _apply(formula, products)


@inline
def _measure(formula: Formula) -> int:
    return SQUARED_DISTANCE if formula.code == _RBF else PRODUCT


@kernel
def _fill(
    formula: Formula, panels: Array, count: int, out: Array, rows: Array, places: Array, tile: Array
) -> None:
    step, lanes = panels_per_tile(panels), panels.shape[2]
    for panel in range(0, len(panels), step):
        some, start = panels[panel : panel + step], panel * lanes
        for first in range(0, len(rows), TILE_ROWS):
            fill_tile(_measure(formula), rows, first, some, tile)
            for row in range(min(TILE_ROWS, len(rows) - first)):
                values, target = tile[row, : len(some) * lanes], out[places[first + row], start:]
                _apply(formula, values)
                for j in range(min(len(values), count - start)):
                    target[j] = values[j]


@kernel
def _expand(
    formula: Formula, panels: Array, coef: Array, rows: Array, sums: Array, tile: Array
) -> None:
    step, lanes = panels_per_tile(panels), panels.shape[2]
    for panel in range(0, len(panels), step):
        some, start = panels[panel : panel + step], panel * lanes
        for first in range(0, len(rows), TILE_ROWS):
            fill_tile(_measure(formula), rows, first, some, tile)
            for row in range(min(TILE_ROWS, len(rows) - first)):
                values = tile[row, : len(some) * lanes]
                _apply(formula, values)
                for output in range(len(coef)):
                    factors, total = coef[output, start:], values.dtype.type(0)
                    for j in range(len(values)):
                        total = add_any_order(total, values[j] * factors[j])
                    sums[first + row, output] += total
