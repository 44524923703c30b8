"""Running kernels on several threads.

Items that run side by side divide the threads between them, so nested calls (a learner inside
cross-validation) never oversubscribe the machine.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import joblib

from tenfold.native.blas import serial_blas

T = TypeVar("T")
R = TypeVar("R")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
# The errors so far of each `parallel_map` that this code runs inside.
_errors: ContextVar[tuple[list[BaseException], ...]] = ContextVar("errors", default=())
_must_stop: ContextVar[Callable[[], bool] | None] = ContextVar("must_stop", default=None)
_idle_workers: list[SimpleQueue[Callable[[], None]]] = []


@functools.cache
def _usable_cores() -> int:
    # joblib knows about affinity masks and container quotas, and sets OMP_NUM_THREADS in workers.
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    cores: int = joblib.cpu_count()
    return max(1, min(cores, int(allowed))) if allowed.isdecimal() else cores


def thread_count() -> int:
    """How many threads the calling code may use."""
    return _limit.get() or _usable_cores()


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Use `n_jobs` threads in this block. None and -1 change nothing; -2 leaves one core free."""
    if n_jobs is not None and n_jobs < 0:
        n_jobs = max(1, thread_count() + 1 + n_jobs)
    token = _limit.set(n_jobs or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def parallel_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`function` of each item, in order. Threads take the next item as they come free."""
    n_threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if n_threads <= 1:
        stop_if_abandoned()
        return [function(item) for item in items]

    results: list[Any] = [None] * len(items)
    each = thread_count() // n_threads
    pending = iter(range(len(items)))
    errors: list[BaseException] = []
    finished: SimpleQueue[None] = SimpleQueue()
    callers_blas = serial_blas if serial_blas.is_held else nullcontext()

    def work() -> None:
        _limit.set(each)
        _errors.set((*_errors.get(), errors))
        try:
            with callers_blas:
                for index in pending:
                    stop_if_abandoned()
                    results[index] = function(items[index])
        except BaseException as error:
            errors.append(error)

    try:
        for _ in range(n_threads - 1):
            _start(functools.partial(copy_context().run, work), finished)
        copy_context().run(work)
        for _ in range(n_threads - 1):
            if not errors:
                finished.get()
    except BaseException as interrupt:
        errors.append(interrupt)
    if errors:
        raise errors[0]
    return results


@contextmanager
def stopping_when(must_stop: Callable[[], bool] | None) -> Iterator[None]:
    """Work in this block raises `InterruptedError` soon after `must_stop()` turns true."""
    token = _must_stop.set(must_stop)
    try:
        yield
    finally:
        _must_stop.reset(token)


@contextmanager
def never_abandoned() -> Iterator[None]:
    """Nothing outside this block stops the work in it."""
    token = _errors.set(())
    try:
        with stopping_when(None):
            yield
    finally:
        _errors.reset(token)


def stop_if_abandoned() -> None:
    """Raise if the caller wants no more, or another part of a `parallel_map` has failed."""
    must_stop = _must_stop.get()
    if any(_errors.get()) or (must_stop and must_stop()):
        raise InterruptedError


def _start(task: Callable[[], None], finished: SimpleQueue[None]) -> None:
    """Hand `task` to an idle thread. A queue each is several times quicker than futures."""
    try:
        inbox = _idle_workers.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="tenfold", daemon=True).start()

    def run() -> None:
        task()
        _idle_workers.append(inbox)
        finished.put(None)

    inbox.put(run)


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()


class Spares(Generic[T]):
    """Working memory that threads take and give back, so there is only as much as needed."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._idle: list[T] = []

    def take(self) -> T:
        try:
            return self._idle.pop()
        except IndexError:
            return self._make()

    def give_back(self, spare: T) -> None:
        self._idle.append(spare)


def _after_fork() -> None:
    """The child has none of the other threads, and may be given other cores."""
    _idle_workers.clear()
    _usable_cores.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
