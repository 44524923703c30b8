"""Holding BLAS to one thread.

Its sums depend on its thread count, and its threads would compete with ours.
"""

import functools
import os
import threading
from typing import Any

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

# OpenBLAS starts no threads for this few multiplications, which take less time than a hold.
_SMALL_PRODUCT = 1 << 18


@functools.cache
def _libraries(per_thread: bool) -> list[LibController]:
    """Those where each thread has a limit of its own, or those where the process has one."""
    import scipy.linalg  # noqa: F401  SciPy ships a BLAS of its own, which must be found too.

    return [
        library
        for library in ThreadpoolController().select(user_api="blas").lib_controllers
        if _limits_each_thread(library) == per_thread
    ]


def _limits_each_thread(library: LibController) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _set_limits(libraries: list[LibController], limits: list[int]) -> None:
    # Once a thread has set OpenBLAS's limit, threadpoolctl ignores the others until it is cleared.
    if libraries:
        OpenBLASController.clear_controlling_thread(force=True)
        for library, limit in zip(libraries, limits, strict=True):
            library.set_num_threads(limit)
        OpenBLASController.clear_controlling_thread()


class _Hold:
    """The first caller in sets the limits, and the last one out puts them back."""

    per_thread = False
    callers = 0

    def take(self) -> None:
        if self.callers == 0:
            libraries = _libraries(self.per_thread)
            self._before = [library.num_threads for library in libraries]
            _set_limits(libraries, [1] * len(libraries))
        self.callers += 1

    def release(self) -> None:
        self.callers -= 1
        if self.callers == 0:
            _set_limits(_libraries(self.per_thread), self._before)


class _ThreadHold(_Hold, threading.local):
    per_thread = True


class _SerialBlas:
    """A block, on any thread, in which BLAS starts no threads."""

    def __init__(self) -> None:
        self._shared, self._own = _Hold(), _ThreadHold()
        self._lock = threading.Lock()

    @property
    def is_held(self) -> bool:
        """Whether this thread is inside."""
        return self._own.callers > 0

    def __enter__(self) -> None:
        with self._lock:
            self._shared.take()
            self._own.take()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._own.release()
            self._shared.release()

    def after_fork(self) -> None:
        """The child has none of the other threads, so it lets go for them."""
        self._lock = threading.Lock()
        while self._shared.callers > self._own.callers:
            self._shared.release()


serial_blas = _SerialBlas()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.after_fork)


def serial_product(left: Any, right: Any) -> Any:
    """left @ right on one thread, for code that is too brief to pay for `serial_blas` each time."""
    if len(left) * right.size < _SMALL_PRODUCT:
        return left @ right
    with serial_blas:
        return left @ right
