"""The search on one worker and on two."""

import time

import pandas as pd

import tenfold
from benchmarks import data
from benchmarks.cluster.workers import timed, workers


def fit_table(n_rows, n_columns, n_classes=0):
    X, y = data.table(n_rows, n_columns, n_classes)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)

    def search(client):
        """Up to the refit. One thread here, so that the second core is the second worker's."""
        began, ended = [], []

        def note(step, _):
            marks = began if step.startswith("Cross-validating") else ended if began else []
            marks.append(time.perf_counter())

        tenfold.fit(table, "y", scheduler=client, threads=1, progress=note)
        return ended[0] - began[0]

    return search


def grid():
    X, y = data.table(20_000, 30, 2)
    model = tenfold.HistGradientBoostingClassifier(early_stopping=False)
    settings = {"learning_rate": [0.03, 0.1, 0.3], "max_leaf_nodes": [15, 31, 63]}
    search = tenfold.GridSearchCV(model, settings, refit=False)
    return lambda _: timed(lambda: search.fit(X, y))[1]


def main():
    jobs = {
        "`GridSearchCV`, 9 boosters on 20,000 × 30": grid(),
        "`fit`, 3,000 × 20, 4 classes": fit_table(3_000, 20, 4),
        "`fit`, 40,000 × 25": fit_table(40_000, 25),
    }
    seconds = {name: [] for name in jobs}
    for n_workers in (1, 2):
        with workers(n_workers) as client:
            for name, job in jobs.items():
                # The first run also imports, and loads the kernels.
                seconds[name].append(min(job(client) for _ in range(2)))
    print("| Search | One worker, s | Two, s | Ratio |\n|---|--:|--:|--:|")
    for name, (one, two) in seconds.items():
        print(f"| {name} | {one:.1f} | {two:.1f} | {one / two:.2f}× |")
