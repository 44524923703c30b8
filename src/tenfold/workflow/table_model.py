"""How a model reads new rows: as the table that it learnt from was read."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from tenfold.core.warning import warn
from tenfold.table.options import ReadOptions
from tenfold.table.read import Rereader
from tenfold.table.types import Format, JoinFormat, Table
from tenfold.workflow.drift import DriftWatch


@dataclass(frozen=True, repr=False, eq=False)
class TableModel:
    formats: list[Format]  # of the columns that it needs
    joins: list[JoinFormat]
    blanks: list[str]  # the user's own spellings of a blank

    @property
    def columns(self) -> list[str]:
        """The columns that new rows must have."""
        return [format_.name for format_ in self.formats]

    def reader(
        self, options: ReadOptions, *also: Format, optional: tuple[Format, ...] = ()
    ) -> Rereader:
        options = dataclasses.replace(options, blank=[*self.blanks, *options.blank])
        return Rereader([*self.formats, *also], self.joins, options, optional)

    def answer_columns(self, table: Table) -> dict[str, Any]:
        """The columns that `tenfold predict` adds."""
        raise NotImplementedError

    def drift_watch(self) -> DriftWatch:
        return DriftWatch([])

    def _read(self, data: Any, options: dict[str, Any]) -> Table:
        table = self.reader(ReadOptions(**options)).whole(data)
        watch = self.drift_watch()
        watch.see(table)
        for finding in (*table.findings, *watch.findings()):
            if finding.kind not in ("names", "later_rows"):
                warn(finding.message)
        return table
