"""Settling cells that can be read in two ways: the decimal mark, and the order of day and month.

In order, what counts is: the user's option, the column's other cells, what a model remembers
(unless the file contradicts it), and the file's other columns.
"""

import dataclasses
import re
from collections.abc import Mapping, Sequence

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.wording import excerpt, listing
from tenfold.table import dates, numbers
from tenfold.table.cells import Cells
from tenfold.table.drafts import Draft
from tenfold.table.options import ReadOptions
from tenfold.table.types import Column, Format, count_codes

_DATE_OPTION = "Say which with --date-order dmy (day first) or --date-order mdy (month first)."


def shown_format(draft: Draft, cells: Cells, options: ReadOptions) -> Format:
    """The column's format, as far as its own cells prove it."""
    format_, readings = draft.column.format, draft.readings
    if isinstance(readings, numbers.Readings):
        counts = count_codes(draft.codes, len(draft.texts))
        return dataclasses.replace(format_, decimal=readings.decimal_shown(counts))
    if isinstance(readings, dates.Readings) and options.day_first is None:
        day, month = readings.proving(day_first=True), readings.proving(day_first=False)
        if len(day) and len(month):
            raise InputError(
                f"{format_.name!r} has dates in both orders: {_cell(draft, day[0], cells)} has "
                f"the day first, and {_cell(draft, month[0], cells)} has the month first. Correct "
                "them, or choose one with --date-order dmy or mdy, which makes the others blank."
            )
        return dataclasses.replace(
            format_, day_first=True if len(day) else False if len(month) else None
        )
    return format_


def is_open(draft: Draft, shown: Format) -> bool:
    """Whether the column has doubtful cells, and none that settles them."""
    unproven = shown.decimal is None and shown.day_first is None
    return unproven and draft.readings is not None and bool(draft.readings.doubtful.any())


def settle(
    drafts: Sequence[Draft],
    shown: Sequence[Format],
    remembered: Mapping[str, Format],
    cells: Cells,
    options: ReadOptions,
) -> tuple[list[Column], list[Finding]]:
    """The finished columns. `shown` is what the file's cells prove about each."""
    before = [remembered.get(format_.name) or Format("", "") for format_ in shown]
    decimals = _Evidence([f.decimal for f in shown], [f.decimal for f in before])
    orders = _Evidence([f.day_first for f in shown], [f.day_first for f in before])
    columns, findings = [], []
    # A number that the user calls blank is one in any spelling, and in a frame too.
    placeholders = [float(text) for text in options.blank if re.fullmatch(r"-?\d+(\.\d*)?", text)]
    guessed: dict[str, list[str]] = {}
    for draft, format_, old in zip(drafts, shown, before, strict=True):
        readings = draft.readings
        if isinstance(readings, numbers.Readings):
            decimal, reason = _decimal(readings, format_, old, decimals, cells, options)
            values = readings.values(decimal or ".")
            grouping = readings.has_comma if decimal == "." else readings.has_dot
            format_ = dataclasses.replace(format_, decimal=decimal, thousands=bool(grouping.any()))
            if reason:
                text = int(readings.doubtful.argmax())
                example = f"{excerpt(draft.texts[text])} is read as {values[text]:.10g}, {reason}"
                guessed.setdefault(f"{decimal}{reason}", [example]).append(format_.name)
        elif isinstance(readings, dates.Readings):
            day_first = _day_first(draft, readings, format_, old, orders, cells, options)
            values, format_ = (
                readings.values(bool(day_first)),
                dataclasses.replace(format_, day_first=day_first),
            )
            findings += _date_findings(draft, readings, values, format_, cells)
        else:
            values, format_ = draft.column.values, draft.column.format
        if readings is not None:
            values = np.append(values, np.nan)[draft.codes]
        if format_.kind == "number":
            values = (
                np.where(np.isin(values, placeholders), np.nan, values) if placeholders else values
            )
            findings += _lost_percent(old, format_, values, cells)
        columns.append(Column(format_, values, draft.column.levels))
    for key, (example, *names) in guessed.items():
        other = "," if key[0] == "." else "."
        message = (
            f"In {listing(names, 4)}, a mark could be decimal or for thousands: {example}. "
            f"--decimal {other} reads it the other way."
        )
        findings.append(Finding("number_format", names, "noted", message))
    return columns, findings


