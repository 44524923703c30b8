"""Synthetic tables: correlated columns, some skewed or with few values, and a noisy target."""

import numpy as np


def table(n_rows, n_columns, n_classes=0, *, n_categorical=0, dtype="float64", seed=0):
    """X and y. The last `n_categorical` columns hold category codes."""
    rng = np.random.default_rng(seed)
    n_outputs = max(n_classes, 1)
    mixing = 0.4 * rng.standard_normal((8, n_columns))
    slopes = 1.5 * rng.standard_normal((n_columns, n_outputs)) / np.sqrt(n_columns)
    X = rng.standard_normal((n_rows, n_columns)) + rng.standard_normal((n_rows, 8)) @ mixing
    X[:, ::5] = np.exp(0.6 * X[:, ::5])
    X[:, 3::10] = np.round(X[:, 3::10])
    numeric = slice(n_columns - n_categorical)
    scores = (X[:, numeric] - X[:, numeric].mean(axis=0)) @ slopes[numeric]
    scores += np.sin(2 * X[:, 1:2]) * X[:, 2:3] * rng.standard_normal(n_outputs)
    for column in range(n_columns - n_categorical, n_columns):
        n_levels = rng.integers(3, 60)
        codes = (n_levels * rng.random(n_rows) ** 2).astype(int)
        X[:, column] = codes
        scores += 0.4 * rng.standard_normal((n_levels, n_outputs))[codes]
    if n_classes:
        return X.astype(dtype), (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return X.astype(dtype), scores[:, 0] + rng.standard_normal(n_rows)


def scores(n_rows, seed=0):
    """A classifier's scores, as one column, and the true classes."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n_rows) < 0.3).astype(np.int64)
    return (y + rng.standard_normal(n_rows))[:, None], y
