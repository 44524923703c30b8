"""Reading files onto a cluster's workers.

Rows drawn from every file decide the columns' kinds and formats. The workers then read all the
rows in those, as a model reads new ones.
"""

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Finding, first_of_each_kind
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import within_blocks
from tenfold.core.wording import counted, listing
from tenfold.table.append import stack_column
from tenfold.table.cells import Cells, height, stack, stacked_places
from tenfold.table.files import File, names_in
from tenfold.table.options import ReadOptions
from tenfold.table.read import Rereader
from tenfold.table.sharded import Block, ShardedTable, Store
from tenfold.table.sizes import SHARD_CELLS, pieces_of
from tenfold.table.sources import opened
from tenfold.table.types import BLANK, Column, Format, Levels, Table

if TYPE_CHECKING:
    from tenfold.remote.shards import RemoteShards

_DRAWN_CELLS, _FEWEST_DRAWN_ROWS = 4_000_000, 200
# The target, its splits and their working copies, which are held here.
_CLIENT_BYTES_PER_ROW = 160


class _Summary(NamedTuple):
    piece: int
    n_rows: int
    findings: list[Finding]
    reading: list[str]
    lacking: list[str]


def on_workers(
    client: Any, pieces: Sequence[Any], read: Callable[..., Any]
) -> tuple["RemoteShards[Any]", list[Any]]:
    """The shards and summaries that `read(number, piece)` yields on the workers."""
    from tenfold.remote.shards import load

    return load(client, list(enumerate(pieces)), functools.partial(_read_piece, read))


def _read_piece(read: Callable[..., Any], numbered: tuple[int, Any]) -> Iterator[Any]:
    number, piece = numbered
    if isinstance(piece, File) and not piece.path.is_file():
        raise InputError(
            f"A worker cannot see {piece.path}. Put the files where every worker finds them under "
            "the same path."
        )
    if not (hasattr(piece, "columns") and len(piece) == 0):
        yield from read(number, piece)


