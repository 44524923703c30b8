"""Where files may be written: never over an input, and not over an earlier run unasked."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from tenfold.core.errors import InputError

MODEL, REPORT, RESULT = "model.tenfold", "report.html", "result.json"
PREDICTIONS, CLUSTERS = "predictions.csv", "clusters.csv"
RUN_FILES = (MODEL, REPORT, RESULT, PREDICTIONS, CLUSTERS)
RUNS = Path("runs")


def check_run_folder(folder: Path, force: bool, inputs: Sequence[Path]) -> None:
    """Called before the work, so that it is not lost for want of a place to put it."""
    earlier = [folder / name for name in RUN_FILES if (folder / name).exists()]
    for path in earlier:
        _refuse_input(path, inputs)
    if earlier and not force:
        raise InputError(
            f"{folder} already holds a run ({earlier[0].name}). Choose another --out, or replace "
            "it with --force."
        )
    check_writable(folder)


def check_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(
            f"Cannot write in {existing}: {error.strerror}. Choose another --out."
        ) from None


def new_run_folder(name: str) -> Path:
    """Create the first of runs/name-1, runs/name-2 and so on that is free."""
    RUNS.mkdir(exist_ok=True)
    number = 1
    while True:
        try:
            (folder := RUNS / f"{name}-{number}").mkdir()
            return folder
        except FileExistsError:
            number += 1


def check_output(path: Path, force: bool, inputs: Sequence[Path]) -> None:
    """For the one file of -o."""
    _refuse_input(path, inputs)
    if path.exists() and path.name in RUN_FILES and (path.parent / RESULT).exists():
        raise InputError(f"{path} belongs to an earlier run. Write somewhere else.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Write somewhere else, or replace it with --force.")


def _refuse_input(path: Path, inputs: Sequence[Path]) -> None:
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and would be overwritten. Write somewhere else.")
