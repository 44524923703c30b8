"""Turning held-out scores into honest probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.losses import BinaryLogLoss, CrossEntropy
from tenfold.core.optimisers import quasi_newton

_FEWEST_ROWS, _MOST_CELLS, _MOST_STEPS = 100, 100_000, 8
_PULL = 2.0
_LEAST_PROBABILITY = 1e-12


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


@dataclass(frozen=True)
class Calibration:
    """p ∝ p^sharpness: above 1 for a model that is too timid, and below for one too sure."""

    sharpness: float = 1.0

    @classmethod
    def learn(cls, probabilities: Array, classes: Array, weight: Array | None) -> Self:
        """The likeliest for held-out rows, drawn towards 1. Too few rows leave it at 1."""
        if len(classes) < _FEWEST_ROWS:
            return cls()
        rows = slice(None, None, probabilities.size // _MOST_CELLS + 1)
        logs, classes = _logs(probabilities[rows]), classes[rows]
        weight = np.ones(len(classes)) if weight is None else weight[rows] / weight.mean()
        # Half an imagined row of no class in particular keeps a flawless model from certainty.
        doubt = 0.5 / len(classes)
        observed = (1 - doubt) * logs[classes, np.arange(len(classes))] + doubt * logs.mean(axis=0)
        sharpness, loss = 1.0, CrossEntropy(len(logs))
        for _ in range(_MOST_STEPS):
            weighted = loss.predictions(sharpness * logs).T * logs
            expected = weighted.sum(axis=0)
            variance = np.einsum("ki,ki->i", weighted, logs) - expected**2
            slope = weight @ (expected - observed) + _PULL * (sharpness - 1)
            step = np.clip(slope / (weight @ variance + _PULL), -sharpness, sharpness / 2)
            sharpness -= float(step)
            if abs(step) < 0.03 * sharpness:
                break
        return cls(sharpness)

    def apply(self, probabilities: Array) -> Array:
        if self.sharpness == 1:
            return probabilities
        logs = _logs(probabilities)
        return CrossEntropy(len(logs)).predictions(self.sharpness * logs)


def _logs(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities.T, _LEAST_PROBABILITY, order="C", dtype=np.float64))
