"""A table of more than three times the workers' memory."""

import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import dask.dataframe
import pandas as pd
import polars as pl

import tenfold
from benchmarks.cluster.workers import held_out, partition, timed, workers
from tenfold.metrics import log_loss

N_FILES, FILE_ROWS, N_COLUMNS, LIMIT = 320, 50_000, 50, 10**9
NAMES = [f"x{column}" for column in range(N_COLUMNS)]


def estimator(model, folder, _):
    table = dask.dataframe.read_parquet(folder)
    return model.fit(table[NAMES], table["y"])


def workflow(_, folder, client):
    return tenfold.fit(folder, "y", models="linear", scheduler=client).model


JOBS = {
    "`LogisticRegression`": (estimator, tenfold.LogisticRegression()),
    "`HistGradientBoostingClassifier`, 20 rounds": (
        estimator,
        tenfold.HistGradientBoostingClassifier(max_iter=20, early_stopping=False),
    ),
    "`tenfold fit --models linear`": (workflow, None),
}


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def measure(name, folder):
    train, model = JOBS[name]
    with workers(2, LIMIT) as client:
        before = set(client.nthreads())
        model, seconds = timed(lambda: train(model, folder, client))
        peaks = client.run(peak_megabytes)
    X, y = held_out(N_COLUMNS)
    own, loss = peak_megabytes(), log_loss(y, model.predict_proba(pd.DataFrame(X, columns=NAMES)))
    return (
        f"| {name} | {seconds:.0f} | {loss:.4f} | {', '.join(f'{p:.0f}' for p in peaks.values())} "
        f"| {own:.0f} | {len(before - peaks.keys())} |"
    )


def write(folder):
    for number in range(N_FILES):
        rows = pl.from_numpy(partition(number, FILE_ROWS, N_COLUMNS), [*NAMES, "y"])
        rows.write_parquet(Path(folder, f"{number}.parquet"), compression="uncompressed")


def in_own_process(function, *arguments):
    """So that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    n_rows = N_FILES * FILE_ROWS
    size = 8 * n_rows * N_COLUMNS / 1e9
    print(f"{n_rows:,} × {N_COLUMNS}, or {size:.1f} GB; two workers of {LIMIT / 1e9:.0f} GB\n")
    print("| Job | Seconds | Log loss | Workers' peak MB | Client's peak MB | Workers lost |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        in_own_process(write, folder)
        for name in JOBS:
            print(in_own_process(measure, name, folder), flush=True)
