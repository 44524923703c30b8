"""A sheet of an Excel workbook, as cells of text."""

import functools
import io
import re
import zipfile
from collections.abc import Collection
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from tenfold.core.errors import InputError
from tenfold.core.memory import refuse_too_large
from tenfold.core.wording import listing, suggestion
from tenfold.table.cells import Cells, check_width
from tenfold.table.grid import Grid, rows_equal_to
from tenfold.table.layout import MARGIN_ROWS
from tenfold.table.numbers import DOUBTFUL
from tenfold.table.options import ReadOptions
from tenfold.table.types import Names

_HEAD_ROWS = 200
_REFERENCE = rb"<(?:\w+:)?(?:c|row)\s(?:[^>]*?[\s\"'])??r\s*=\s*[\"']"
_HARMLESS_CELLS, _BYTES_PER_CELL = 3_000_000, 64


def read_workbook(
    content: bytes, source: str, options: ReadOptions, expected: Collection[str]
) -> Cells:
    try:
        if zipfile.is_zipfile(stream := io.BytesIO(content)):
            _check_extent(zipfile.ZipFile(stream), source)
        book = fastexcel.read_excel(content)
        name, frame = _choose_sheet(book, source, options.sheet)
        frame = _with_exact_numbers(frame, _load(book, name, "float").to_polars())
        frame = _with_sure_dots(frame, book, name, options.decimal)
    except InputError:
        raise
    # zipfile raises the others for an archive that is encrypted or garbled.
    except (fastexcel.FastExcelError, RuntimeError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{source} cannot be read as a workbook ({reason}). Save it again, without a password."
        ) from None
    check_width(source, frame.width)

    grid, lines = Grid(source, "row", options), np.arange(1, frame.height + 1)
    rows = _rows(frame.head((options.header_row or 0) + _HEAD_ROWS))
    start = grid.find_layout(
        rows, lines[: len(rows)], f"{source} is a workbook, read from the sheet {name!r}", expected
    )
    others = [other for other in book.sheet_names if other != name]
    if others and options.sheet is None:
        grid.reading += f" --sheet chooses {listing(others, 4)}."
    tail = _rows(frame[start:].tail(max(MARGIN_ROWS, options.footer_rows or 0)))
    stop = frame.height - grid.skip_footer(tail, lines[frame.height - len(tail) :])
    empty = start + rows_equal_to(frame[start:stop], [""] * frame.width)
    grid.note_empty_rows(lines[empty])
    kept = np.setdiff1d(np.arange(start, stop), empty)
    cells = grid.cells(frame[kept], lines[kept], whole=True)
    cells.dot_is_decimal = True
    return cells


def _check_extent(archive: zipfile.ZipFile, source: str) -> None:
    """A sheet is read as the rectangle up to its last cell, however few cells are filled."""
    for name in filter(re.compile(r"worksheets/[^/]*\.xml$").search, archive.namelist()):
        sheet = archive.read(name)
        if re.search(_REFERENCE + rb"(?![A-Za-z]{0,3}[1-9][0-9]{0,6}[\"'])", sheet):
            raise ValueError("a cell has an impossible address")
        far_columns = set(re.findall(_REFERENCE + rb"([A-Za-z]{2,3})", sheet))
        column = max(map(bytes.upper, far_columns), key=lambda c: (len(c), c), default=b"Z")
        width = functools.reduce(lambda number, letter: 26 * number + letter - 64, column, 0)
        digits = len(str(_HARMLESS_CELLS // width))
        far_rows = set(re.findall(_REFERENCE + rb"[A-Za-z]*([0-9]{%d,})" % digits, sheet))
        row = max(map(int, far_rows), default=0)
        refuse_too_large(
            _BYTES_PER_CELL * width * row,
            f"A sheet of {source}, with cells out to column {column.decode()} and row {row:,},",
            "Delete any stray cells far from the table, or save the table as CSV.",
        )


def _load(book: Any, name: str, dtype: str) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _rows(frame: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in frame.iter_rows()]


def _choose_sheet(book: Any, source: str, wanted: str | int | None) -> tuple[str, pl.DataFrame]:
    """The wanted sheet, or else the first visible one with several rows of several cells."""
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
        sheet = _load(book, name, "string")
        # A time of day alone is stored on the day before a spreadsheet's calendar starts.
        frame = sheet.to_polars().select(pl.all().str.strip_prefix("1899-12-31 "))
        if frame.width and (wanted is not None or sheet.visible == "visible"):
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
    """As text, fastexcel rounds numbers to nine decimals; so those come from a second reading."""
    columns = []
    for text, exact in zip(texts, floats, strict=True):
        rounded = text.cast(pl.Float64, strict=False)
        lost = ((rounded != exact) & ((rounded - exact).abs() < 1e-8)).fill_null(False)
        columns.append(
            exact.cast(pl.String).zip_with(lost, text).alias(text.name) if lost.any() else text
        )
    return pl.DataFrame(columns)


def _with_sure_dots(texts: pl.DataFrame, book: Any, name: str, decimal: str | None) -> pl.DataFrame:
    """Beside decimal commas, a stored 1.125 would pass for 1125; so it is spelled 1.1250."""
    at_risk = [
        text
        for text in texts
        if (decimal == "," or text.str.contains("[0-9],[0-9]").any())
        and text.str.contains(DOUBTFUL).any()
    ]
    if not at_risk:
        return texts
    # Read as booleans, the cells that hold text are null.
    stored = _load(book, name, "boolean").to_polars()
    return texts.with_columns(
        (text + "0")
        .zip_with(stored[text.name].is_not_null() & text.str.contains(DOUBTFUL), text)
        .alias(text.name)
        for text in at_risk
    )
