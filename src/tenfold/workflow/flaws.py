"""Columns that can teach nothing, whatever the target: constants and identifiers."""

from collections.abc import Collection

import numpy as np

from tenfold.core.findings import Finding
from tenfold.core.wording import listing
from tenfold.table.types import Table

_FEWEST_IDENTIFIERS = 20
_FLAWS = {
    "empty": "every row is blank",
    "constant": "every row has the same value",
    "identifier": "no two rows share a label",
    "row_number": "it only numbers the rows (--keep brings it back)",
}


def usable_columns(
    table: Table, names: list[str], kept: Collection[str | None]
) -> tuple[list[str], list[Finding]]:
    """Those of the `names` that have no flaw or are `kept`, and why the others are left out."""
    flaws = {name: flaw for name in names if name not in kept and (flaw := _flaw(table, name))}
    if len(flaws) == len(names):
        # With nothing else to go by, counting up is what there is to learn from.
        flaws = {name: flaw for name, flaw in flaws.items() if flaw != "row_number"}
    findings = [
        Finding(kind, columns, "dropped", f"Left out, as {words}: {listing(columns)}.")
        for kind, words in _FLAWS.items()
        if (columns := [name for name in flaws if flaws[name] == kind])
    ]
    return [name for name in names if name not in flaws], findings


def _flaw(table: Table, name: str) -> str | None:
    column = table.columns[name]
    values, kind = column.values, column.format.kind
    if column.blanks.all():
        return "empty"
    if (values == values[0]).all():
        return "constant"
    if len(table) < _FEWEST_IDENTIFIERS or column.blanks.any():
        return None
    if kind == "category" and column.counts().max() == 1:
        return "identifier"
    # In a sorted table a row's number gives its target away, even once the rows are shuffled.
    if (
        kind == "number"
        and np.isfinite(values).all()
        and (values % 1 == 0).all()
        and len(np.unique(values)) == len(values)
    ):
        are_years = values.min() >= 1800 and values.max() <= 2100
        n_source_rows = max(table.rows.max() + 1, *map(len, table.cells.values()))
        if name.startswith("__index_level_") or (
            np.ptp(values) <= 1.05 * n_source_rows + 5 and not are_years
        ):
            return "row_number"
    return None
