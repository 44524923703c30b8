"""The data that the stages of growing a decision tree share.

A row adds its *amount* to one of the *sums*. With classes, it adds its weight to its class's sum.
With values, and in a node of two classes under Gini, there is one sum, of
weight × (y - the node's mean).
"""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array

ROUNDING = 1e-11
LEAF = 0  # as a node's `left`, since the root is nobody's child
# A row's entry: its weight, 1, its amount, and its class or, with one sum, its part of the cost.
WEIGHT, COUNT, AMOUNT, CLASS = range(4)
COST = CLASS

NODE = np.dtype(
    [
        ("start", np.int64),  # its rows are Work.rows[start:stop]
        ("stop", np.int64),
        ("key", np.int64),  # seeds its random draws
        ("weight", np.float64),
        ("cost", np.float64),  # weight × impurity
        ("threshold", np.float64),  # as in the fitted layout
        ("probe", np.int32),
        ("left", np.int32),
        ("depth", np.int32),
    ],
    align=True,
)
CANDIDATE = np.dtype([("feature", np.int32), ("variant", np.int32), ("ceiling", np.float64)])


class Rules(NamedTuple):
    n_classes: int  # 0 for regression
    entropy: bool
    at_random: bool  # one random cut for each feature, as in extra trees
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_weight: float
    min_gain: float


class Work(NamedTuple):
    """A tree in the making. Threads may share it, each on its own nodes."""

    counts: Array  # of nodes and of category sets
    nodes: Array
    values: Array  # (nodes, classes or 1)
    category_sets: Array
    # By row.
    y: Array
    weight: Array
    rows: Array


class Scratch(NamedTuple):
    """One thread's working memory. The first four go by a row's position within its node."""

    entries: Array  # four numbers for each row
    keys: Array
    links: Array
    numbers: Array
    listed: Array
    # By key, and all zero between uses.
    heads: Array
    histogram: Array
    occupied: Array  # a bit for each key
    summary: Array  # a bit for each word of `occupied`
    sums: Array  # (3, classes): the node's, the left side's and the right side's
    categories: Array  # (4, most categories + 1)
    features: Array  # (2, features): a shuffle in progress, and the places to put back
    shortlist: Array  # of CANDIDATE
    stack: Array


class Totals(NamedTuple):
    """One node's."""

    n_rows: int
    n_sums: int
    weight: float
    cost: float
    measure: float  # Σ term(sum)
    tolerance: float  # scores this close are equal but for rounding
