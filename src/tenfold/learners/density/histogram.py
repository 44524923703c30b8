"""HistogramDensity."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.derived import derived
from tenfold.core.moments import Moments, column_moments
from tenfold.core.shards import row_ranges, take
from tenfold.learners.density.base import Density, bounding_box
from tenfold.native.jit import kernel
from tenfold.native.threads import parallel_map

_MOST_BINS = 2**31
_OUTSIDE = -1


class HistogramDensity(Density):
    """A density that is constant on each cell of an even grid:

        p(x) = the share of the rows in x's cell / the cell's volume

    Only occupied cells are kept, so memory grows with the rows and not with the grid. A bin holds
    its lower edge, and a column's last bin its upper edge too. Outside the grid the density is 0.

    Parameters
    ----------
    bins : int, a list of one int for each column, or "scott", default="scott"
        The number of bins along each column. "scott" makes them at most 3.5 σ n^(-1 / (d + 2))
        wide, for n rows, d columns and the column's standard deviation σ.
    range : a list of one (low, high) for each column, default=None
        The grid's bounds. Rows outside them are left out. None takes the bounds of the rows.

    Attributes
    ----------
    bounds_ : array of shape (2, n_features)
    n_bins_ : array of shape (n_features,)
    """

    _rules: ClassVar = {
        "bins": params.one_of("scott") | params.integer(1, _MOST_BINS) | params.ARRAY,
        "range": params.NONE | params.instance((list, tuple, np.ndarray), "a list of (low, high)"),
    }

    def __init__(self, bins: Any = "scott", *, range: ArrayLike | None = None) -> None:
        self.bins = bins
        self.range = range

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Count the rows of X, of shape (n_rows, n_features), in each cell."""
        rows, weight = self._training_rows(X, sample_weight)
        moments = column_moments(rows, weight)
        bounds = bounding_box(moments) if self.range is None else self._given_bounds()
        n_bins = self._count_bins(moments, bounds, len(rows))
        words = _Grid(bounds, n_bins).locate(rows)
        inside = words[:, 0] != _OUTSIDE
        if not inside.any():
            raise ValueError("No row of X lies within 'range'. Widen it, or leave it as None.")
        cells, cell_of = np.unique(_as_keys(words)[inside], return_inverse=True)
        mass = np.bincount(cell_of, take(weight, inside))
        log_volume = np.log((bounds[1] - bounds[0]) / n_bins).sum()
        self.bounds_, self.n_bins_ = bounds, n_bins
        self._cells = cells.view(np.int64).reshape(len(cells), -1)
        self._log_densities = np.log(mass / mass.sum()) - log_volume
        return self

    def _given_bounds(self) -> Array:
        bounds = np.array(self.range, np.float64, ndmin=2).T.copy()
        if bounds.shape != (2, self.n_features_in_) or not (
            np.isfinite(bounds[1] - bounds[0]).all() and (bounds[0] < bounds[1]).all()
        ):
            raise ValueError(
                f"'range' must hold a finite (low, high), with low < high, for each of the "
                f"{self.n_features_in_} columns; got {self.range!r}."
            )
        return bounds

    def _count_bins(self, moments: Moments, bounds: Array, n_rows: int) -> Array:
        d, varies = bounds.shape[1], moments.low < moments.high
        if isinstance(self.bins, str):
            width = 3.5 * np.sqrt(moments.variance) * n_rows ** (-1 / (d + 2))
            wanted = np.ceil((bounds[1] - bounds[0]) / np.where(width > 0, width, np.inf))
            return wanted.clip(1, _MOST_BINS).astype(np.int64)
        bins = np.asarray(self.bins)
        whole = bins.dtype.kind in "iu" and bins.shape in ((), (d,))
        if not whole or bins.min() < 1 or bins.max() > _MOST_BINS:
            raise ValueError(
                f"'bins' must hold a positive integer for each of the {d} columns; "
                f"got {self.bins!r}."
            )
        return np.where(varies | (self.range is not None), bins.astype(np.int64), 1)

    def _log_density(self, X: Array) -> Array:
        grid, cells = derived(self, _Grid, self.bounds_, self.n_bins_), _as_keys(self._cells)

        def look_up(span: tuple[int, int]) -> Array:
            keys = _as_keys(grid.locate(X, span))
            found = np.minimum(cells.searchsorted(keys), len(cells) - 1)
            return np.where(cells[found] == keys, self._log_densities[found], -np.inf)

        return np.concatenate(parallel_map(look_up, row_ranges(len(X), X.shape[1] + 16)))


def _as_keys(words: Array) -> Array:
    """Each row as one value that can be sorted."""
    return (words if words.shape[1] == 1 else words.view(f"V{8 * words.shape[1]}"))[:, 0]


class _Grid:
    """Names a cell by its bins, packed as the digits of as few integers as will hold them."""

    def __init__(self, bounds: Array, n_bins: Array) -> None:
        if bounds.shape != (2, len(n_bins)) or n_bins.ndim != 1 or n_bins.min() < 1:
            raise ValueError("bounds_ and n_bins_ do not describe a grid.")
        self.n_bins = n_bins.astype(np.int64)
        self.axes = np.array([*bounds, (bounds[1] - bounds[0]) / n_bins], np.float64)
        self.word_of, word, capacity = np.empty(len(n_bins), np.int64), 0, 1
        for column, count in enumerate(self.n_bins.tolist()):
            capacity *= count
            if capacity >= 2**63:
                word, capacity = word + 1, count
            self.word_of[column] = word

    def locate(self, X: Array, span: tuple[int, int] | None = None) -> Array:
        if X.shape[1] != len(self.n_bins):
            raise ValueError("The grid does not match the model's features.")
        start, stop = span or (0, len(X))
        words = np.zeros((stop - start, self.word_of[-1] + 1), np.int64)
        _locate(X, start, self.axes, self.n_bins, self.word_of, words)
        return words


@kernel
def _locate(X: Array, start: int, axes: Array, n_bins: Array, word_of: Array, words: Array) -> None:
    for row in range(len(words)):
        for column in range(X.shape[1]):
            value, low, width = X[start + row, column], axes[0, column], axes[2, column]
            if not low <= value <= axes[1, column]:
                words[row, 0] = _OUTSIDE
                break
            # The quotient may round across an edge, so the edges have the last word.
            place = int((value - low) / width)
            place += int(value >= low + (place + 1) * width) - int(value < low + place * width)
            word, count = word_of[column], n_bins[column]
            words[row, word] = words[row, word] * count + min(place, count - 1)
