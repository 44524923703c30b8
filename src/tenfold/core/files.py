"""Writing a file so that it appears whole or not at all."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
_unfinished: set[Path] = set()


def user_path(name: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. `Path.expanduser` raises for a name like Excel's ~$book.xlsx."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, whose file replaces `path` once the block has succeeded."""
    with atomic_paths([Path(path)]) as (draft,):
        yield draft


@contextmanager
def atomic_paths(finals: Sequence[Path]) -> Iterator[list[Path]]:
    """`atomic_path` for files of one folder. None is replaced until all are on the disk."""
    token = secrets.token_hex(4)
    partials = [final.with_name(f".{final.name}.{token}.partial") for final in finals]
    _unfinished.update(partials)
    try:
        with ExitStack() as stack:
            drafts = [_draft(partial, stack) for partial in partials]
            yield drafts
            for draft in drafts:
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
            for draft, partial in zip(drafts, partials, strict=True):
                if draft != partial:
                    _name(draft, partial)
        for partial, final in zip(partials, finals, strict=True):
            partial.replace(final)
    except OSError as error:
        if error.errno and (error.errno in _NO_ROOM or token in str(error)):
            place = finals[0] if len(finals) == 1 else finals[0].parent
            raise OSError(error.errno, error.strerror, str(place)) from None
        raise
    finally:
        for partial in partials:
            partial.unlink(missing_ok=True)
        _unfinished.difference_update(partials)


def _draft(partial: Path, stack: ExitStack) -> Path:
    """Where the system allows it, a file with no name, which not even a killed process leaves."""
    with suppress(AttributeError, OSError):
        descriptor = os.open(partial.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
        stack.callback(os.close, descriptor)
        if (nameless := Path(f"/proc/self/fd/{descriptor}")).exists():
            return nameless
    partial.touch()
    return partial


def _name(nameless: Path, name: Path) -> None:
    try:
        # Only with a descriptor does Python make the call that follows the link in /proc.
        os.link(nameless, name, src_dir_fd=int(nameless.name))
    except OSError:
        # Some sandboxes forbid that call.
        shutil.copyfile(nameless, name)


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
