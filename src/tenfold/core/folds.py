"""Splitting rows at random, with each class in proportion."""

import math

import numpy as np

from tenfold.core.arrays import Array


def _shuffled_by_stratum(n_rows: int, rng: np.random.Generator, strata: Array | None) -> Array:
    order = rng.permutation(n_rows)
    if strata is None:
        return order
    # NumPy sorts 16-bit keys by radix.
    keys = strata.astype(np.uint16) if strata.max() < 2**16 else strata
    return order[np.argsort(keys[order], kind="stable")]


def hold_out(
    n_rows: int, size: float, rng: np.random.Generator, strata: Array | None = None
) -> tuple[Array, Array]:
    """The rows to keep and the rows to hold out, given their share or, from 1 up, their number.

    Every stratum keeps at least one row.
    """
    n_held = min(int(size) if size >= 1 else math.ceil(size * n_rows - 1e-9), n_rows)
    order = _shuffled_by_stratum(n_rows, rng, strata)
    held = np.zeros(n_rows, bool)
    held[order[(2 * np.arange(n_held) + 1) * n_rows // (2 * n_held)]] = True
    if strata is not None:
        sizes = np.bincount(strata)
        emptied = (np.bincount(strata[held], minlength=len(sizes)) == sizes) & (sizes > 0)
        held[order[np.cumsum(sizes)[emptied] - 1]] = False
    return np.flatnonzero(~held), np.flatnonzero(held)


def deal_folds(
    n_rows: int, n_folds: int, rng: np.random.Generator, strata: Array | None = None
) -> Array:
    """A fold number for each row. Rows are dealt out like cards, one stratum after another."""
    folds = np.empty(n_rows, np.intp)
    folds[_shuffled_by_stratum(n_rows, rng, strata)] = np.arange(n_rows) % n_folds
    return folds
