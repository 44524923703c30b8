"""Deciding each column's kind from all of its cells.

A column becomes a draft, which may still hold doubtful cells. The other columns settle those.
"""

import dataclasses
import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.core.findings import Finding
from tenfold.core.wording import counted, excerpt, listing
from tenfold.table import blanks, dates, numbers
from tenfold.table.cells import Cells
from tenfold.table.labels import factorise, merge_spellings
from tenfold.table.options import ReadOptions
from tenfold.table.types import BLANK, Column, Format, Levels

_STRAYS_SHOWN = 5
_POWERS_OF_TEN = 10.0 ** np.arange(1, 17)
_EARLIEST_COMPACT_DATE, _LATEST_COMPACT_DATE = 19000101, 20991231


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

    def format(self, kind: str, **details: object) -> Format:
        dtype, stored_as = self.series.dtype, None
        if self.cells.typed:
            stored_as = (
                "number" if dtype.is_numeric() else "boolean" if dtype == pl.Boolean else "string"
            )
        return dataclasses.replace(Format(self.name, kind, stored_as=stored_as), **details)  # type: ignore[arg-type]


def draft_column(request: Request) -> Draft:
    series, kind = request.series, request.kind
    dtype = series.dtype
    if dtype.is_temporal() and kind in (None, "date", "number"):
        return Draft(
            Column(
                request.format("number" if dtype == pl.Duration else kind or "date"),
                _seconds(series),
            )
        )
    if (dtype.is_numeric() and kind in (None, "number")) or (
        dtype == pl.Boolean and kind == "number"
    ):
        values = series.cast(pl.Float64).to_numpy()
        if kind == "number" or not (dtype.is_integer() and _needs_its_digits(values)):
            return Draft(Column(request.format("number"), values))
    if (
        kind is None
        and request.cells.typed
        and isinstance(dtype, pl.Categorical | pl.Enum | pl.Boolean)
    ):
        kind = "category"
    # A column that comes as codes is judged by its spellings, which are far fewer than its cells.
    coded = isinstance(dtype, pl.Enum)
    texts, codes = factorise(series) if coded else (_as_text(series), None)
    if kind in (None, "number") and (plain := _plain_numbers(request, texts)):
        return Draft(
            plain
            if codes is None
            else Column(plain.format, np.append(plain.values, np.nan).take(codes))
        )
    return _draft_from_spellings(
        request, *(factorise(texts) if codes is None else (texts, codes)), kind
    )


