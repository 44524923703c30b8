"""A worker's side of a crew: the values that it was given once, and the tasks that use them."""

import contextlib
import io
import pickle
import threading
import time
import traceback
import warnings
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

import cloudpickle
import distributed
import numpy as np

from tenfold.native.threads import stopping_when
from tenfold.remote.connection import as_worker

_supplies: weakref.WeakValueDictionary[tuple[str, str], "Supplies"] = weakref.WeakValueDictionary()
_heard: ContextVar[list[Any] | None] = ContextVar("heard", default=None)


class Reply(NamedTuple):
    value: Any
    error: Exception | None
    warned: list[tuple[Warning, str, int]]  # each with its file and line
    seconds: float


class Supplies:
    """A Dask actor, only so that Dask neither moves nor spills it, and frees it with its client."""

    def __init__(self, token: str, pickled: bytes) -> None:
        self.shared, self.on_errors, filters = pickle.loads(pickled)
        self.filters = []
        for each in filters:
            # A warning of a library that is not here cannot arise here.
            with contextlib.suppress(ImportError, AttributeError):
                self.filters.append(pickle.loads(each))
        _supplies[token, distributed.get_worker().address] = self


def run_errand(token: str, request: bytes) -> bytes | None:
    """A Dask task. Gives a pickled `Reply`, or None on a worker that is not yet supplied."""
    worker, start = distributed.get_worker(), time.perf_counter()
    if (supplies := _supplies.get((token, worker.address))) is None:
        return None
    task = worker.state.tasks[worker.get_current_task()]
    n_threads = max(1, worker.state.nthreads // max(1, worker.state.executing_count))
    value, failure = None, None
    with (
        _listener.hearing(supplies.filters) as warned,
        as_worker(n_threads),
        np.errstate(**supplies.on_errors),
        stopping_when(lambda: task.state == "cancelled"),
    ):
        try:
            function, arguments = _Unpacker(request, supplies.shared).load()
            value = function(*arguments)
        except Exception as error:
            error.add_note(
                "On a Dask worker:\n" + "".join(traceback.format_tb(error.__traceback__))
            )
            failure = error
    _ReplyPacker(file := io.BytesIO()).dump(
        Reply(value, failure, warned, time.perf_counter() - start)
    )
    return file.getvalue()


class _Unpacker(pickle.Unpickler):
    def __init__(self, request: bytes, shared: list[Any]) -> None:
        super().__init__(io.BytesIO(request))
        self._shared = shared

    def persistent_load(self, place: int) -> Any:
        return self._shared[place]


class _ReplyPacker(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """An error or warning that would not survive the journey goes as its text."""
        if isinstance(value, Exception):
            try:
                pickle.loads(cloudpickle.dumps(value))
            except Exception:
                kind = UserWarning if isinstance(value, Warning) else RuntimeError
                return kind, (f"{type(value).__name__}: {value}",)
        return super().reducer_override(value)


class _Listener:
    """Gives each task its own warnings, which `catch_warnings` cannot do among threads."""

    def __init__(self) -> None:
        self._lock, self._n_tasks, self._stack = threading.Lock(), 0, contextlib.ExitStack()

    @contextlib.contextmanager
    def hearing(self, filters: list[Any]) -> Iterator[list[Any]]:
        with self._lock:
            if not self._n_tasks:
                self._stack.enter_context(warnings.catch_warnings())
                self._show = warnings.showwarning
                warnings.showwarning = self._note  # type: ignore[assignment]
                warnings.filters[:] = filters  # type: ignore[index]
            self._n_tasks += 1
        warned: list[Any] = []
        token = _heard.set(warned)
        try:
            yield warned
        finally:
            _heard.reset(token)
            with self._lock:
                self._n_tasks -= 1
                if not self._n_tasks:
                    self._stack.close()

    def _note(self, message: Any, category: Any, filename: str, lineno: int, *more: Any) -> None:
        if (warned := _heard.get()) is None:
            self._show(message, category, filename, lineno, *more)
        else:
            warned.append((message, filename, lineno))


_listener = _Listener()
