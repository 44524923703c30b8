"""Refusing work that would not fit in memory, before it starts."""

from pathlib import Path

import psutil

from tenfold.core.errors import InputError

# Asking the system takes longer than filling an array of this size.
_ALWAYS_FITS = 1 << 26
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_bytes() -> int:
    """The memory that this process could still take, within its container's limit."""
    free = int(psutil.virtual_memory().available)
    try:
        return min(free, int(_CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
    except (OSError, ValueError):
        return free


def refuse_too_large(n_bytes: float, what: str, way_out: str) -> None:
    """Raise if `what`, which begins a sentence, needs more memory than is free."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := available_bytes()):
        raise InputError(
            f"{what} would need {_in_units(n_bytes)} of memory, and {_in_units(free)} is free. "
            f"{way_out}"
        )


def _in_units(n_bytes: float) -> str:
    for unit, size in (("MB", 10**6), ("GB", 10**9), ("TB", 10**12)):
        if n_bytes < 1000 * size:
            return f"{n_bytes / size:.1f} {unit}"
    return "over 1,000 TB"
