"""Turning held-out scores into honest probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.losses import BinaryLogLoss
from tenfold.core.optimisers import quasi_newton


def fit_sigmoid(scores: Array, positive: Array, weight: Array) -> tuple[float, float]:
    """The slope and the intercept that turn scores into log odds (Platt, 1999).

    Each class's target is shrunk by one imagined row, so separable scores give a finite slope.
    """
    n_positive = np.count_nonzero(positive)
    n_negative = len(scores) - n_positive
    targets = np.where(positive, 1 - 1 / (n_positive + 2), 1 / (n_negative + 2))
    centre, spread = scores.mean(), scores.std() or 1.0
    design = np.stack([(scores - centre) / spread, np.ones(len(scores))])
    objective = _Sigmoid(design, targets, weight / weight.sum())
    slope, intercept = quasi_newton(objective, np.zeros(2), tol=1e-6, max_iter=100).point
    return float(slope / spread), float(intercept - slope * centre / spread)


@dataclass
class _Sigmoid:
    design: Array
    targets: Array
    weight: Array

    def evaluate(self, point: Array) -> tuple[float, Array]:
        raw, gradient, _ = self._derivatives(point)
        return BinaryLogLoss().total(self.targets, raw, self.weight), self.design @ gradient[0]

    def inverse_curvature(self, point: Array) -> Callable[[Array], Array]:
        hessian = (self.design * self._derivatives(point)[2]) @ self.design.T
        return np.linalg.inv(hessian + 1e-10 * np.eye(2)).dot

    def _derivatives(self, point: Array) -> tuple[Array, Array, Array]:
        raw = point[None] @ self.design
        gradient, hessian = np.empty_like(raw), np.empty_like(raw)
        BinaryLogLoss().weighted_derivatives(self.targets, raw, self.weight, gradient, hessian)
        return raw, gradient, hessian
