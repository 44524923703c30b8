"""Reading a table: for the first time, or again in the way that a model remembers."""

import dataclasses
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from tenfold.core.errors import InputError
from tenfold.core.memory import refuse_too_large
from tenfold.core.wording import counted, listing, nearest
from tenfold.table.files import names_in
from tenfold.table.join import Lookup
from tenfold.table.options import ReadOptions
from tenfold.table.sizes import size_of
from tenfold.table.sources import opened
from tenfold.table.typed import Typing, Wanted, type_parts
from tenfold.table.types import Format, JoinFormat, Names, Table, require_name


def read_table(
    data: Any,
    options: ReadOptions | None = None,
    *,
    target: str | None = None,
    skipped: Collection[str] = (),
    kinds: Mapping[str, str] | None = None,
) -> Table:
    """Read files or a frame, decide every column's kind, and make the joins.

    The `target` helps to find the header. `skipped` columns are not read, so they raise no doubts.
    `kinds` apply to columns that the user has given none.
    """
    options = options or ReadOptions()
    if options.join and not options.on:
        raise InputError("--join needs --on COLUMN: the column that both tables have.")
    pairs = [
        _key_pair(on)
        for on in (options.on if len(options.on) > 1 else [*options.on] * len(options.join))
    ]
    keys = Names(name for pair in pairs for name in pair)
    wanted = Wanted(
        kinds={**(kinds or {}), **options.kind},
        skipped=[name for name in skipped if keys.find(name) is None],
        keys=[name for pair in pairs for name in pair],
    )
    table = _whole(data, options, [] if target is None else [target], wanted)
    names = [*table.cells]
    for other_data, (key, other_key) in zip(options.join, pairs, strict=True):
        other = _whole(other_data, _for_other_files(options), [other_key], wanted)
        key = table.column(key, "to join on").name
        other_key = other.column(other_key, "to join on").name
        # A second copy of the target would give the answer away.
        has_target = target is not None and Names(table.columns).find(target) is not None
        withheld = [Names(other.columns).find(target or "")] if has_target else []
        lookup = Lookup.plan(table, other, key, other_key, [name for name in withheld if name])
        findings = [*table.findings, *other.findings, *lookup.describe(table)]
        table = lookup.join(
            dataclasses.replace(table, findings=findings, reading=table.reading + other.reading)
        )
        names += [*other.cells, *table.columns]
    for purpose, mentioned in (("for --kind", options.kind), ("to drop", skipped)):
        for name in mentioned:
            require_name(name, names, table.source, purpose)
    dropped = set(map(Names(table.columns).find, skipped))
    return table.only(name for name in table.columns if name not in dropped)


def column_names(data: Any) -> list[str]:
    with opened(data) as read:
        return list(next(read(ReadOptions(), (), False)).columns)


def _key_pair(on: str) -> tuple[str, str]:
    key, _, other_key = on.partition("=")
    return key, other_key or key


def _for_other_files(options: ReadOptions) -> ReadOptions:
    """Overrides of the layout are about the main table alone."""
    return dataclasses.replace(
        options, sheet=None, separator=None, encoding=None, header_row=None, footer_rows=None
    )


def _whole(data: Any, options: ReadOptions, expected: Collection[str], wanted: Wanted) -> Table:
    refuse_too_large(
        size_of(data).memory(),
        f"Reading {', '.join(names_in(data)[:3])} whole",
        "Use some of its rows. Only `fit`, `predict` and `evaluate` can work through it in parts.",
    )
    with opened(data) as read:
        return type_parts(list(read(options, expected, True)), wanted, options)


class Rereader:
    """Reads new rows into the columns that a model needs, by name and in the remembered formats."""

    def __init__(
        self,
        formats: Sequence[Format],
        joins: Sequence[JoinFormat],
        options: ReadOptions,
        optional: Sequence[Format] = (),
    ) -> None:
        self.options, self.joins, self.needed = (
            options,
            joins,
            [format_.name for format_ in formats],
        )
        if options.join and len(options.join) != len(joins):
            raise InputError(
                f"The model was fitted with {counted(len(joins), 'joined table')}, but --join "
                f"names {len(options.join)}."
            )
        remembered = {format_.name: format_ for format_ in (*formats, *optional)}
        self.lookups = []
        for index, (data, join) in enumerate(zip(options.join, joins, strict=False)):
            if options.on:
                key, other_key = _key_pair(options.on[index % len(options.on)])
                join = dataclasses.replace(join, key=key, other_key=other_key)
            lookup = self._lookup(data, join)
            self.lookups.append(lookup)
            remembered.setdefault(join.key, Format(join.key, join.key_kind))
        self.wanted = Wanted(remembered)

    def _lookup(self, data: Any, join: JoinFormat) -> Lookup:
        # Columns that the model has no use for need not be there.
        used = [
            any(
                need == name or need.startswith(f"{name}.")
                for need in [*self.needed, *(j.key for j in self.joins)]
            )
            for name in join.names
        ]
        join = dataclasses.replace(
            join,
            formats=[*itertools.compress(join.formats, used)],
            names=[*itertools.compress(join.names, used)],
        )
        formats = {f.name: f for f in (Format(join.other_key, join.key_kind), *join.formats)}
        other = _whole(data, _for_other_files(self.options), formats, Wanted(formats))
        require_all(other, formats, "")
        return Lookup(other, join)

    def whole(self, data: Any) -> Table:
        return self._finish(_whole(data, self.options, self.wanted.remembered, self.wanted))

    def batches(self, data: Any) -> Iterator[Table]:
        """The rows in batches of bounded size, each read as it would be in the whole table."""
        with opened(data) as read:

            def typings() -> Iterator[Typing]:
                for cells in read(self.options, self.wanted.remembered, False):
                    yield Typing(cells, self.wanted, self.options)

            proven: dict[str, dict[str, Format]] | None = None
            for typing in typings():
                if typing.has_open_doubts:
                    proven = proven or _survey(typings())
                    typing.shown = [
                        proven[typing.cells.source].get(f.name, f) for f in typing.shown
                    ]
                yield self._finish(typing.table())

    def _finish(self, table: Table) -> Table:
        for lookup in self.lookups:
            require_all(table, [lookup.format.key], "")
            table = lookup.join(table)
        sources = " ".join(f"--join {join.source}" for join in self.joins)
        require_all(
            table,
            self.needed,
            f" The model was fitted with {sources}." if self.joins and not self.lookups else "",
        )
        return table


def _survey(typings: Iterator[Typing]) -> dict[str, dict[str, Format]]:
    """For each source, the formats that any of its batches proves."""
    proven: dict[str, dict[str, Format]] = {}
    for typing in typings:
        formats = proven.setdefault(typing.cells.source, {})
        for format_ in typing.shown:
            if format_.decimal is not None or format_.day_first is not None:
                formats.setdefault(format_.name, format_)
    return proven


def require_all(table: Table, names: Collection[str], hint: str) -> None:
    if missing := [name for name in names if name not in table.columns]:
        spare = [name for name in table.cells if name not in table.columns]
        if not hint and (match := nearest(missing[0], spare)):
            hint = f" If that is {match!r}, rename it."
        raise InputError(
            f"{table.source} lacks the {'column' if len(missing) == 1 else 'columns'} "
            f"{listing(missing)}, which the model "
            f"needs.{hint or ' A column may be blank, but it must be there.'}"
        )
