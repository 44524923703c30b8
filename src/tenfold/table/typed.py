"""From cells to a typed table."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tenfold.native.threads import parallel_map
from tenfold.table import doubts
from tenfold.table.cells import Cells, height, stack
from tenfold.table.drafts import Request
from tenfold.table.kinds import draft_column
from tenfold.table.options import ReadOptions
from tenfold.table.types import Column, Format, Names, Table

_ROWS_WORTH_A_THREAD = 10_000


@dataclass(frozen=True)
class Wanted:
    """Which columns to read, and what is known of them."""

    # A model's formats. If there are any, only their columns are read, under the model's names.
    remembered: Mapping[str, Format] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    skipped: Collection[str] = ()
    # Keys that differ by case may be different keys. Matching ignores case only where it must.
    keys: Collection[str] = ()


class Typing:
    """Each column's draft, and what its cells prove. `table` then settles the doubts."""

    def __init__(self, cells: Cells, wanted: Wanted, options: ReadOptions) -> None:
        self.cells, self.wanted, self.options = cells, wanted, options
        names, present = Names(cells.columns), cells.columns
        if wanted.remembered:
            # A name that matches exactly is not also another name's loose match.
            found = {name: names.find(name) for name in wanted.remembered}
            requests = [
                Request(present[source], name, format_.kind, format_, cells, options)
                for name, format_ in wanted.remembered.items()
                if (source := found[name]) is not None and (source == name or source not in found)
            ]
        else:
            kinds = {names.find(name): kind for name, kind in wanted.kinds.items()}
            skipped, keys = (set(map(names.find, each)) for each in (wanted.skipped, wanted.keys))
            for_keys = dataclasses.replace(options, case=options.case or "keep")
            requests = [
                Request(
                    column,
                    name,
                    kinds.get(name),
                    None,
                    cells,
                    for_keys if name in keys else options,
                    name in keys,
                )
                for name, column in present.items()
                if name not in skipped
            ]
        many_rows = height(cells.columns) >= _ROWS_WORTH_A_THREAD
        self.drafts = list((parallel_map if many_rows else map)(draft_column, requests))
        self.shown = [doubts.shown_format(draft, cells, options) for draft in self.drafts]

    @property
    def has_open_doubts(self) -> bool:
        return any(map(doubts.is_open, self.drafts, self.shown))

    def table(self) -> Table:
        cells = self.cells
        columns, findings = doubts.settle(
            self.drafts, self.shown, self.wanted.remembered, cells, self.options
        )
        return Table(
            cells.source,
            {column.name: column for column in columns},
            np.arange(height(cells.columns)),
            cells.columns,
            cells.place,
            [
                *cells.findings,
                *(finding for draft in self.drafts for finding in draft.findings),
                *findings,
            ],
            cells.reading,
        )


def type_parts(parts: Sequence[Cells], wanted: Wanted, options: ReadOptions) -> Table:
    """Stacked sources as one table. All rows decide the kinds, and each source its formats."""
    cells = stack(parts)
    if len(parts) == 1:
        return Typing(cells, wanted, options).table()
    # Any order of dates will do for finding the kinds.
    whole = Typing(
        cells, wanted, dataclasses.replace(options, date_order=options.date_order or "dmy")
    )
    table = whole.table()
    if all(draft.readings is None for draft in whole.drafts):
        return table
    formats = {
        name: wanted.remembered.get(name, column.format)
        for name, column in table.columns.items()
        if column.levels is None
    }
    typings, start = [], 0
    for part in parts:
        size = height(part.columns)
        columns = {name: column.slice(start, size) for name, column in cells.columns.items()}
        typings.append(
            Typing(
                dataclasses.replace(part, columns=columns, findings=[]), Wanted(formats), options
            )
        )
        start += size
    # A source with no evidence of its own goes by the model, or else by the other sources.
    proven = {
        f.name: f for t in typings for f in t.shown if (f.decimal, f.day_first) != (None, None)
    }
    for typing in typings:
        typing.wanted = Wanted(wanted.remembered or proven)
    tables = [typing.table() for typing in typings]
    settled = {
        name: Column(
            proven.get(name, tables[0].columns[name].format),
            np.concatenate([t.columns[name].values for t in tables]),
        )
        for name in formats
    }
    of_labels = [
        f for draft in whole.drafts if draft.column.levels is not None for f in draft.findings
    ]
    findings = [
        *cells.findings,
        *of_labels,
        *(finding for each in tables for finding in each.findings),
    ]
    return dataclasses.replace(table, columns=table.columns | settled, findings=findings)
