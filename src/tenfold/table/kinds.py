"""Deciding each column's kind from all of its cells."""

import dataclasses
import re

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.core.findings import Finding
from tenfold.core.wording import counted, excerpt, listing
from tenfold.table import blanks, dates, numbers
from tenfold.table.categories import draft_labels
from tenfold.table.drafts import Draft, Request
from tenfold.table.labels import factorise
from tenfold.table.types import BLANK, Column, count_codes

_STRAYS_SHOWN = 5
_MOST_CODES = 10
_LONG_ID = r"^-?[0-9 ]{16,}(\.0+)?$"
_PADDING = " \t\n\r\x0b\x0c\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"
_POWERS_OF_TEN = 10.0 ** np.arange(1, 17)
_EARLIEST_COMPACT_DATE, _LATEST_COMPACT_DATE = 19000101, 20991231


def draft_column(request: Request) -> Draft:
    draft = _draft(request)
    if request.is_key and draft.column.format.kind == "number":
        # As numbers, 12A would be lost, and 1.1 would be 1.10.
        return _draft(dataclasses.replace(request, kind="category"))
    return draft


def _draft(request: Request) -> Draft:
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
    ticks = series.to_physical().cast(pl.Int64)
    if series.dtype == pl.Date:
        return (ticks * 86400.0).to_numpy()
    per_second = {"ms": 10**3, "us": 10**6, "ns": 10**9}[getattr(series.dtype, "time_unit", "ns")]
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
    """The usual column, which needs no closer look: plainly printed numbers, and blanks."""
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
    request: Request, spellings: pl.Series, codes: Array, kind: str | None
) -> Draft:
    spellings = spellings.str.strip_chars(_PADDING)
    counts = count_codes(codes, len(spellings))
    if kind in ("category", "text"):
        return draft_labels(request, kind, spellings, codes, counts)
    # Full-width digits and no-break spaces become plain ones.
    texts = spellings.str.normalize("NFKC").str.replace(numbers.NOTHING, "0")
    if kind == "number":
        texts = texts.str.replace(r"(?i)^(true|yes)$", "1").str.replace(r"(?i)^(false|no)$", "0")
    filled = ~blanks.is_blank(spellings, request.options, among_labels=False).to_numpy()

    def mostly(readable: Array | pl.Series) -> bool:
        return _are_strays(
            counts[filled & ~np.asarray(readable)], counts[filled & np.asarray(readable)]
        )

    def draft(kind: str, readings: numbers.Readings | dates.Readings, **details: bool) -> Draft:
        strays = np.flatnonzero(np.append(filled & ~readings.readable, False)[codes])
        findings = [_stray_finding(request, kind, strays, texts, codes)] if len(strays) else []
        # What the user calls a blank may be readable, as -999 is.
        known = np.where(np.append(filled, False)[codes], codes, BLANK)
        return Draft(
            Column(request.format(kind, **details), np.empty(0)), findings, readings, texts, known
        )

    if kind is None and not filled.any():
        is_empty = blanks.is_blank(spellings, request.options, among_labels=True).all()
        if not is_empty:
            return draft_labels(request, kind, spellings, codes, counts)
        kind = "number"
    if kind == "date" or (kind is None and mostly(texts.str.contains(dates.SHAPE))):
        order = request.options.date_order
        year_first = (
            order == "ymd" if order else bool(request.remembered and request.remembered.year_first)
        )
        as_dates = dates.read_dates(texts, counts_too=kind == "date", year_first=year_first)
        # One number of eight digits that is no date shows that the others are none either.
        compact = texts.str.contains(r"^[0-9]{8}$").to_numpy()
        if kind or (mostly(as_dates.readable) and as_dates.readable[compact & filled].all()):
            return draft("date", as_dates, year_first=year_first)
    if kind == "number" or mostly(texts.str.contains(rf"{numbers.SHAPE}|{numbers.INFINITY}")):
        as_numbers = numbers.read_numbers(texts, blank=~filled)
        if kind or (
            mostly(as_numbers.readable) and not _are_codes(texts.filter(filled), as_numbers)
        ):
            result = draft(
                "number",
                as_numbers,
                percent=bool(texts.filter(as_numbers.readable).str.contains("%").any()),
            )
            result.findings += _unit_findings(request.name, texts.filter(as_numbers.readable))
            return result
    result = draft_labels(request, kind, spellings, codes, counts)
    numeric = texts.str.contains(numbers.SHAPE).to_numpy()
    if (
        numeric.sum() > _MOST_CODES
        and 0 < 3 * counts[filled & ~numeric].sum() <= counts[numeric].sum()
    ):
        message = (
            f"{request.name!r} is mostly numbers, but has too many other cells, such as "
            f"{listing(texts.filter(filled & ~numeric).head(3))}, and is read as labels. "
            "With --kind COLUMN=number, those cells are blank."
        )
        result.findings.append(Finding("mixed_kinds", [request.name], "noted", message))
    return result


def _are_strays(others: Array, fitting: Array) -> bool:
    """Whether the other spellings are mere slips among those that fit, given each one's rows."""
    n_others, n_fitting = others.sum(), fitting.sum()
    if len(fitting) <= _MOST_CODES and others.max(initial=0) >= 3:
        return False  # One more label, as in 1, 2, 3, other.
    if len(fitting) >= 2 * _MOST_CODES and len(others) <= 3 and n_others <= n_fitting / 2:
        return True  # A standing remark among measurements, such as <LOD.
    return bool(n_others <= max(n_fitting / 19, min(3, n_fitting / 9), n_fitting >= 4))


def _are_codes(texts: pl.Series, readings: numbers.Readings) -> bool:
    """Whether whole numbers have leading zeros, or more digits than a float holds."""
    if (np.abs(readings.dot) >= numbers.EXACT_LIMIT).any() and texts.str.contains(_LONG_ID).any():
        return True
    marked = (readings.has_dot | readings.has_comma).any()
    return bool(not marked and texts.str.contains(numbers.LEADING_ZERO).any())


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
