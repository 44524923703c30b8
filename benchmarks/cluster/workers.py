"""Worker processes of one thread each, and a table that they make for themselves."""

import contextlib
import logging
import time

import dask
import dask.array
import distributed
import numpy as np


@contextlib.contextmanager
def workers(n_workers=2, memory_limit="8GB"):
    with (
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def partition(number, n_rows, n_columns):
    """Rows whose last column is the class. Every partition follows the same law."""
    slopes = np.random.default_rng(0).standard_normal(n_columns) * 2 / np.sqrt(n_columns)
    rng = np.random.default_rng([1, number])
    rows = rng.standard_normal((n_rows, n_columns + 1))
    X = rows[:, :-1]
    scores = X @ slopes + 2 * np.sin(2 * X[:, 0]) * X[:, 1]
    rows[:, -1] = scores + rng.logistic(size=n_rows) > 0
    return rows


def held_out(n_columns):
    rows = partition(10**6, 100_000, n_columns)
    return rows[:, :-1], rows[:, -1]


def persisted(n_rows, n_columns, n_partitions):
    """X and y, in the workers' memory."""
    shape = n_rows // n_partitions, n_columns + 1
    rows = dask.array.concatenate(
        dask.array.from_delayed(dask.delayed(partition)(number, shape[0], n_columns), shape, float)
        for number in range(n_partitions)
    )
    both = dask.persist(rows[:, :-1].map_blocks(np.ascontiguousarray), rows[:, -1].copy())
    distributed.wait(both)
    distributed.default_client().rebalance()
    return both


def timed(work):
    """Its result and its seconds."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start
