"""How much of the target each column explains by itself."""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.association import bins_of, explained
from tenfold.workflow.rows import LabelledRows


def strengths(rows: LabelledRows) -> dict[str, float]:
    """For each column, strongest first, the share of the baseline's loss that it removes."""
    y = rows.y if rows.n_classes else _ranks(rows.y)
    found = {
        name: explained(bins_of(column.values), y, rows.n_classes)
        for name, column in rows.features.columns.items()
    }
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def _ranks(values: Array) -> Array:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[codes]
