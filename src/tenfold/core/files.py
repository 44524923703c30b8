"""Writing a file so that it appears whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_unfinished: set[Path] = set()


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces it once the block has succeeded."""
    final = Path(path)
    partial = final.with_name(f".{final.name}.{secrets.token_hex(4)}.partial")
    _unfinished.add(partial)
    try:
        try:
            partial.touch()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(final)) from None
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)
        _unfinished.discard(partial)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that `discard_unfinished` also removes."""
    with tempfile.TemporaryDirectory(prefix="tenfold-") as name:
        _unfinished.add(Path(name))
        try:
            yield Path(name)
        finally:
            _unfinished.discard(Path(name))


def discard_unfinished() -> None:
    """Delete what is still being written, for a process that exits without unwinding."""
    for path in list(_unfinished):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
