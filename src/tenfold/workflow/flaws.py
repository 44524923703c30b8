"""Columns that can teach nothing: constants and identifiers."""

from collections.abc import Collection

from tenfold.core.findings import Finding
from tenfold.core.wording import listing
from tenfold.table.types import Table
from tenfold.workflow.guard.copies import first_copies
from tenfold.workflow.guard.identifiers import identifier_kind

_FEWEST_ORIGINALS = 50
_FLAWS = {
    "empty": "every row is blank",
    "constant": "every row has the same value",
    "identifier": "its labels only name the rows (--keep brings it back)",
    "row_number": "it only numbers the rows (--keep brings it back)",
}


def usable_columns(
    table: Table, names: list[str], kept: Collection[str | None], target: str | None = None
) -> tuple[list[str], list[Finding]]:
    """Those of the `names` that have no flaw or are `kept`, and why the others are left out."""
    # A row that is copied whole brings its identifier along. In a table of few kinds of row,
    # though, every column would look like one.
    originals = first_copies(table)
    judged = originals if len(originals) >= max(len(table) / 4, _FEWEST_ORIGINALS) else table
    flaws = {
        name: flaw for name in names if name not in kept and (flaw := _flaw(judged, name, target))
    }
    if len(flaws) == len(names):
        # With nothing else to go by, counting up is what there is to learn from.
        flaws = {name: flaw for name, flaw in flaws.items() if flaw != "row_number"}
    findings = [
        Finding(kind, columns, "dropped", f"Left out, as {words}: {listing(columns)}.")
        for kind, words in _FLAWS.items()
        if (columns := [name for name in flaws if flaws[name] == kind])
    ]
    return [name for name in names if name not in flaws], findings


def _flaw(table: Table, name: str, target: str | None) -> str | None:
    column = table.columns[name]
    if column.blanks.all():
        return "empty"
    if (column.values == column.values[0]).all():
        return "constant"
    return identifier_kind(table, name, None if target is None else table.columns[target])
