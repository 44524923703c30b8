"""Kernel machines."""

from benchmarks import data
from benchmarks.case import ACCELERATED, extra, on_table
from benchmarks.contenders import same_name

svc, svr = same_name("SVC"), same_name("SVR")
by_rate = {"by_error_rate": True}

CASES = [
    on_table("SVC, fit", (15_000, 20, 2), svc, ACCELERATED, **by_rate),
    on_table(
        "SVC, predict", (30_000, 20, 2), svc, ACCELERATED, job="predict", fit_rows=15_000, **by_rate
    ),
    on_table("SVR", (10_000, 20), svr, ACCELERATED),
    extra("SVC, many classes", (8_000, 16, 12), svc, ACCELERATED, **by_rate),
    extra("SVC, wide", (1_000, 3_000, 2), svc, ACCELERATED, **by_rate),
    extra("SVC, text", (3_000, 20_000, 2), svc, ACCELERATED, source=data.text, **by_rate),
    extra("SVC, unscaled", (6_000, 12, 2), svc, ACCELERATED, source=data.unscaled, **by_rate),
    extra("SVC, 100 small fits", (150, 8, 3), svc, ACCELERATED, calls=100, **by_rate),
    extra(
        "SVC, linear kernel",
        (2_000, 30, 2),
        same_name("SVC", kernel="linear"),
        ACCELERATED,
        **by_rate,
    ),
]
