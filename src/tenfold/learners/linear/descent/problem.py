"""What descent minimises, and the words for a learning rate that fails."""

import math
from typing import Any, NamedTuple

import numpy as np

from tenfold.core import params
from tenfold.core.arrays import Array

RULES = {
    "penalty": params.one_of("l2", "l1", "elasticnet", None),
    "alpha": params.NON_NEGATIVE,
    "l1_ratio": params.number(0, 1, "[]") | params.NONE,
    "fit_intercept": params.FLAG,
    "max_iter": params.integer(1),
    "tol": params.NON_NEGATIVE | params.NONE,
    "power_t": params.NON_NEGATIVE,
    "n_iter_no_change": params.integer(1),
    "shuffle": params.FLAG,
    "random_state": params.SEED,
}
# A loss this many times that of a model which has learnt nothing will not come back.
BLOWN_UP = 1e6


class Penalty(NamedTuple):
    """l1 ‖β‖₁ + l2 ‖β‖² / 2."""

    l1: float
    l2: float

    @classmethod
    def of(cls, model: Any) -> "Penalty":
        share = {"l1": 1.0, "elasticnet": model.l1_ratio}.get(model.penalty, 0.0)
        if share is None:
            raise ValueError("l1_ratio must be set when penalty is 'elasticnet'.")
        alpha = 0.0 if model.penalty is None else model.alpha
        return cls(float(alpha * share), float(alpha * (1 - share)))

    def __call__(self, coef: Array) -> float:
        absolute = np.abs(coef).sum() if self.l1 else 0.0
        return float(self.l1 * absolute + self.l2 * np.square(coef).sum() / 2)


def round_down(rate: float) -> float:
    """A rate to suggest, with one significant digit."""
    if not 0 < rate < math.inf:
        return rate
    unit = 10.0 ** math.floor(math.log10(rate))
    return float(f"{math.floor(rate / unit) * unit:.0e}")
