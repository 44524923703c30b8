"""The mutual information between a target and each column of a table, spread over threads."""

from collections.abc import Callable

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.labels import encode_classes, encode_labels
from tenfold.core.shards import row_ranges
from tenfold.native.threads import parallel_map, stop_if_abandoned
from tenfold.selection.mutual_information import NeighbourEstimates, discrete, discrete_sparse

_JITTER = 1e-10
# A value's part in an estimate takes about as long as reading this many cells.
_CELLS_PER_VALUE = 32
# On shorter columns, threads spend their time waiting for the interpreter.
_FEWEST_THREADED_ROWS = 1000


class ColumnInformation:
    """X is dense, or CSC without stored zeros. Noise is drawn in the order of scikit-learn's."""

    def __init__(self, X: Matrix, is_discrete: Array, k: int, rng: np.random.RandomState) -> None:
        self._X, self._is_discrete, self._rng = X, is_discrete, rng
        self._estimates = NeighbourEstimates(X.shape[0], k)
        self._noise = rng.standard_normal((X.shape[0], np.count_nonzero(~is_discrete)))
        self._noise_columns = np.cumsum(~is_discrete) - 1

    def about_classes(self, y: Array) -> Array:
        X, codes = self._X, encode_classes(y)[1]
        sizes = np.bincount(codes)
        if not isinstance(X, np.ndarray):
            spans = _spans_of_equal_entries(X)
            parts = parallel_map(lambda span: discrete_sparse(X[:, span], codes, sizes), spans)
            return np.concatenate(parts)

        def score(column: int) -> float:
            x = self._column(column)
            if self._is_discrete[column]:
                return discrete(x, codes, sizes)
            order = x.argsort()
            return self._estimates.mixed(x[order], codes[order])

        return self._each_column(score)

    def about_values(self, y: Array) -> Array:
        y = _jittered(y, self._rng.standard_normal(len(y)))
        order = y.argsort()
        ordered = y[order]

        def score(column: int) -> float:
            x = self._column(column)
            if self._is_discrete[column]:
                return self._estimates.mixed(ordered, encode_labels(x)[1][order])
            return self._estimates.continuous(x, y, order)

        return self._each_column(score)

    def _column(self, column: int) -> Array:
        """A discrete column as labels, or a continuous one as jittered values."""
        X = self._X
        if not isinstance(X, np.ndarray):
            codes, stored = np.zeros(X.shape[0], np.intp), slice(*X.indptr[column : column + 2])
            codes[X.indices[stored]] = 1 + encode_labels(X.data[stored])[1]
            return codes
        x = X[:, column].astype(np.float64)
        if self._is_discrete[column]:
            return x
        return _jittered(x, self._noise[:, self._noise_columns[column]])

    def _each_column(self, score: Callable[[int], float]) -> Array:
        n_rows, n_columns = self._X.shape
        scores = np.empty(n_columns)

        def fill(span: tuple[int, int]) -> None:
            for column in range(*span):
                stop_if_abandoned()
                scores[column] = score(column)

        cells = _CELLS_PER_VALUE * n_rows if n_rows >= _FEWEST_THREADED_ROWS else 0
        parallel_map(fill, row_ranges(n_columns, cells))
        return scores


def _jittered(values: Array, noise: Array) -> Array:
    """Values in units of their standard deviation, with enough of the noise to break ties."""
    largest = np.abs(values).max()
    spread = values.std() if largest < 1e150 else largest * (values / largest).std()
    scaled = values / (spread if spread > 10 * np.finfo(float).eps * largest else 1)
    scaled += _JITTER * max(1, np.abs(scaled).mean()) * noise
    return scaled


def _spans_of_equal_entries(X: Matrix) -> list[slice]:
    firsts = [start for start, _ in row_ranges(X.nnz, _CELLS_PER_VALUE)]
    edges = np.unique([0, *np.searchsorted(X.indptr, firsts), X.shape[1]]).tolist()
    return list(map(slice, edges[:-1], edges[1:]))
