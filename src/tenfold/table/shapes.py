"""Rows as shapes, with one character for each cell, to tell a header or a note from data."""

from collections.abc import Collection, Sequence

import polars as pl

from tenfold.table import blanks, dates, numbers
from tenfold.table.options import ReadOptions

Row = Sequence[str]

EMPTY, BLANK_WORD, VALUE, WORD = " ", "?", "9", "a"
_VALUE = f"{numbers.SHAPE}|{dates.SHAPE}(.*[0-9zmtc日])?$"


class Shapes:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        cells = pl.Series([cell for row in rows for cell in row], dtype=pl.String).str.strip_chars()
        sorts = pl.select(
            pl.when(cells == "")
            .then(pl.lit(EMPTY))
            .when(blanks.is_blank(cells, ReadOptions(), among_labels=False))
            .then(pl.lit(BLANK_WORD))
            .when(cells.str.contains(_VALUE))
            .then(pl.lit(VALUE))
            .otherwise(pl.lit(WORD))
        )
        text, start = "".join(sorts.to_series()), 0
        self.shapes: list[str] = []  # without the empty cells at the end
        for row in rows:
            self.shapes.append(text[start : start + len(row)].rstrip())
            start += len(row)
        self.filled = [len(shape) - shape.count(EMPTY) for shape in self.shapes]

    def count(self, row: int, sort: str, columns: Collection[int]) -> int:
        return sum(
            cell == sort and column in columns for column, cell in enumerate(self.shapes[row])
        )

    def cells(self, row: int, sort: str) -> list[str]:
        pairs = zip(self.rows[row], self.shapes[row], strict=False)
        return [cell.strip() for cell, its_sort in pairs if its_sort == sort]

    def first_text(self, row: int) -> str:
        return next((cell.strip() for cell in self.rows[row] if cell.strip()), "")

    def valued_columns(self, rows: Sequence[int]) -> frozenset[int]:
        """The columns that hold numbers or dates in these rows."""
        width = max(len(self.shapes[row]) for row in rows)
        columns = zip(*(self.shapes[row].ljust(width) for row in rows), strict=True)
        return frozenset(
            i for i, cells in enumerate(columns) if cells.count(VALUE) > 2 * cells.count(WORD)
        )
