"""Bounding work by looking at some of the rows."""

import numpy as np

from tenfold.core.arrays import Array


def sample_rows(n_rows: int, most: int) -> Array:
    """Rows in order, and always the same. At random, since a stride could match a cycle."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False, shuffle=False))
