"""How large a table is, from a glance at its files; and the parts that workers can read alone."""

import contextlib
import dataclasses
import gzip
import zipfile
import zlib
from typing import Any, NamedTuple

import polars as pl
from isal import igzip, igzip_lib

from tenfold.core.errors import InputError
from tenfold.table.files import File, files_in, files_of_table

GZIP, PARQUET = b"\x1f\x8b", b"PAR1"
DAMAGED: tuple[Any, ...] = (
    EOFError,
    gzip.BadGzipFile,
    igzip_lib.IsalError,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    zlib.error,
)
SHARD_CELLS = 1 << 22
_GLANCE_BYTES = 1 << 20
# What reading takes for each byte of text, and then for each cell.
_PER_BYTE, _PER_CELL = 2, 24


class Size(NamedTuple):
    text_bytes: float
    n_cells: float

    def memory(self, working_bytes_per_cell: float = 0) -> float:
        return _PER_BYTE * self.text_bytes + (_PER_CELL + working_bytes_per_cell) * self.n_cells


def size_of(data: Any) -> Size:
    """Nothing for a frame, a pipe, or a file that reading will refuse."""
    sizes = [Size(0, 0)]
    for file in files_in(data):
        with contextlib.suppress(OSError, *DAMAGED):
            if file.path.is_file():
                sizes.append(_size_of_file(file))
    return Size(*map(sum, zip(*sizes, strict=True)))


def _size_of_file(file: File) -> Size:
    with file.path.open("rb") as stream:
        start = stream.read(_GLANCE_BYTES)
    if start.startswith(PARQUET):
        n_rows, width = _parquet_shape(file)
        return Size(0, n_rows * width)
    share = len(start) / max(file.path.stat().st_size, 1)
    if start.startswith(GZIP):
        with file.path.open("rb") as compressed, igzip.open(compressed) as stream:
            start = stream.read(8 * _GLANCE_BYTES)
            share *= compressed.tell() / min(_GLANCE_BYTES, file.path.stat().st_size)
    marks = max(map(start.count, (b",", b";", b"\t", b"|"))) + start.count(b"\n")
    return Size(len(start) / (share or 1), marks / (share or 1))


def _parquet_shape(file: File) -> tuple[int, int]:
    query = pl.scan_parquet(file.path, glob=False)
    return query.select(pl.len()).collect().item(), len(query.collect_schema())


def pieces_of(data: Any) -> list[Any]:
    """Parquet is cut by rows. Text is not, since only reading it shows where a row starts."""
    if hasattr(data, "to_delayed"):
        return list(data.to_delayed())
    pieces = []
    for file in files_of_table(data):
        if not file.path.is_file():
            raise InputError(f"There is no file {file.source} for the workers to read.")
        whole = dataclasses.replace(file, path=file.path.absolute())
        n_rows, width = 0, 1
        with file.path.open("rb") as stream, contextlib.suppress(*DAMAGED):
            if stream.read(len(PARQUET)) == PARQUET:
                n_rows, width = _parquet_shape(file)
        n_parts = -(-n_rows * width // SHARD_CELLS)
        step = -(-n_rows // max(n_parts, 1)) or 1
        parts = [dataclasses.replace(whole, rows=(at, step)) for at in range(0, n_rows, step)]
        pieces += parts or [whole]
    return pieces or [data]
