"""One typed table below another."""

import numpy as np

from tenfold.table.labels import match_labels
from tenfold.table.types import BLANK, Column, Levels, Table


def append_table(table: Table, more: Table) -> Table:
    """The columns that both have, in the first one's formats."""

    def place(row: int) -> str:
        return table.where(row) if row < len(table) else more.where(row - len(table))

    shared = [name for name in table.columns if name in more.columns]
    columns = {name: _append_column(table.columns[name], more.columns[name]) for name in shared}
    return Table(table.source, columns, np.arange(len(table) + len(more)), {}, place)


def _append_column(column: Column, more: Column) -> Column:
    """One column's rows and then another's, in the first one's labels where it has them."""
    if column.levels is None:
        return Column(column.format, np.concatenate([column.values, more.values]))
    positions = match_labels(more.labels, column.labels)
    new = np.flatnonzero(positions[:-1] == BLANK)
    positions[new] = len(column.labels) + np.arange(len(new))
    levels = Levels([*column.labels, *(more.labels[index] for index in new)])
    return Column(column.format, np.concatenate([column.values, positions[more.values]]), levels)
