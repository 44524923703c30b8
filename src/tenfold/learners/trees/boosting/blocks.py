"""The columns of a partitioned table: learned from all its blocks, and encoded in each."""

import copy
import functools
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.checks import is_dask
from tenfold.core.shards import Partitioned
from tenfold.learners.trees.columns import distinct_values, encode_columns, learn_columns
from tenfold.remote.collections import partitioned


def learn_block_columns(estimator: Any, X: Partitioned, most_categories: int) -> Partitioned:
    """`learn_columns` for blocks that are arrays or frames."""

    def distinct(_: Any, indices: list[int]) -> list[Array]:
        by_column = zip(*X.blocks.map(distinct_values, indices), strict=True)
        return [
            np.array(sorted({value for part in parts for value in part.tolist()}))
            for parts in by_column
        ]

    learn_columns(estimator, X.blocks.map(_take, [0])[0], most_categories, distinct)
    return _encode_blocks(estimator, X)


def encode_validation(estimator: Any, X: Any, *beside: Any) -> tuple[Any, ...]:
    """X encoded where it lies, and the columns that go with it here."""
    if is_dask(X):
        X, loaded = partitioned(estimator, X, list(filter(is_dask, beside)), reset=False)
        beside = tuple(loaded.pop(0) if is_dask(column) else column for column in beside)
    encode = _encode_blocks if isinstance(X, Partitioned) else encode_columns
    return encode(estimator, X), *beside


def _encode_blocks(estimator: Any, X: Partitioned) -> Partitioned:
    blocks = X.blocks.keep(_Encoded, copy.copy(estimator))
    return Partitioned(blocks, X.sizes, X.shape[1], np.dtype(np.float64))


class _Encoded:
    """A block that is encoded as it is read, so that no second copy of the table is held."""

    def __init__(self, block: Any, estimator: Any) -> None:
        self.block, self.encode = block, functools.partial(encode_columns, estimator)

    def __getitem__(self, rows: slice | Array) -> Array:
        chosen = _take(self.block, rows)
        return self.encode(chosen) if len(chosen) else np.empty(chosen.shape)


def _take(block: Any, rows: Any) -> Any:
    return getattr(block, "iloc", block)[rows]
