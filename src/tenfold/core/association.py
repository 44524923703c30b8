"""How much of a target a single column explains, whatever the shape of their relation."""

import numpy as np
from scipy.special import xlogy

from tenfold.core.arrays import Array

_MOST_BINS = 32


def explained(codes: Array, y: Array, n_classes: int = 0) -> float:
    """The share of the loss that goes when each row is predicted by the others with its code."""
    n_others = np.bincount(codes)[codes] - 1
    if not n_classes:
        y = y - y.mean()
        predicted = (np.bincount(codes, y)[codes] - y) / (n_others + 0.5)
        return 1 - float(np.sum((y - predicted) ** 2) / (np.sum(y**2) or np.inf))
    shares, cells = np.bincount(y) / len(y), codes * n_classes + y
    predicted = (np.bincount(cells)[cells] - 1 + shares[y] / 2) / (n_others + 0.5)
    return 1 - float(np.mean(np.log(predicted)) / (xlogy(shares, shares).sum() or -np.inf))


def bins_of(values: Array) -> Array:
    """Integers, which stand for labels, as they are; floats in quantiles, with a bin for NaN."""
    n_rows = len(values)
    n_bins = min(_MOST_BINS, max(2, int(n_rows**0.5)))
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if values.dtype.kind != "f" or len(counts) <= n_bins:
        return codes
    bins = ((np.cumsum(counts) - counts / 2) * n_bins / n_rows).astype(np.intp)
    return np.where(np.isnan(values), n_bins, bins[codes])
