"""Rows that are copies of each other, as opposed to rows that are alike by chance."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tenfold.core.arrays import Array
from tenfold.table.types import Column, Table
from tenfold.workflow.guard.identifiers import are_whole, identifier_kind, is_nearly_distinct
from tenfold.workflow.sampling import sample_rows

# A row that makes up more of the table than this is a common case, such as all zeros.
_COMMON_SHARE, _COMMON_ROWS = 0.05, 10
# Repeats are left alone if chance accounts for this share of them.
_CHANCE_SHARE = 0.35
_SAMPLE_ROWS, _TRIED_COLUMNS = 2000, 6
_LARGEST_MERGED_SHARE = 0.5


def _hashes(column: Column) -> Array:
    """64 bits for each cell, mixed with the column's name, so that a row's hash is their sum."""
    if column.levels is None:
        bits = np.where(column.blanks, np.nan, column.values + 0.0).view(np.uint64)
    else:
        bits = np.append(column.levels.fingerprints, np.uint64(0))[column.values]
    salt = sum(byte * 257**place for place, byte in enumerate(ascii(column.name).encode()))
    bits += np.uint64(salt % (2**61 - 1))
    for _ in range(2):
        bits ^= bits >> np.uint64(32)
        bits *= np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))


def _row_hashes(table: Table, names: Iterable[str]) -> Array:
    return table.only(names).apply(_summed_hashes)


def _summed_hashes(table: Table) -> Array:
    total = np.zeros(len(table), np.uint64)
    for column in table.columns.values():
        total += _hashes(column)
    return total


def _n_equal_pairs(values: Array) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float(np.sum(counts * (counts - 1.0)) / 2)


def _is_common(counts: Array) -> Array:
    return counts > max(_COMMON_ROWS, _COMMON_SHARE * counts.sum())


def copy_codes(table: Table, names: Iterable[str]) -> Array:
    """A code from 0 for each row, which only its copies in these columns share."""
    _, codes, counts = np.unique(_row_hashes(table, names), return_inverse=True, return_counts=True)
    common = _is_common(counts)[codes]
    codes[common] = len(counts) + np.arange(np.count_nonzero(common))
    return codes


def first_copies(table: Table) -> Table:
    """Without the rows that repeat an earlier one in every column."""
    hashes = _row_hashes(table, table.columns)
    if not _n_equal_pairs(hashes):
        return table
    return table.take(np.sort(np.unique(hashes, return_index=True)[1]))


def copied_columns(table: Table, features: list[str], target: str) -> tuple[str, ...]:
    """The columns in which some rows are copies of others; none if there are no copies."""
    glanced = table.only(features).glance()
    substance = [name for name in features if not _may_name_rows(glanced, name)]
    for names in dict.fromkeys((tuple(substance), tuple(features))):
        if names and _has_copies(table, names, target):
            return (*names, target)
    return ()


def _may_name_rows(table: Table, name: str) -> bool:
    column = table.columns[name]
    if column.levels is None and not are_whole(column.values[np.isfinite(column.values)]):
        return False
    return is_nearly_distinct(column) or identifier_kind(table, name) is not None


def _has_copies(table: Table, features: tuple[str, ...], target: str) -> bool:
    """Whether far more pairs of rows are equal than chance explains.

    Two rows agree in a column with a probability q. If the features are independent, all of them
    agree in Π q of the pairs. If they are not, then for every pair that differs in just one column
    about q / (1 - q) pairs agree there too.
    """
    hashes = _row_hashes(table, (*features, target))
    distinct, counts = np.unique(hashes, return_counts=True)
    rows = np.flatnonzero(~np.isin(hashes, distinct[_is_common(counts)]))
    n_pairs = _n_equal_pairs(hashes[rows])
    if not n_pairs or len(rows) < len(table) / 2:
        return False
    if _favour_a_count(counts):
        return True
    sample = table.take(rows[sample_rows(len(rows), _SAMPLE_ROWS)]).at_hand()
    n_sampled_pairs = len(sample) * (len(sample) - 1) / 2
    agreement = {
        name: _n_equal_pairs(sample.columns[name].values) / n_sampled_pairs
        for name in (*features, target)
    }
    by_chance = [len(rows) ** 2 / 2 * np.prod([agreement[name] for name in features])]
    for name in [*sorted(features, key=agreement.__getitem__)[:_TRIED_COLUMNS], target]:
        if (q := agreement[name]) < 1:
            n_near = _n_equal_pairs((hashes - _row_hashes(table, [name]))[rows]) - n_pairs
            by_chance.append(n_near * q / (1 - q))
    return bool(max(by_chance) < _CHANCE_SHARE * n_pairs)


def _favour_a_count(counts: Array) -> bool:
    """Whether too many rows occur exactly k times, as they do in a table that was appended twice.

    By chance, the numbers of rows that occur k times obey k N[k]² ≤ (k + 1) N[k - 1] N[k + 1].
    """
    n, k = np.bincount(counts, minlength=7)[:7], np.arange(2, 6)
    low, high = np.maximum(n - 3 * np.sqrt(n), 0), n + 3 * np.sqrt(n) + 3
    return bool((k * low[k] ** 2 > (k + 1) * high[k - 1] * high[k + 1]).any())


def merge_groups(groups: Array, copies: Array) -> Array | None:
    """Groups that share a copied row become one. None if that leaves too little to split."""
    n_groups = groups.max() + 1
    size = n_groups + copies.max() + 1
    links = sparse.coo_array((np.ones(len(groups)), (groups, n_groups + copies)), (size, size))
    merged = connected_components(links, directed=False)[1][groups]
    limit = max(np.bincount(groups).max(), _LARGEST_MERGED_SHARE * len(groups))
    return merged if np.bincount(merged).max() <= limit else None
