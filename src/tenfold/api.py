"""`fit`, `explore` and `evaluate` as users call them."""

import dataclasses
import os
import time
from pathlib import Path
from typing import Any, TypeVar

from tenfold.core import outputs
from tenfold.core.errors import InputError
from tenfold.core.files import atomic_paths, user_path
from tenfold.native.blas import serial_blas
from tenfold.native.threads import thread_limit
from tenfold.remote.connection import connected
from tenfold.store.model_file import load, serialised
from tenfold.table.files import paths_in
from tenfold.table.forks import survives_fork
from tenfold.table.options import ReadOptions
from tenfold.table.write import beside_input, write_csv
from tenfold.workflow.explore.result import Exploration
from tenfold.workflow.model import Model
from tenfold.workflow.options import ExploreOptions, FitOptions, Progress
from tenfold.workflow.result import Result
from tenfold.workflow.table_model import TableModel
from tenfold.workflow.testing import Evaluation, evaluate_source

Found = TypeVar("Found", Result, Exploration)


@survives_fork
def fit(
    data: Any,
    target: str,
    *,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: Progress | None = None,
    started: float | None = None,
    **options: Any,
) -> Result:
    """Hold out test rows, compare models by cross-validation, refit the best, and test it once.

    Parameters
    ----------
    data : a file, a folder, a glob, a list of them, or a pandas, Polars or Dask frame
    target : the name of the column to predict
    out : a folder for the model file, the report and result.json. By default nothing is written.
    force : whether `out` may replace an earlier run
    progress : called with what is being done, and the share of the run that is done
    started : the `time.monotonic()` from which `time` counts. By default, now.
    **options
        Those of `tenfold fit`, with underscores: task, metric, k, positive, holdout, test,
        refit_all, folds, group, time_column, drop, keep, weight, models, simple, time, image,
        flip, min_recall, min_precision, seed, threads, sample, scheduler (also a Dask client);
        and for reading: kind (a dict), join, on, sheet, separator, encoding, header_row,
        footer_rows, decimal, date_order, case, blank, not_blank.

    Raises `InputError` for a table or an option that cannot be used.
    """
    started = time.monotonic() if started is None else started
    from tenfold.report.notebook import ShownResult
    from tenfold.workflow.run import run

    if hasattr(target, "__len__") and not isinstance(target, str):
        raise InputError(
            f"The target must be the name of a column of the table; got {type(target).__name__}. "
            "Add its values to the table as a column."
        )
    settings = FitOptions(target=target, **options)
    if out is not None:
        outputs.check_run_folder(
            user_path(out), force, paths_in([data, settings.test, *settings.join])
        )
    with thread_limit(settings.threads), serial_blas, connected(settings.scheduler) as client:
        running = dataclasses.replace(settings, scheduler=client)
        found = run(data, running, progress or (lambda *_: None), time.monotonic() - started)
        found = dataclasses.replace(found, options=settings)
        result = ShownResult(**vars(found))
        return result if out is None else write_run(result, user_path(out))


@survives_fork
def explore(
    data: Any,
    *,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Exploration:
    """Find the principal components of a table with no target, and its clusters if it has any.

    The options are clusters, drop, keep, seed, threads, and those for reading. The rest is as in
    `fit`.
    """
    from tenfold.workflow.explore.run import run

    settings = ExploreOptions(**options)
    if out is not None:
        outputs.check_run_folder(user_path(out), force, paths_in([data, *settings.join]))
    with thread_limit(settings.threads), serial_blas:
        result = run(data, settings, progress or (lambda *_: None))
        return result if out is None else write_run(result, user_path(out))


def write_run(result: Found, folder: Path) -> Found:
    """Write the run's files. None of them appears until all are complete."""
    from tenfold.report import exploration, page

    tables: dict[str, Any]
    if isinstance(result, Result):
        html, rows = page.render(result), result.unlabelled
        added = result.model.answer_columns(rows) if len(rows) else {}
        tables = {outputs.PREDICTIONS: beside_input(rows, added)} if added else {}
    else:
        html = exploration.render(result)
        tables = {outputs.CLUSTERS: beside_input(result.table, result.added)}
    result = dataclasses.replace(result, folder=folder)
    contents: dict[str, bytes] = {
        outputs.RESULT: (result.to_json() + "\n").encode(),
        outputs.REPORT: html.encode(),
        outputs.MODEL: serialised(result.model),
    }
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_paths([folder / name for name in (*contents, *tables)]) as drafts:
        for draft, content in zip(drafts, contents.values(), strict=False):
            draft.write_bytes(content)
        for draft, table in zip(drafts[len(contents) :], tables.values(), strict=True):
            with draft.open("wb") as stream:
                write_csv([table], stream)
    for name in {outputs.PREDICTIONS, outputs.CLUSTERS} - tables.keys():
        (folder / name).unlink(missing_ok=True)
    return result


@survives_fork
def evaluate(
    model: Model | str | os.PathLike[str], data: Any, *, scheduler: Any = None, **options: Any
) -> Evaluation:
    """Score a model from `fit`, or its file, on labelled rows.

    It takes the reading options, and `scheduler` as `fit` does.
    """
    if not isinstance(model, TableModel | str | os.PathLike):
        raise InputError(
            f"`evaluate` takes the `.model` of a fit, or its file; got {type(model).__name__}."
        )
    loaded = model if isinstance(model, TableModel) else load_model(model)
    if not isinstance(loaded, Model):
        raise InputError(
            "This model comes from `explore`, and has no target to be scored on. `predict` gives "
            "the clusters of new rows."
        )
    with connected(scheduler) as client:
        return evaluate_source(loaded, data, ReadOptions(**options), client)


def load_model(path: str | os.PathLike[str]) -> TableModel:
    """The model in a file or in a run's folder."""
    path = user_path(path)
    model = load(path / outputs.MODEL if path.is_dir() else path)
    if not isinstance(model, TableModel):
        raise InputError(
            f"{path} holds a {type(model).__name__}, which knows nothing of a table's columns. "
            "Open it with tenfold.load in Python, or make a model with `tenfold fit`."
        )
    return model
