"""Least squares, logistic regression, the scaler and ROC AUC."""

from functools import partial

from benchmarks import data
from benchmarks.case import ACCELERATED, HELD_OUT_ROWS, Case, extra, on_table
from benchmarks.contenders import named, same_name

least_squares, ridge = same_name("LinearRegression"), same_name("Ridge")
logistic = same_name("LogisticRegression")

CASES = [
    on_table("least squares", (400_000, 250), least_squares, ACCELERATED),
    on_table("ridge", (400_000, 250), ridge, ACCELERATED),
    on_table("logistic, 2 classes", (500_000, 100, 2), logistic, ACCELERATED),
    on_table("logistic, 10 classes", (80_000, 100, 10), logistic, ACCELERATED),
    Case(
        "ROC AUC",
        "5,000,000",
        partial(data.scores, 5_000_000 + HELD_OUT_ROWS),
        lambda library: named(library, "roc_auc_score"),
        ACCELERATED,
        job="metric",
    ),
    on_table(
        "standard scaler",
        (1_000_000, 50),
        same_name("StandardScaler"),
        ("scikit-learn",),
        job="transform",
    ),
    extra("least squares, pandas", (150_000, 60), least_squares, ACCELERATED, container="pandas"),
    extra("ridge, float32", (250_000, 130), ridge, ACCELERATED, data_options={"dtype": "float32"}),
    extra("ridge, 100 small fits", (700, 15), ridge, ACCELERATED, calls=100),
    extra("logistic, pandas", (40_000, 25, 4), logistic, ACCELERATED, container="pandas"),
    extra(
        "logistic, float32",
        (150_000, 300, 2),
        logistic,
        ACCELERATED,
        data_options={"dtype": "float32"},
    ),
]
