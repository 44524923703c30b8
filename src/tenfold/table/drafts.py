"""A column on its way to being read. It may still hold doubtful cells, which others settle."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.core.findings import Finding
from tenfold.table import dates, numbers
from tenfold.table.cells import Cells
from tenfold.table.options import ReadOptions
from tenfold.table.types import Column, Format


@dataclass
class Draft:
    """`column` is complete unless there are `readings`: two for each of `texts`, by `codes`."""

    column: Column
    findings: list[Finding] = field(default_factory=list)
    readings: numbers.Readings | dates.Readings | None = None
    texts: pl.Series = field(default_factory=pl.Series)
    codes: Array = field(default_factory=lambda: np.empty(0, np.int32))

    def first_row(self, text: int) -> int:
        return int(np.argmax(self.codes == text))


@dataclass(frozen=True)
class Request:
    """A column to read: its name in the result, and what is known of it already."""

    series: pl.Series
    name: str
    kind: str | None
    remembered: Format | None
    cells: Cells
    options: ReadOptions
    is_key: bool = False

    def format(self, kind: str, **details: Any) -> Format:
        dtype, stored_as = self.series.dtype, None
        if self.cells.typed:
            stored_as = (
                "number" if dtype.is_numeric() else "boolean" if dtype == pl.Boolean else "string"
            )
        return Format(self.name, kind, stored_as=stored_as, **details)
