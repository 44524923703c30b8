"""A table's cells, before their kinds are decided."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.wording import counted, listing
from tenfold.table.types import Names

MOST_COLUMNS = 100_000

# Columns by name. The series themselves are never given the user's names, since Polars would take
# one such as * or ^a$ for a pattern.
Rows = dict[str, pl.Series]


def height(rows: Rows) -> int:
    return len(next(iter(rows.values())))


def as_frame(rows: Rows) -> pl.DataFrame:
    """With the columns named by their positions."""
    return pl.DataFrame([column.alias(str(index)) for index, column in enumerate(rows.values())])


@dataclass
class Cells:
    source: str
    columns: Rows
    place: Callable[[int], str]
    reading: list[str]
    findings: list[Finding] = field(default_factory=list)
    # Whether the source gave each column its type.
    typed: bool = False
    # The decimal mark that the kind of file suggests, and whether a dot is always one.
    likely_decimal: str | None = None
    dot_is_decimal: bool = False

    def take(self, rows: Array) -> "Cells":
        columns = {name: column.gather(rows) for name, column in self.columns.items()}
        # Their words are kept, as `place` may hold something of every row.
        places = list(map(self.place, rows.tolist()))
        return replace(self, columns=columns, place=places.__getitem__)


def check_width(source: str, n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"{source} has {n_columns:,} columns, and Tenfold reads at most {MOST_COLUMNS:,}. "
            "Keep fewer columns, or check that each row is on a line of its own."
        )


def default_name(position: int) -> str:
    return f"column_{position + 1}"


def tidy_names(header: Mapping[int, str], findings: list[Finding]) -> list[str]:
    """Names, given by position, without padding or line breaks, none blank and no two alike."""
    wanted = [" ".join(name.replace("\ufeff", "").split()) for name in header.values()]
    taken, seen, names, changed = set(wanted), Counter[str](), [], []
    for position, name in zip(header, wanted, strict=True):
        seen[name] += 1
        if not name or seen[name] > 1:
            name = f"{name}_{seen[name]}" if name else default_name(position)
            while name in taken:
                name += "_"
            taken.add(name)
            changed.append(name)
        names.append(name)
    if changed and any(wanted):
        message = f"Columns with a blank or repeated name are called {listing(changed)}."
        findings.append(Finding("names", changed, "adjusted", message))
    return names


def stack(parts: Sequence[Cells]) -> Cells:
    """Several sources, one below the other, with their columns matched by name."""
    if len(parts) == 1:
        return parts[0]
    findings = [finding for part in parts for finding in part.findings]
    pieces: dict[str, dict[int, pl.Series]] = {}
    for index, part in enumerate(parts):
        known = Names(pieces)
        matches = {name: known.find(name) or name for name in part.columns}
        if pieces and not pieces.keys() & set(matches.values()):
            raise InputError(
                f"{part.source} shares no column with {parts[0].source}, so they cannot be "
                "stacked. To put tables side by side, use --join."
            )
        for name, column in part.columns.items():
            pieces.setdefault(name if matches[name] in matches else matches[name], {})[index] = (
                column
            )
    check_width(parts[0].source, len(pieces))
    for index, part in enumerate(parts):
        if lacking := [name for name in pieces if index not in pieces[name]]:
            message = f"{part.source} lacks {listing(lacking)}, so its rows are blank there."
            findings.append(Finding("stack", lacking, "noted", message))
    heights = [height(part.columns) for part in parts]
    likely = {part.likely_decimal for part in parts}
    return Cells(
        f"{parts[0].source} and {counted(len(parts) - 1, 'other file')}",
        {name: _concatenate(each, heights) for name, each in pieces.items()},
        stacked_places([part.place for part in parts], heights),
        [sentence for part in parts for sentence in part.reading],
        findings,
        typed=all(part.typed for part in parts),
        likely_decimal=likely.pop() if len(likely) == 1 else None,
        dot_is_decimal=any(part.dot_is_decimal for part in parts),
    )


def stacked_places(
    places: Sequence[Callable[[int], str]], heights: Sequence[int]
) -> Callable[[int], str]:
    return functools.partial(_stacked_place, places, np.cumsum([0, *heights]))


def _stacked_place(places: Sequence[Callable[[int], str]], starts: Array, row: int) -> str:
    index = int(np.searchsorted(starts, row, side="right")) - 1
    return places[index](row - int(starts[index]))


def _concatenate(pieces: dict[int, pl.Series], heights: Sequence[int]) -> pl.Series:
    """In the pieces' type if they share one, and otherwise as text."""
    dtypes = {piece.dtype for piece in pieces.values()}
    dtype = dtypes.pop() if len(dtypes) == 1 else pl.String()
    blank = pl.Series([], dtype=dtype)
    return pl.concat(
        pieces[i].cast(dtype) if i in pieces else blank.clear(n) for i, n in enumerate(heights)
    )
