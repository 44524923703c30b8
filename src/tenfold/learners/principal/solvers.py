"""The leading eigenvalues of a centred table's scatter, and the principal axes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from tenfold.core.arrays import Array
from tenfold.core.memory import refuse_too_large
from tenfold.learners.principal.centred import Centred, Sparse

# An eigenvalue below this share of the largest has too few good digits.
_WEAKEST_TRUSTED: dict[type, float] = {np.float32: 1e-4, np.float64: 1e-9}
# Up to this share of the eigenvectors, finding only those is quicker than finding all.
_FEW = 0.15
# The time of an eigendecomposition of side d, in units of the d³ operations of a matrix product.
_EIGEN_COST = 4
_SPARSE_EXACT_SIDE = 500
# The accuracy that tells whether an axis was missed.
_LOOK_TOL = 1e-4
# Entries of an axis, or variances, that differ by less than this share count as equally large.
_TIE = 1e-6


class Axes(NamedTuple):
    squares: Array  # squared singular values, falling
    directions: Array  # one row for each


def exact_is_quicker(table: Centred, count: int, basis_size: int) -> bool:
    """Whether the whole scatter costs less than a search that takes `basis_size` products."""
    side = table.side
    if basis_size >= side:
        return True
    if isinstance(table, Sparse):
        return side <= _SPARSE_EXACT_SIDE or 2 * count >= side
    # A product with one vector is four operations for each cell, at half of the full speed.
    return side + _EIGEN_COST * side**2 / max(table.X.shape) <= 8 * basis_size


def exact(table: Centred, most: int, choose: Callable[[Array], int], *, thorough: bool) -> Axes:
    """Of the `most` leading axes, as many as `choose` picks from their squares.

    Squaring a table loses its weakest directions. Where they are wanted, they come from a
    Cholesky factor, which survives columns of very different size, or with `thorough` from the
    singular value decomposition of the table itself.
    """
    refuse_too_large(
        32 * table.side**2 + 16 * most * table.X.shape[1] * table.is_wide,
        f"An exact PCA of a table with {table.side:,} rows or columns",
        "Give n_components as a small number.",
    )
    scatter = table.scatter()
    squares, vectors = leading_eigenpairs(scatter, most)
    count = choose(squares)
    # Centring takes one dimension away from the rows.
    spanned = min(count, table.X.shape[0] - 1)
    if count and squares[max(spanned, 1) - 1] <= _WEAKEST_TRUSTED[table.precision] * squares[0]:
        if (table.is_wide or thorough) and not isinstance(table, Sparse):
            return _from_factor(table.factor(), count)
        if table.is_wide:
            return _axes_of(table, squares[:count], vectors[:, :count])
        return _from_factor(_pivoted_cholesky(scatter), count)
    if not table.is_wide:
        return Axes(squares[:count], vectors[:, :count].T)
    directions = table.axes(vectors[:, :count])
    directions[:spanned] /= np.sqrt(squares[:spanned, None])
    if spanned < count:
        directions[-1], squares[-1] = _perpendicular_to(directions[:-1]), 0
    return Axes(squares[:count], directions)


def randomised(table: Centred, count: int, width: int, n_passes: int, seed: int) -> Axes:
    """The best axes within the span of G, SG, S²G, ..., for the scatter S and `width` random G.

    This is block Krylov iteration (Musco and Musco, 2015), which needs fewer passes over the
    table than keeping only the last power does.
    """
    table.measure()
    basis = np.empty((table.side, width * n_passes), order="F")
    projected = np.zeros((width * n_passes, width * n_passes))
    block = np.random.default_rng(seed).standard_normal((table.side, width))
    for start in range(0, basis.shape[1], width):
        new = slice(start, start + width)
        basis[:, new] = block
        # Unlike Gram-Schmidt, this gives new directions even when the table has no more.
        basis[:, new] = linalg.qr(basis[:, : new.stop], mode="economic")[0][:, new]
        block = table.scatter_times(basis[:, new])
        projected[new, : new.stop] = block.T @ basis[:, : new.stop]
    squares, vectors = leading_eigenpairs(projected, count)
    return _axes_of(table, squares, basis @ vectors)


def lanczos(table: Centred, count: int, tol: float, seed: int) -> Axes:
    """Exact leading axes of a sparse table, from products with one vector at a time."""
    table.measure()
    if table.squares == 0:
        return Axes(np.zeros(count), np.eye(count, table.X.shape[1]))
    rng, tol = np.random.default_rng(seed), max(tol, 1e-12)
    shares, vectors = _leading_shares(table, count, tol, rng.standard_normal(table.side))
    # One start reaches only one of the axes that have the same variance, so look for the others.
    while min(shares[0], 1 - shares.sum()) > shares[-1] + tol:
        start = rng.standard_normal(table.side)
        share, vector = _leading_shares(table, 1, max(tol, _LOOK_TOL), start, vectors)
        if share[0] <= shares[-1] * (1 + max(tol, _TIE)):
            break
        share, vector = _leading_shares(table, 1, tol, vector[:, 0], vectors)
        shares, vectors = np.append(shares, share), np.hstack([vectors, vector])
        kept = np.argsort(-shares, kind="stable")[:count]
        shares, vectors = shares[kept], vectors[:, kept]
    return _axes_of(table, shares * table.squares, vectors)


def _leading_shares(
    table: Centred, count: int, tol: float, start: Array, known: Array | None = None
) -> tuple[Array, Array]:
    """Eigenpairs of the scatter across the `known` ones, as shares: ARPACK's tol has a floor."""

    def times(vector: Array) -> Array:
        image = table.scatter_times(vector) / table.squares
        return image if known is None else image - known @ (known.T @ image)

    operator = LinearOperator((table.side, table.side), times, dtype=np.float64)
    shares, vectors = eigsh(operator, count, which="LA", v0=start, tol=tol)
    return np.maximum(shares[::-1], 0), vectors[:, ::-1]


