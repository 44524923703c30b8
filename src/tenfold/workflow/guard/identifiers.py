"""Telling a column that names or counts the rows from a measurement whose values all differ."""

import re

import numpy as np

from tenfold.core.arrays import Array
from tenfold.table.types import Column, Table

_FEWEST_ROWS = 20
_NEARLY_ALL = 0.95
_MOST_FILES = 10
_GLANCE = 2000
# Measurements would have this many ties by chance, so numbers with none were handed out.
_TELLING_TIES = 10
_NAMING = re.compile(
    r"\b(id|ids|uid|pid|uuid|guid|identifier|rowid|rownum|rownames?|unnamed)\b|^(index|idx|row|#)$"
    r"|\b(key|no|nr|num|number|code|ref|serial)$"
    r"|(user|customer|client|patient|order|record|case|item|product|subject|account)id$"
)
_TIMING = re.compile(
    r"\b(t|ts|time|timestamp|date|datetime|year|yr|month|week|day|doy|hour|minute|second|period"
    r"|epoch|cycle|step)s?\b"
)


def _words(name: str) -> str:
    return re.sub(r"[\s_.:-]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def is_named_as_key(name: str) -> bool:
    return bool(_NAMING.search(_words(name))) and not is_named_as_time(name)


def is_named_as_time(name: str) -> bool:
    return bool(_TIMING.search(_words(name)))


def are_whole(values: Array) -> bool:
    """Blanks aside."""
    return not any((np.abs(part - np.rint(part)) > 0).any() for part in (values[:20], values))


def is_nearly_distinct(column: Column) -> bool:
    """Whether hardly a row is blank or repeats the value of another."""
    for part in (column.take(np.arange(min(len(column.values), _GLANCE))), column):
        known = np.sort(part.values[~part.blanks])
        if 1 + np.count_nonzero(known[1:] != known[:-1]) < _NEARLY_ALL * len(part.values):
            return False
    return True


def identifier_kind(table: Table, name: str, target: Column | None = None) -> str | None:
    """Gives "identifier", "row_number" or None. The `target` settles some doubtful numbers."""
    column = table.columns[name]
    kind = column.format.kind
    if kind == "category":
        is_telling = len(table) >= _FEWEST_ROWS or is_named_as_key(name)
        return "identifier" if is_telling and is_nearly_distinct(column) else None
    if kind != "number":
        return None
    known = np.isfinite(column.values)
    values = column.values[known]
    if len(values) < _NEARLY_ALL * len(table) or not are_whole(values):
        return None
    is_distinct, is_named = is_nearly_distinct(column), is_named_as_key(name)
    if name.startswith("__index_level_") or (is_named and is_distinct):
        return "row_number"
    rows = table.rows[known]
    if not is_distinct:
        return "row_number" if _counts_several_files(name, values, rows) else None
    are_years = values.min() >= 1800 and values.max() <= 2100
    if len(table) < _FEWEST_ROWS or are_years:
        return None
    n_source_rows = max([rows.max() + 1, *map(len, table.cells.values())])
    y = None if target is None else target.values[known]
    return "row_number" if _are_serial(name, values, n_source_rows, y) else None


def _are_serial(name: str, values: Array, n_source_rows: int, y: Array | None) -> bool:
    """Whether distinct whole numbers were handed out one after another, perhaps with gaps."""
    is_dense = bool(np.ptp(values) <= 1.05 * n_source_rows + 5)
    n_turns = min(np.sum(np.diff(values) < 0), np.sum(np.diff(values) > 0))
    is_in_order = n_turns <= min(_MOST_FILES, len(values) // _FEWEST_ROWS)
    if y is None and is_dense:
        return True
    if y is not None and (is_dense or is_in_order) and _is_sorted(y[np.argsort(values)]):
        return True
    if is_named_as_time(name):
        return False
    if not is_in_order:
        return is_dense and 0 <= values.min() <= 5
    distinct = np.unique(values)
    n_ties_by_chance = len(values) / np.median(np.diff(distinct)) / 3
    return is_dense or bool(n_ties_by_chance > _TELLING_TIES + len(values) - len(distinct))


def _counts_several_files(name: str, values: Array, rows: Array) -> bool:
    """Whether it goes up by one with each row, and starts again only a few times."""
    starts = np.flatnonzero(np.diff(values - rows)) + 1
    if len(starts) >= min(_MOST_FILES, len(values) // _FEWEST_ROWS) or is_named_as_time(name):
        return False
    # Rounds of one length are more likely the steps of a repeated experiment.
    lengths = -np.diff(values - rows)[starts - 1]
    last_length = values[-1] - values.min() + 1
    is_periodic = len(starts) and np.ptp(np.append(lengths, last_length)) <= 3
    return is_named_as_key(name) or not is_periodic


def _is_sorted(target: Array) -> bool:
    """Whether the values only rise or only fall, or else come in one block each."""
    steps = np.diff(target)
    n_changes = np.count_nonzero(steps)
    is_monotone = (steps >= 0).all() or (steps <= 0).all()
    return bool(is_monotone or n_changes < min(len(np.unique(target)), len(target) / 5))
