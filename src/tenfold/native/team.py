"""Threads that run one kernel together and wait for each other inside it.

Meeting inside a kernel takes under a microsecond; going back to Python takes about a hundred.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tenfold.native.jit import stage
from tenfold.native.simd import atomic_add, atomic_read, yield_core
from tenfold.native.threads import never_abandoned, parallel_map, thread_limit

_SIZE, _CALLED_OFF, _ARRIVALS = range(3)
# After this many looks, a waiting thread offers its core, in case the late one has none.
_PATIENCE = 2000


def run_team(member: Callable[[int, NDArray[np.int64]], None], size: int) -> None:
    """Call `member(index, team)` on `size` threads at once. `team` is for `meet`."""
    team = np.array([size, 0, 0], np.int64)
    if size == 1:
        return member(0, team)
    try:
        # A member that never began would leave the others waiting.
        with thread_limit(size), never_abandoned():
            parallel_map(lambda index: _take_part(member, index, team), range(size))
    finally:
        team[_CALLED_OFF] = 1


def _take_part(member: Callable[..., None], index: int, team: NDArray[np.int64]) -> None:
    try:
        member(index, team)
    except BaseException:
        team[_CALLED_OFF] = 1
        raise


@stage
def meet(team: NDArray[np.int64]) -> bool:
    """Wait for the whole team. False if a member failed before its kernel began.

    So only a kernel's first meeting can fail, and the kernel must then return.
    """
    size = team[_SIZE]
    if size > 1:
        everyone = (atomic_add(team, _ARRIVALS, 1) // size + 1) * size
        looks = 0
        while atomic_read(team, _ARRIVALS) < everyone:
            looks += 1
            if looks > _PATIENCE:
                if everyone == size and atomic_read(team, _CALLED_OFF):
                    return False
                yield_core()
    return True
