"""A sheet of an Excel workbook, as cells of text."""

from collections.abc import Collection
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from tenfold.core.errors import InputError
from tenfold.core.wording import listing, suggestion
from tenfold.table.cells import Cells, check_width
from tenfold.table.grid import Grid
from tenfold.table.layout import MARGIN_ROWS, count_notes, find_layout
from tenfold.table.options import ReadOptions
from tenfold.table.types import Names

_HEAD_ROWS = 200


def read_workbook(
    content: bytes, source: str, options: ReadOptions, expected: Collection[str]
) -> Cells:
    try:
        book = fastexcel.read_excel(content)
        name, frame = _choose_sheet(book, source, options.sheet)
        frame = _with_exact_numbers(frame, _load(book, name, "float"))
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{source} cannot be read as a workbook ({reason}). Save it again, without a password."
        ) from None
    check_width(source, frame.width)

    header = options.header_row - 1 if options.header_row else None
    if header is not None and header >= frame.height:
        raise InputError(
            f"--header-row is {options.header_row}, but {source} ends before that row."
        )
    rows = _rows(frame.head((header or 0) + _HEAD_ROWS))
    layout = find_layout(rows, header, False if options.header_row == 0 else None, expected)
    header, start = layout.header, layout.first_data
    where = "no header" if header is None else f"its header in row {header + 1:,}"
    others = [other for other in book.sheet_names if other != name]
    choice = f" --sheet chooses {listing(others, 4)}." if others and options.sheet is None else ""
    reading = f"{source} is a workbook, read from the sheet {name!r}, with {where}.{choice}"
    grid = Grid(source, "row", None if header is None else rows[header], reading)
    above = start if header is None else header
    grid.skip_notes(rows[:above], range(1, above + 1), "above", "--header-row")
    tail = _rows(frame[start:].tail(max(MARGIN_ROWS, options.footer_rows or 0)))
    n_notes = count_notes(tail, layout, options.footer_rows)
    stop = frame.height - n_notes
    grid.skip_notes(
        tail[len(tail) - n_notes :], range(stop + 1, frame.height + 1), "below", "--footer-rows"
    )
    cells = grid.cells(frame[start:stop], np.arange(start, stop) + 1, whole=True)
    cells.dot_is_decimal = True
    return cells


def _load(book: Any, name: str, dtype: str) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _rows(frame: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in frame.iter_rows()]


def _choose_sheet(book: Any, source: str, wanted: str | int | None) -> tuple[str, pl.DataFrame]:
    """The wanted sheet, or else the first with a table: several rows of several cells."""
    names = book.sheet_names
    if wanted is not None:
        name = Names(names).find(str(wanted))
        if name is None and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            name = names[int(wanted) - 1]
        if name is None:
            raise InputError(f"{source} has no sheet {wanted!r}. {suggestion(str(wanted), names)}")
        names = [name]
    best, best_rank = None, (0, 0)
    for name in names:
        frame = _load(book, name, "string")
        if frame.width:
            filled = frame.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
            rank = int((filled >= 2).sum()), frame.height
            # A cover sheet's few pairs of label and value are not the table.
            if rank[0] >= 10 or (rank[0] >= 2 and (filled >= 3).sum() >= 2):
                return name, frame
            if rank > best_rank:
                best, best_rank = (name, frame), rank
    if best is None:
        raise InputError(
            f"{source} is empty."
            if wanted is None
            else f"The sheet {names[0]!r} of {source} is empty."
        )
    return best


def _with_exact_numbers(texts: pl.DataFrame, floats: pl.DataFrame) -> pl.DataFrame:
    """As text, fastexcel rounds numbers to nine decimals; so those are taken from a second reading."""
    columns = []
    for text, exact in zip(texts, floats, strict=True):
        rounded = text.cast(pl.Float64, strict=False)
        lost = ((rounded != exact) & ((rounded - exact).abs() < 1e-8)).fill_null(False)
        columns.append(
            exact.cast(pl.String).zip_with(lost, text).alias(text.name) if lost.any() else text
        )
    return pl.DataFrame(columns)
