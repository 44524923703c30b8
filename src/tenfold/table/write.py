"""Writing rows as CSV, Parquet or Excel. In CSV and Excel, text cannot run as a formula."""

import contextlib
import gzip
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.files import atomic_path, scratch_folder
from tenfold.core.wording import listing, printable
from tenfold.table import numbers
from tenfold.table.cells import Rows, as_frame, height
from tenfold.table.types import BLANK, Column, Names, Table

_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = rf"^\s*([-+]+|[-+](?i:inf|infinity))\s*$|{numbers.SHAPE}"
# Numbers whose spelling says no more than their value, and that a float holds exactly enough.
_PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,14})$"
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$"
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767


def beside_input(table: Table, added: Mapping[str, Array | Sequence[str]]) -> Rows:
    """The table's cells as they were typed, and then the added columns."""
    rows = {}
    for name, column in table.cells.items():
        kept = f"{name}_input" if name in added else name
        while kept != name and (kept in table.cells or kept in added):
            kept += "_"
        column = column if len(table) == len(column) else column.gather(table.rows)
        rows[kept] = (
            column.cast(pl.String) if isinstance(column.dtype, pl.Enum | pl.Categorical) else column
        )
    return rows | {name: pl.Series(values) for name, values in added.items()}


def cleaned(table: Table) -> Rows:
    """The table as it was understood."""
    return {name: _series(column) for name, column in table.columns.items()}


