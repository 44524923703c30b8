"""A table that is too large for this process: noticing it, and leaving it on a cluster."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold.core.checks import is_dask
from tenfold.core.findings import Finding
from tenfold.core.memory import available_bytes, refuse_too_large
from tenfold.core.wording import counted
from tenfold.remote.connection import least_worker_memory
from tenfold.table.files import names_in
from tenfold.table.options import ReadOptions
from tenfold.table.read import Rereader
from tenfold.table.sizes import size_of
from tenfold.table.spreading import Spread, draw_cells
from tenfold.table.types import Table
from tenfold.workflow.options import FitOptions

# The splits, the encoded folds and the learners' own copies, beyond what reading takes.
_FIT_BYTES_PER_CELL = 56
_TYPED_BYTES_PER_CELL = 100
# Of a worker's memory. The rest is for the libraries, and for the table's parts.
_SEARCH_SHARE = 0.4


def refuse_without_cluster(data: Any, working_bytes_per_cell: float = 0) -> None:
    refuse_too_large(
        size_of(data).memory(working_bytes_per_cell),
        f"Holding {', '.join(names_in(data)[:3])} whole",
        "Add --scheduler local to work through it in parts on this machine, or --scheduler "
        "ADDRESS for a Dask cluster.",
    )


def stays_on_cluster(data: Any, options: FitOptions) -> bool:
    if options.scheduler is None:
        refuse_without_cluster([data, options.test], _FIT_BYTES_PER_CELL)
        return False
    if options.sample is not None or is_dask(data) or is_dask(options.test):
        return True
    needed = size_of([data, options.test]).memory(_FIT_BYTES_PER_CELL)
    return needed > available_bytes() or not _workers_have_room(options, needed)


def _workers_have_room(options: FitOptions, n_bytes: float) -> bool:
    """Spreading the search gives every worker its own copy of the rows and of the folds."""
    return n_bytes < _SEARCH_SHARE * least_worker_memory(options.scheduler)


def for_searching(sample: Table, options: FitOptions) -> FitOptions:
    """The options without their cluster, if the sample would crowd its workers."""
    if _workers_have_room(options, _FIT_BYTES_PER_CELL * len(sample) * len(sample.columns)):
        return options
    return dataclasses.replace(options, scheduler=None, sample=None)


def spread(data: Any, options: FitOptions, read: Callable[[Any], Table]) -> tuple[Spread, Table]:
    """The rows on the workers, followed by those of --test; and the first as a table.

    `read` reads a table in this process, which here is given rows drawn from all the files.
    """
    # The workers are sent how to read, and nothing else.
    reading = ReadOptions(
        **{
            f.name: getattr(options, f.name)
            for f in dataclasses.fields(ReadOptions)
            if f.name not in ("join", "on")
        }
    )
    drawn = read(draw_cells(options.scheduler, data, reading, [options.target]))
    formats = [column.format for column in drawn.columns.values()]
    joined = [format_ for format_ in formats if format_.name not in drawn.cells]
    reader = Rereader(joined, drawn.joins, dataclasses.replace(reading, join=options.join), formats)
    tables = [data] if options.test is None else [data, options.test]
    rows = Spread(options.scheduler, tables, reader, formats)
    table = rows.table(0)
    counted_in_full = {(finding.kind, *finding.columns) for finding in table.findings}
    table.findings.extend(
        finding
        for finding in drawn.findings
        if (finding.kind, *finding.columns) not in counted_in_full
        and finding.kind != "unmatched_keys"
    )
    return rows, table


def unlabelled_here(rows: Spread, table: Table, findings: list[Finding]) -> Table:
    """The rows with no target, for predictions.csv; or none, if they are too many to hold."""
    if len(table) and _TYPED_BYTES_PER_CELL * len(table) * len(table.columns) < available_bytes():
        return rows.as_typed(table)
    if len(table):
        message = (
            f"The {counted(len(table), 'row')} with no target are too many for predictions.csv. "
            "`tenfold predict` answers every row of the table."
        )
        findings.append(Finding("no_target", [], "noted", message))
    return table.take(np.arange(0)).at_hand()
