"""Training rows as bytes, arranged for counting histograms."""

from typing import NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array, round_up
from tenfold.core.shards import row_ranges
from tenfold.learners.trees.binning import Binner
from tenfold.learners.trees.boosting.records import BLOCK, LINE, Geometry
from tenfold.learners.trees.layout import LARGEST
from tenfold.native.jit import kernel
from tenfold.native.threads import parallel_map

# Leaves at most 51 bits for a hessian, which a float can take over exactly.
_FEWEST_COUNT_BITS = 12


class Slots(NamedTuple):
    """Which feature each slot holds. Features with like numbers of bins share a block."""

    features: Array
    edges: Array
    geometry: Geometry

    @classmethod
    def arrange(cls, edges: Array, n_categories: Array, n_rows: int) -> Self:
        n_bins = 1 + (edges < LARGEST).sum(axis=1)
        order = np.argsort(-n_bins, kind="stable")
        groups = [order[n_categories[order] == 0], order[n_categories[order] > 0]]
        # Padding repeats a feature, which spreads its counting over bins like any other.
        padded = [
            np.pad(group, (0, -len(group) % BLOCK), "edge") if len(group) else group
            for group in groups
        ]
        features = np.concatenate(padded)
        real = np.concatenate(
            [np.arange(len(p)) < len(g) for p, g in zip(padded, groups, strict=True)]
        )
        lines = 1 + n_bins[features].reshape(-1, BLOCK).max(axis=1)
        geometry = Geometry(
            block_starts=LINE * np.cumsum([0, *lines]),
            slot_bins=n_bins[features] * real,
            numeric_blocks=round_up(len(groups[0]), BLOCK) // BLOCK,
            count_bits=max(_FEWEST_COUNT_BITS, n_rows.bit_length()),
        )
        return cls(features, edges[features], geometry)


class Binned(NamedTuple):
    columns: Array  # (slots, rows) of uint8, for partitioning
    words: Array  # (rows, blocks) of uint32, for counting


def bin_columns(X: Array, slots: Slots) -> Array:
    """All of X's rows, as (slots, rows)."""
    binner = Binner.build(slots.features, slots.edges)
    columns = np.empty((len(slots.features), len(X)), np.uint8)
    parallel_map(
        lambda rows: binner.bin_into(X, *rows, columns, rows[0]), row_ranges(len(X), 2 * X.shape[1])
    )
    return columns


def select_rows(columns: Array, rows: Array | slice) -> Binned:
    chosen = columns.take(rows, axis=1) if isinstance(rows, np.ndarray) else columns[:, rows]
    chosen = np.ascontiguousarray(chosen)
    words = np.empty((chosen.shape[1], len(chosen) // BLOCK), np.uint32)
    _pack_words(chosen, words)
    return Binned(chosen, words)


@kernel
def _pack_words(columns: Array, words: Array) -> None:
    for start in range(0, len(words), 256):
        for block in range(words.shape[1]):
            a, b = columns[BLOCK * block, start:], columns[BLOCK * block + 1, start:]
            c, d = columns[BLOCK * block + 2, start:], columns[BLOCK * block + 3, start:]
            target = words[start : start + 256, block]
            for row in range(len(target)):
                target[row] = a[row] | (b[row] << 8) | (c[row] << 16) | (d[row] << 24)
