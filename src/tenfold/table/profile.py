"""What `inspect` shows: each column in brief, and what looks wrong."""

import difflib
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.findings import Finding
from tenfold.core.wording import counted, excerpt
from tenfold.table.cells import as_frame
from tenfold.table.dates import iso_text
from tenfold.table.types import Column, Table
from tenfold.table.write import cleaned

_COMMONEST = 4
_PLACEHOLDERS = np.array(
    [
        -1,
        *(sign * (10.0**n - 1) for n in range(1, 10) for sign in (-1, 1)),
        -99.9,
        99.9,
        -999.9,
        999.9,
        -1000,
        -32768,
    ]
)
# A value is wild if it lies this many times the spread of the middle 90% outside that range.
_WILD = 10
_MOST_LABELS_COMPARED = 150
_ALIKE = 0.84


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    kind: str
    missing: int
    distinct: int
    min: float | str | None
    max: float | str | None
    commonest: list[tuple[str, int]]


def profile_column(column: Column) -> ColumnProfile:
    name, kind, missing = column.name, column.format.kind, int(column.blanks.sum())
    if column.levels is not None:
        counts = column.counts()
        top = [
            (column.labels[i], int(counts[i]))
            for i in np.argsort(-counts, kind="stable")[: _COMMONEST if kind == "category" else 2]
            if counts[i]
        ]
        return ColumnProfile(name, kind, missing, int(np.count_nonzero(counts)), None, None, top)
    values = np.unique(column.values[~column.blanks])
    finite = values[np.isfinite(values)]
    ends: list[Any] = finite[[0, -1]].tolist() if len(finite) else []
    ends = [
        iso_text(end)
        if kind == "date"
        else int(end)
        if end.is_integer() and abs(end) < 1e16
        else end
        for end in ends
    ]
    low, high = ends or (None, None)
    return ColumnProfile(name, kind, missing, len(values), low, high, [])


def suspicions(table: Table) -> list[Finding]:
    """What looks wrong, but that the data cannot settle. Nothing is changed for it."""
    findings = []
    repeats = np.flatnonzero(~as_frame(cleaned(table)).to_struct().is_first_distinct().to_numpy())
    if len(repeats):
        message = (
            f"{counted(len(repeats), 'row')} {'repeats' if len(repeats) == 1 else 'repeat'} an "
            f"earlier row, the first on {table.where(int(repeats[0]))}."
        )
        findings.append(Finding("repeated_rows", [], "noted", message))
    for column in table.columns.values():
        if column.format.kind == "number":
            findings += _odd_numbers(table, column)
        elif column.format.kind == "category":
            findings += _alike_labels(column)
    return findings


def _odd_numbers(table: Table, column: Column) -> Iterator[Finding]:
    name, values = column.name, column.values
    ordinary = np.sort(values[np.isfinite(values)])
    for value in np.intersect1d(ordinary[[0, -1]] if len(ordinary) else [], _PLACEHOLDERS):
        others, rows = ordinary[ordinary != value], np.flatnonzero(values == value)
        if _is_placeholder(value, len(rows), others):
            message = (
                f"{name!r} holds {value:g} in {counted(len(rows), 'row')}, from "
                f"{table.where(int(rows[0]))}, and its other values run from {others[0]:g} to "
                f"{others[-1]:g}. If it stands for a blank, add --blank={value:g}."
            )
            yield Finding("placeholder", [name], "noted", message)
            ordinary, values = others, np.where(values == value, np.nan, values)
    wild = np.isinf(values)
    if len(ordinary) >= 10:
        margin = max(1, len(ordinary) // 20)
        low, high = ordinary[margin], ordinary[-1 - margin]
        beyond = (values < low - _WILD * (high - low)) | (values > high + _WILD * (high - low))
        # Many such values are a long tail, and no mistake.
        if high > low and beyond.sum() <= max(2, len(ordinary) // 1000):
            wild |= beyond
    if wild.any():
        row = int(np.nanargmax(np.where(wild, np.abs(values), np.nan)))
        usual = f", where most lie from {low:g} to {high:g}" if len(ordinary) >= 10 else ""
        message = (
            f"{name!r} has {counted(int(wild.sum()), 'wild value')}, such as {values[row]:g} on "
            f"{table.where(row)}{usual}."
        )
        yield Finding("outliers", [name], "noted", message)


def _is_placeholder(value: float, n_rows: int, others: Array) -> bool:
    distinct = np.unique(others)
    if len(distinct) < 3:
        return False
    if value == -1:
        # Among values that are never negative, and where it is commoner than its neighbour.
        return bool(
            len(distinct) > 10 and others[0] >= 0 and n_rows > max(1, np.sum(others == others[0]))
        )
    gap = min(abs(value - others[0]), abs(value - others[-1]))
    return bool(gap > (others[-1] - others[0]) / 2 or (value < 0 <= others[0]))


def _alike_labels(column: Column) -> Iterator[Finding]:
    counts = column.counts()
    order = np.argsort(-counts, kind="stable")
    labels = [column.labels[index] for index in order]
    letters = [
        re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", label.casefold())) for label in labels
    ]
    first_with: dict[str, int] = {}
    pairs = [
        (earlier, index)
        for index, key in enumerate(letters)
        if (earlier := first_with.setdefault(key, index)) != index
        and len(key) > 1
        and not re.search(r"[\d+<>]", labels[index] + labels[earlier])
    ]
    for rare, key in enumerate(letters if len(labels) <= _MOST_LABELS_COMPARED else []):
        # A slip of the keys is rare beside the right spelling, and a short label tells little.
        rows = counts[order[rare]]
        if len(key) >= (4 if rows == 1 else 6) and not re.search(r"\d", key):
            common = [
                letters[i] for i in range(rare) if counts[order[i]] >= max(4, 15 * (rows - 1))
            ]
            alike = [other for other in common if other != key and abs(len(other) - len(key)) <= 1]
            close = difflib.get_close_matches(key, alike, 1, _ALIKE if len(key) > 6 else 0.75)
            pairs += [(first_with[match], rare) for match in close]
    if pairs:
        shown = "; ".join(
            f"{excerpt(labels[b])} ({counts[order[b]]:,}) and {excerpt(labels[a])} "
            f"({counts[order[a]]:,})"
            for a, b in pairs[:3]
        )
        more = f"; and {len(pairs) - 3:,} more pairs" if len(pairs) > 3 else ""
        yield Finding(
            "alike_labels",
            [column.name],
            "noted",
            f"{column.name!r} has labels that are nearly the same: {shown}{more}.",
        )
