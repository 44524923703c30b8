"""Estimates of the mutual information between two variables, in nats. ψ is the digamma function.

Continuous values must have no ties.
"""

import numpy as np
from scipy import special

from tenfold.core.arrays import Array, Matrix
from tenfold.core.labels import encode_labels
from tenfold.native.jit import kernel, unsigned
from tenfold.selection.plane_neighbours import neighbour_distances


class NeighbourEstimates:
    """Estimates from each point's k-th nearest neighbour, for samples of one size."""

    def __init__(self, n_rows: int, k: int) -> None:
        self._k = k
        self._psi = special.digamma(np.arange(n_rows + 1))

    def continuous(self, x: Array, y: Array, y_order: Array) -> float:
        """ψ(n) + ψ(k) - mean of ψ(n_x) + ψ(n_y): Kraskov, Stögbauer and Grassberger's first.

        n_x counts the points, itself included, that are nearer to a point along x than its k-th
        neighbour is in the plane.
        """
        points, orders = np.array([x, y]), np.array([x.argsort(), y_order])
        radii = neighbour_distances(points, orders.copy(), self._k)
        crowding = sum(
            self._crowding(values[order], radii[order])
            for values, order in zip(points, orders, strict=True)
        )
        return self._psi[len(x)] + self._psi[self._k] - crowding

    def mixed(self, values: Array, codes: Array) -> float:
        """ψ(n) + mean of ψ(k) - ψ(n_class) - ψ(m): Ross's estimate, for sorted `values`.

        m counts the points of any class that are nearer than the k-th neighbour of the same class.
        A point that is alone in its class is left out.
        """
        sizes = np.bincount(codes)
        if (sizes == 1).any():
            kept = sizes[codes] > 1
            values, codes = values[kept], codes[kept]
        sizes = sizes[sizes > 1]
        if not len(sizes):
            return 0.0
        # NumPy sorts 16-bit keys by radix.
        by_class = (codes.astype(np.uint16) if codes.max() < 2**16 else codes).argsort(
            kind="stable"
        )
        found, radii = np.empty((2, len(values)))
        _distances_on_line(values[by_class], sizes, self._k, found)
        radii[by_class] = found
        per_class = self._psi[np.minimum(self._k, sizes - 1)] - self._psi[sizes]
        mean = (sizes * per_class).sum() / len(values)
        return self._psi[len(values)] + mean - self._crowding(values, radii)

    def _crowding(self, values: Array, radii: Array) -> float:
        return _sum_psi_of_counts(values, radii, self._psi) / len(values)


def discrete(x: Array, codes: Array, class_sizes: Array) -> float:
    """H(x) + H(y) - H(x, y), where H = log n - Σ count · log(count) / n."""
    x_codes = encode_labels(x)[1]
    pairs = np.unique(x_codes * len(class_sizes) + codes, return_counts=True)[1]
    joint, x_alone, y_alone = (
        _n_log_n(n).sum() for n in (pairs, np.bincount(x_codes), class_sizes)
    )
    return np.log(len(x)) + (joint - x_alone - y_alone) / len(x)


def discrete_sparse(X: Matrix, codes: Array, class_sizes: Array) -> Array:
    """`discrete` for each column of a CSC matrix that stores no zeros, from its entries alone."""
    (n_rows, n_columns), n_classes = X.shape, len(class_sizes)
    lengths, classes = np.diff(X.indptr), codes[X.indices]
    columns = np.arange(n_columns).repeat(lengths)
    values, value_codes = np.unique(X.data, return_inverse=True)
    levels, level_codes, level_sizes = np.unique(
        columns * len(values) + value_codes, return_inverse=True, return_counts=True
    )
    level_columns = levels // max(len(values), 1)
    pairs, pair_sizes = np.unique(level_codes * n_classes + classes, return_counts=True)
    # A column's zeros in a class are what its entries leave of that class.
    met, n_stored = np.unique(columns * n_classes + classes, return_counts=True)
    whole = class_sizes[met % n_classes]
    sums = (
        np.bincount(level_columns[pairs // n_classes], _n_log_n(pair_sizes), n_columns)
        + np.bincount(met // n_classes, _n_log_n(whole - n_stored) - _n_log_n(whole), n_columns)
        - np.bincount(level_columns, _n_log_n(level_sizes), n_columns)
        - _n_log_n(n_rows - lengths)
    )
    return np.where(lengths > 0, np.log(n_rows) + sums / n_rows, 0)


def _n_log_n(counts: Array) -> Array:
    return counts * np.log(np.maximum(counts, 1))


@kernel
def _distances_on_line(values: Array, sizes: Array, k: int, found: Array) -> None:
    """The distance to the k-th neighbour within each sorted run, or the last in a shorter run."""
    start = 0
    for size in sizes:
        run, out, reach = values[start : start + size], found[start:], min(k, size - 1)
        for at in range(size):
            # A point and its nearest neighbours lie side by side: try each such window.
            best = np.inf
            for first in range(max(at - reach, 0), min(at, size - 1 - reach) + 1):
                left, right = run[unsigned(first)], run[unsigned(first + reach)]
                best = min(best, max(run[at] - left, right - run[at]))
            out[at] = best
        start += size


@kernel
def _sum_psi_of_counts(values: Array, radii: Array, psi: Array) -> float:
    """Σ ψ(how many of the sorted values lie strictly within each one's radius, and at least 1)."""
    total, n_values = 0.0, len(values)
    for at in range(n_values):
        x, radius = values[at], radii[at]
        step = 8
        while (at >= step and x - values[unsigned(at - step)] < radius) | (
            at + step < n_values and values[unsigned(at + step)] - x < radius
        ):
            step *= 8
        low = high = at
        while step > 1:
            step >>= 1
            lower, higher = max(low - step, 0), min(high + step, n_values - 1)
            low -= (low - lower) * (x - values[unsigned(lower)] < radius)
            high += (higher - high) * (values[unsigned(higher)] - x < radius)
        total += psi[unsigned(high - low + 1)]
    return total