def _lost_percent(old: Format, new: Format, values: Array, cells: Cells) -> list[Finding]:
    """A spreadsheet saves 50% as 0.5, which is right. A person might type 50, which is not."""
    if not old.percent or new.percent or not (large := np.abs(values) > 1).any():
        return []
    row = int(large.argmax())
    message = (
        f"{new.name!r} held percentages in the training rows, so {values[row]:g} on "
        f"{cells.place(row)} counts as {100 * values[row]:g}%. If it means {values[row]:g}%, add "
        "the percent signs."
    )
    return [Finding("mixed_units", [new.name], "adjusted", message)]


class _Evidence:
    """What the file's columns show about one convention."""

    def __init__(self, shown: Sequence[object], remembered: Sequence[object]) -> None:
        votes = [value for value in shown if value is not None]
        self.unanimous = votes[0] if len(set(votes)) == 1 else None
        self.majority = max(
            sorted(set(votes), key=str, reverse=True), key=votes.count, default=None
        )
        self.saved_another_way = any(
            None not in pair and pair[0] != pair[1] for pair in zip(shown, remembered, strict=True)
        )


def _decimal(
    readings: numbers.Readings,
    shown: Format,
    old: Format,
    file: _Evidence,
    cells: Cells,
    options: ReadOptions,
) -> tuple[str | None, str]:
    """The decimal mark and, if it is a guess, the grounds for it."""
    doubtful = readings.doubtful
    if not doubtful.any():
        return shown.decimal, ""
    mark = "." if readings.has_dot[doubtful].any() else ","
    if mark == "." and cells.dot_is_decimal and not (options.decimal or shown.decimal):
        return ".", ""
    if options.decimal or shown.decimal:
        return options.decimal or shown.decimal, ""
    as_remembered = mark == old.decimal or old.thousands
    if old.decimal and as_remembered and not file.saved_another_way:
        return (
            old.decimal,
            "as in the training rows"
            if cells.likely_decimal and mark == "." == old.decimal and old.thousands
            else "",
        )
    if file.majority:
        return str(file.majority), "as the other columns suggest"
    if mark == "," and cells.likely_decimal == ",":
        return ",", "as is usual in such a file"
    return ".", "as nothing in the file says otherwise"


def _day_first(
    draft: Draft,
    readings: dates.Readings,
    shown: Format,
    old: Format,
    file: _Evidence,
    cells: Cells,
    options: ReadOptions,
) -> bool | None:
    if options.day_first is not None:
        return options.day_first
    for choice in (
        shown.day_first,
        None if file.saved_another_way else old.day_first,
        file.unanimous,
    ):
        if choice is not None:
            return bool(choice)
    if readings.doubtful.any():
        text = int(readings.doubtful.argmax())
        both = (dates.iso_text(order[text]) for order in (readings.day_first, readings.month_first))
        raise InputError(
            f"In {shown.name!r}, {_cell(draft, text, cells)} could be {' or '.join(both)}, "
            f"and no other date settles it. {_DATE_OPTION}"
        )
    return None


def _date_findings(
    draft: Draft, readings: dates.Readings, values: Array, format_: Format, cells: Cells
) -> list[Finding]:
    lost = np.flatnonzero(readings.readable & np.isnan(values))
    if not len(lost):
        return []
    message = (
        f"In {format_.name!r}, {np.isin(draft.codes, lost).sum():,} of the dates do not exist "
        f"with the {'day' if format_.day_first else 'month'} first, and are read as blank, such "
        f"as {_cell(draft, lost[0], cells)}."
    )
    return [Finding("stray_cells", [format_.name], "adjusted", message)]


def _cell(draft: Draft, text: int, cells: Cells) -> str:
    return f"{excerpt(draft.texts[int(text)])} on {cells.place(draft.first_row(text))}"
