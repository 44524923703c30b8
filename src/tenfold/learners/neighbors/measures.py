"""The distances. A search ranks by a key, which is the distance before its root is taken.

Keys are summed in float64 from differences, which lose no digits far from the origin.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Matrix
from tenfold.native.jit import inline, stage
from tenfold.native.simd import add_any_order

EUCLIDEAN, MANHATTAN, CHEBYSHEV, MINKOWSKI, COSINE, PRECOMPUTED = range(6)
KINDS = {
    "euclidean": EUCLIDEAN,
    "l2": EUCLIDEAN,
    "manhattan": MANHATTAN,
    "cityblock": MANHATTAN,
    "l1": MANHATTAN,
    "chebyshev": CHEBYSHEV,
    "infinity": CHEBYSHEV,
    "minkowski": MINKOWSKI,
    "cosine": COSINE,
    "precomputed": PRECOMPUTED,
}
NAMED_POWERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


class Measure(NamedTuple):
    kind: int
    power: float  # key = distance ** power

    def distances(self, keys: Array) -> Array:
        """Overwrites the keys."""
        if self.power != 1:
            keys **= 1 / self.power
        return keys

    def key_beyond(self, distance: float) -> float:
        """A key that no row within `distance` exceeds, whatever the rounding."""
        with np.errstate(over="ignore"):
            return float(np.float64(distance * (1 + 1e-12)) ** self.power)


def measure_named(metric: str, p: float | None = 2) -> Measure:
    """`p` matters only to "minkowski"."""
    if metric == "minkowski" and p not in NAMED_POWERS:
        return Measure(MINKOWSKI, float(p or 2))
    kind = KINDS[NAMED_POWERS[p or 2] if metric == "minkowski" else metric]
    return Measure(kind, 2.0 if kind == EUCLIDEAN else 1.0)


def unit_rows(X: Matrix) -> Matrix:
    """A float64 copy with rows of length 1. Rows of zeros stay so."""
    X = X.astype(np.float64)
    if sparse.issparse(X):
        counts = np.diff(X.indptr)
        lengths = np.hypot.reduceat(abs(X.data), X.indptr[:-1][counts > 0])
        X.data /= np.where(lengths > 0, lengths, 1).repeat(counts[counts > 0])
        return X
    # Dividing by the largest first keeps the squares in range, and makes multiples of a row equal.
    X /= np.maximum(np.maximum(X.max(axis=1), -X.min(axis=1)), 5e-324)[:, None]
    X /= np.maximum(np.sqrt(np.einsum("ij,ij->i", X, X)), 1)[:, None]
    return X


@inline
def cosine_key(product: float, squared_distance: float) -> float:
    """1 - a·b for unit rows, which is ‖a - b‖² / 2: each form where it keeps its digits."""
    return squared_distance / 2 if product > 0.5 else 1 - product


@stage
def pair_key(measure: Measure, a: Array, b: Array) -> float:
    """The key between a float64 row and another row."""
    total = product = 0.0
    if measure.kind == EUCLIDEAN:
        for k in range(len(a)):
            total = add_any_order(total, (a[k] - b[k]) ** 2)
    elif measure.kind == MANHATTAN:
        for k in range(len(a)):
            total = add_any_order(total, abs(a[k] - b[k]))
    elif measure.kind == CHEBYSHEV:
        for k in range(len(a)):
            total = max(total, abs(a[k] - b[k]))
    elif measure.kind == MINKOWSKI:
        for k in range(len(a)):
            total += abs(a[k] - b[k]) ** measure.power
    else:
        for k in range(len(a)):
            total = add_any_order(total, (a[k] - b[k]) ** 2)
            product = add_any_order(product, a[k] * b[k])
        total = cosine_key(product, total)
    return total
