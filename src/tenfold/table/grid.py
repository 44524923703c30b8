"""From the rows of a text file or a sheet to named columns, with every left-out row counted."""

import functools
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Action, Finding
from tenfold.core.wording import counted, excerpt
from tenfold.table.cells import Cells, default_name, tidy_names
from tenfold.table.footer import count_footer
from tenfold.table.layout import find_layout
from tenfold.table.options import ReadOptions
from tenfold.table.shapes import Row

_PLACES_SHOWN = 5


class Grid:
    """One source's layout and findings. `unit` is what its places are called: "line" or "row"."""

    def __init__(self, source: str, unit: str, options: ReadOptions) -> None:
        self.source, self.unit, self.options = source, unit, options
        self.findings: list[Finding] = []

    def place(self, line: int) -> str:
        return f"{self.unit} {line:,} of {self.source}"

    def _place_of_row(self, lines: Array, row: int) -> str:
        return self.place(int(lines[row]))

    def find_layout(
        self, rows: Sequence[Row], lines: Array, description: str, expected: Collection[str]
    ) -> int:
        """Find the header among the first rows. Returns the position of the first row of data."""
        asked = self.options.header_row
        header = int(np.searchsorted(lines, asked)) if asked else None
        if header == len(rows):
            raise InputError(
                f"--header-row is {asked}, but {self.source} ends before that {self.unit}."
            )
        self.layout, self.expected = find_layout(rows, header, asked == 0, expected), expected
        header, first_data = self.layout.header, self.layout.first_data
        self.header = None if header is None else list(rows[header])
        where = "no header" if header is None else f"its header on {self.unit} {lines[header]:,}"
        self.reading = f"{description}, with {where}."
        above = [row for row in range(first_data) if row != header]
        self._skip_notes([rows[row] for row in above], lines[above], "above", "--header-row")
        return first_data

    def skip_footer(self, rows: Sequence[Row], lines: Array) -> int:
        """How many of these last rows are not part of the table."""
        start = len(rows) - count_footer(rows, self.layout, self.options.footer_rows)
        self._skip_notes(rows[start:], lines[start:], "below", "--footer-rows")
        # Empty lines at the very end are no rows, but a row of separators might have been one.
        padded = [len(row) > 1 and not "".join(row).strip() for row in rows[start:]]
        self.note_empty_rows(lines[start:][padded])
        return len(rows) - start

    def _skip_notes(self, rows: Sequence[Row], lines: Array, where: str, option: str) -> None:
        notes = [
            (line, " ".join(filter(None, row)))
            for row, line in zip(rows, lines, strict=True)
            if "".join(row).strip()
        ]
        if notes:
            message = (
                f"{counted(len(notes), self.unit)} {where} the data in {self.source} "
                f"{'is' if len(notes) == 1 else 'are'} left out as notes, from {self.unit} "
                f"{notes[0][0]:,}: {excerpt(notes[0][1])}. {option} overrules this."
            )
            self.findings.append(Finding("notes", [], "dropped", message))

    def note_rows(self, kind: str, lines: Array, what: str, action: Action = "dropped") -> None:
        if len(lines):
            shown = ", ".join(map(str, lines[:_PLACES_SHOWN])) + (
                ", …" if len(lines) > _PLACES_SHOWN else ""
            )
            message = (
                f"{self.source} has {counted(len(lines), 'row')} {what} ({self.unit} {shown})."
            )
            self.findings.append(Finding(kind, [], action, message))

    def note_empty_rows(self, lines: Array) -> None:
        self.note_rows("empty_rows", lines, "with no content, left out")

    def cells(self, frame: pl.DataFrame, lines: Array, *, whole: bool) -> Cells:
        """Rows as named columns. Only of the `whole` table is it known which are empty."""
        header = [*(self.header or []), *[""] * frame.width][: frame.width]
        if self.header and frame.width > 1 and len(repeated := rows_equal_to(frame, header)):
            self.note_rows("repeated_header", lines[repeated], "repeating the header, left out")
            kept = np.delete(np.arange(len(lines)), repeated)
            frame, lines = frame[kept], lines[kept]
        columns = {
            position: column
            for position, column in enumerate(frame.get_columns())
            if header[position].strip()
            or not whole
            or default_name(position) in self.expected
            or not all(_equals(part, "").all() for part in (column.head(8), column))
        }
        if whole and not (frame.height and columns):
            raise InputError(
                f"{self.source} has {'a header but no rows' if self.header else 'no rows'}."
            )
        names = tidy_names({position: header[position] for position in columns}, self.findings)
        named = dict(zip(names, columns.values(), strict=True))
        findings, self.findings = self.findings, []
        return Cells(
            self.source,
            named,
            functools.partial(self._place_of_row, lines),
            [self.reading],
            findings,
        )


def _equals(column: pl.Series, cell: str) -> Array:
    if isinstance(column.dtype, pl.Enum):
        spellings = column.dtype.categories.filter(_equals(column.dtype.categories, cell))
        if cell and spellings.is_empty():
            return np.zeros(len(column), bool)
    return (column.cast(pl.String).str.strip_chars().fill_null("") == cell).to_numpy()


def rows_equal_to(frame: pl.DataFrame, cells: Sequence[str]) -> Array:
    """The positions of the rows that hold these cells, padding aside."""
    rows = np.flatnonzero(_equals(frame.to_series(), cells[0].strip()))
    for index in range(1, frame.width):
        if not len(rows):
            break
        rows = rows[_equals(frame.to_series(index).gather(rows), cells[index].strip())]
    return rows
