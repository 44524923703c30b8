"""Signs that rows depend on each other: they repeat an entity, or they follow time."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.association import explained
from tenfold.table.types import Column, Table
from tenfold.workflow.column_encoders import MOST_PLAIN_LABELS
from tenfold.workflow.guard.identifiers import are_whole, is_named_as_key, is_named_as_time
from tenfold.workflow.rows import LabelledRows

_FEWEST_ENTITIES, _SAMPLED_ENTITIES, _MOST_CANDIDATES, _MOST_TRAITS = 8, 60, 8, 30
_GLANCE = 2000
_BEINGS = ("patient", "subject", "customer", "client", "user", "person", "participant", "speaker")


class Clue(NamedTuple):
    name: str | None  # None for the order of the rows
    values: Array  # for each training row, its entity's code or its time
    is_plain: bool  # whether it is worth showing even if it makes no difference to the score


def find_entity(table: Table, rows: LabelledRows) -> Clue | None:
    """The column of repeated keys that says the most about the target."""
    columns = [column for column in rows.features.columns.values() if _may_be_key(column)]
    columns.sort(key=lambda column: (not _names_entity(column.name), column.levels is None))
    clues = []
    for column in columns[:_MOST_CANDIDATES]:
        _, codes, counts = np.unique(column.values, return_inverse=True, return_counts=True)
        repeats = (counts[codes] > 1) & ~column.blanks
        is_named = _names_entity(column.name)
        fewest = _FEWEST_ENTITIES if is_named else MOST_PLAIN_LABELS // 2
        if (
            len(counts) < fewest
            or repeats.mean() < 0.3
            or counts[codes[repeats]].max() > len(codes) / 4
        ):
            continue
        codes = np.where(column.blanks, len(counts) + np.arange(len(codes)), codes)
        some = rows_of_some_entities(codes, _GLANCE, rows.splitter.seed)
        strength = explained(codes[some], rows.y[some], rows.n_classes)
        is_labelled = column.levels is not None and strength > 0.05
        if is_named or is_labelled or _n_traits(table, codes, some) > 2:
            clues.append((strength + 0.1 * is_named, Clue(column.name, codes, is_named)))
    return max(clues, key=lambda clue: clue[0])[1] if clues else None


def _names_entity(name: str) -> bool:
    return is_named_as_key(name) or name.strip().lower() in _BEINGS


def _may_be_key(column: Column) -> bool:
    if column.format.kind == "number":
        values = column.values[:: len(column.values) // _GLANCE + 1]
        is_whole = are_whole(values[np.isfinite(values)]) and not is_named_as_time(column.name)
        return is_whole and len(np.unique(values)) >= _FEWEST_ENTITIES
    return len(column.labels) >= _FEWEST_ENTITIES


def _n_traits(table: Table, codes: Array, some: Array) -> int:
    """The number of columns, the key too, that vary between entities and not within them."""
    order = some[np.argsort(codes[some], kind="stable")]
    same = np.diff(codes[order]) == 0
    if not same.any() or same.all():
        return 0
    columns = list(table.columns.values())[:_MOST_TRAITS]
    changes = [column.values[order[1:]] != column.values[order[:-1]] for column in columns]
    return sum(each[same].mean() < 0.01 and each[~same].mean() > 0.3 for each in changes)


def rows_of_some_entities(codes: Array, size: int, seed: int) -> Array:
    """About `size` rows, of few enough entities that those still repeat."""
    rng, counts = np.random.default_rng([seed, 4]), np.bincount(codes)
    shuffled = rng.permutation(np.flatnonzero(counts))
    n_entities = max(_SAMPLED_ENTITIES, int(np.searchsorted(np.cumsum(counts[shuffled]), size)) + 1)
    rows = np.flatnonzero(np.isin(codes, shuffled[:n_entities]))
    return np.sort(rng.permutation(rows)[:size])


def find_time(table: Table, rows: LabelledRows) -> Clue | None:
    """A date or a time that the rows are in order of; else any date; else their order itself."""
    clues = []
    for name, column in rows.features.columns.items():
        is_date = column.format.kind == "date"
        if not (is_date or (column.levels is None and is_named_as_time(name))):
            continue
        if not np.isfinite(column.values).all():
            continue
        glance = column.values[:: len(table) // _GLANCE + 1]
        steps, n_times = np.diff(glance), len(np.unique(glance))
        is_ordered = (steps >= 0).all() or (steps <= 0).all()
        if n_times >= 3 and (is_date or is_ordered or "time" in name.lower()):
            clue = Clue(name, column.values, bool(is_date or is_ordered))
            clues.append(((bool(is_date and is_ordered), is_date, bool(is_ordered), n_times), clue))
    if clues:
        return max(clues, key=lambda clue: clue[0])[1]
    return Clue(None, table.rows.astype(float), False) if _neighbours_are_alike(rows) else None


def _neighbours_are_alike(rows: LabelledRows) -> bool:
    """More than by chance, but less than in a table that is sorted by its target."""
    y = rows.y
    if rows.n_classes:
        unlike = np.mean(y[1:] != y[:-1]) / (1 - np.sum((np.bincount(y) / len(y)) ** 2))
    else:
        unlike = np.mean(np.diff(y) ** 2) / (2 * y.var() or 1)
    return bool(0.15 < unlike < 0.9 - 3 / len(y) ** 0.5)
