"""Minimising a penalised quadratic: coordinate descent, with Newton steps where that is slow."""

import numpy as np
from scipy import linalg

from tenfold.core.arrays import Array
from tenfold.learners.linear.coordinate import DENSE, GRAM, Hessian, Penalty, Stop, sweep
from tenfold.native.threads import stop_if_abandoned

_CELLS_PER_CALL = 1 << 28
# A Newton step costs about this many sweeps, and one more for every so many coordinates.
_SWEEPS_BEFORE_NEWTON = 40
_COORDINATES_PER_SWEEP = 16
_DAMPING = {np.dtype(np.float32): 1e-5, np.dtype(np.float64): 1e-12}
_STEP_LENGTHS, _EVEN_POWERS = 0.4 ** np.arange(6), np.linspace(0, 1, 6)


class Quadratic:
    """A Hessian, ready to be minimised for any pull and penalty. See `coordinate`."""

    def __init__(self, hessian: Hessian, vector_length: int) -> None:
        self.hessian, self.vector_length = hessian, vector_length
        self.cells = int((hessian.stops - hessian.starts).sum()) + len(hessian.starts)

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
        is_gram = self.hessian.form == GRAM
        stint = 1 + _CELLS_PER_CALL // self.cells
        if is_gram:
            stint = _SWEEPS_BEFORE_NEWTON + len(coef) // _COORDINATES_PER_SWEEP
        done, fall = 0, 0.0
        while True:
            limit = min(max_sweeps, done + stint)
            done, fall, stopped = sweep(
                self.hessian, pull, penalty, stop, coef, image, order, done, limit, fall
            )
            if stopped or done >= max_sweeps:
                return done, fall
            stop_if_abandoned()
            if is_gram and coef.any():
                fall += self._newton_step(coef, pull, penalty, image[:-1])

    def _newton_step(self, coef: Array, pull: Array, penalty: Penalty, image: Array) -> float:
        """Move towards the minimum for the present signs, holding at 0 whatever would cross it."""
        support = np.flatnonzero(coef)
        rows = self.hessian.values.reshape(len(coef), -1)[support]
        matrix, start = rows.take(support, axis=1).astype(np.float64, copy=False), coef[support]
        matrix.flat[:: len(start) + 1] += penalty.l2 + _DAMPING[rows.dtype] * matrix.diagonal()
        slope = (pull - image)[support] - penalty.l1 * np.sign(start) - penalty.l2 * start
        factor, failed = linalg.lapack.dpotrf(matrix.T)
        if failed:
            return 0.0
        direction = linalg.lapack.dpotrs(factor, slope)[0]
        crossing = direction * start < 0
        first_zero = (-start[crossing] / direction[crossing]).min(initial=1.0)
        lengths = first_zero**_EVEN_POWERS
        steps = np.concatenate([_STEP_LENGTHS, lengths])[:, None] * direction
        steps = np.where((start + steps) * start > 0, steps, -start)
        falls = steps @ slope - np.einsum("ij,ij->i", steps @ matrix, steps) / 2
        best = falls.argmax()
        if not falls[best] > 0:
            return 0.0
        coef[support] += steps[best]
        image += steps[best] @ rows
        return float(falls[best])
