"""The data that the stages of growing a tree share.

Gradients and hessians are whole multiples of a unit chosen for each tree. Their sums are exact in
any order, so a tree does not depend on how the rows are shared among threads. A hessian travels
with its row count in one integer, the *mass*: hessian << count_bits | count.

Features are arranged in *slots*, four to a block. A histogram holds, block after block, one cache
line for each bin: a (gradient, mass) pair for each of the block's slots.
"""

from typing import NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array

BLOCK = 4
LINE = 2 * BLOCK
# Where each slot's pair lies in a line. This order unpacks into vectors without crossing halves.
PAIR_AT = (0, 4, 2, 6)
SET_BYTES = 32
NONE = -1
# With more bits for the count, a row's hessian has under a hundred units. It is then rounded up or
# down at random, by its fraction, which leaves sums unbiased.
COARSE_BITS = 27

SPLIT = np.dtype(
    [
        ("gain", np.float64),  # 0 if there is no split
        ("left_gradient", np.int64),
        ("left_mass", np.int64),
        ("slot", np.int32),
        ("bin", np.int32),  # the last bin on the left; NONE for a categorical split
        ("right_bins", np.uint8, SET_BYTES),  # a bit for each bin that goes right
    ],
    align=True,
)

NODE = np.dtype(
    [
        ("gradient", np.int64),
        ("mass", np.int64),
        ("key", np.int64),  # seeds its draw of features
        ("depth", np.int32),
        ("histogram", np.int32),  # its row in the pool
        ("left", np.int32),  # its first child, or NONE
        ("can_split", np.bool_),
    ],
    align=True,
)

PROGRESS = np.dtype(
    [
        # The current step splits `parent`. The smaller child's histogram is `counted`, and the
        # larger's is the `remainder` of the parent's. Any of the three can be NONE.
        ("parent", np.int64),
        ("counted", np.int64),
        ("remainder", np.int64),
        # How many entries of each array in `Growth` are in use.
        ("nodes", np.int64),
        ("frontier", np.int64),
        ("free", np.int64),
    ]
)


class Geometry(NamedTuple):
    block_starts: Array  # (blocks + 1,), positions in a histogram
    slot_bins: Array  # (slots,), the bins beside the blank's; 0 for padding
    numeric_blocks: int  # the categorical ones follow
    count_bits: int


class Limits(NamedTuple):
    max_leaves: int
    best_first: bool  # False if the limit on leaves can never be reached
    max_depth: int
    min_rows: int
    n_features: int
    features_per_split: int
    max_thresholds: int


class Penalties(NamedTuple):
    """In the units of one tree's integer gradients and hessians."""

    l1: float
    l2: float
    min_hessian: float
    min_gain: float
    category_smoothing: float


class Draw(NamedTuple):
    """What is particular to one tree."""

    per_gradient: float  # how many integer units make one
    per_hessian: float
    row_share: float
    seed: int


class Grown(NamedTuple):
    """A finished tree, as binned rows are sent down it."""

    nodes: Array  # of NODE
    splits: Array  # of SPLIT
    values: Array  # (nodes, 1)


class Growth(NamedTuple):
    """A tree in the making, which a team of threads shares."""

    progress: Array  # one PROGRESS
    nodes: Array  # of NODE
    splits: Array  # of SPLIT, the best for each node
    frontier: Array  # the leaves that can be split, the next one last
    free: Array  # unused rows of the pool
    pool: Array  # (histograms, size); it ends with one row for each shard but the first
    found: Array  # (threads, 2) of SPLIT, for the counted child and the remainder
    root_sums: Array  # (shards, 2), of gradient and mass


class Membership(NamedTuple):
    """Which of a shard's rows each node holds: rows[spans[node, 0]:spans[node, 1]]."""

    rows: Array
    spans: Array
    spare: Array
    sides: Array  # 256 bytes of scratch

    @classmethod
    def allocate(cls, n_rows: int, n_nodes: int) -> Self:
        """With every row in the root."""
        rows, spans = np.arange(n_rows, dtype=np.uint32), np.zeros((n_nodes, 2), np.int64)
        spans[0, 1] = n_rows
        return cls(rows, spans, np.empty_like(rows), np.empty(256, np.uint8))
