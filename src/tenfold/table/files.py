"""The files that a user names: one by one, by a glob, or by their folder."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tenfold.core.errors import InputError
from tenfold.core.files import user_path

# Dask names the CSV files in a folder 0.part, 1.part and so on.
_TEXT = (".csv", ".tsv", ".part", ".jsonl", ".ndjson")
_PARQUET = (".parquet", ".parq", ".pq")
_HIVE_BLANK = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    path: Path
    source: str  # its name in messages
    # The columns that folders such as year=2024 give to all its rows.
    partition: tuple[tuple[str, str | None], ...] = ()
    rows: tuple[int, int] | None = None  # the start and the length of a part of a Parquet file


def files_in(data: Any) -> list[File]:
    """With globs and folders expanded; none if `data` is a frame."""
    if isinstance(data, list | tuple):
        return list({file.path: file for item in data for file in files_in(item)}.values())
    if not isinstance(data, str | os.PathLike):
        return [data] if isinstance(data, File) else []
    path = _path(data)
    matches = [] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    if not (matches or path.is_dir()):
        return [File(path, str(path))]
    root = next(each for each in (path, *path.parents) if each.is_dir())
    found: set[Path] = set()
    for match in list(map(Path, matches)) or [path]:
        found.update(_tables_in(match) if match.is_dir() else [match])
    return [File(each, str(each), _partition(each, root)) for each in sorted(found, key=_in_order)]


def files_of_table(data: Any) -> list[File]:
    """As `files_in`, for one table, of which no part may be passed over."""
    files = files_in(data)
    if files and isinstance(data, list | tuple) and not all(map(files_in, data)):
        raise InputError("Files and frames cannot be stacked. Pass only files, or only frames.")
    return files


def paths_in(data: Any) -> list[Path]:
    return [file.path for file in files_in(data)]


def names_in(data: Any) -> list[str]:
    """The files, globs and folders as they were given."""
    if isinstance(data, list | tuple):
        return [name for item in data for name in names_in(item)]
    return [str(_path(data))] if isinstance(data, str | os.PathLike) else []


def _path(name: str | os.PathLike[str]) -> Path:
    if name == "":
        raise InputError("The table's name is empty. Name a file, or . for this folder.")
    return user_path(name)


def _tables_in(folder: Path) -> list[Path]:
    paths = list(_walk(folder))
    text, parquet = (
        [path for path in paths if path.name.lower().removesuffix(".gz").endswith(suffixes)]
        for suffixes in (_TEXT, _PARQUET)
    )
    if bool(text) == bool(parquet):
        held = "both Parquet and text files" if text else "no CSV or Parquet file"
        pattern = folder / f"*{parquet[0].suffix if parquet else '.csv'}"
        raise InputError(f"The folder {folder} holds {held}. Name the files, as in '{pattern}'.")
    return text or parquet


def _walk(folder: Path) -> Iterator[Path]:
    """Not into other folders than partitions, which may hold anything, such as an earlier run."""
    for path in folder.iterdir():
        if path.is_dir():
            yield from _walk(path) if "=" in path.name else ()
        elif not path.name.startswith((".", "_")):
            yield path


def _in_order(path: Path) -> tuple[list[str | int], Path]:
    """part.2 comes before part.10."""
    pieces = re.split("([0-9]+)", str(path))
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path


def _partition(path: Path, root: Path) -> tuple[tuple[str, str | None], ...]:
    folders = (name.partition("=") for name in path.parent.parts[len(root.parts) :])
    return tuple(
        (unquote(name), None if value == _HIVE_BLANK else unquote(value))
        for name, mark, value in folders
        if name and mark
    )
