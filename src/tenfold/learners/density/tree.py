"""TreeDensity."""

import math
from collections import deque
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.moments import column_moments
from tenfold.learners.density.base import Density, bounding_box
from tenfold.learners.trees.layout import NODE, Tree, Trees
from tenfold.learners.trees.predictor import add_predictions
from tenfold.native.elementary import log
from tenfold.native.jit import inline, kernel, stage, unsigned
from tenfold.native.threads import parallel_map, stop_if_abandoned

_TINY = 1e-300


class TreeDensity(Density):
    """A density that is constant on each leaf of a tree:

        p(x) = the share of the rows in x's leaf / the leaf's volume

    The root is the smallest box that holds the rows, and outside it the density is 0. Each box is
    cut, midway between two values of a column, where the log-likelihood rises most. If a share p
    of its n rows and a share v of its volume go left, the rise is

        n (p log(p / v) + (1 - p) log((1 - p) / (1 - v)))

    Parameters
    ----------
    max_depth : int, default=None
    min_samples_leaf : int, default=5
    min_gain : float, default=4.0
        The rise that a cut must exceed. Weights are scaled to a mean of 1 first.

    Attributes
    ----------
    bounds_ : array of shape (2, n_features)
    n_leaves_ : int
    tree_ : Trees
        Its values are log densities.
    """

    _rules: ClassVar = {
        "max_depth": params.integer(0) | params.NONE,
        "min_samples_leaf": params.integer(1),
        "min_gain": params.NON_NEGATIVE,
    }

    def __init__(
        self, *, max_depth: int | None = None, min_samples_leaf: int = 5, min_gain: float = 4.0
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_gain = min_gain

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree on X of shape (n_rows, n_features)."""
        rows, weight = self._training_rows(X, sample_weight)
        self.bounds_ = bounding_box(column_moments(rows))
        tree = self._grow(rows, np.ones(len(rows)) if weight is None else weight)
        self.tree_ = Trees.join(rows.shape[1], [tree], np.zeros(1))
        self.n_leaves_ = (len(tree.nodes) + 1) // 2
        return self

    def _grow(self, X: Array, weight: Array) -> Tree:
        """Breadth first, so that a node's children lie side by side."""
        order, scratch = _sort_columns(X), np.empty((4, len(X)))
        spare, goes_left = np.empty_like(order[0]), np.empty(len(X), np.bool_)
        least, nodes, values = min(int(self.min_samples_leaf), len(X)), [], []
        waiting = deque([(0, len(X), self.bounds_, 0)])
        while waiting:
            stop_if_abandoned()
            start, stop, box, depth = waiting.popleft()
            share = weight[order[0, start:stop]].sum() / len(X)
            values.append(math.log(share) - np.log(box[1] - box[0]).sum())
            gain = 0.0
            if depth != self.max_depth and stop - start >= 2 * least:
                gain, column, middle, cut = _best_cut(
                    X, weight, order, start, stop, box, least, scratch
                )
            if gain <= self.min_gain:
                nodes.append((np.inf, 0, 0))
                continue
            _partition(order, column, start, middle, stop, goes_left, spare)
            nodes.append((cut, len(waiting) + 1, 2 * column))
            left, right = box.copy(), box.copy()
            left[1, column] = right[0, column] = cut
            waiting += (start, middle, left, depth + 1), (middle, stop, right, depth + 1)
        gains, no_sets = np.zeros(len(nodes)), np.zeros((0, 1), np.uint8)
        return Tree(np.array(nodes, NODE), np.array(values)[:, None], gains, no_sets)

    def _log_density(self, X: Array) -> Array:
        totals, (low, high) = np.zeros((1, len(X))), self.bounds_
        add_predictions(self.tree_, X, totals)
        return np.where(((low <= X) & (high >= X)).all(axis=1), totals[0], -np.inf)


def _sort_columns(X: Array) -> Array:
    """For each column, the rows in its order. A node's rows stay one stretch of each."""
    order = np.empty(X.shape[::-1], np.uint32 if len(X) < 2**32 else np.int64)

    def sort(column: int) -> None:
        order[column] = X[:, column].argsort()

    parallel_map(sort, range(len(order)))
    return order


@inline
def _divergence(p: float, v: float) -> float:
    return p * log(max(p / max(v, _TINY), _TINY))


@stage
def _score_cuts(
    values: Array, mass: Array, low: float, high: float, cuts: Array, gains: Array
) -> None:
    """The cut after each of the sorted values, and its gain. `mass` is the weight so far."""
    total, per_width = mass[-1], 1 / (high - low)
    for j in range(len(values) - 1):
        cut = values[j] + (values[j + 1] - values[j]) / 2
        p = mass[j] * (1 / total)
        gain = _divergence(p, (cut - low) * per_width) + _divergence(
            1 - p, (high - cut) * per_width
        )
        cuts[j] = cut
        gains[j] = total * gain if (values[j] < cut) & (cut < values[j + 1]) else 0.0


@kernel
def _best_cut(
    X: Array,
    weight: Array,
    order: Array,
    start: int,
    stop: int,
    box: Array,
    least: int,
    scratch: Array,
) -> tuple[float, int, int, float]:
    """The gain, the column, where the right child's rows start, and the threshold."""
    count, best = stop - start, (0.0, 0, 0, 0.0)
    values, mass, cuts, gains = scratch[0, :count], scratch[1, :count], scratch[2], scratch[3]
    for column in range(X.shape[1]):
        rows, total = order[column, start:stop], 0.0
        if X[rows[0], column] == X[rows[-1], column]:
            continue
        for j in range(count):
            total += weight[rows[j]]
            values[j], mass[j] = X[rows[j], column], total
        _score_cuts(values, mass, box[0, column], box[1, column], cuts, gains)
        for j in range(least - 1, count - least):
            if gains[j] > best[0]:
                best = (gains[j], column, start + j + 1, cuts[j])
    return best


@kernel
def _partition(
    order: Array, column: int, start: int, middle: int, stop: int, goes_left: Array, spare: Array
) -> None:
    """Part every column's rows as `middle` parts this column's, and keep each side sorted."""
    for place in range(start, stop):
        goes_left[order[column, place]] = place < middle
    for rows in order:
        n_left = n_right = 0
        for place in range(start, stop):
            row = rows[unsigned(place)]
            rows[unsigned(start + n_left)] = spare[unsigned(n_right)] = row
            n_left += goes_left[row]
            n_right += not goes_left[row]
        for place in range(n_right):
            rows[unsigned(middle + place)] = spare[place]
