"""A typed table, as plain arrays."""

import dataclasses
import functools
import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.wording import suggestion

BLANK = -1


def count_codes(codes: Array, n_codes: int = 0) -> Array:
    """The number of rows with each code, leaving out the blanks."""
    return np.bincount(codes + 1, minlength=n_codes + 1)[1:]


@dataclass(frozen=True)
class Format:
    """How a column was read. A model keeps this, to read new rows in the same way."""

    name: str
    kind: str  # "number", "category", "date" or "text"
    decimal: str | None = None  # None if no cell had a decimal or a thousands mark
    thousands: bool = False
    percent: bool = False
    day_first: bool | None = None
    year_first: bool = False  # even where it has only two digits
    labels_like_blanks: tuple[str, ...] = ()  # such as "NA" among country codes
    stored_as: str | None = None  # "number", "boolean" or "string", if the source had types


@dataclass(frozen=True)
class JoinFormat:
    """How another table was joined, so that new rows get the same columns."""

    source: str
    stem: str  # what the new columns' names start with
    key: str
    other_key: str
    key_kind: str
    aggregated: bool
    formats: list[Format]  # of the other table's columns
    names: list[str]  # what each of those is called after the join, before any ".mean"


class Levels:
    """The distinct labels of a column, which all selections of its rows share."""

    def __init__(self, labels: list[str]) -> None:
        self.labels = labels

    def __len__(self) -> int:
        return len(self.labels)

    @functools.cached_property
    def words(self) -> tuple[list[str], Array, Array]:
        """The sorted vocabulary, and a (label, word) pair for each word in each label."""
        from tenfold.table.labels import split_words

        return split_words(self.labels)

    @functools.cached_property
    def fingerprints(self) -> Array:
        """A number for each label, whatever its case, that is the same in any other column."""
        texts = (label.casefold().encode(errors="replace") for label in self.labels)
        digests = b"".join(hashlib.blake2s(text, digest_size=8).digest() for text in texts)
        return np.frombuffer(digests, "<u8")


@dataclass(frozen=True)
class Column:
    """Numbers, and dates as seconds since 1970 in UTC, are floats with NaN for a blank.

    Categories and text are positions in `levels`, with BLANK for a blank.
    """

    format: Format
    values: Array
    levels: Levels | None = None

    @property
    def name(self) -> str:
        return self.format.name

    @property
    def labels(self) -> list[str]:
        return [] if self.levels is None else self.levels.labels

    @property
    def blanks(self) -> Array:
        return np.isnan(self.values) if self.levels is None else self.values == BLANK

    def counts(self) -> Array:
        """The number of rows with each label."""
        return count_codes(self.values, len(self.labels))

    def take(self, rows: Array) -> Self:
        return dataclasses.replace(self, values=self.values[rows])


@dataclass(frozen=True)
class Table:
    source: str
    columns: dict[str, Column]
    rows: Array  # each row's position in `cells`
    cells: dict[str, Any]  # the source's cells as they were typed, for `write` to pass through
    place: Callable[[int], str]  # words for a position in `cells`, such as "line 7 of a.csv"
    findings: list[Finding] = field(default_factory=list)
    reading: list[str] = field(default_factory=list)  # a sentence on each source's layout
    joins: list[JoinFormat] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Array) -> Self:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return dataclasses.replace(self, columns=columns, rows=self.rows[rows])

    def only(self, names: Iterable[str]) -> Self:
        return dataclasses.replace(self, columns={name: self.columns[name] for name in names})

    def at_hand(self) -> "Table":
        """These rows, in this process. This and the next two are for tables on a cluster."""
        return self

    def glance(self) -> "Table":
        """`at_hand`, but only a sample if the rows are elsewhere."""
        return self

    def apply(self, function: Callable[..., Array], *beside: Array) -> Array:
        """`function(table, *beside)`, for one that answers each row on its own."""
        return function(self, *beside)

    def where(self, row: int) -> str:
        return self.place(int(self.rows[row]))

    def cell(self, name: str, row: int) -> str | None:
        """A cell as it was typed, if the source held text."""
        typed = self.cells[name][int(self.rows[row])] if name in self.cells else None
        return typed.strip() if isinstance(typed, str) else None

    def column(self, name: str, purpose: str) -> Column:
        return self.columns[require_name(name, self.columns, self.source, purpose)]


def fold(text: str) -> str:
    """Text without its case, its padding, and variants such as full-width letters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _letters(text: str) -> str:
    return re.sub(r"[\s_]", "", fold(text)).strip("'")


class Names:
    """Finds a name as it is or, if only one fits, whatever its case, spaces and underscores."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = dict.fromkeys(names)

    @functools.cached_property
    def _loose(self) -> dict[str, str | None]:
        loose: dict[str, str | None] = {}
        for name in self._exact:
            loose[_letters(name)] = None if _letters(name) in loose else name
        return loose

    def find(self, name: str) -> str | None:
        return name if name in self._exact else self._loose.get(_letters(name))


def require_name(name: object, names: Iterable[str], source: str, purpose: str) -> str:
    found = Names(names).find(str(name))
    if found is None:
        raise InputError(
            f"{source} has no column {name!r} {purpose}. {suggestion(str(name), names)}"
        )
    return found
