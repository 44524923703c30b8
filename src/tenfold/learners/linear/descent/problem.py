"""The parameters that all kinds of descent share."""

import math
from typing import Any

from tenfold.core import params
from tenfold.learners.linear.coordinate import Penalty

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


def penalty_of(model: Any) -> Penalty:
    share = {"l1": 1.0, "elasticnet": model.l1_ratio}.get(model.penalty, 0.0)
    if share is None:
        raise ValueError("l1_ratio must be set when penalty is 'elasticnet'.")
    alpha = 0.0 if model.penalty is None else model.alpha
    return Penalty(float(alpha * share), float(alpha * (1 - share)))


def round_down(rate: float) -> float:
    """A rate to suggest, with one significant digit."""
    if not 0 < rate < math.inf:
        return rate
    unit = 10.0 ** math.floor(math.log10(rate))
    return float(f"{math.floor(rate / unit) * unit:.0e}")