def draw_cells(
    client: Any, data: Any, options: ReadOptions, expected: Collection[str]
) -> list[Cells]:
    """Rows at random from each of the pieces."""
    pieces = pieces_of(data)
    draw = functools.partial(_draw, options, expected, _DRAWN_CELLS // len(pieces))
    if not (drawn := on_workers(client, pieces, draw)[1]):
        raise InputError(f"{_name_of(data)} has no rows.")
    return drawn


def _draw(
    options: ReadOptions, expected: Collection[str], n_cells: int, number: int, piece: Any
) -> Iterator[tuple[None, Cells]]:
    """The rows whose random keys are the lowest. A batch gives up those that are too high."""
    rng, kept, lowest = np.random.default_rng(number), [], np.empty(0)
    with opened(piece) as read:
        for cells in read(options, expected, False):
            keys = rng.random(height(cells.columns))
            most = max(n_cells // len(cells.columns), _FEWEST_DRAWN_ROWS)
            lowest = np.sort(np.concatenate([lowest, keys]))[:most]
            rows = np.flatnonzero(keys <= lowest.max(initial=0))
            kept.append((cells.take(rows), keys[rows]))
    if len(lowest):
        yield (
            None,
            _joined([cells.take(np.flatnonzero(keys <= lowest[-1])) for cells, keys in kept]),
        )


def _joined(batches: list[Cells]) -> Cells:
    first = batches[0]
    return dataclasses.replace(stack(batches), source=first.source, reading=first.reading)


class Spread:
    """Tables that are read in the same formats, into one store."""

    def __init__(
        self, client: Any, tables: Sequence[Any], reader: Rereader, formats: Sequence[Format]
    ) -> None:
        """A column of `formats` that a file lacks is blank there, unless the reader needs it."""
        self.client, self.reader, self.tables = client, reader, tables
        each = list(map(pieces_of, tables))
        self.pieces = [piece for pieces in each for piece in pieces]
        self.first_pieces = np.cumsum([0, *map(len, each)])
        read = functools.partial(_read_blocks, reader, formats)
        blocks, self.summaries = on_workers(client, self.pieces, read)
        self.names = [format_.name for format_ in formats]
        self.store = Store(blocks, [s.n_rows for s in self.summaries], reader.options.case)
        sizes = np.zeros(len(self.pieces) + 1, np.int64)
        for summary in self.summaries:
            sizes[summary.piece + 1] += summary.n_rows
        self.piece_starts = sizes.cumsum()
        refuse_too_large(
            _CLIENT_BYTES_PER_ROW * sizes.sum(),
            f"The features stay on the workers, but the target of {sizes.sum():,} rows",
            "Run this command on a machine with more memory, or use fewer files.",
        )

    def table(self, index: int) -> ShardedTable:
        """Without the columns that none of its files has."""
        first, last = self.first_pieces[index : index + 2]
        source = _name_of(self.tables[index])
        if not (own := [each for each in self.summaries if first <= each.piece < last]):
            raise InputError(f"{source} has no rows.")
        absent = set(self.names).intersection(*(each.lacking for each in own))
        findings = [finding for each in own for finding in each.findings]
        for each in own:
            if lacking := [name for name in each.lacking if name not in absent]:
                file = getattr(self.pieces[each.piece], "source", source)
                message = f"{file} lacks {listing(lacking)}, so its rows are blank there."
                findings.append(Finding("stack", lacking, "noted", message))
        return ShardedTable.of(
            self.store,
            source,
            [name for name in self.names if name not in absent],
            np.arange(*self.piece_starts[[first, last]]),
            findings=first_of_each_kind(findings),
            reading=[
                *own[0].reading,
                f"{source} is held by the cluster, in {counted(len(own), 'part')}.",
            ],
            joins=list(self.reader.joins),
        )

    def as_typed(self, table: Table) -> Table:
        """A few of the rows, here and with their cells, for writing out beside predictions."""
        rows = within_blocks(table.rows, self.piece_starts)
        pick = functools.partial(_pick, self.reader, rows)
        return self.reader.whole(on_workers(self.client, self.pieces, pick)[1])


def _read_blocks(
    reader: Rereader, formats: Sequence[Format], number: int, piece: Any
) -> Iterator[tuple[Block, _Summary]]:
    def block_of(tables: list[Table]) -> tuple[Block, _Summary]:
        sizes, first = list(map(len, tables)), tables[0]
        lacking = [format_.name for format_ in formats if format_.name not in first.columns]
        columns = [
            _blank_column(format_, sum(sizes))
            if format_.name in lacking
            else stack_column([table.columns[format_.name] for table in tables], "keep")
            for format_ in formats
        ]
        findings = first_of_each_kind([finding for table in tables for finding in table.findings])
        block = Block.of(columns, stacked_places([table.place for table in tables], sizes))
        return block, _Summary(number, sum(sizes), findings, first.reading, lacking)

    batch: list[Table] = []
    for table in filter(len, reader.batches(piece)):
        batch.append(dataclasses.replace(table, cells={}))
        if sum(map(len, batch)) * len(formats) >= SHARD_CELLS:
            yield block_of(batch)
            batch = []
    if batch:
        yield block_of(batch)


def _blank_column(format_: Format, n_rows: int) -> Column:
    if format_.kind in ("number", "date"):
        return Column(format_, np.full(n_rows, np.nan))
    return Column(format_, np.full(n_rows, BLANK, np.int32), Levels([]))


def _pick(reader: Rereader, rows: list[Array], number: int, piece: Any) -> Iterator[Any]:
    if len(wanted := rows[number]):
        picked, start = [], 0
        with opened(piece) as read:
            for cells in read(reader.options, reader.wanted.remembered, False):
                stop = start + height(cells.columns)
                picked.append(cells.take(wanted[(start <= wanted) & (wanted < stop)] - start))
                start = stop
        yield None, _joined(picked)


def _name_of(data: Any) -> str:
    first, *others = names_in(data) or ["the data frame"]
    return f"{first} and {counted(len(others), 'other file')}" if others else first
