"""Typed tables, one below another."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.table.cells import stacked_places
from tenfold.table.labels import match_labels, merge_spellings
from tenfold.table.types import BLANK, Column, Levels, Table


def append_table(table: Table, more: Table) -> Table:
    """The columns that both have, in the first one's formats."""
    if hasattr(table, "together_with"):
        return table.together_with(more)
    shared = [name for name in table.columns if name in more.columns]
    columns = {name: _append_column(table.columns[name], more.columns[name]) for name in shared}
    place = stacked_places([table.where, more.where], [len(table), len(more)])
    return Table(table.source, columns, np.arange(len(table) + len(more)), {}, place)


def _append_column(column: Column, more: Column) -> Column:
    """One column's rows and then another's, in the first one's labels where it has them."""
    if column.levels is None:
        return Column(column.format, np.concatenate([column.values, more.values]))
    positions = match_labels(more.labels, column.labels)
    new = np.flatnonzero(positions[:-1] == BLANK)
    positions[new] = len(column.labels) + np.arange(len(new))
    levels = Levels([*column.labels, *(more.labels[index] for index in new)])
    return Column(column.format, np.concatenate([column.values, positions[more.values]]), levels)


def stack_column(parts: Sequence[Column], case: str | None) -> Column:
    """Parts of a column that were read apart, with the labels that reading it whole would give."""
    if parts[0].levels is None:
        return Column(parts[0].format, np.concatenate([part.values for part in parts]))
    spellings = common_spellings([(part.labels, part.counts()) for part in parts], case)
    labels = sorted(set().union(*spellings))
    position_of = {label: position for position, label in enumerate(labels)}
    codes = [
        np.array([*map(position_of.__getitem__, own), BLANK], np.int32)[part.values]
        for part, own in zip(parts, spellings, strict=True)
    ]
    return dataclasses.replace(parts[0], values=np.concatenate(codes), levels=Levels(labels))


def common_spellings(parts: Sequence[tuple[list[str], Array]], case: str | None) -> list[list[str]]:
    """Each part's labels as all the parts together spell them, given each label's rows."""
    texts = pl.Series([label for labels, _ in parts for label in labels], dtype=pl.String)
    merged = iter(merge_spellings(texts, np.concatenate([rows for _, rows in parts]), case)[0])
    return [[next(merged) for _ in labels] for labels, _ in parts]
