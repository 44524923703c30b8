"""`tenfold inspect`. It does not import scikit-learn, and so starts quickly."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from tenfold.cli import terminal
from tenfold.core.outputs import check_output
from tenfold.core.wording import counted
from tenfold.table import write
from tenfold.table.files import paths_in
from tenfold.table.options import ReadOptions
from tenfold.table.profile import ColumnProfile, profile_column, suspicions
from tenfold.table.read import read_table

_MOST_COLUMNS_SHOWN = 1000
_LABEL_WIDTH = 24


def inspect(
    data: list[str], output: Path | None, force: bool, as_json: bool, given: dict[str, Any]
) -> None:
    options = ReadOptions(**given)
    if output is not None:
        write.check_suffix(output)
        check_output(output, force, paths_in([data, options.join]))
    table = read_table(data, options)
    columns, doubts = list(map(profile_column, table.columns.values())), suspicions(table)
    if as_json:
        content = {
            "rows": len(table),
            "columns": columns,
            "reading": table.reading,
            "findings": table.findings + doubts,
        }
        print(json.dumps(content, indent=2, default=dataclasses.asdict))
    else:
        for sentence in table.reading:
            terminal.say(sentence)
        terminal.say(f"{counted(len(table), 'row')} and {counted(len(columns), 'column')}.", "bold")
        terminal.say()
        rows = [
            (c.name, c.kind, f"{c.missing:,}", f"{c.distinct:,}", _values(c))
            for c in columns[:_MOST_COLUMNS_SHOWN]
        ]
        terminal.say_table(
            ("Column", "Kind", "Blanks", "Distinct", "Range or commonest"), rows, right=(2, 3)
        )
        if len(columns) > len(rows):
            terminal.say(f"  and {len(columns) - len(rows):,} more, which --json lists")
        terminal.say_findings("What was repaired or assumed", table.findings)
        terminal.say_findings("What looks wrong", doubts)
    if output is not None:
        write.write_rows([write.cleaned(table)], output)
        terminal.note(f"Wrote the cleaned table to {output}.")


def _values(column: ColumnProfile) -> str:
    if column.min is None:
        return ", ".join(f"{_short(label)} ({count:,})" for label, count in column.commonest)
    return " to ".join(
        end if isinstance(end, str) else f"{end:.15g}" for end in (column.min, column.max)
    )


def _short(label: str) -> str:
    return label if len(label) <= _LABEL_WIDTH else label[: _LABEL_WIDTH - 1] + "…"
