"""The guard's work is bounded by looking at a sample of the training rows."""

import numpy as np

from tenfold.core.arrays import Array


def sample_rows(n_rows: int, size: int, seed: int, classes: Array | None = None) -> Array:
    """About `size` rows, in order. A rare class keeps enough of its rows to be judged."""
    if n_rows <= size:
        return np.arange(n_rows)
    share = np.array(size / n_rows)
    if classes is not None:
        counts = np.maximum(np.bincount(classes), 1)
        share = np.maximum(share, size / 10 / len(counts) / counts)[classes]
    return np.flatnonzero(np.random.default_rng([seed, 3]).random(n_rows) < share)
