"""Blocks of the matrix of distances between the rows of a table, by the metric's name."""

import functools
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.distances import (
    SQUARED_DISTANCE,
    TILE_ROWS,
    empty_tile,
    fill_tile,
    panels_per_tile,
    to_panels,
)
from tenfold.core.errors import InputError
from tenfold.native.jit import kernel

EUCLIDEAN = ("euclidean", "l2")
_MEASURES = dict.fromkeys((*EUCLIDEAN, "sqeuclidean", "cosine"), SQUARED_DISTANCE)
_ALIASES = {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}
_FROM_SCIPY = (
    "braycurtis",
    "canberra",
    "chebyshev",
    "cityblock",
    "correlation",
    "dice",
    "hamming",
    "jaccard",
    "minkowski",
)
METRIC = params.one_of(*_MEASURES, "manhattan", "l1", *_FROM_SCIPY, "precomputed") | params.Rule(
    callable, "a function of two rows"
)
_BLOCK_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1 << 17, 4 * TILE_ROWS, 40 * TILE_ROWS


class Pairwise:
    """Distances between the rows of X, in float64. X is finite."""

    def __init__(self, X: Matrix, metric: Any, **options: Any) -> None:
        self.metric, self._options, self.count = metric, options, X.shape[0]
        if metric == "precomputed" and X.shape[1] != self.count:
            raise InputError(f"Precomputed distances must be square; their shape is {X.shape}.")
        # How the tiles measure `points`, or None if the metric is not one of theirs.
        self.measure = None if options or sparse.issparse(X) else _MEASURES.get(metric)
        self.points = X
        if self.measure is not None:
            points = np.ascontiguousarray(X, np.float64)
            self.points = read_only(_unit_rows(points) if metric == "cosine" else points)
            self.panels = to_panels(self.points)

    @property
    def block_rows(self) -> int:
        """How many rows to ask for at a time."""
        return min(max(_BLOCK_CELLS // self.count, _FEWEST_ROWS), _MOST_ROWS)

    def block(self, rows: Array, start: int = 0) -> Array:
        """A new array of the distances from each of `rows` to the rows from `start` on."""
        if self.measure is None:
            return self._from_library(rows, start)
        skipped, spare = divmod(start, self.panels.shape[2])
        out, chosen = np.empty((len(rows), self.count - start + spare)), self.points[rows]
        fill(self.measure, read_only(chosen), self.panels[skipped:], empty_tile(out.dtype), out)
        distances = self.from_measure(out)[:, spare:]
        if self.metric == "cosine":
            # A row of zeros has no direction, and counts as being at right angles to all.
            distances[~chosen.any(axis=1)] = 1
            distances[:, self._zero_rows[start:]] = 1
        return distances

    @functools.cached_property
    def _zero_rows(self) -> Array:
        return ~self.points.any(axis=1)

    def from_measure(self, values: Array) -> Array:
        """Turn the tiles' values into distances, in place. For unit rows, 1 - cos = ‖x - z‖²/2."""
        if self.metric in EUCLIDEAN:
            np.sqrt(values, out=values)
        elif self.metric == "cosine":
            values /= 2
        return values

    def _from_library(self, rows: Array, start: int) -> Array:
        X = self.points
        if self.metric == "precomputed":
            return X[rows, start:].astype(np.float64, copy=False)
        if sparse.issparse(X):
            return pairwise_distances(X[rows], X, self.metric, **self._options)[:, start:]
        distances = cdist(
            X[rows], X[start:], _ALIASES.get(self.metric, self.metric), **self._options
        )
        if not np.isfinite(distances).all():
            raise InputError(f"The metric {self.metric!r} is not finite between some rows of X.")
        return distances


def _unit_rows(X: Array) -> Array:
    largest = np.abs(X).max(axis=1, keepdims=True)
    scaled = X / np.where(largest > 0, largest, 1)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1)


@kernel
def fill(measure: int, rows: Array, panels: Array, tile: Array, out: Array) -> None:
    """out[i, j] = the measure between row i and point j of the panels."""
    step, lanes = panels_per_tile(panels), panels.shape[2]
    for panel in range(0, len(panels), step):
        some, start = panels[panel : panel + step], panel * lanes
        count = min(len(some) * lanes, out.shape[1] - start)
        for first in range(0, len(rows), TILE_ROWS):
            fill_tile(measure, rows, first, some, tile)
            for row in range(min(TILE_ROWS, len(rows) - first)):
                values, target = tile[row], out[first + row, start:]
                for j in range(count):
                    target[j] = values[j]
