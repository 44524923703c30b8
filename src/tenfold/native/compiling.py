"""Noticing the one-time compilation of kernels."""

import time
from collections.abc import Callable

from numba.core import event


class _Watch(event.Listener):
    """Numba compiles under one lock, and a kernel's callees within it."""

    def __init__(self) -> None:
        self.announcements: list[Callable[[], None]] = []
        self.depth, self.since, self.seconds = 0, 0.0, 0.0

    def on_start(self, _: event.Event) -> None:
        if not self.depth:
            self.since = time.monotonic()
        self.depth += 1
        while self.announcements:
            self.announcements.pop()()

    def on_end(self, _: event.Event) -> None:
        if self.depth == 1:
            self.seconds += time.monotonic() - self.since
        self.depth -= 1


_watch = _Watch()
event.register("numba:compile", _watch)


def on_first_compile(announce: Callable[[], None]) -> None:
    """Call `announce` once, as soon as a kernel turns out to be missing from the cache."""
    _watch.announcements.append(announce)


def running_time() -> float:
    """A clock in seconds that stands still while kernels are compiled."""
    return (_watch.since if _watch.depth else time.monotonic()) - _watch.seconds
