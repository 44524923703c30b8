"""Finding the rows that are copies of one another, by a hash table."""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.elementary import random_bits
from tenfold.native.jit import inline, kernel
from tenfold.native.simd import reinterpret


def distinct_rows(X: Array) -> tuple[Array, Array]:
    """The position of each distinct row's first copy, and which of those each row is."""
    slots = np.full(2 << len(X).bit_length(), -1, np.int32 if len(X) < 2**31 else np.int64)
    firsts, copy_of = np.empty(len(X), np.intp), np.empty(len(X), np.intp)
    return firsts[: _number_rows(X, slots, firsts, copy_of)], copy_of


@inline
def _hash(row: Array) -> int:
    bits = 0
    for column in range(len(row)):
        # Adding 0 turns -0 into 0.
        bits ^= random_bits(reinterpret(np.float64(row[column]) + 0.0, np.int64), column)
    return bits


@inline
def _differ(row: Array, other: Array) -> bool:
    column = 0
    while column < len(row) and row[column] == other[column]:
        column += 1
    return column < len(row)


@kernel
def _number_rows(X: Array, slots: Array, firsts: Array, copy_of: Array) -> int:
    last_slot, count = len(slots) - 1, 0
    for row in range(len(X)):
        copy_of[row] = _hash(X[row]) & last_slot
    for row in range(len(X)):
        slot = copy_of[row]
        while slots[slot] >= 0 and _differ(X[row], X[firsts[slots[slot]]]):
            slot = (slot + 1) & last_slot
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, row
            count += 1
        copy_of[row] = slots[slot]
    return count
