"""A typed table whose columns stay on a cluster's workers.

It is used like any other table. Taking rows moves nothing, a column comes here only when it is
asked for, and `apply` sends a function to the rows.
"""

import dataclasses
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.shards import Shards, within_blocks
from tenfold.table.append import common_spellings, stack_column
from tenfold.table.types import BLANK, Column, Format, Levels, Table

if TYPE_CHECKING:
    from tenfold.remote.shards import RemoteShards

_GLANCE_CELLS, _FEWEST_GLANCE_ROWS = 2_000_000, 5000


@dataclass(frozen=True)
class Block:
    """A worker's rows. Labels are packed into arrays too, so that they can lie on disk."""

    formats: dict[str, Format]
    values: dict[str, Array]
    labels: dict[str, Array]
    place: Callable[[int], str]

    @classmethod
    def of(cls, columns: Sequence[Column], place: Callable[[int], str]) -> Self:
        labelled = (column for column in columns if column.levels is not None)
        return cls(
            {column.name: column.format for column in columns},
            {column.name: column.values for column in columns},
            {c.name: np.frombuffer(pickle.dumps(c.labels), np.uint8) for c in labelled},
            place,
        )

    def column(self, name: str, rows: Array) -> Column:
        """With only the labels that these rows have."""
        values = self.values[name][rows]
        if name not in self.labels:
            return Column(self.formats[name], values)
        labels = pickle.loads(self.labels[name].data)
        used = np.flatnonzero(np.bincount(values + 1, minlength=1)[1:])
        positions = np.full(len(labels) + 1, BLANK, np.int32)
        positions[used] = np.arange(len(used))
        return Column(self.formats[name], positions[values], Levels([labels[i] for i in used]))

    def table(self, rows: Array, names: Iterable[str]) -> Table:
        return Table("", {name: self.column(name, rows) for name in names}, rows, {}, self.place)


class Store:
    """All the blocks. The `pinned` columns are kept here as well, once they have been asked for."""

    def __init__(
        self, blocks: "RemoteShards[Block]", sizes: Sequence[int], case: str | None
    ) -> None:
        self.blocks, self.starts, self.case = blocks, np.cumsum([0, *sizes]), case
        self.pinned: dict[str, Column | None] = {}

    def shares(self, rows: Array) -> list[Array]:
        """Rising row numbers, as each block's own."""
        return [each.astype(np.uint32) for each in within_blocks(rows, self.starts)]

    def columns(self, names: Sequence[str], rows: Array) -> dict[str, Column]:
        found = {}
        for name in self.pinned.keys() & names:
            whole = self.pinned[name] or self._fetch([name], np.arange(self.starts[-1]))[name]
            self.pinned[name], found[name] = whole, whole.take(rows)
        found |= self._fetch([name for name in names if name not in found], rows)
        return {name: found[name] for name in names}

    def _fetch(self, names: list[str], rows: Array) -> dict[str, Column]:
        parts = self.blocks.map(_columns, names, each=self.shares(rows)) if names else []
        return {
            name: stack_column(each, self.case)
            for name, each in zip(names, zip(*parts, strict=True), strict=True)
        }

    def place(self, row: int) -> str:
        return "".join(self.blocks.map(_places, each=self.shares(np.array([row]))))


def _columns(block: Block, rows: Array, names: list[str]) -> list[Column]:
    return [block.column(name, rows) for name in names]


def _places(block: Block, rows: Array) -> str:
    return "".join(map(block.place, rows.tolist()))


class _Columns(Mapping[str, Column]):
    def __init__(self, store: Store, names: Iterable[str], rows: Array) -> None:
        self.store, self.names, self.rows = store, dict.fromkeys(names), rows

    def __getitem__(self, name: str) -> Column:
        if name not in self.names:
            raise KeyError(name)
        return self.store.columns([name], self.rows)[name]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True, kw_only=True)
class ShardedTable(Table):
    """Its `rows` are positions in the store, and always rise."""

    store: Store

    @classmethod
    def of(cls, store: Store, source: str, names: Iterable[str], rows: Array, **more: Any) -> Self:
        columns: Any = _Columns(store, names, rows)
        return cls(source, columns, rows, {}, store.place, store=store, **more)

    def _with(self, names: Iterable[str], rows: Array) -> Self:
        columns: Any = _Columns(self.store, names, rows)
        return dataclasses.replace(self, columns=columns, rows=rows)

    def take(self, rows: Array) -> Self:
        return self._with(self.columns, self.rows[rows])

    def only(self, names: Iterable[str]) -> Self:
        return self._with(names, self.rows)

    def together_with(self, other: Table) -> Self:
        """The rows of both, which come from one store."""
        return self._with(self.columns, np.sort(np.concatenate([self.rows, other.rows])))

    def at_hand(self) -> Table:
        columns = self.store.columns(list(self.columns), self.rows)
        return Table(
            self.source, columns, self.rows, {}, self.place, self.findings, self.reading, self.joins
        )

    def glance(self) -> Table:
        most = max(_GLANCE_CELLS // len(self.columns), _FEWEST_GLANCE_ROWS)
        chosen = np.random.default_rng(0).choice(len(self), min(most, len(self)), replace=False)
        return self.take(np.sort(chosen)).at_hand()

    def apply(self, function: Callable[..., Array], *beside: Array) -> Array:
        shares = self.store.shares(self.rows)
        cuts = np.cumsum(list(map(len, shares)))[:-1]
        each = list(zip(shares, *(np.split(values, cuts) for values in beside), strict=True))
        found = self.store.blocks.map(_apply, list(self.columns), function, each=each)
        return np.concatenate([part for part in found if part is not None])

    def shards(self, categories: Sequence[str]) -> tuple[Shards[Table], list[int]]:
        """Each block's rows as a table that spells the `categories` alike, and their numbers."""
        shares = self.store.shares(self.rows)
        blocks = self.store.blocks.only([place for place, rows in enumerate(shares) if len(rows)])
        shares = list(filter(len, shares))
        counted = blocks.map(_count_labels, categories, each=shares)
        spellings = [common_spellings(each, self.store.case) for each in zip(*counted, strict=True)]
        each = [
            (rows, {name: own[place] for name, own in zip(categories, spellings, strict=True)})
            for place, rows in enumerate(shares)
        ]
        return blocks.keep(_respelled, list(self.columns), each=each), list(map(len, shares))


def _apply(block: Block, own: Sequence[Array], names: list[str], function: Any) -> Array | None:
    return function(block.table(own[0], names), *own[1:]) if len(own[0]) else None


def _count_labels(block: Block, rows: Array, names: list[str]) -> list[tuple[list[str], Array]]:
    return [(column.labels, column.counts()) for column in _columns(block, rows, names)]


def _respelled(block: Block, own: tuple[Array, dict[str, list[str]]], names: list[str]) -> Table:
    table = block.table(own[0], names)
    for name, labels in own[1].items():
        column = dataclasses.replace(table.columns[name], levels=Levels(labels))
        table.columns[name] = stack_column([column], "keep")
    return table