def _axes_of(table: Centred, squares: Array, vectors: Array) -> Axes:
    """From eigenpairs of the scatter, which need not all have any variance."""
    if table.is_wide:
        return _from_factor(table.axes(vectors).astype(np.float64), len(squares))
    return Axes(squares, vectors.T)


def all_axes(scatter: Array) -> Axes:
    """Every axis of a scatter or covariance matrix, whose columns may differ greatly in size."""
    squares, vectors = leading_eigenpairs(scatter, len(scatter))
    if squares[-1] > _WEAKEST_TRUSTED[np.float64] * squares[0]:
        return Axes(squares, vectors.T)
    return _from_factor(_pivoted_cholesky(scatter), len(scatter))


def stable_signs(axes: Array) -> Array:
    """The sign of each row's largest entry. Rounding must not choose between two equal ones."""
    sizes = np.abs(axes)
    first = (sizes >= (1 - _TIE) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.where(axes[np.arange(len(axes)), first] < 0, -1, 1).astype(axes.dtype)


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """From the lower triangle."""
    side = len(matrix)
    values = np.empty(0)
    if count <= _FEW * side:
        wanted = (side - max(count, 1), side - 1)
        values, vectors = linalg.eigh(matrix, subset_by_index=wanted, check_finite=False)
    # LAPACK can come up short of a subset that cuts through equal eigenvalues.
    if len(values) < max(count, 1):
        values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values[::-1][:count], 0), vectors[:, ::-1][:, :count]


def _pivoted_cholesky(scatter: Array) -> Array:
    """A square F with FᵀF = scatter."""
    length = np.sqrt(np.maximum(scatter.diagonal(), 0))
    unit = np.where(length > 0, length, 1)
    factor, order, rank, _ = linalg.lapack.dpstrf(scatter / np.outer(unit, unit))
    factor[rank:] = 0
    return np.triu(factor)[:, np.argsort(order)] * length


def _from_factor(factor: Array, count: int) -> Axes:
    """The axes of any F whose FᵀF is the scatter of the columns. F is overwritten."""
    if len(factor) > factor.shape[1]:
        factor = linalg.qr(factor, mode="raw", overwrite_a=True, check_finite=False)[1]
    directions, values, _ = linalg.svd(factor.T, False, overwrite_a=True, check_finite=False)
    return Axes(values[:count] ** 2, directions.T[:count])


def _perpendicular_to(directions: Array) -> Array:
    least_used = np.einsum("ij,ij->j", directions, directions).argmin()
    vector = -directions[:, least_used] @ directions
    vector[least_used] += 1
    return vector / np.linalg.norm(vector)