def _seconds(series: pl.Series) -> Array:
    unit = {pl.Date: 86400.0, pl.Time: 1e-9}.get(series.dtype.base_type())  # type: ignore[call-overload]
    unit = unit or {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}[series.dtype.time_unit]  # type: ignore[attr-defined]
    ticks = series.to_physical().cast(pl.Int64)
    if unit > 1:
        return ticks.cast(pl.Float64).to_numpy() * unit
    per_second = round(1 / unit)
    return ((ticks // per_second) + (ticks % per_second) / per_second).to_numpy()


def _as_text(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return series.cast(pl.String)


def _needs_its_digits(values: Array) -> bool:
    """Whether whole numbers may be long identifiers, or dates written as 20240131."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    dates_perhaps = _EARLIEST_COMPACT_DATE <= low <= high <= _LATEST_COMPACT_DATE
    return bool(dates_perhaps or max(-low, high) >= numbers.EXACT_LIMIT)


def _plain_numbers(request: Request, texts: pl.Series) -> Column | None:
    """The usual column, which needs no closer look: numbers as a program prints them, and blanks."""
    options = request.options
    floats = texts.cast(pl.Float64, strict=False)
    if floats.null_count() == len(floats) or options.blank or options.decimal == ",":
        return None
    if floats.null_count() > texts.null_count():
        others = texts.filter(floats.is_null()).drop_nulls().unique().str.strip_chars()
        if not blanks.is_blank(others, options, among_labels=False).all():
            return None
    values = floats.to_numpy()
    finite = np.isfinite(values)
    fractions = np.flatnonzero(finite & (values != np.rint(values)))
    if len(fractions):
        # One cell that is not doubtful proves the decimal dot. Failing that, a closer look decides.
        proof = (
            text
            for text in texts.gather(fractions[:64])
            if "." in text and not re.match(numbers.DOUBTFUL, text)
        )
        return Column(request.format("number", decimal="."), values) if any(proof) else None
    # A whole number that is longer than its digits has leading zeros, or a mark as in 1.000.
    digits = 1 + np.searchsorted(_POWERS_OF_TEN, np.abs(values), side="right") + (values < 0)
    padded = finite & (texts.str.len_bytes().to_numpy() > digits)
    if padded.any() or _needs_its_digits(values) or not finite.any():
        return None
    return Column(request.format("number"), values)


def _draft_from_spellings(
    request: Request, texts: pl.Series, codes: Array, kind: str | None
) -> Draft:
    texts = texts.str.strip_chars()
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    filled = ~blanks.is_blank(texts, request.options, among_labels=False).to_numpy()

    def mostly(readable: Array) -> bool:
        fitting, strays = counts[filled & readable].sum(), counts[filled & ~readable].sum()
        return bool(strays <= max(fitting / 19, min(3, fitting / 9), fitting >= 4))

    def draft(kind: str, readings: numbers.Readings | dates.Readings) -> Draft:
        # A spelling that the user calls blank may be readable, as -999 is.
        result = Draft(
            Column(request.format(kind), np.empty(0)),
            [],
            readings,
            texts,
            np.where(np.append(filled, False)[codes], codes, BLANK),
        )
        strays = np.flatnonzero(np.append(filled & ~readings.readable, False)[codes])
        if len(strays):
            result.findings.append(_stray_finding(request, kind, strays, texts, codes))
        return result

    if kind is None and not filled.any():
        kind = (
            "category"
            if not blanks.is_blank(texts, request.options, among_labels=True).all()
            else "number"
        )
    if kind == "date" or (kind is None and mostly(texts.str.contains(dates.SHAPE).to_numpy())):
        as_dates = dates.read_dates(texts)
        compact = texts.str.contains(r"^[0-9]{8}$").to_numpy()
        if kind or (mostly(as_dates.readable) and as_dates.readable[compact].all()):
            return draft("date", as_dates)
    if kind == "number" or (
        kind is None
        and mostly(texts.str.contains(r"[0-9∞]|(?i:inf)").to_numpy())
        and mostly(texts.str.contains(rf"{numbers.SHAPE}|∞|(?i:inf)").to_numpy())
    ):
        as_numbers = numbers.read_numbers(texts)
        if kind or (mostly(as_numbers.readable) and not _are_codes(texts, as_numbers)):
            result = draft("number", as_numbers)
            result.findings += _unit_findings(
                request.name, texts.filter(filled & as_numbers.readable)
            )
            return result
    return _draft_labels(request, kind, texts, codes, counts)


def _are_codes(texts: pl.Series, readings: numbers.Readings) -> bool:
    if (readings.has_dot | readings.has_comma).any():
        return False
    long = (np.abs(readings.dot) >= numbers.EXACT_LIMIT) & texts.str.contains(
        r"^-?[0-9\s]+$"
    ).to_numpy()
    return bool(long.any() or texts.str.contains(numbers.LEADING_ZERO).any())


def _stray_finding(
    request: Request, kind: str, rows: Array, texts: pl.Series, codes: Array
) -> Finding:
    shown = [
        f"{excerpt(texts[int(codes[row])])} on {request.cells.place(int(row))}"
        for row in rows[:_STRAYS_SHOWN]
    ]
    more = f", and {len(rows) - _STRAYS_SHOWN:,} more" if len(rows) > _STRAYS_SHOWN else ""
    message = (
        f"{request.name!r} holds {kind}s, so {counted(len(rows), 'other cell')} in it "
        f"{'is' if len(rows) == 1 else 'are'} read as blank: {', '.join(shown)}{more}."
    )
    return Finding("stray_cells", [request.name], "adjusted", message)


def _unit_findings(name: str, texts: pl.Series) -> list[Finding]:
    percent = texts.str.contains("%", literal=True)
    currencies = texts.str.extract(r"(\p{Sc})").drop_nulls().unique().sort()
    if percent.any() and not (percent | texts.str.contains(r"^[0.,]+$")).all():
        mixture = "percentages, read as hundredths, with plain numbers"
    elif len(currencies) > 1:
        mixture = f"the currencies {listing(currencies)}, which are not converted"
    else:
        return []
    return [Finding("mixed_units", [name], "noted", f"{name!r} mixes {mixture}.")]


def _draft_labels(
    request: Request, kind: str | None, texts: pl.Series, codes: Array, counts: Array
) -> Draft:
    name, options = request.name, request.options
    blank = blanks.is_blank(texts, options, among_labels=True)
    if request.remembered is not None:
        kept = request.remembered.labels_like_blanks
    else:
        others = texts.filter(~blank).head(1000).to_list()
        kept = blanks.labels_like_blanks(set(texts.filter(blank)), others)
        kept = (*kept, *(text for text in options.not_blank if text in texts))
    filled = (
        ~blank | texts.is_in([text for text in kept if text not in options.blank])
    ).to_numpy() & (counts > 0)
    # A model matches each new spelling to its own labels, whatever the other rows hold.
    case = "keep" if request.remembered is not None else options.case
    spelled = texts.filter(filled)
    merged, cased = merge_spellings(spelled, counts[filled], case)
    labels = merged.unique().sort()
    positions = np.full(len(texts) + 1, BLANK, np.int32)
    positions[:-1][filled] = merged.cast(pl.Enum(labels)).to_physical().to_numpy()

    findings = []
    if (respelled := merged.str.replace_all(" ", "") != spelled.str.replace_all(r"\s", "")).any():
        example = int(respelled.arg_max() or 0)
        message = (
            f"In {name!r}, labels that differ only by case are one label, such as "
            f"{excerpt(spelled[example])} and {excerpt(merged[example])}. --case keep parts them."
        )
        findings.append(Finding("case", [name], "adjusted", message))
    if cased:
        message = f"In {name!r}, short labels are common in both cases, so case is kept. --case fold merges them."
        findings.append(Finding("case", [name], "noted", message))
    if "NA" in kept and request.remembered is None and "NA" not in options.not_blank:
        message = (
            f"{name!r} holds codes of places, so NA is one of them. --blank NA makes it a blank."
        )
        findings.append(Finding("blanks", [name], "noted", message))
    kind = kind or ("text" if _is_free_text(labels, int(counts[filled].sum())) else "category")
    format_ = request.format(kind, labels_like_blanks=kept)
    return Draft(Column(format_, positions[codes], Levels(labels.to_list())), findings)


def _is_free_text(labels: pl.Series, n_rows: int) -> bool:
    """Labels of several words that seldom repeat; or sentences, of which there are many."""
    words = 1 + labels.str.count_matches(" ", literal=True).to_numpy().sum() / max(len(labels), 1)
    varied = len(labels) > 0.3 * n_rows
    if words >= 4:
        return len(labels) > 50 or (varied and len(labels) >= 5)
    return bool(words >= 1.8 and varied and len(labels) >= 20)
