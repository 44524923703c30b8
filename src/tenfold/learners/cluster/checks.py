"""Refusals that the clusterers share."""

import numpy as np

from tenfold.core.arrays import Matrix
from tenfold.core.checks import refuse_non_finite
from tenfold.core.errors import InputError


def refuse_too_few_rows(n_rows: int, n_clusters: int) -> None:
    if n_clusters > n_rows:
        raise InputError(
            f"There are more clusters than rows: n_clusters={n_clusters} and n_samples={n_rows}. "
            "Lower n_clusters."
        )


def refuse_overflow(X: Matrix, distance: float) -> None:
    """Raise if a distance, or a sum of them, that was computed from all of X is not finite."""
    if not np.isfinite(distance):
        refuse_non_finite(X, distance)
        raise InputError(f"The distances between rows overflow {X.dtype}. Scale X down.")
