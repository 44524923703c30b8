"""What a proximal Newton step needs of each row, kept beside the rows."""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.losses import Loss
from tenfold.core.shards import Rows
from tenfold.learners.linear.design import linear_scores
from tenfold.learners.linear.working_set import column_sums, weighted_gram

_LEAST_CURVATURE = 1e-10


class ScoredRows:
    """All the rows of a matrix, with their score for each output. Every answer adds up."""

    raw: Array
    curvatures: Array

    def __init__(self, rows: Rows, loss: Loss) -> None:
        self.X, self.y, self.weight, self.loss = rows.X, rows.y, rows.weight, loss

    def total(self) -> float:
        return self.loss.total(self.y, self.raw, self.weight)

    def try_point(self, coef: Array, intercept: Array) -> float:
        """The loss with other coefficients, which `adopt` can then make the present ones."""
        self._tried = self._scores(coef, intercept)
        return self.loss.total(self.y, self._tried, self.weight)

    def adopt(self) -> None:
        self.raw = self._tried

    def expand(self, output: int) -> Array:
        """[X, 1] summed with the weights of the loss's first, and of its second, derivative."""
        gradient, hessian = np.empty_like(self.raw), np.empty_like(self.raw)
        self.loss.weighted_derivatives(self.y, self.raw, self.weight, gradient, hessian)
        floor = _LEAST_CURVATURE * (1.0 if self.weight is None else self.weight)
        terms = np.stack([gradient[output], hessian[output] + floor])
        self.curvatures = terms[1]
        return np.column_stack([column_sums(self.X, terms), terms.sum(axis=1)])

    def gram(self, columns: Array, centre: Array, rough: bool) -> Array:
        """The Hessian of the latest `expand`, for some columns."""
        return weighted_gram(self.X, columns, centre, self.curvatures, rough)

    def aim(self, output: int, coef: Array, intercept: Array) -> None:
        """Set a direction for one output's coefficients."""
        self._line = output, self.raw[output].copy(), self._scores(coef, intercept)[0]

    def move(self, length: float) -> float:
        """Go this far from where `aim` was called, and return the loss."""
        output, origin, change = self._line
        self.raw[output] = origin + length * change
        return self.total()

    def _scores(self, coef: Array, intercept: Array) -> Array:
        return np.ascontiguousarray(linear_scores(self.X, coef, intercept).T)
