"""What the feature selectors share."""

from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import get_tags

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.checks import check_features, refuse_dask
from tenfold.core.finite import check_finite
from tenfold.core.shards import row_ranges
from tenfold.core.stored import check_indices
from tenfold.native.jit import kernel, unsigned
from tenfold.native.threads import parallel_map

_FLOATS = ({"float64"}, {"float32"})


class Selector(SelectorMixin):
    def transform(self, X: Any) -> Any:
        """The chosen columns of X, in their own types."""
        refuse_dask(self, X)
        types = set(X.dtypes) if hasattr(X, "columns") else [getattr(X, "dtype", None)]
        is_plain = {str(each).lower() for each in types} in _FLOATS and "n_features_in_" in vars(
            self
        )
        mask = self._get_support_mask() if is_plain else []
        if not len(columns := np.flatnonzero(mask)) or len(mask) != self.n_features_in_:
            check_indices(X)
            return super().transform(X)
        matrix = check_features(self, X, reset=False, sparse=True)
        try:
            check_finite(matrix)
        except ValueError:
            if not get_tags(self).input_tags.allow_nan:
                raise
        return (
            _take(matrix, columns)
            if isinstance(matrix, np.ndarray)
            else _take_stored(matrix, columns)
        )


def _take(X: Array, columns: Array) -> Array:
    if not X.flags.c_contiguous:
        return X.T[columns].T
    out = np.empty((len(X), len(columns)), X.dtype)
    spans = [slice(*span) for span in row_ranges(*X.shape)]
    parallel_map(lambda rows: X[rows].take(columns, 1, out[rows], "clip"), spans)
    return out


def _take_stored(X: Matrix, columns: Array) -> Matrix:
    places = np.full(X.shape[1], -1, X.indices.dtype)
    places[columns] = np.arange(len(columns))
    kept = np.empty_like(X.data), np.empty_like(X.indices), np.zeros_like(X.indptr)
    count = _keep_entries(read_only(X.data), read_only(X.indices), X.indptr, places, *kept)
    for entries in kept[:2]:
        entries.resize(count, refcheck=False)
    return type(X)(kept, (X.shape[0], len(columns)))


@kernel
def _keep_entries(
    values: Array,
    columns: Array,
    starts: Array,
    places: Array,
    kept_values: Array,
    kept_columns: Array,
    kept_starts: Array,
) -> int:
    """Every entry is written, and then overwritten unless it is kept: a branch would be slower."""
    count = 0
    for row in range(len(starts) - 1):
        for entry in range(unsigned(starts[row]), unsigned(starts[row + 1])):
            place = places[unsigned(columns[entry])]
            kept_values[unsigned(count)], kept_columns[unsigned(count)] = values[entry], place
            count += place >= 0
        kept_starts[row + 1] = count
    return count
