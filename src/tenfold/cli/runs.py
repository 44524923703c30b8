"""What `fit` and `explore` share: running into a folder, and naming what was written."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tenfold import api
from tenfold.cli import terminal
from tenfold.core import outputs
from tenfold.table.files import names_in
from tenfold.workflow.explore.result import Exploration
from tenfold.workflow.result import Result


def run_into_folder(
    work: Callable[..., api.Found],
    data: Any,
    out: Path | None,
    force: bool,
    options: dict[str, Any],
    name: str = "",
) -> api.Found:
    if out is None:
        outputs.check_writable(outputs.RUNS)
    with terminal.progress() as progress:
        result = work(data, out=out, force=force, progress=progress, **options)
        if out is not None:
            return result
        name = name or re.sub(r"\W+", "_", Path(names_in(data)[0]).name.split(".")[0]).strip("_")
        # The default folder is only made now, so that a run that fails leaves nothing behind.
        return api.write_run(result, outputs.new_run_folder(name or "table"))


def say_files(result: Result | Exploration, joined: Sequence[str]) -> None:
    assert result.folder is not None
    terminal.say()
    terminal.say("Wrote:")
    for name in outputs.RUN_FILES:
        if (result.folder / name).exists():
            terminal.say_command(str(result.folder / name))
    joins = [word for name in joined for word in ("--join", name)]
    command = ["tenfold", "predict", str(result.folder / outputs.MODEL), "NEW_ROWS.csv", *joins]
    terminal.say("To predict new rows:")
    terminal.say_command((subprocess.list2cmdline if os.name == "nt" else shlex.join)(command))
