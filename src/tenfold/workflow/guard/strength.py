"""How much of the target each column explains by itself."""

import numpy as np
from scipy.special import xlogy

from tenfold.core.arrays import Array
from tenfold.table.types import Column
from tenfold.workflow.rows import LabelledRows

_MOST_BINS = 32


def strengths(rows: LabelledRows) -> dict[str, float]:
    """For each column, strongest first, the share of the baseline's loss that it removes."""
    y = rows.y if rows.n_classes else _ranks(rows.y)
    found = {
        name: explained(_bins(column), y, rows.n_classes)
        for name, column in rows.features.columns.items()
    }
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def explained(codes: Array, y: Array, n_classes: int) -> float:
    """The share of the loss that goes when each row is predicted by the others with its code."""
    n_others = np.bincount(codes)[codes] - 1
    if not n_classes:
        y = y - y.mean()
        predicted = (np.bincount(codes, y)[codes] - y) / (n_others + 0.5)
        return 1 - float(np.sum((y - predicted) ** 2) / (np.sum(y**2) or np.inf))
    shares, cells = np.bincount(y) / len(y), codes * n_classes + y
    predicted = (np.bincount(cells)[cells] - 1 + shares[y] / 2) / (n_others + 0.5)
    return 1 - float(np.mean(np.log(predicted)) / (xlogy(shares, shares).sum() or -np.inf))


def _ranks(values: Array) -> Array:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[codes]


def _bins(column: Column) -> Array:
    """Labels as they are, and numbers in quantiles. Blanks are a bin of their own."""
    n_rows = len(column.values)
    n_bins = min(_MOST_BINS, max(2, int(n_rows**0.5)))
    _, codes, counts = np.unique(column.values, return_inverse=True, return_counts=True)
    if column.levels is not None or len(counts) <= n_bins:
        return codes
    bins = ((np.cumsum(counts) - counts / 2) * n_bins / n_rows).astype(np.intp)
    return np.where(column.blanks, n_bins, bins[codes])
