"""Polynomial features, splines, the scaler on other shapes, and the scores that select columns."""

from functools import partial

import numpy as np

from benchmarks import data
from benchmarks.case import extra, on_table
from benchmarks.contenders import named, same_name

PEERS = ("scikit-learn",)
FLOAT32 = {"dtype": "float32"}
polynomial, splines = (
    partial(same_name, "PolynomialFeatures"),
    partial(same_name, "SplineTransformer"),
)
scaler = partial(same_name, "StandardScaler")
transform = partial(extra, peers=PEERS, job="transform")


def score(name, variant, shape, settings=None, **options):
    return extra(
        f"{name}{variant and ', '}{variant}",
        shape,
        lambda library: partial(named(library, name), **settings or {}),
        PEERS,
        job="metric",
        work=lambda function, X, y: function(X, y),
        quality=lambda result, *_: np.nanmean(np.atleast_2d(result)[0]),
        **options,
    )


CASES = [
    on_table("polynomial features", (200_000, 30), polynomial(), PEERS, job="transform"),
    on_table("splines", (200_000, 20), splines(), PEERS, job="transform"),
    transform(
        "polynomial, cubic float32", (300_000, 8), polynomial(degree=3), data_options=FLOAT32
    ),
    transform("polynomial, text", (20_000, 20_000), polynomial(), source=data.text),
    transform(
        "spline, quantiles, pandas",
        (100_000, 10),
        splines(n_knots=12, knots="quantile"),
        container="pandas",
    ),
    transform("scaler, wide", (500, 20_000), scaler()),
    transform("scaler, float32", (1_000_000, 12), scaler(), data_options=FLOAT32),
    transform("scaler, pandas", (400_000, 40), scaler(), container="pandas"),
    transform("scaler, text", (200_000, 50_000), scaler(with_mean=False), source=data.text),
    score("f_classif", "", (300_000, 50, 3)),
    score("f_classif", "text", (200_000, 50_000, 4), source=data.text),
    score("f_regression", "pandas", (300_000, 50), container="pandas"),
    score("f_regression", "wide", (500, 20_000)),
    score("mutual_info_classif", "", (20_000, 20, 3), {"random_state": 0}),
    score("mutual_info_regression", "", (20_000, 20), {"random_state": 0}),
]
