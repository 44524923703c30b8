"""A model's answers for a table of any size, a batch of rows at a time."""

import functools
import pickle
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.findings import Finding
from tenfold.table.cells import Rows
from tenfold.table.options import ReadOptions
from tenfold.table.read import Rereader
from tenfold.table.sizes import pieces_of
from tenfold.table.spreading import on_workers
from tenfold.table.write import beside_input
from tenfold.workflow.drift import DriftWatch
from tenfold.workflow.table_model import TableModel

_BATCHES_PER_FETCH = 4


class Notes(NamedTuple):
    """What was noticed in a batch."""

    reading: list[str]
    findings: list[Finding]
    drift: DriftWatch
    n_rows: int


def answered(
    model: TableModel, data: Any, options: ReadOptions, client: Any
) -> Iterator[tuple[Rows, Notes]]:
    """Each batch's cells with the answers beside them, in order."""
    reader = model.reader(options)
    if client is None:
        yield from _batches(model, reader, data)
        return
    read = functools.partial(_packed_batches, model, reader)
    shards, notes = on_workers(client, pieces_of(data), read)
    for start in range(0, len(notes), _BATCHES_PER_FETCH):
        wanted = range(start, min(start + _BATCHES_PER_FETCH, len(notes)))
        for place, packed in zip(wanted, shards.only(wanted).map(np.asarray), strict=True):
            yield pickle.loads(packed.data), notes[place]


def _batches(model: TableModel, reader: Rereader, data: Any) -> Iterator[tuple[Rows, Notes]]:
    for table in reader.batches(data):
        watch = model.drift_watch()
        watch.see(table)
        rows = beside_input(table, model.answer_columns(table)) if len(table) else {}
        yield rows, Notes(table.reading, table.findings, watch, len(table))


def _packed_batches(
    model: TableModel, reader: Rereader, _: int, piece: Any
) -> Iterator[tuple[Array, Notes]]:
    """As arrays, which a worker can keep on disk until they are fetched."""
    for rows, notes in _batches(model, reader, piece):
        yield np.frombuffer(pickle.dumps(rows), np.uint8), notes
