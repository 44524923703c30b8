"""What passes between the client and the workers in each round, and what follows from it."""

import dataclasses
import warnings

import numpy as np

import tenfold
from benchmarks.cluster.workers import persisted, timed, workers
from benchmarks.contenders import booster
from tenfold.remote import holdings

N_COLUMNS, SIZES = 40, (400_000, 4_000_000)
# The cluster of the estimate: one thread for each worker, and one link into the client.
ROWS, WORKERS, LINK_BYTES_PER_SECOND = 10**9, 100, 10e9 / 8


def per_round(model, rounds, X, y):
    """Seconds, trips, and bytes sent and received: the difference between two lengths of run."""
    totals = []
    for each in rounds:
        before = dataclasses.astuple(holdings.traffic)
        fitted, seconds = timed(lambda each=each: model.set_params(max_iter=each).fit(X, y))
        passed = np.subtract(dataclasses.astuple(holdings.traffic), before)
        totals.append([np.max(fitted.n_iter_), seconds, *passed])
    n_rounds, *differences = np.subtract(totals[1], totals[0])
    return np.divide(differences, n_rounds)


def estimate(small, large):
    """Work grows with a worker's rows. The client's part and the bytes grow with the workers."""
    per_row = (large[0] - small[0]) / ((SIZES[1] - SIZES[0]) / 2)
    fixed = max(small[0] - per_row * SIZES[0] / 2, 0)
    work = per_row * ROWS / WORKERS
    return work, (fixed + (large[2] + large[3]) / LINK_BYTES_PER_SECOND) * WORKERS / 2


def main():
    jobs = {
        "Boosting": (booster()("tenfold"), (10, 60)),
        "Logistic regression": (tenfold.LogisticRegression(tol=0), (2, 8)),
    }
    found = {name: [] for name in jobs}
    with workers(), warnings.catch_warnings(action="ignore"):
        for n_rows in SIZES:
            X, y = persisted(n_rows, N_COLUMNS, 8)
            for name, (model, rounds) in jobs.items():
                model.set_params(max_iter=2).fit(X, y)
                found[name].append(per_round(model, rounds, X, y))
    print("| A round of | Rows | Seconds | Trips | kB to each worker | kB from each |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, sizes in found.items():
        for n_rows, (seconds, trips, sent, received) in zip(SIZES, sizes, strict=True):
            print(
                f"| {name} | {n_rows:,} | {seconds:.3f} | {trips:.1f} | {sent / 2e3:.1f} | "
                f"{received / 2e3:.1f} |"
            )
    print(f"\nAn estimate for {WORKERS} workers and {ROWS:,} rows:")
    for name, sizes in found.items():
        work, talk = estimate(*sizes)
        print(f"  {name}: {work:.2f} s of work and {talk:.2f} s of messages in each round")
