"""Bringing in another table's columns by a key. The main table keeps exactly its own rows."""

import dataclasses
from collections.abc import Collection, Iterator
from pathlib import PurePath

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.wording import counted, listing
from tenfold.table.labels import as_labels, match_labels
from tenfold.table.types import BLANK, Column, Format, JoinFormat, Table, count_codes


class Lookup:
    """The other table, with one row for each key."""

    def __init__(self, other: Table, format_: JoinFormat) -> None:
        self.format, self.other = format_, other
        self.keys, codes = as_labels(other.columns[format_.other_key])
        rows = np.flatnonzero(codes != BLANK)
        self.n_keyless, codes = len(codes) - len(rows), codes[rows]
        counts = np.bincount(codes, minlength=len(self.keys))
        columns = [other.columns[each.name].take(rows) for each in format_.formats]
        # Every column gets one more entry, for the rows whose key is not here.
        if format_.aggregated:
            count = Column(Format(f"{format_.stem}.count", "number"), np.append(counts, 0.0))
            self.columns = [count]
            for column, name in zip(columns, format_.names, strict=True):
                self.columns += _aggregates(column, name, codes, len(self.keys) + 1)
        elif counts.max(initial=0) > 1:
            raise InputError(
                f"The key {self.keys[counts.argmax()]!r} has {counts.max():,} rows in "
                f"{other.source}, but the model was fitted with one row for each key. Remove the "
                "extra rows."
            )
        else:
            self.columns = []
            for column, name in zip(columns, format_.names, strict=True):
                values = np.full(
                    len(self.keys) + 1,
                    np.nan if column.levels is None else BLANK,
                    column.values.dtype,
                )
                values[codes] = column.values
                self.columns.append(_renamed(column, name, values))

    @classmethod
    def plan(
        cls, table: Table, other: Table, key: str, other_key: str, withheld: Collection[str]
    ) -> "Lookup":
        """Decide the new columns. The other table's copies of the `withheld` columns stay out."""
        _, codes = as_labels(other.columns[other_key])
        aggregated = bool(count_codes(codes).max(initial=0) > 1)
        formats = [
            column.format
            for name, column in other.columns.items()
            if name != other_key and name not in withheld
        ]
        kinds = {table.columns[key].format.kind, other.columns[other_key].format.kind}
        key_kind = "date" if kinds == {"date"} else "category"
        stem = PurePath(other.source).name.split(".")[0].replace("the data frame", "joined")
        while stem in (join.stem for join in table.joins) or any(
            name.startswith(f"{stem}.") for name in table.columns
        ):
            stem += f"_{len(table.joins) + 1}"
        names = [
            f"{stem}.{f.name}" if aggregated or f.name in table.columns else f.name for f in formats
        ]
        return cls(
            other,
            JoinFormat(
                PurePath(other.source).name,
                stem,
                key,
                other_key,
                key_kind,
                aggregated,
                formats,
                names,
            ),
        )

    def join(self, table: Table) -> Table:
        labels, codes = as_labels(table.columns[self.format.key])
        rows = match_labels(labels, self.keys)[codes]
        added = {column.name: column.take(rows) for column in self.columns}
        return dataclasses.replace(
            table,
            columns=table.columns | added,
            findings=[*table.findings, *self._findings(table, labels, codes, rows)],
            joins=[*table.joins, self.format],
        )

    def _findings(
        self, table: Table, labels: list[str], codes: Array, rows: Array
    ) -> Iterator[Finding]:
        key, source = self.format.key, self.other.source
        unmatched = np.flatnonzero(rows == BLANK)
        if len(unmatched):
            examples = [
                labels[code] if code != BLANK else "" for code in np.unique(codes[unmatched])
            ]
            message = (
                f"{len(unmatched):,} of {counted(len(rows), 'row')} found no {key!r} in {source}, "
                f"and get blanks from it. The unmatched keys are {listing(examples, 5)}; the "
                f"first is on {table.where(int(unmatched[0]))}."
            )
            yield Finding("unmatched_keys", [key], "noted", message)

    def describe(self, table: Table) -> list[Finding]:
        """What a first join to `table` leaves unused or sums up."""
        labels, _ = as_labels(table.columns[self.format.key])
        used = np.unique(match_labels(labels, self.keys))[1:]
        key, source, findings = self.format.key, self.other.source, []
        if not len(used):
            raise InputError(
                f"No {key!r} in {table.source} matches one in {source}: the first has "
                f"{listing(labels, 3)}, and the second {listing(self.keys, 3)}. Check --on."
            )
        if len(used) < len(self.keys) or self.n_keyless:
            keyless = (
                f", and {counted(self.n_keyless, 'row')} with no key" if self.n_keyless else ""
            )
            message = (
                f"{source} has {counted(len(self.keys) - len(used), 'key')} that no row asks "
                f"for{keyless}."
            )
            findings.append(Finding("unmatched_keys", [key], "noted", message))
        if self.format.aggregated:
            message = (
                f"{source} has several rows for one {key!r}, so they are summed up: their count, "
                "and each column's mean, minimum and maximum, or its commonest label."
            )
            findings.append(
                Finding("aggregated", [column.name for column in self.columns], "adjusted", message)
            )
        return findings


def _renamed(column: Column, name: str, values: Array) -> Column:
    return Column(dataclasses.replace(column.format, name=name), values, column.levels)


def _aggregates(column: Column, name: str, keys: Array, n_keys: int) -> list[Column]:
    known = ~column.blanks
    keys, values = keys[known].astype(np.int64), column.values[known]
    if column.levels is not None:
        pairs, counts = np.unique(keys * len(column.labels) + values, return_counts=True)
        pair_keys, labels = np.divmod(pairs, max(len(column.labels), 1))
        # The commonest label is written last; among equals, the first in the alphabet.
        order = np.lexsort((-labels, counts))
        commonest = np.full(n_keys, BLANK, np.int32)
        last = len(order) - 1 - np.unique(pair_keys[order][::-1], return_index=True)[1]
        commonest[pair_keys[order][last]] = labels[order][last]
        return [_renamed(column, f"{name}.commonest", commonest)]
    low, high = np.full(n_keys, np.nan), np.full(n_keys, np.nan)
    np.fmin.at(low, keys, values)
    np.fmax.at(high, keys, values)
    with np.errstate(invalid="ignore"):
        mean = np.bincount(keys, values, n_keys) / np.bincount(keys, minlength=n_keys)
    return [
        _renamed(column, f"{name}.{what}", v)
        for what, v in (("mean", mean), ("min", low), ("max", high))
    ]
