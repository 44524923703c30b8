"""Writing a file so that it appears whole or not at all."""

import os
import secrets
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


def discard_unfinished() -> None:
    """Delete the files still being written, for a process that exits without unwinding."""
    for partial in list(_unfinished):
        partial.unlink(missing_ok=True)
