"""The one way to compile a function.

A kernel releases the GIL, allocates nothing and checks no bounds: its caller passes the output
and scratch arrays, and vouches for every index. It is compiled on first use and cached on disk.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from filelock import FileLock
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Fast-math would break NaN tests, and a callee inherits it unless it says False.
    "fastmath": False,
    "no_cfunc_wrapper": True,
    # Without reference counts, handing an array to another kernel costs nothing.
    "_nrt": False,
}
_IMPORT = re.compile(r"^from (tenfold[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

# Indexing with an unsigned integer skips the test for a negative index.
unsigned: Callable[[Any], Any] = numba.uint64
signed: Callable[[Any], Any] = numba.int64


def kernel(function: F) -> F:
    """Compile a function that Python calls."""
    compiled = numba.njit(**_OPTIONS)(function)
    folder = _cache_folder(function.__module__)
    if folder is not None:
        # Numba reads this setting here, once; other users of Numba keep their own.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled._cache = _Cache(function)
        finally:
            numba.config.CACHE_DIR = theirs
    return cast(F, compiled)


def stage(function: F) -> F:
    """Compile a large function that only kernels call."""
    return cast(F, numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function))


def inline(function: F) -> F:
    """Compile a small function that only kernels call, into each of its callers."""
    return cast(F, numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function))


class _Cache(FunctionCache):
    """Two processes that wrote at once could file one's code under the other's signature."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (pickle.UnpicklingError, EOFError):
            # A crash or a full disk has cut a file short.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError), FileLock(Path(self.cache_path, "lock")):
            super().save_overload(signature, compiled)


@functools.cache
def _sources(module: str) -> frozenset[bytes]:
    """The source of a module of ours, and of all that it imports from the package."""
    path = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return frozenset()
    source = path.read_bytes()
    names = []
    for parent, children in _IMPORT.findall(source.decode()):
        names += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", children))]
    return frozenset([source]).union(*map(_sources, names))


@functools.cache
def _cache_folder(module: str) -> Path | None:
    """A writable folder named after a module's sources, or None to compile on every run.

    Numba's own key misses edits to a callee in another file, and its bounds-checking switch.
    """
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    digest.update(b"".join(sorted(_sources(module))))
    root = os.environ.get("TENFOLD_CACHE_DIR") or platformdirs.user_cache_dir("tenfold")
    folder = Path(root) / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder
