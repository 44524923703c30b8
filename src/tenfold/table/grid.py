"""From the rows of a text file or a sheet to named columns, with every left-out row counted."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Action, Finding
from tenfold.core.wording import counted, excerpt
from tenfold.table.cells import Cells, tidy_names
from tenfold.table.layout import Row

_PLACES_SHOWN = 5


@dataclass
class Grid:
    """The header and the findings of one source, which its blocks of rows share."""

    source: str
    unit: str  # "line" or "row"
    header: list[str] | None
    reading: str
    findings: list[Finding] = field(default_factory=list)

    def place(self, line: int) -> str:
        return f"{self.unit} {line:,} of {self.source}"

    def skip_notes(
        self, rows: Sequence[Row], lines: Sequence[int], where: str, option: str
    ) -> None:
        """Record the rows above or below the table."""
        notes = [
            (line, " ".join(filter(None, row)))
            for row, line in zip(rows, lines, strict=True)
            if "".join(row).strip()
        ]
        if notes:
            message = (
                f"{counted(len(notes), self.unit)} {where} the table in {self.source} "
                f"{'is' if len(notes) == 1 else 'are'} left out as notes, from {self.unit} {notes[0][0]:,}: "
                f"{excerpt(notes[0][1])}. {option} overrules this."
            )
            self.findings.append(Finding("notes", [], "dropped", message))

    def note_rows(self, kind: str, lines: Array, what: str, action: Action = "dropped") -> None:
        if len(lines):
            shown = ", ".join(f"{line:,}" for line in lines[:_PLACES_SHOWN]) + (
                ", …" if len(lines) > _PLACES_SHOWN else ""
            )
            message = (
                f"{self.source} has {counted(len(lines), 'row')} {what} ({self.unit} {shown})."
            )
            self.findings.append(Finding(kind, [], action, message))

    def cells(self, frame: pl.DataFrame, lines: Array, *, whole: bool) -> Cells:
        """The block's cells. Only of the `whole` table is it known which columns are empty."""
        header = list(self.header or [])
        header += [""] * (frame.width - len(header))
        empty = _rows_equal_to(frame, [""] * frame.width)
        repeated = _rows_equal_to(frame, header) if self.header and frame.width > 1 else empty[:0]
        self.note_rows("empty_rows", lines[empty], "with no content, left out")
        self.note_rows("repeated_header", lines[repeated], "repeating the header, left out")
        if len(empty) or len(repeated):
            kept = np.ones(len(lines), bool)
            kept[empty] = kept[repeated] = False
            frame, lines = frame.filter(kept), lines[kept]
        columns = [
            (name, column)
            for name, column in zip(header, frame.get_columns(), strict=True)
            if name.strip() or not whole or not _is_empty(column)
        ]
        if whole and not (frame.height and columns):
            raise InputError(
                f"{self.source} has {'a header but no rows' if self.header else 'no rows'}."
            )
        names = tidy_names([name for name, _ in columns], self.findings)
        frame = pl.DataFrame(
            [column.alias(name) for name, (_, column) in zip(names, columns, strict=True)]
        )
        findings, self.findings = self.findings, []
        return Cells(
            self.source, frame, lambda row: self.place(int(lines[row])), [self.reading], findings
        )


def _is_empty(column: pl.Series) -> bool:
    return all(
        (part.str.strip_chars().fill_null("") == "").all() for part in (column.head(8), column)
    )


def _rows_equal_to(frame: pl.DataFrame, cells: Sequence[str]) -> Array:
    """The positions of the rows that hold these cells, padding aside."""
    rows = None
    for column, cell in zip(frame, cells, strict=True):
        candidates = column if rows is None else column.gather(rows)
        equal = (candidates.str.strip_chars().fill_null("") == cell.strip()).to_numpy()
        rows = np.flatnonzero(equal) if rows is None else rows[equal]
        if not len(rows):
            break
    return np.empty(0, np.intp) if rows is None else rows
