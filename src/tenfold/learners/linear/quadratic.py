"""Minimising a penalised quadratic: coordinate descent, with Newton steps where that is slow."""

import math

import numpy as np
from scipy import linalg

from tenfold.core.arrays import Array
from tenfold.learners.linear.active_set import follow_newton
from tenfold.learners.linear.coordinate import DENSE, GRAM, SPARSE, Hessian, Penalty, Stop, sweep
from tenfold.native.threads import stop_if_abandoned

_CELLS_PER_CALL = 1 << 28
# The sweeps between two Newton steps take about as long as a step.
_FEWEST_SWEEPS, _LAPACK_SPEEDUP = 10, 4
# In multiplications: for a Newton step, and for a coordinate in a sweep.
_NEWTON_OVERHEAD, _COORDINATE_OVERHEAD = 300_000, 150
_MOST_DENSE_NEWTON = 2000
_DAMPING = {np.dtype(np.float32): 1e-5, np.dtype(np.float64): 1e-12}


class Quadratic:
    """A Hessian, ready to be minimised for any pull and penalty. See `coordinate`."""

    def __init__(self, hessian: Hessian, vector_length: int) -> None:
        self.hessian, self.vector_length = hessian, vector_length
        self.cells = int((hessian.stops - hessian.starts).sum())
        self.cells += _COORDINATE_OVERHEAD * len(hessian.starts)

    @classmethod
    def of_vectors(cls, form: int, vectors: Array) -> "Quadratic":
        """From the rows of a GRAM matrix, or from DENSE columns given as rows."""
        squares = np.einsum("ij,ij->i", vectors, vectors) if form == DENSE else vectors.diagonal()
        edges = np.arange(len(vectors) + 1) * vectors.shape[1]
        hessian = Hessian(form, vectors.ravel(), edges[:-1], edges[1:], squares.astype(np.float64))
        return cls(hessian, vectors.shape[1])

    def descend(
        self, coef: Array, pull: Array, penalty: Penalty, stop: Stop, max_sweeps: int
    ) -> tuple[int, float]:
        """Improve `coef` in place. Returns the number of sweeps, and the objective's fall."""
        image, order = np.zeros(self.vector_length + 1), np.arange(len(coef))
        done, fall, newton_done = 0, 0.0, 0
        while True:
            due = newton_done + self._sweeps_worth_a_newton_step(int(np.count_nonzero(coef)))
            if done >= due:
                fall, newton_done = fall + self._newton_step(coef, pull, penalty, image[:-1]), done
                continue
            limit = int(min(max_sweeps, due, done + 1 + _CELLS_PER_CALL // self.cells))
            done, fall, stopped = sweep(
                self.hessian, pull, penalty, stop, coef, image, order, done, limit, fall
            )
            if stopped or done >= max_sweeps:
                return done, fall
            stop_if_abandoned()

    def _sweeps_worth_a_newton_step(self, n_used: int) -> float:
        form = self.hessian.form
        if form == SPARSE or (form == DENSE and n_used > _MOST_DENSE_NEWTON):
            return math.inf
        work = n_used**2 * (n_used // 3 + self.vector_length * (form == DENSE))
        return _FEWEST_SWEEPS + (work + _NEWTON_OVERHEAD) // (_LAPACK_SPEEDUP * self.cells)

    def _newton_step(self, coef: Array, pull: Array, penalty: Penalty, image: Array) -> float:
        """Go to the minimum for the present signs, holding at 0 whatever would cross it."""
        if not len(support := np.flatnonzero(coef)):
            return 0.0
        rows, start = self.hessian.values.reshape(len(coef), -1)[support], coef[support]
        if self.hessian.form == GRAM:
            matrix, moved = rows.take(support, axis=1), image[support]
        else:
            matrix, moved = rows @ rows.T, rows @ image
        matrix = matrix.astype(np.float64, copy=False)
        matrix.flat[:: len(start) + 1] += penalty.l2 + _DAMPING[rows.dtype] * matrix.diagonal()
        slope = pull[support] - moved - penalty.l1 * np.sign(start) - penalty.l2 * start
        factor, failed = linalg.lapack.dpotrf(matrix.T, lower=True)
        if failed:
            return 0.0
        end, most_holds = start.copy(), min(len(start), 4 * _CELLS_PER_CALL // matrix.size)
        follow_newton(factor.T, slope.copy(), end, np.empty_like(end), most_holds)
        step = np.where(end * start > 0, end, 0) - start
        fall = float(step @ (slope - matrix @ step / 2))
        if not fall > 0:
            return 0.0
        coef[support] += step
        image += step @ rows
        return fall
