"""The two passes of the classifiers that count: totals for each class, and a linear score.

Both read blocks of flat rows, which an `Encoder` checks and turns into counts in the cache.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tenfold.core.arrays import Array, Matrix, read_only, round_up
from tenfold.core.shards import Rows, cut, shard_rows, take
from tenfold.learners.linear.rows import FlatRows, add_row, span
from tenfold.native.blas import serial_blas, serial_product
from tenfold.native.jit import kernel, unsigned
from tenfold.native.simd import fma, load, splat, store

Encoder: TypeAlias = Callable[[FlatRows], FlatRows]

_BLOCK_CELLS = 1 << 17
_LANES = 4
# A shard reads at least this many values for each total that it returns.
_READS_PER_TOTAL = 4
_FEW_SHARDS = 4


class Slopes(NamedTuple):
    """Log likelihoods that are linear in the counts: counts @ table + offsets."""

    table: Array  # a row for each count, padded to whole vectors
    offsets: Array
    n_classes: int  # Any further columns count the impossible events of each class.

    @classmethod
    def of(cls, present: Array, absent: Array | None = None) -> "Slopes":
        """For Σ x present + Σ (1 - x) absent, in which 0 · -∞ is 0. Each has a row for a class."""
        logs = np.stack([present, np.zeros_like(present) if absent is None else absent])
        if (impossible := np.isneginf(logs)).any():
            logs = np.concatenate([np.where(impossible, 0, logs), impossible], axis=1)
        table = np.zeros((logs.shape[2], round_up(logs.shape[1], _LANES)))
        table[:, : logs.shape[1]] = (logs[0] - logs[1]).T
        return cls(table, logs[1].sum(axis=1), len(present))


def class_totals(
    X: Matrix, codes: Array, weight: Array | None, shape: tuple[int, int], encode: Encoder
) -> Array:
    """Σ weight · counts for each class. `shape` is (classes, counts in an encoded row)."""

    def shard_totals(rows: Rows) -> Array:
        totals = np.zeros(shape)
        for flat, part in _flat_blocks(rows):
            weights = take(rows.weight, part)
            weights = np.ones(part.stop - part.start) if weights is None else weights
            _add_to_classes(*encode(flat), rows.y[part], weights, totals)
        return totals

    n_rows = len(codes)
    min_rows = _READS_PER_TOTAL * shape[0] * shape[1] * n_rows // max(X.size, 1)
    # Beyond a few shards, long answers cost more to add up than further threads would save.
    min_rows = max(1, min_rows, min(16 * min_rows, n_rows // _FEW_SHARDS))
    with np.errstate(invalid="ignore", over="ignore"):
        return shard_rows(X, codes, weight, min_rows=min_rows).sum(shard_totals)


def linear_log_likelihoods(X: Matrix, slopes: Slopes, encode: Encoder) -> Array:
    """The caller vouches that encoded rows are as long as the table."""
    scores = np.empty((X.shape[0], slopes.n_classes))

    def fill(rows: Rows, out: Array) -> None:
        for flat, part in _flat_blocks(rows):
            _score_block(encode(flat), slopes, out[part])

    if X.size <= _BLOCK_CELLS:
        _score_block(encode(_flat(X)), slopes, scores)
    else:
        with serial_blas:
            shard_rows(X, scores).map(lambda rows: fill(rows, rows.y))
    return scores


def _score_block(counts: FlatRows, slopes: Slopes, out: Array) -> None:
    n_classes, n_sums = slopes.n_classes, len(slopes.offsets)
    if counts.columns is None:
        sums = serial_product(counts.values.reshape(len(out), -1), slopes.table)
    else:
        sums = np.empty((len(out), slopes.table.shape[1]))
        _sparse_product(*counts, slopes.table, sums)
    np.add(sums[:, :n_classes], slopes.offsets[:n_classes], out=out)
    if n_sums > n_classes:
        out[sums[:, n_classes:n_sums] + slopes.offsets[n_classes:] > 0] = -np.inf


def _flat(X: Matrix, start: int = 0, stop: int | None = None) -> FlatRows:
    """Some rows, in float64."""
    if isinstance(X, np.ndarray):
        return FlatRows.of(np.ascontiguousarray(X[start:stop], np.float64))
    starts = X.indptr[start : None if stop is None else stop + 1].astype(np.int64)
    stored = slice(starts[0], starts[-1])
    values = read_only(X.data[stored].astype(np.float64, copy=False))
    return FlatRows(values, read_only(X.indices[stored]), starts - starts[0])


def _flat_blocks(rows: Rows) -> Iterator[tuple[FlatRows, slice]]:
    """Blocks, each with its place among the shard's rows."""
    X = rows.features
    for start, stop in cut(X.shape[0], 1 + X.size // _BLOCK_CELLS):
        yield _flat(X, start, stop), slice(start, stop)


@kernel
def _add_to_classes(
    values: Array, columns: Any, starts: Any, codes: Array, weight: Array, totals: Array
) -> None:
    for row in range(len(codes)):
        start, count = span(starts, row, totals.shape[1])
        add_row(values, columns, start, count, weight[row], totals[codes[row]])


@kernel
def _sparse_product(values: Array, columns: Any, starts: Any, table: Array, sums: Array) -> None:
    width = table.shape[1]
    for row in range(len(sums)):
        for first in range(0, width, _LANES):
            total = splat(0.0, _LANES)
            for entry in range(starts[row], starts[row + 1]):
                slopes = load(table, columns[unsigned(entry)] * width + first, _LANES)
                total = fma(slopes, values[unsigned(entry)], total)
            store(sums, row * width + first, total)
