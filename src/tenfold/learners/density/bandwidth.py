"""Choosing a Parzen bandwidth by leave-one-out likelihood."""

import functools

import numpy as np

from tenfold.core.arrays import Array, read_only
from tenfold.core.moments import column_moments
from tenfold.core.shards import take
from tenfold.learners.density.sums import WindowSums
from tenfold.learners.density.windows import Window

_JUDGES = 2000
_TOLERANCE = 1e-4
# The search starts by doubling, and stops at steps of 2^(1/32), or 2%.
_STEPS = (32, 16, 8, 4, 2, 1)


def best_bandwidth(X: Array, weight: Array | None, sums: WindowSums, kernel: str) -> float:
    """The h that maximises Σ weight log p₋ᵢ(xᵢ), where p₋ᵢ leaves out every copy of xᵢ.

    Were the copies left in, h would shrink to 0. On a large table, i runs over a fixed sample.
    """
    (n, d), spread = X.shape, np.sqrt(column_moments(X, weight).variance.mean())
    if sums.n_distinct < 2:
        return 1.0
    judges = np.random.default_rng(0).choice(n, min(n, _JUDGES), replace=False)
    rows, weight = read_only(X[judges]), take(weight, judges)
    start = spread * n ** (-1 / (d + 4))

    def bandwidth(place: int) -> float:
        return float(start * 2 ** (place / _STEPS[0]))

    @functools.cache
    def likelihood(place: int) -> float:
        window = Window.named(kernel, bandwidth(place))
        logs = sums.log_means(rows, window, _TOLERANCE, leave_out=True)
        return float(np.average(logs, weights=weight)) - window.log_integral(d)

    place = 0
    while likelihood(place) == -np.inf:
        place += _STEPS[0]
    for step in _STEPS:
        for move in (-step, step):
            while likelihood(place + move) > likelihood(place):
                place += move
    return bandwidth(place)
