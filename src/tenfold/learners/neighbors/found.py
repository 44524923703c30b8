"""What a search has found so far for a batch of queries: the k best of each, or all within a limit.

Rows rank by key and then by index, so the order in which a search meets them does not matter.
"""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.jit import inline, kernel, stage, unsigned

NOBODY = np.iinfo(np.int64).max
# Up to this many, a sorted list is quicker than a heap.
_LONGEST_LIST = 48
_NO_OWNERS, _NO_TOTAL = np.empty(0, np.int16), np.empty(0, np.int64)


class Found(NamedTuple):
    """Place `query * k` holds what a row must beat to be kept.

    With k > 0, each query has k places, the worst first. With k = 0, place 0 holds the limit, and
    the rows within it follow, each with its query in `owners`; `total[0]` goes on past the end.
    """

    k: int
    keys: Array
    indices: Array
    owners: Array
    total: Array


def for_nearest(n_queries: int, k: int) -> Found:
    keys, indices = np.empty(n_queries * k), np.empty(n_queries * k, np.int64)
    keys.fill(np.inf)
    indices.fill(NOBODY)
    return Found(k, keys, indices, _NO_OWNERS, _NO_TOTAL)


def for_within(limit: float, room: int) -> Found:
    keys, indices = np.empty(room + 1), np.empty(room + 1, np.int64)
    keys[0], indices[0] = limit, NOBODY
    return Found(0, keys, indices, np.empty(room + 1, np.int16), np.zeros(1, np.int64))


@inline
def bound(found: Found, query: int) -> float:
    return found.keys[unsigned(query * found.k)]


@inline
def would_keep(found: Found, query: int, key: float, index: int) -> bool:
    return _ranks_before(key, index, found.keys, found.indices, unsigned(query * found.k))


@inline
def keep(found: Found, query: int, key: float, index: int) -> None:
    """Take a row for which `would_keep` holds."""
    keys, indices, k = found.keys, found.indices, found.k
    if k == 0:
        found.total[0] += 1
        place = found.total[0]
        if place < len(keys):
            keys[place], indices[place], found.owners[place] = key, index, query
    elif k <= _LONGEST_LIST:
        at, last, one = unsigned(query * k), unsigned(query * k + k - 1), unsigned(1)
        while at < last and _ranks_before(key, index, keys, indices, at + one):
            keys[at], indices[at] = keys[at + one], indices[at + one]
            at += one
        keys[at], indices[at] = key, index
    else:
        _replace_top(keys, indices, query * k, k, key, index)


@inline
def _ranks_before(key: float, index: int, keys: Array, indices: Array, place: int) -> bool:
    return key < keys[place] or (key == keys[place] and index < indices[place])


@stage
def _replace_top(keys: Array, indices: Array, top: int, size: int, key: float, index: int) -> None:
    """Sift a row down the heap that starts at `top`."""
    at, child, last = top, top + 1, top + size - 1
    while child <= last:
        left, right = unsigned(child), unsigned(min(child + 1, last))
        tie = (keys[left] == keys[right]) & (indices[left] < indices[right])
        child += (keys[left] < keys[right]) | tie
        if not _ranks_before(key, index, keys, indices, unsigned(child)):
            break
        keys[unsigned(at)], indices[unsigned(at)] = keys[unsigned(child)], indices[unsigned(child)]
        at, child = child, 2 * child - top + 1
    keys[at], indices[at] = key, index


@kernel
def put_nearest_first(keys: Array, indices: Array, k: int) -> None:
    """Sort each query's k places, once the search is over."""
    for top in range(0, len(keys), k):
        if k <= _LONGEST_LIST:
            for step in range(k // 2):
                a, b = top + step, top + k - 1 - step
                keys[a], keys[b], indices[a], indices[b] = keys[b], keys[a], indices[b], indices[a]
            continue
        for end in range(top + k - 1, top, -1):
            key, index = keys[end], indices[end]
            keys[end], indices[end] = keys[top], indices[top]
            _replace_top(keys, indices, top, end - top, key, index)
