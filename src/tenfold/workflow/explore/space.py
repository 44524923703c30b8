"""The standardised space in which rows are compared."""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.table.types import Column, Table
from tenfold.workflow.column_encoders import CategoryEncoder, ColumnEncoder, NumberEncoder
from tenfold.workflow.encoding import TableEncoder

# Values are held within this many deviations, so that a stray one makes no cluster of its own.
REACH = 4.0
_MOST_LABELS = 20
# Two rows with different labels are then as far apart as two that differ by one deviation.
_INDICATOR_DEVIATION = 2**0.5


def learn_space(table: Table) -> TableEncoder:
    """Numbers and dates are standardised, with the median for a blank. Labels are one-hot."""
    encoders = {name: _encoder(column) for name, column in table.columns.items()}
    shift, scale = [], []
    for name, encoder in encoders.items():
        for values, role in encoder.encode(table.columns[name]):
            mean, deviation = _typical(values) if role == "amount" else (0, _INDICATOR_DEVIATION)
            shift.append(mean)
            scale.append(1 / (deviation or 1))
    return TableEncoder(encoders, np.array(shift), np.array(scale))


def _typical(values: Array) -> tuple[float, float]:
    """The mean and the deviation, with wild values pulled in so that they squash no others."""
    low, high = np.quantile(values, [0.25, 0.75])
    if high > low:
        values = np.clip(values, low - REACH * (high - low), high + REACH * (high - low))
    return float(values.mean()), float(values.std())


def place(encoder: TableEncoder, table: Table) -> Array:
    X = encoder.encode(table)
    return np.clip(X, -REACH, REACH, out=X)


def _encoder(column: Column) -> ColumnEncoder:
    if column.levels is None:
        return NumberEncoder.filling(column, flags_blanks=False)
    counts = column.counts()
    kept = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_LABELS)]
    labels = [column.labels[code] for code in kept]
    return CategoryEncoder(labels, np.append(counts[kept], 0), None, one_hot=True)
