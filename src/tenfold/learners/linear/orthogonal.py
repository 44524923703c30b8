"""Least squares by orthogonal factorisation, for ill-conditioned and for wide problems."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from tenfold.core.arrays import Array
from tenfold.core.checks import refuse_non_finite
from tenfold.core.shards import Rows, row_ranges
from tenfold.learners.linear.design import augmented_blocks
from tenfold.learners.linear.problem import Problem, Solution
from tenfold.native.threads import parallel_map

_DUAL_CONDITION_LIMIT = 1e7
_MOST_STACKED = 32


@dataclass
class Factor:
    """A small problem, min ‖right - left β‖² + α‖β‖², with the same solution as the centred one."""

    problem: Problem
    left: Array
    right: Array
    mean: Array
    total_weight: float

    def solve(self, alpha: float) -> Solution:
        basis, left, right = self._row_space
        if alpha > 0:
            left = np.vstack([left, np.sqrt(alpha) * np.eye(left.shape[1])])
            right = np.vstack([right, np.zeros((left.shape[1], right.shape[1]))])
        q, r = np.linalg.qr(left)
        coef = linalg.solve_triangular(r, q.T @ right) if r.size else right[:0]
        coef = coef if basis is None else basis @ coef
        intercept = self.problem.intercept(self.mean, coef)
        return Solution(coef, intercept, "svd", left.shape[1], lambda: linalg.svdvals(self.left))

    @functools.cached_property
    def _row_space(self) -> tuple[Array | None, Array, Array]:
        """An orthonormal basis of the directions that the data determines, and the problem in it.

        A solution inside that basis has minimum norm. The basis is None at full rank.
        """
        x_mean = self.mean[: self.problem.n_features]
        # Rounding in a column is relative to its values before centring.
        length = np.hypot(linalg.norm(self.left, axis=0), np.sqrt(self.total_weight) * x_mean)
        length[length == 0] = 1
        u, singular, vt = np.linalg.svd(self.left / length, full_matrices=False)
        kept = singular > self.problem.rank_tolerance
        if kept.sum() == len(length):
            return None, self.left, self.right
        # Householder QR is accurate for rows of very different size if the longest come first.
        order = np.argsort(-length, kind="stable")
        q, r = np.linalg.qr((vt[kept] * length).T[order])
        return q[np.argsort(order)], singular[kept, None] * r.T, u[:, kept].T @ self.right


@dataclass
class Triangles:
    """R factors that, one above another, have the same products of columns as some rows."""

    stack: list[Array]

    @staticmethod
    def of(blocks: Iterable[Array]) -> "Triangles":
        stack: list[Array] = []
        for block in blocks:
            stack = [_triangle(np.vstack([*stack, block]))]
        return Triangles(stack)

    def __add__(self, other: "Triangles") -> "Triangles":
        both = Triangles(self.stack + other.stack)
        return both if len(both.stack) <= _MOST_STACKED else Triangles([both.merged()])

    def merged(self) -> Array:
        return _triangle(np.vstack(self.stack))


def tall_factor(problem: Problem) -> Factor:
    """The R of a QR factorisation of [1, X, Y], merged from those of the shards."""
    one = problem.n_features
    r = problem.shards.sum(_shard_triangle, problem.shift, problem.scale).merged()
    columns = np.r_[1 : one + 1, 0, one + 1 : len(problem.shift)]
    r = r[:, columns] / problem.scale
    if problem.fit_intercept:
        # Eliminating the column of ones is what centres the others.
        mean, total_weight = problem.shift + r[0] / r[0, one], r[0, one] ** 2
        r = r[1:]
    else:
        mean, total_weight = np.zeros_like(problem.shift), 0.0
    return Factor(problem, r[:, :one], r[:, one + 1 :], mean, total_weight)


def _shard_triangle(rows: Rows, shift: Array, scale: Array) -> Triangles:
    one = rows.X.shape[1]
    ones_first = np.r_[one, :one, one + 1 : len(shift)]
    blocks = augmented_blocks(rows, shift, scale, np.float64)
    return Triangles.of(block[:, ones_first] for block in blocks)


def _triangle(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def wide_factor(problem: Problem) -> Factor:
    """The centred, weighted rows themselves, since there are no more of them than columns."""
    weight = np.ones(len(problem.X)) if problem.weight is None else problem.weight
    shares, root = weight / weight.sum() * problem.fit_intercept, np.sqrt(weight)[:, None]
    one = problem.n_features
    left, right = problem.X - problem.shift[:one], problem.Y - problem.shift[one + 1 :]
    offsets = [shares @ left, [0], shares @ right]
    refuse_non_finite(problem.X, left.sum())
    for values, offset in ((left, offsets[0]), (right, offsets[2])):
        values -= offset
        values *= root
    return Factor(problem, left, right, problem.shift + np.concatenate(offsets), weight.sum())


def row_products(X: Array) -> Array:
    """XXᵀ."""
    slabs = [X[:, slice(*columns)] for columns in row_ranges(X.shape[1], len(X), 2 * len(X))]
    return functools.reduce(np.add, parallel_map(lambda slab: slab @ slab.T, slabs))


def dual_ridge(problem: Problem, alpha: float) -> Solution | None:
    """β = Xᵀ(XXᵀ + αI)⁻¹y, or None if that system is too ill-conditioned."""
    factor = wide_factor(problem)
    X = factor.left
    products = row_products(X)
    inner = products.copy()
    # Centring leaves one direction of zero length, which the right-hand side has no part in.
    centring = np.ones(len(X)) if problem.weight is None else np.sqrt(problem.weight)
    if problem.fit_intercept:
        inner += np.outer(centring, centring) * (inner.trace() / len(X) / factor.total_weight)
    inner[np.diag_indices_from(inner)] += alpha
    cholesky, failed = linalg.lapack.dpotrf(inner)
    norm = np.abs(inner).sum(axis=0).max()
    if failed or linalg.lapack.dpocon(cholesky, norm)[0] * _DUAL_CONDITION_LIMIT < 1:
        return None
    coef = X.T @ linalg.lapack.dpotrs(cholesky, factor.right)[0]
    rank = len(X) - problem.fit_intercept

    def singular_values() -> Array:
        return np.sqrt(np.abs(np.linalg.eigvalsh(products)[::-1])) * (np.arange(len(X)) < rank)

    return Solution(coef, problem.intercept(factor.mean, coef), "cholesky", rank, singular_values)
