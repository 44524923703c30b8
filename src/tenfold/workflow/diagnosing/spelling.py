"""A column's values in words."""

import math

from tenfold.table.dates import iso_text
from tenfold.table.types import BLANK, Column


def spelled(column: Column, value: float) -> str:
    if column.levels is not None:
        return "blank" if value == BLANK else column.labels[int(value)]
    if math.isnan(value):
        return "blank"
    return iso_text(float(value)) if column.format.kind == "date" else f"{value:.10g}"
