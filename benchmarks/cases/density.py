"""Kernel density. Its quality is the mean of |log density|, which every library should share."""

import numpy as np

from benchmarks import data
from benchmarks.case import extra, on_table
from benchmarks.contenders import same_name

PEERS = ("scikit-learn",)


def density(**settings):
    return same_name("KernelDensity", **settings)


def scoring(n_queries, *, one_by_one=False):
    """Fit to every row, and score the first few."""

    def work(model, X, _):
        model.fit(X)
        batches = X[:n_queries, None] if one_by_one else [X[:n_queries]]
        return np.concatenate([model.score_samples(batch) for batch in batches])

    return {"work": work, "quality": lambda logs, *_: abs(logs).mean()}


def first_columns(n_rows, n_columns):
    X, y = data.table(n_rows, 4)
    return X[:, :n_columns].copy(), y


def rounded(n_rows, n_columns):
    X, y = data.table(n_rows, n_columns)
    return X.round(), y


CASES = [
    on_table("Kernel density", (10_000, 4), density(), PEERS, **scoring(2_000)),
    extra(
        "Parzen, narrow Gaussian",
        (200_000, 2),
        density(bandwidth=0.02, rtol=1e-7),
        PEERS,
        source=first_columns,
        **scoring(2_000),
    ),
    extra(
        "Parzen, narrow Epanechnikov",
        (200_000, 3),
        density(kernel="epanechnikov", bandwidth=0.1),
        PEERS,
        **scoring(20_000),
    ),
    extra(
        "Parzen, wide tophat",
        (50_000, 1),
        density(kernel="tophat"),
        PEERS,
        source=first_columns,
        **scoring(500),
    ),
    extra("Parzen, wide table", (5_000, 784), density(bandwidth=10), PEERS, **scoring(300)),
    extra(
        "Parzen, one query at a time",
        (10_000, 4),
        density(),
        PEERS,
        **scoring(1_000, one_by_one=True),
    ),
    extra("Parzen, duplicates", (100_000, 3), density(), PEERS, source=rounded, **scoring(300)),
    extra("Parzen, small table", (100, 4), density(), PEERS, **scoring(100)),
]
