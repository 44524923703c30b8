"""Least squares by the normal equations, (XᵀX + αI) β = Xᵀy, where conditioning allows.

Rounding in the Gram matrix is removed by iterative refinement: residuals are computed from the
rows in float64, and the same factorisation gives the correction. So the Gram matrix may be
float32, at twice the speed, and the answer still has the accuracy of float64.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from tenfold.core import short_rows
from tenfold.core.arrays import Array
from tenfold.core.checks import refuse_non_finite
from tenfold.core.shards import Rows
from tenfold.learners.linear.design import augmented_blocks, float64_blocks
from tenfold.learners.linear.problem import Problem, Solution

# Each refinement shrinks the error by about condition number × epsilon, which may be this much.
_SLOWEST_CONTRACTION: dict[type, float] = {np.float32: 3e-2, np.float64: 1e-6}
_MOST_REFINEMENTS = 6
_ACCURACY = {np.dtype(np.float32): 1e-5, np.dtype(np.float64): 1e-10}


class NormalEquations:
    def __init__(self, problem: Problem, precision: type) -> None:
        self.problem, self.precision = problem, precision
        self.epsilon = float(np.finfo(precision).eps)
        one = problem.n_features
        gram = problem.shards.sum(_shard_gram, problem.shift, problem.scale, precision)
        refuse_non_finite(problem.X, gram)
        gram /= np.outer(problem.scale, problem.scale)
        self.total_weight = gram[one, one]
        offset = gram[one] / self.total_weight * problem.fit_intercept
        self.mean = problem.shift + offset
        centred = gram - self.total_weight * np.outer(offset, offset)
        self.gram, self.moments = centred[:one, :one], centred[:one, one + 1 :]
        self.target_squares = centred.diagonal()[one + 1 :]
        # Rounding is relative to the shifted columns, which can be longer than the centred ones.
        self.squares = gram.diagonal()[:one]
        self.raw_squares = self.gram.diagonal() + self.total_weight * self.mean[:one] ** 2

    def solve(self, alpha: float) -> Solution | None:
        """The solution, or None if these equations cannot give it accurately."""
        if not np.isfinite(self.gram).all():
            return None
        length = np.sqrt(self.squares + alpha)
        length[length == 0] = 1
        matrix = self.gram / np.outer(length, length)
        matrix[np.diag_indices_from(matrix)] += alpha / length**2
        weakest_allowed = self.epsilon / _SLOWEST_CONTRACTION[self.precision]
        # Directions this weak might be rounding in the input, and need a closer look.
        noise = self.problem.rank_tolerance**2 * (self.raw_squares / length**2).max()
        weakest_allowed = max(weakest_allowed, 100 * noise * (alpha == 0))

        inverse, weakest, null = _invert(matrix, weakest_allowed)
        if null.size and alpha > 0:
            return None

        def solve(right: Array) -> Array:
            return inverse(right / length[:, None]) / length[:, None]

        coef = solve(self.moments)
        intercept = self.problem.intercept(self.mean, coef)
        if null.size or self.epsilon / weakest > _ACCURACY[self.problem.X.dtype]:
            refined = self._refine(coef, null / length[:, None], alpha, solve, length)
            if refined is None:
                return None
            coef, intercept = refined
        rank = len(matrix) - null.shape[1]
        return Solution(coef, intercept, "cholesky", rank, lambda: self._singular_values(rank))

    def _refine(
        self, coef: Array, null: Array, alpha: float, solve: Callable[[Array], Array], length: Array
    ) -> tuple[Array, Array] | None:
        """Refine the coefficients, and confirm that X truly sends the `null` directions to zero.

        A null direction is refined as the solution for a target of zeros.
        """
        problem, n_targets = self.problem, coef.shape[1]
        x_mean = self.mean[: problem.n_features]
        unknowns = np.hstack([coef, null])
        intercept = np.concatenate([problem.intercept(self.mean, coef), -x_mean @ null])
        previous = 1.0
        for _ in range(_MOST_REFINEMENTS):
            sums = problem.shards.sum(_shard_residuals, unknowns, intercept)
            residual_sum, residual_squares = sums[-2] * problem.fit_intercept, sums[-1]
            step = solve(sums[:-2] - np.outer(x_mean, residual_sum) - alpha * unknowns)
            unknowns += step
            intercept += residual_sum / self.total_weight - x_mean @ step

            sizes = [np.linalg.norm(length[:, None] * x, axis=0) for x in (step, unknowns)]
            change = float((sizes[0] / np.where(sizes[1] > 0, sizes[1], 1)).max())
            raw_lengths = self.raw_squares @ unknowns[:, n_targets:] ** 2
            confirmed = residual_squares[n_targets:] <= problem.rank_tolerance**2 * raw_lengths
            # The next change would be smaller than this one as this one was than the last.
            if change * change / previous <= _ACCURACY[problem.X.dtype] and confirmed.all():
                return _shortest(unknowns, intercept, n_targets)
            if change > previous / 2:
                break
            previous = change or 1.0
        return None

    def _singular_values(self, rank: int) -> Array:
        # Through a pivoted Cholesky factor, small values survive columns of very different size.
        factor = np.triu(linalg.lapack.dpstrf(self.gram, tol=0)[0])
        values = np.zeros(len(factor))
        values[:rank] = linalg.svdvals(factor[:rank], check_finite=False) if rank else 0
        return values


def _invert(matrix: Array, weakest_allowed: float) -> tuple[Callable[[Array], Array], float, Array]:
    """A function that applies the pseudo-inverse, the least eigenvalue kept, and what was not."""
    factor, failed = linalg.lapack.dpotrf(matrix)
    if not failed:
        weakest = linalg.lapack.dpocon(factor, 1.0)[0]
        if weakest >= weakest_allowed:
            return lambda right: linalg.lapack.dpotrs(factor, right)[0], weakest, matrix[:, :0]
    values, vectors = np.linalg.eigh(matrix)
    kept = values >= weakest_allowed
    half = vectors[:, kept] / np.sqrt(values[kept])
    return lambda right: half @ (half.T @ right), values[kept].min(initial=1), vectors[:, ~kept]


def _shortest(unknowns: Array, intercept: Array, n_targets: int) -> tuple[Array, Array] | None:
    """Of all the solutions, which differ by null directions, the one of minimum norm."""
    coef, null = unknowns[:, :n_targets], unknowns[:, n_targets:]
    if not null.size:
        return coef, intercept
    along = np.linalg.lstsq(null, coef)[0]
    return coef - null @ along, intercept[:n_targets] - intercept[n_targets:] @ along


def _shard_gram(rows: Rows, shift: Array, scale: Array, precision: type) -> Array:
    total = np.zeros((len(shift), len(shift)))
    for block in augmented_blocks(rows, shift, scale, precision):
        total += short_rows.gram(block)
    return total


def _shard_residuals(rows: Rows, coef: Array, intercept: Array) -> Array:
    """Xᵀ(weight r), then Σ weight r, then Σ weight r². Columns past the targets aim at zero."""
    sums = np.zeros((len(coef) + 2, coef.shape[1]))
    for X, block in float64_blocks(rows):
        residual = -intercept - X @ coef
        residual[:, : block.y.shape[1]] += block.y
        weighted = residual if block.weight is None else residual * block.weight[:, None]
        sums[:-2] += (weighted.T @ X).T
        sums[-2] += weighted.sum(axis=0)
        sums[-1] += np.einsum("ij,ij->j", weighted, residual)
    return sums
