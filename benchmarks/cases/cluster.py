"""k-means and agglomerative linkage."""

from functools import partial

import numpy as np

from benchmarks import data
from benchmarks.case import ACCELERATED, HELD_OUT_ROWS, Case, extra, on_table
from benchmarks.contenders import named

LINKERS = ("scikit-learn", "fastcluster")
FLOAT32 = {"dtype": "float32"}


def from_given_centres(n_clusters):
    """30 rounds from the first rows."""

    def work(cls, X, _):
        first = X[:n_clusters]
        centres = first if isinstance(first, np.ndarray) else first.toarray()
        return cls(n_clusters, init=centres, n_init=1, max_iter=30, tol=0).fit(X)

    return {"work": work, "quality": inertia}


def from_scratch(n_clusters, n_fits=1):
    def work(cls, X, _):
        return [cls(n_clusters, random_state=seed).fit(X) for seed in range(n_fits)][-1]

    return {"work": work, "quality": inertia}


def inertia(model, X, _):
    return -model.score(X) / X.shape[0]


def k_means(library):
    return named(library, "KMeans")


def linkage(method, n_fits=1):
    """A function from rows to the heights of their merges."""

    def make(library):
        if library == "fastcluster":
            import fastcluster

            lean = method in ("ward", "single")
            link = fastcluster.linkage_vector if lean else fastcluster.linkage
            return lambda X: link(X, method)[:, 2]
        cls = named(library, "AgglomerativeClustering")
        return lambda X: cls(linkage=method, compute_distances=True).fit(X).distances_

    return {
        "make": make,
        "peers": LINKERS,
        "work": lambda link, X, _: [link(X) for _ in range(n_fits)][-1],
        "quality": lambda heights, *_: heights.mean(),
    }


def duplicated(n_rows, n_columns):
    """Copies of 300 rows."""
    X, y = data.table(300, n_columns)
    copies = np.random.default_rng(0).integers(len(X), size=n_rows)
    return X[copies], y[copies]


def one_row_at_a_time(model, X, _):
    model.fit(X)
    for row in range(len(X)):
        model.predict(X[row : row + 1])
    return model


CASES = [
    on_table(
        "k-means, 64 centres",
        (500_000, 32),
        k_means,
        ACCELERATED,
        data_options=FLOAT32,
        **from_given_centres(64),
    ),
    on_table("Ward linkage", (10_000, 10), **linkage("ward")),
    on_table("single linkage", (15_000, 10), **linkage("single")),
    extra("k-means++, 8 centres", (200_000, 6), k_means, ACCELERATED, **from_scratch(8)),
    extra("k-means, 100 small fits", (150, 4), k_means, ACCELERATED, **from_scratch(3, 100)),
    extra(
        "k-means, duplicates",
        (200_000, 10),
        k_means,
        ACCELERATED,
        source=duplicated,
        **from_scratch(40),
    ),
    extra(
        "k-means, sparse",
        (50_000, 20_000),
        k_means,
        ("scikit-learn",),
        source=data.text,
        **from_given_centres(20),
    ),
    Case(
        "k-means, one row at a time",
        "2,000 calls",
        partial(data.table, 2_000 + HELD_OUT_ROWS, 10),
        lambda library: k_means(library)(random_state=0),
        ACCELERATED,
        work=one_row_at_a_time,
        quality=inertia,
        extra=True,
    ),
    extra("Ward, duplicates", (6_000, 10), source=duplicated, **linkage("ward")),
    extra("Ward, 100 small fits", (100, 4), **linkage("ward", 100)),
    extra("single, duplicates", (10_000, 10), source=duplicated, **linkage("single")),
    extra("average linkage", (6_000, 10), **linkage("average")),
]
if data.DIGITS_FILE.exists():
    CASES += [
        extra(
            "k-means, mnist_5k",
            (5_000, 784),
            k_means,
            ACCELERATED,
            source=data.digits,
            **from_given_centres(10),
        ),
        extra("Ward, mnist_5k", (2_500, 784), source=data.digits, **linkage("ward")),
        extra("single, mnist_5k", (2_500, 784), source=data.digits, **linkage("single")),
    ]
