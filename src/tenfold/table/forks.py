"""Reading tables in a forked process, where Polars would wait for ever for its parent's threads.

Such a process hands each call to a fresh interpreter, which it keeps for the next.
"""

import contextlib
import functools
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from tenfold.core.warning import warn

F = TypeVar("F", bound=Callable[..., Any])

_parent_had_threads = _threads_are_lost = False
_turn = threading.Lock()


def survives_fork(function: F) -> F:
    """For a public function or method whose arguments, but for `progress`, can be pickled."""

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        if not _threads_are_lost:
            return function(*arguments, **named)
        named.pop("progress", None)
        result, error, warned = _ask(pickle.dumps((Path.cwd(), call, arguments, named)))
        for message in warned:
            warn(message)
        if error is not None:
            raise error
        return result

    return cast(F, call)


def _ask(request: bytes) -> Any:
    with _turn:
        server = _server()
        try:
            pickle.dump(request, server.stdin)
            server.stdin.flush()
            return pickle.load(server.stdout)
        except BaseException:
            # Its answer would be taken for that of the next call.
            server.kill()
            _server.cache_clear()
            raise


@functools.cache
def _server() -> Any:
    code = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as own; own.serve()"
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-c", code], stdin=pipe, stdout=pipe)


def serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with contextlib.suppress(EOFError):
        while request := pickle.load(sys.stdin.buffer):
            result, error = None, None
            with warnings.catch_warnings(record=True, action="always") as warned:
                try:
                    folder, function, arguments, named = pickle.loads(request)
                    os.chdir(folder)
                    result = function(*arguments, **named)
                except Exception as raised:
                    error = raised
            answers.write(pickle.dumps((result, error, [each.message for each in warned])))
            answers.flush()


def _before_fork() -> None:
    global _parent_had_threads
    _parent_had_threads = not Path("/proc/self/task").is_dir()
    for name in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            _parent_had_threads |= name.read_text().strip() == "polars-0"


def _in_child() -> None:
    global _threads_are_lost, _turn
    _threads_are_lost, _turn = _threads_are_lost or _parent_had_threads, threading.Lock()
    _server.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
