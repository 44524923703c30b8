"""Synthetic tables: correlated columns, some skewed or with few values, and a noisy target."""

from pathlib import Path

import numpy as np
from scipy import sparse

# Public data is not in the repository. Cases that need this file are listed only if it exists.
DIGITS_FILE = Path(__file__).parents[2] / "shared" / "data" / "mnist_5k.csv.gz"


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


def text(n_rows, n_words, n_classes=0, *, words_per_row=40, seed=0):
    """Sparse rows of length 1 whose words follow Zipf's law, and a noisy target."""
    rng = np.random.default_rng(seed)
    words = (n_words ** rng.random(n_rows * words_per_row)).astype(np.int32) - 1
    starts = np.arange(0, len(words) + 1, words_per_row, dtype=np.int32)
    X = sparse.csr_matrix((np.ones(len(words)), words, starts), (n_rows, n_words))
    X.sum_duplicates()
    X.data = (1 + np.log(X.data)) * np.log(2 + X.indices)
    X.data /= np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1])).repeat(np.diff(X.indptr))
    slopes = rng.standard_normal((n_words, max(n_classes, 1)))
    scores = X @ (8 * slopes * (rng.random(slopes.shape) < 0.2))
    scores -= scores.mean(axis=0)
    if n_classes:
        return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return X, scores[:, 0] + rng.standard_normal(n_rows)


def unscaled(n_rows, n_columns, n_classes=0):
    """`table`, with columns whose units differ a millionfold and whose means dwarf some."""
    X, y = table(n_rows, n_columns, n_classes)
    rng = np.random.default_rng(1)
    return (X + 10 * rng.standard_normal(n_columns)) * 10 ** rng.uniform(-3, 3, n_columns), y


def digits(n_rows, _):
    """The pixels and labels of mnist_5k, shuffled, and repeated to fill the held-out rows."""
    rows = np.random.default_rng(0).permutation(np.loadtxt(DIGITS_FILE, delimiter=",", skiprows=1))
    rows = rows[np.arange(n_rows) % len(rows)]
    return np.ascontiguousarray(rows[:, :-1]), rows[:, -1]
