"""Each column as its values' ranks, so that one sort serves all nodes, trees and rounds."""

from typing import NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.shards import row_ranges
from tenfold.learners.trees.edges import bin_is_full, count_gaps
from tenfold.learners.trees.layout import LARGEST
from tenfold.native.jit import kernel, unsigned
from tenfold.native.threads import parallel_map

_SORT_COST = 16


class Coded(NamedTuple):
    """Code 0 is a blank. A number's code rises with it, and a category's is its own plus one."""

    codes: Array  # (features, rows)
    n_codes: Array  # for each feature, with the blank's
    is_categorical: Array
    # X in any order, as values[row * row_stride + feature * feature_stride]
    values: Array
    row_stride: int
    feature_stride: int

    @property
    def most_categories(self) -> int:
        """With the blank."""
        return int((self.n_codes * self.is_categorical).max())

    @classmethod
    def build(cls, X: Array, n_categories: Array, max_bins: int | None) -> Self:
        """With `max_bins`, neighbouring values of a column that has more share a code.

        One bin, which only tells the blanks apart, takes no sort.
        """
        n_rows, n_features = X.shape
        limit = min(max_bins or n_rows, n_rows)
        small = max(limit, n_categories.max()) < 2**16
        codes = np.empty((n_features, n_rows), np.uint16 if small else np.uint32)
        n_codes = n_categories + 1

        def code(features: tuple[int, int]) -> None:
            for feature in range(*features):
                column = X[:, feature].astype(np.float64)
                blank = np.isnan(column)
                if n_categories[feature]:
                    codes[feature] = np.where(blank, 0, column + 1)
                    continue
                if limit == 1:
                    codes[feature], n_codes[feature] = ~blank, 2
                    continue
                # NumPy's quickest sort cannot handle NaN, and infinity is left free for it.
                np.minimum(column, LARGEST, out=column)[blank] = np.inf
                order = column.argsort()
                n_known = n_rows - int(np.count_nonzero(blank))
                codes[feature] = 0
                n_codes[feature] = _rank(column[order[:n_known]], order, limit, codes[feature])

        parallel_map(code, row_ranges(n_features, _SORT_COST * n_rows))
        strides = (n_features, 1) if X.flags.c_contiguous else (1, n_rows)
        return cls(codes, n_codes, n_categories > 0, X.ravel("K"), *strides)


@kernel
def _rank(ordered: Array, rows: Array, limit: int, codes: Array) -> int:
    """Give each row its bin's code. Returns the number of codes."""
    gaps_left, code, start = count_gaps(ordered), 1, 0
    for position in range(len(ordered)):
        if position > 0 and ordered[position] > ordered[position - 1]:
            if bin_is_full(position - start, len(ordered) - start, gaps_left, limit - code + 1):
                code, start = code + 1, position
            gaps_left -= 1
        codes[unsigned(rows[position])] = code
    return code + 1
