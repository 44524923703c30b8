"""The command, or the Python call, that repeats a run."""

import dataclasses
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tenfold.table.files import names_in
from tenfold.workflow.options import FitOptions

_TABLES = ("test", "join")
_JOINED_BY = {"models": ",", "image": "x"}


class _Variable(str):
    """Stands for a table in memory, which no command can hold."""

    def __repr__(self) -> str:
        return str(self)


def shell_line(words: Sequence[str]) -> str:
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(words)


def command_for(files: Sequence[str], options: FitOptions) -> str:
    """A Python call if a table is a frame, or if the test rows are in several files."""
    given = _given(options)
    data = _table(list(files), "data")
    tables = [given.get("test", ""), given.get("scheduler", ""), *given.get("join", ())]
    if files and all(type(table) is str for table in tables):
        flags = [word for name, value in given.items() for word in _flags(name, value)]
        return shell_line(["tenfold", "fit", *files, *flags])
    keywords = ", ".join(f"{name}={value!r}" for name, value in given.items())
    return f"tenfold.fit({data!r}, {keywords})"


def _given(options: FitOptions) -> dict[str, Any]:
    """The target, then the options that are not the defaults. Threads change no result."""
    defaults = FitOptions(target=options.target)
    given: dict[str, Any] = {"target": options.target}
    for name in (field.name for field in dataclasses.fields(options)):
        value = getattr(options, name)
        if name == "test" and value is not None:
            given[name] = _table(value, "test_rows")
        elif name == "join" and value:
            given[name] = [_table(each, f"joined_{n}") for n, each in enumerate(value, 1)]
        elif name == "scheduler" and value is not None:
            given[name] = value if isinstance(value, str) else _Variable("client")
        elif name == "time" and value:
            given[name] = max(round(value, 1), 0.1)
        elif name not in (*_TABLES, "threads") and value != getattr(defaults, name):
            given[name] = value
    return given


def _table(data: Any, variable: str) -> str | list[str]:
    files = names_in(data)
    return files[0] if len(files) == 1 else files or _Variable(variable)


def _flags(name: str, value: Any) -> Iterator[str]:
    flag = "--" + name.replace("_", "-")
    if value is True and name != "positive":
        yield flag
        return
    if isinstance(value, Mapping):
        value = [f"{column}={kind}" for column, kind in value.items()]
    elif name in _JOINED_BY:
        value = _JOINED_BY[name].join(map(str, value))
    for each in value if isinstance(value, list | tuple) else [value]:
        yield from (flag, "tab" if each == "\t" else str(each))
