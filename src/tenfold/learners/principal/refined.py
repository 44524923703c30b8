"""A few axes of a tall float64 table, from a float32 scatter that float64 passes repair.

Let V be the leading eigenvectors of the rough scatter A. One pass over the rows gives SV for the
true scatter S, and so D = SV - AV. Then

    A + DVᵀ + VDᵀ - V(VᵀD)Vᵀ

equals S on the span of V, and is wrong only across it. An eigenvector of this matrix that leaves
the span by δ is therefore wrong by about δ × rounding / gap: the square of float32's error.
"""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.scatter import shard_scatter, square_shards
from tenfold.core.shards import shard_rows
from tenfold.core.thin_product import LANES, thin_scatter
from tenfold.learners.principal.centred import Centred, Tall
from tenfold.learners.principal.solvers import Axes, leading_eigenpairs

_ACCURACY = 1e-9
_MOST_PASSES = 2
_EPSILON = float(np.finfo(np.float32).eps)
# Below these sizes, float32 saves less than the pass and the second decomposition cost.
_COLUMNS_PER_LANE, _ROWS_PER_COLUMN = 16, 300
_SAMPLE_ROWS = 128


def is_promising(table: Centred, count: int) -> bool:
    """Whether `refined` should be quicker than float64, and no few columns dwarf the others."""
    X = table.X
    if not (isinstance(table, Tall) and X.dtype == np.float64 and count):
        return False
    if table.side < _COLUMNS_PER_LANE * _n_lanes(count) or len(X) < _ROWS_PER_COLUMN * table.side:
        return False
    variances = np.sort(X[:: len(X) // _SAMPLE_ROWS].var(axis=0))
    return bool(variances[-count] > 100 * _EPSILON * variances[-1])


def refined(table: Centred, count: int) -> Axes | None:
    """The leading axes, or None if their accuracy is in doubt."""
    rough = square_shards(table.X).sum(shard_scatter, np.float32)
    if not np.isfinite(rough.matrix).all():
        return None
    # One lane of the pass finds the mean. One more eigenvalue tells the gap to those left out.
    matrix, width, rounding = rough.matrix, _n_lanes(count) - 1, 0.0
    squares, vectors = leading_eigenpairs(matrix, width + 1)
    for _ in range(_MOST_PASSES):
        if squares[count - 1] - squares[width] <= _EPSILON * squares[0]:
            return None
        basis = vectors[:, :width]
        errors = _scatter_times(table, rough.mean, basis) - matrix @ basis
        across = _across(basis, errors)
        matrix += errors @ basis.T + basis @ across.T
        squares, vectors = leading_eigenpairs(matrix, width + 1)

        # The rounding that is left cannot be seen, but is of the kind that was just removed.
        rounding = max(rounding, np.linalg.norm(across, axis=0).max(), _EPSILON * squares[width])
        strayed = np.linalg.norm(_across(basis, vectors[:, :count]), axis=0)
        gaps = squares[:count] - squares[width] - rounding
        if (strayed * rounding < _ACCURACY * gaps).all():
            return Axes(squares[:count], vectors[:, :count].T)
    return None


def _n_lanes(count: int) -> int:
    """Whole strips, with room for the mean and for at least one spare axis."""
    return -(-(count + 2) // LANES) * LANES


def _across(basis: Array, vectors: Array) -> Array:
    return vectors - basis @ (basis.T @ vectors)


def _scatter_times(table: Centred, origin: Array, basis: Array) -> Array:
    """SV, from rows less an `origin` near their mean. It also sets the table's mean and squares."""
    parts = shard_rows(table.X).map(thin_scatter, origin, basis)
    products, total, squares = (np.sum(sums, axis=0) for sums in zip(*parts, strict=True))
    shift = total / len(table.X)
    table.mean, table.squares = origin + shift, float(squares - total @ shift)
    return products - np.outer(total, shift @ basis)
