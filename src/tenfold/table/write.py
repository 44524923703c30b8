"""Writing rows as CSV, Parquet or Excel. In CSV and Excel, text cannot run as a formula."""

import gzip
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
from tenfold.table.types import BLANK, Column, Table

_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = rf"^\s*([-+]+|[-+](?i:inf|infinity))\s*$|{numbers.SHAPE}"
# Numbers whose spelling says no more than their value, and that a float holds exactly enough.
_PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,14})$"
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$"
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767

Rows = pl.DataFrame


def beside_input(table: Table, added: Mapping[str, Array | Sequence[str]]) -> Rows:
    """The table's cells as they were typed, and then the added columns."""
    frame = table.cells if len(table) == table.cells.height else table.cells[table.rows]
    frame = frame.with_columns(pl.selectors.enum().cast(pl.String))
    taken = {*frame.columns, *added}
    for name in added:
        if name in frame:
            kept = f"{name}_input"
            while kept in taken:
                kept += "_"
            frame = frame.rename({name: kept})
    return frame.hstack([pl.Series(name, values) for name, values in added.items()])


def cleaned(table: Table) -> Rows:
    """The table as it was understood."""
    return pl.DataFrame([_series(column).alias(name) for name, column in table.columns.items()])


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
    """Write the batches one after another: whole or not at all to `path`, or else as CSV to stdout."""
    if path is None:
        return write_csv(
            _aligned(batches), _Terminal() if sys.stdout.isatty() else sys.stdout.buffer
        )
    check_suffix(path)
    name = path.name.lower()
    with atomic_path(path) as partial:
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


class _Terminal:
    """Standard output with control characters spelled out."""

    def write(self, content: bytes) -> None:
        sys.stdout.write("\n".join(map(printable, content.decode().split("\n"))))

    def flush(self) -> None:
        sys.stdout.flush()


def _aligned(batches: Iterable[Rows]) -> Iterator[Rows]:
    """Batches from several files, in the columns of the first."""
    columns: list[str] = []
    for frame in batches:
        columns = columns or frame.columns
        if frame.columns != columns:
            if extra := [name for name in frame.columns if name not in columns]:
                raise InputError(
                    f"A later file has the columns {listing(extra)}, which the first lacks. "
                    "Name the file with all the columns first, or predict each file on its own."
                )
            frame = frame.select(
                pl.col(name) if name in frame else pl.lit(None).alias(name) for name in columns
            )
        yield frame


def _defused(texts: pl.Series) -> pl.Series:
    risky = texts.str.contains(_FORMULA)
    if not risky.any():
        return texts
    risky = (risky & ~texts.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + texts).zip_with(risky, texts).alias(texts.name)


def _is_text(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum)


def write_csv(batches: Iterable[Rows], stream: Any, separator: str = ",") -> None:
    for index, frame in enumerate(batches):
        if index == 0:
            names = _defused(pl.Series(frame.columns, dtype=pl.String))
            header = pl.DataFrame([names.to_list()], orient="row")
            stream.write(header.write_csv(include_header=False, separator=separator).encode())
        columns = [
            _defused(c.cast(pl.String))
            if _is_text(c)
            else c.dt.to_string("iso")
            if c.dtype == pl.Duration
            else c
            for c in frame
        ]
        text = pl.DataFrame(columns).write_csv(
            include_header=False, separator=separator, datetime_format="%Y-%m-%d %H:%M:%S%.f"
        )
        stream.write(text.encode())
    stream.flush()


def _write_parquet(batches: Iterable[Rows], path: Path) -> None:
    """Through temporary parts, since a column of text is only known to be numbers at the end."""
    with scratch_folder() as folder:
        parts = []
        integers: dict[str, bool] = {}
        floats: dict[str, bool] = {}
        for index, frame in enumerate(batches):
            for column in frame:
                for plain, pattern in ((integers, _PLAIN_INTEGER), (floats, _PLAIN_NUMBER)):
                    so_far = plain.get(column.name, True) and column.dtype == pl.String
                    plain[column.name] = so_far and bool(column.str.contains(pattern).all())
            frame.write_parquet(folder / f"{index}.parquet", compression="lz4")
            parts.append(pl.scan_parquet(folder / f"{index}.parquet", glob=False))
        types: dict[str, Any] = {
            name: pl.Int64 if integers[name] else pl.Float64
            for name, plain in floats.items()
            if plain
        }
        pl.concat(parts, how="vertical_relaxed", parallel=False).cast(types).sink_parquet(path)


def _write_excel(batches: Iterable[Rows], path: Path) -> None:
    import xlsxwriter

    with scratch_folder() as folder:
        settings = {
            "constant_memory": True,
            "tmpdir": folder,
            "strings_to_formulas": False,
            "strings_to_urls": False,
            "remove_timezone": True,
            "default_date_format": "yyyy-mm-dd hh:mm:ss",
        }
        with xlsxwriter.Workbook(path, settings) as book:
            sheet, row = book.add_worksheet(), 0
            # The general method would still turn {=...} into an array formula.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            for frame in batches:
                _check_fits_excel(frame, max(row, 1))
                rows = zip(*map(_excel_cells, frame), strict=True)
                for cells in [frame.columns, *rows] if row == 0 else rows:
                    sheet.write_row(row, 0, cells)
                    row += 1


def _check_fits_excel(frame: Rows, n_written: int) -> None:
    too_long = any(
        (c.str.len_chars() > _EXCEL_CHARACTERS).any() for c in frame if c.dtype == pl.String
    )
    if n_written + frame.height > _EXCEL_ROWS or frame.width > _EXCEL_COLUMNS or too_long:
        raise InputError(
            f"A sheet holds {_EXCEL_ROWS:,} rows, {_EXCEL_COLUMNS:,} columns and {_EXCEL_CHARACTERS:,} characters "
            "in a cell, and this table needs more. Write .csv or .parquet instead."
        )


def _excel_cells(column: pl.Series) -> list[Any]:
    """Values that Excel can hold exactly; anything else as text."""
    if column.dtype.is_temporal() or column.dtype == pl.Boolean:
        return column.to_list()
    texts = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    plain = column.is_finite() if column.dtype.is_float() else texts.str.contains(_PLAIN_NUMBER)
    values = texts.cast(pl.Float64, strict=False)
    return [
        value if is_plain else text
        for text, value, is_plain in zip(texts, values, plain, strict=True)
    ]
