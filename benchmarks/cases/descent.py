"""Stochastic gradient descent and the linear support vector machine."""

from functools import partial

from benchmarks import data
from benchmarks.case import on_table
from benchmarks.contenders import same_name

_EPOCHS = {"max_iter": 10, "tol": None, "random_state": 0}
regress, classify = same_name("SGDRegressor", **_EPOCHS), same_name("SGDClassifier", **_EPOCHS)
machine = same_name("LinearSVC", random_state=0)
case = partial(on_table, peers=("scikit-learn",), by_error_rate=True)
extra = partial(case, extra=True)

CASES = [
    case("SGD, regress", (300_000, 50), regress),
    case("SGD, classify", (300_000, 50, 2), classify),
    extra("SGD, text", (200_000, 50_000, 2), classify, source=data.text),
    extra("SGD, wide", (2_000, 3_000, 2), classify),
    extra("SGD, unscaled", (100_000, 30, 2), classify, source=data.unscaled),
    extra("SGD, 100 small fits", (100, 10), regress, calls=100),
    case("LinearSVC, dense", (200_000, 50, 2), machine),
    extra("LinearSVC, text", (100_000, 50_000, 2), machine, source=data.text),
    extra("LinearSVC, wide", (600, 3_000, 2), machine),
    extra("LinearSVC, unscaled", (30_000, 30, 2), machine, source=data.unscaled),
    extra("LinearSVC, 100 small fits", (100, 10, 2), machine, calls=100),
]
