"""Opening whatever the user names: files, standard input, or a frame."""

import contextlib
import dataclasses
import functools
import io
import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO, Any

import polars as pl
from isal import igzip

from tenfold.core.errors import InputError
from tenfold.core.files import scratch_folder
from tenfold.core.memory import available_bytes
from tenfold.core.wording import nearest
from tenfold.table.cells import Cells, height
from tenfold.table.decoding import CHUNK, find_encoding
from tenfold.table.delimited import read_delimited
from tenfold.table.files import File, files_of_table
from tenfold.table.frames import read_in_memory, read_lazy
from tenfold.table.json_lines import read_json
from tenfold.table.options import ReadOptions
from tenfold.table.sizes import DAMAGED, GZIP, PARQUET
from tenfold.table.workbook import read_workbook

STANDARD_INPUT = "-"
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON = rb'(\[\s*)?\{\s*"'
_JSON_LISTS = rb'\[\s*\[\s*["\d-]'
_MARKUP = rb"(?i)<(!doctype|\?xml|html|head|meta|table)[\s>]"
# Reading takes about this many times the memory of the expanded file.
_MEMORY_PER_BYTE = 4
_TRIAL_BYTES = 1 << 26


@contextlib.contextmanager
def opened(data: Any) -> Iterator[Callable[[ReadOptions, Collection[str], bool], Iterator[Cells]]]:
    """A function that reads the sources' cells, any number of times.

    It takes the options, column names to expect, and whether to give each source whole.
    """
    with contextlib.ExitStack() as stack:
        files = [_on_disk(file, stack) for file in files_of_table(data)]

        def read(options: ReadOptions, expected: Collection[str], whole: bool) -> Iterator[Cells]:
            if (
                not files
                and isinstance(data, list | tuple)
                and all(hasattr(item, "columns") for item in data)
            ):
                yield from map(read_in_memory, data or [{}])
            elif not files:
                yield read_in_memory(data)
            for file in files:
                try:
                    for cells in _read_file(file, options, expected, whole):
                        yield _with_partition(cells, file)
                except DAMAGED as error:
                    reason = str(error).partition("\n")[0][:200]
                    raise InputError(
                        f"{file.source} is damaged or cut short ({reason}). Save it again."
                    ) from None

        yield read


def _with_partition(cells: Cells, file: File) -> Cells:
    for name, value in file.partition:
        if name not in cells.columns:
            cells.columns[name] = pl.repeat(
                value, height(cells.columns), dtype=pl.String, eager=True
            )
    return cells


def _on_disk(file: File, stack: contextlib.ExitStack) -> File:
    """A file that can be read more than once. A pipe is copied to one."""
    path = file.path
    piped = str(path) == STANDARD_INPUT
    if not piped and path.is_file():
        return file
    if not piped and not path.exists():
        near = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        match = nearest(path.name, near)
        raise InputError(
            f"There is no file {path}. {f'Did you mean {match!r}?' if match else 'Check the path.'}"
        )
    copy = stack.enter_context(scratch_folder()) / "input"
    with copy.open("wb") as spool:
        shutil.copyfileobj(
            sys.stdin.buffer if piped else stack.enter_context(path.open("rb")), spool
        )
    return dataclasses.replace(file, path=copy, source="standard input" if piped else file.source)


def _read_file(
    file: File, options: ReadOptions, expected: Collection[str], whole: bool
) -> Iterator[Cells]:
    """The file's first bytes say what it is."""
    path, source = file.path, file.source
    opener: Callable[[], Any] = functools.partial(path.open, "rb")
    content: Path | bytes = path
    if _start_of(opener).startswith(GZIP):
        opener = functools.partial(igzip.open, path)
        if whole or _start_of(opener).startswith((PARQUET, _ZIP, _OLD_EXCEL)):
            content = _expand(path, source)
            opener = functools.partial(io.BytesIO, content)

    start = _start_of(opener)
    text = _ascii_in(start)
    named_json = source.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
    if start.startswith((_ZIP, _OLD_EXCEL)):
        with opener() as stream:
            book = stream.read()
        if start.startswith(_ZIP):
            _check_archive(book, source)
        yield read_workbook(book, source, options, expected)
    elif start.startswith(PARQUET):
        query = pl.scan_parquet(content, glob=False)
        first_row = 1
        if file.rows is not None:
            query, first_row, whole = query.slice(*file.rows), 1 + file.rows[0], True
        yield from read_lazy(query, source, "Parquet", whole, first_row)
    elif named_json or re.match(_JSON, text):
        is_array = text.startswith(b"[")
        encoding = options.encoding or find_encoding(opener, source)
        yield from read_json(opener, source, encoding, is_array, whole)
    elif re.match(_MARKUP, text):
        raise InputError(
            f"{source} is a web page or XML. Save it as .xlsx or .csv from a spreadsheet."
        )
    elif re.match(_JSON_LISTS, text):
        raise InputError(
            f"{source} is JSON whose rows are lists. Save it as CSV, or as one object a row."
        )
    else:
        yield from read_delimited(opener, source, options, expected, whole)


def _ascii_in(start: bytes) -> bytes:
    """Without byte-order mark, leading space, or the zero bytes of UTF-16."""
    return start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").lstrip()


def _check_archive(content: bytes, source: str) -> None:
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    except (NotImplementedError, ValueError) as error:
        raise zipfile.BadZipFile(error) from None
    if not any(member.filename.endswith(".xml") for member in members):
        raise InputError(f"{source} is a zip archive. Unpack it, and name the table in it.")
    _check_fits(source, sum(member.file_size for member in members))


def _start_of(opener: Callable[[], IO[bytes]]) -> bytes:
    with opener() as stream:
        return stream.read(256)


def _expand(path: Path, source: str) -> bytes:
    """A gzip file's content. Its size is foreseen from how much the first part expands."""
    expanded, size = io.BytesIO(), path.stat().st_size
    free = available_bytes()
    with path.open("rb") as compressed, igzip.open(compressed) as stream:
        while part := stream.read(CHUNK):
            expanded.write(part)
            foreseen = expanded.tell() * size // compressed.tell()
            _check_fits(
                source, foreseen if expanded.tell() >= _TRIAL_BYTES else expanded.tell(), free
            )
    return expanded.getvalue()


def _check_fits(source: str, n_bytes: int, free: int | None = None) -> None:
    free = free or available_bytes()
    if _MEMORY_PER_BYTE * n_bytes > free:
        raise InputError(
            f"{source} expands to about {n_bytes / 1e9:,.1f} GB, and reading takes "
            f"{_MEMORY_PER_BYTE} times that, but {free / 1e9:,.1f} GB of memory is free. Use some "
            "of its rows, or a larger machine."
        )
