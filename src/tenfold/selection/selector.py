"""What the feature selectors share."""

from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import get_tags

from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, refuse_dask
from tenfold.core.finite import check_finite
from tenfold.core.shards import row_ranges
from tenfold.core.stored import check_indices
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
        return _take(matrix, columns) if isinstance(matrix, np.ndarray) else matrix[:, columns]


def _take(X: Array, columns: Array) -> Array:
    if not X.flags.c_contiguous:
        return X.T[columns].T
    out = np.empty((len(X), len(columns)), X.dtype)
    spans = [slice(*span) for span in row_ranges(*X.shape)]
    parallel_map(lambda rows: X[rows].take(columns, 1, out[rows], "clip"), spans)
    return out