def _series(column: Column) -> pl.Series:
    if column.levels is not None:
        codes = pl.Series(column.values).replace(BLANK, None)
        return pl.Series(column.labels, dtype=pl.String).gather(codes)
    known, values = column.values[~column.blanks], pl.Series(column.values, nan_to_null=True)
    if column.format.kind == "date":
        moments = (values * 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        return moments if (known % 86400).any() else moments.cast(pl.Date)
    whole = (np.abs(known) < numbers.EXACT_LIMIT).all() and (known == np.rint(known)).all()
    return values.cast(pl.Int64) if whole else values


def check_suffix(path: Path) -> None:
    if not path.name.lower().endswith(_SUFFIXES):
        raise InputError(
            f"The name {path} does not say what to write. End it in one of {listing(_SUFFIXES)}."
        )


def write_rows(batches: Iterable[Rows], path: Path | None) -> None:
    """Write the batches in turn: whole or not at all to `path`, or else as CSV to stdout."""
    if path is None:
        return write_csv(
            _aligned(batches), _Terminal() if sys.stdout.isatty() else sys.stdout.buffer
        )
    check_suffix(path)
    name = path.name.lower()
    with atomic_path(path) as partial, _plain_disk_errors():
        if name.endswith(".parquet"):
            _write_parquet(_aligned(batches), partial)
        elif name.endswith(".xlsx"):
            _write_excel(_aligned(batches), partial)
        else:
            with (
                gzip.open(partial, "wb", 4)
                if name.endswith(".gz")
                else partial.open("wb") as stream
            ):
                write_csv(_aligned(batches), stream, "\t" if ".tsv" in name[-7:] else ",")


@contextlib.contextmanager
def _plain_disk_errors() -> Iterator[None]:
    """Polars and XlsxWriter have only the system's number for them, in errors of their own."""
    try:
        yield
    except Exception as error:
        number = re.search(r"\(os error (\d+)\)|^\[Errno (\d+)\]", str(error))
        if number is None or isinstance(error, InputError) or getattr(error, "errno", None):
            raise
        code = int(number[1] or number[2])
        raise OSError(code, os.strerror(code)) from None


class _Terminal:
    """Standard output with control characters spelled out."""

    def write(self, content: bytes) -> None:
        sys.stdout.write("\n".join(map(printable, content.decode().split("\n"))))

    def flush(self) -> None:
        sys.stdout.flush()


def _aligned(batches: Iterable[Rows]) -> Iterator[Rows]:
    """Batches from several files, in the columns of the first."""
    names: list[str] = []
    for rows in batches:
        names = names or list(rows)
        known = Names(names)
        matched = {known.find(name): column for name, column in rows.items()}
        if len(matched) < len(rows) or None in matched:
            raise InputError(
                f"A later file has the columns {listing(rows.keys() - set(names))}, which the "
                "first lacks. Name the file with all the columns first, or predict each file on "
                "its own."
            )
        blank = pl.Series([], dtype=pl.Null).clear(height(rows))
        yield {name: matched.get(name, blank) for name in names}


def _defused(texts: pl.Series) -> pl.Series:
    risky = texts.str.contains(_FORMULA)
    if not risky.any():
        return texts
    risky = (risky & ~texts.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + texts).zip_with(risky, texts)


def write_csv(batches: Iterable[Rows], stream: Any, separator: str = ",") -> None:
    def write(rows: Rows) -> None:
        text = as_frame({name: _for_csv(column) for name, column in rows.items()}).write_csv(
            include_header=False, separator=separator, datetime_format="%Y-%m-%d %H:%M:%S%.f"
        )
        stream.write(text.encode())

    for index, rows in enumerate(batches):
        if index == 0:
            write({name: pl.Series([name]) for name in rows})
        write(rows)
    stream.flush()


def _for_csv(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Duration or getattr(column.dtype, "time_zone", None):
        return column.dt.to_string("iso")
    return _defused(column) if column.dtype == pl.String else column


def _shows_dot(texts: pl.Series) -> bool:
    """Whether a cell proves that the dot is decimal. Without one, 1.234 may be over a thousand."""
    fractions = texts.str.contains(_PLAIN_NUMBER) & ~texts.str.contains(_PLAIN_INTEGER)
    return bool((fractions & ~texts.str.contains(numbers.DOUBTFUL)).any())


def _write_parquet(batches: Iterable[Rows], path: Path) -> None:
    """Through temporary parts, since a column of text is only known to be numbers at the end."""
    with scratch_folder() as folder:
        parts, names = [], []
        integers: dict[str, bool] = {}
        floats: dict[str, bool] = {}
        dotted: set[str] = set()
        for index, rows in enumerate(batches):
            frame, names = as_frame(rows), list(rows)
            for column in frame:
                for plain, pattern in ((integers, _PLAIN_INTEGER), (floats, _PLAIN_NUMBER)):
                    so_far = plain.get(column.name, True) and column.dtype == pl.String
                    plain[column.name] = so_far and bool(column.str.contains(pattern).all())
                if floats[column.name] and column.name not in dotted and _shows_dot(column):
                    dotted.add(column.name)
            frame.write_parquet(folder / f"{index}.parquet", compression="lz4")
            parts.append(pl.scan_parquet(folder / f"{index}.parquet", glob=False))
        types: dict[Any, Any] = {
            key: pl.Int64 if integers[key] else pl.Float64
            for key, plain in floats.items()
            if integers[key] or (plain and key in dotted)
        }
        whole = pl.concat(parts, how="vertical_relaxed", parallel=False).cast(types)
        whole.rename({str(index): name for index, name in enumerate(names)}).sink_parquet(path)


def _write_excel(batches: Iterable[Rows], path: Path) -> None:
    import xlsxwriter

    settings = {
        "constant_memory": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with (
        scratch_folder() as folder,
        xlsxwriter.Workbook(path, settings | {"tmpdir": folder}) as book,
    ):
        sheet, n_written = book.add_worksheet(), 0
        # Left to itself, XlsxWriter would make formulas and links out of text.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        for rows in batches:
            _check_fits_excel(rows, max(n_written, 1))
            lines = zip(*map(_excel_cells, rows.values()), strict=True)
            for cells in lines if n_written else itertools.chain([tuple(rows)], lines):
                sheet.write_row(n_written, 0, cells)
                n_written += 1


def _check_fits_excel(rows: Rows, n_written: int) -> None:
    texts = (column for column in rows.values() if column.dtype == pl.String)
    too_long = any((column.str.len_chars() > _EXCEL_CHARACTERS).any() for column in texts)
    if n_written + height(rows) > _EXCEL_ROWS or len(rows) > _EXCEL_COLUMNS or too_long:
        raise InputError(
            f"A sheet holds {_EXCEL_ROWS:,} rows, {_EXCEL_COLUMNS:,} columns and "
            f"{_EXCEL_CHARACTERS:,} characters in a cell, and this table needs more. "
            "Write .csv or .parquet instead."
        )


def _excel_cells(column: pl.Series) -> list[Any]:
    """Values that Excel can hold exactly; anything else as text."""
    if column.dtype.is_temporal() or column.dtype == pl.Boolean:
        return column.to_list()
    texts = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    plain = column.is_finite() if column.dtype.is_float() else texts.str.contains(_PLAIN_NUMBER)
    if column.dtype == pl.String and not _shows_dot(texts):
        plain &= ~texts.str.contains(numbers.DOUBTFUL)
    values = texts.cast(pl.Float64, strict=False)
    return [
        value if is_plain else text
        for text, value, is_plain in zip(texts, values, plain, strict=True)
    ]
