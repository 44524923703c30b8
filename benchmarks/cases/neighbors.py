"""Nearest neighbours. The work is a fit and a search; the quality is the mean distance found."""

from functools import partial

import numpy as np

from benchmarks import data
from benchmarks.case import ACCELERATED, HELD_OUT_ROWS, Case
from benchmarks.contenders import same_name


def duplicates(n_rows, width):
    X, y = data.table(100, width)
    drawn = np.random.default_rng(0).integers(len(X), size=n_rows)
    return X[drawn], y[drawn]


def search(name, n_rows, width, n_queries, source=data.table, singly=False, **options):
    def work(model, X, _):
        cut = len(X) * n_rows // (n_rows + n_queries)
        model.fit(X[:cut])
        if singly:
            return np.vstack([model.kneighbors(row[None])[0] for row in X[cut:]])
        return model.kneighbors(X[cut:])[0]

    return Case(
        f"Neighbours, {name}",
        f"{n_rows:,} × {width}, {n_queries:,} queries",
        partial(source, n_rows + n_queries + HELD_OUT_ROWS, width),
        same_name("NearestNeighbors", n_neighbors=10),
        ACCELERATED,
        job="predict",
        work=work,
        quality=lambda distances, *_: 1 + distances.mean(dtype=np.float64),
        **options,
    )


CASES = [
    search("3 dimensions", 500_000, 3, 300_000),
    search("32 dimensions", 100_000, 32, 5_000, partial(data.table, dtype="float32")),
    search("one query at a time", 20_000, 16, 300, singly=True, extra=True),
    search("duplicates", 100_000, 3, 20_000, duplicates, extra=True),
]
if data.DIGITS_FILE.exists():
    CASES.append(search("784 dimensions", 4_000, 784, 1_000, data.digits, extra=True))
