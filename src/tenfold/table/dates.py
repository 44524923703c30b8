"""Dates and times in their common spellings, as seconds since 1970 in UTC.

A time of day alone falls on 1 January 1970. Years of two digits lie from 1969 to 2068.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tenfold.core.arrays import Array

# English, then what differs in German, French, Spanish, Portuguese, Italian and Dutch.
_MONTH_NAMES = [
    "jan january januar janv janvier ene enero janeiro gen gennaio januari",
    "feb february februar févr février febrero fev fevereiro febbraio februari",
    "mar march mär märz mrz mars marzo março maart mrt",
    "apr april avr avril abr abril aprile",
    "may mai mayo maio mag maggio mei",
    "jun june juni juin junio junho giu giugno",
    "jul july juli juil juillet julio julho lug luglio",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set setembro settembre",
    "oct october okt oktober octobre octubre out outubro ott ottobre",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dezembro dicembre",
]
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_NAME = "|".join(sorted(_MONTHS, key=lambda name: (-len(name), name)))

_SPREADSHEET_1970 = 25569
_PARTS = {
    "Y": r"(?P<year>[0-9]{4})",
    "y": r"(?P<year>[0-9]{4}|[0-9]{2})",
    "m": r"(?P<month>[0-9]{1,2})",
    "mm": r"(?P<month>[0-9]{2})",
    "d": r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?",
    "dd": r"(?P<day>[0-9]{2})",
    "name": rf"(?P<name>{_NAME})\.?",
    "century": r"(?P<year>(?:19|20)[0-9]{2})",
    "gap": r"(?:[-/., ]*| of | de )",
}
# Hours ahead of UTC. Where a name has several meanings, it is the North American or European one.
_ZONES = {
    **{"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9},
    **{"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8},
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_CLOCK = (
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-6][0-9](?:[.,][0-9]+)?))?"
    rf"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<zone>{'|'.join(_ZONES)})?"
    r"(?:(?P<sign>[+-])(?P<zone_hours>[0-9]{2}):?(?P<zone_minutes>[0-9]{2})?)?"
)


def _pattern(date: str) -> str:
    return rf"^{_WEEKDAY}{date.format(**_PARTS)}(?:(?:[t:]|[, ]+| at ){_CLOCK})?$"


# Each with whether its day and month could be the other way round.
_SPELLINGS = [
    (_pattern(r"{Y}[-/.]{m}[-/.]{d}"), False),
    (_pattern(r"{d}[-/]{m}[-/]{y}"), True),
    (_pattern(r"{d}\. ?{m}\. ?{Y}"), True),
    (_pattern(r"{dd}\.{mm}\.{y}"), True),
    (_pattern(r"{d}{gap}{name}{gap}{y}"), False),
    (_pattern(r"{name}{gap}{d}[-/., ]+{y}"), False),
    (_pattern(r"{Y}{gap}{name}{gap}{d}"), False),
    (_pattern(r"{Y}年{m}月{d}日"), False),
    (_pattern(r"{name}{gap}{Y}"), False),
    (_pattern(r"{century}[-/]{mm}"), False),
    (_pattern(r"{m}[-/]{century}"), False),
    (_pattern(r"{century}{mm}{dd}"), False),
    (_pattern(r"{name}(?:-| ?')(?P<year>[0-9][0-9])"), False),
    (rf"^{_WEEKDAY}{_PARTS['name']} +{_PARTS['d']} {_CLOCK} {_PARTS['Y']}$", False),
    (rf"^{_CLOCK}$", False),
]
_SHORT_YEAR_FIRST = _pattern(r"{y}[-/.]{m}[-/.]{d}"), False
# A quick test that every date passes, and few other cells do.
SHAPE = (
    rf"(?i)^{_WEEKDAY}(?:[0-9]{{1,4}}(?:[-/.:年]|(?:st|nd|rd|th)? ?(?:of |de )?(?:{_NAME}))"
    rf"|(?:{_NAME})[-/., ']*[0-9]|[0-9]{{8}}(?:$|[t ]))"
)


@dataclass(frozen=True)
class Readings:
    """Each text's value with the day first and with the month first; NaN where it has none."""

    day_first: Array
    month_first: Array

    @property
    def readable(self) -> Array:
        return ~(np.isnan(self.day_first) & np.isnan(self.month_first))

    @property
    def doubtful(self) -> Array:
        return np.abs(self.day_first - self.month_first) > 0

    def proving(self, *, day_first: bool) -> Array:
        """The positions of the texts that can only be read in that order."""
        other = self.month_first if day_first else self.day_first
        return np.flatnonzero(self.readable & np.isnan(other))

    def values(self, day_first: bool) -> Array:
        return self.day_first if day_first else self.month_first


def read_dates(texts: pl.Series, *, counts_too: bool = False, year_first: bool = False) -> Readings:
    """Both readings of the stripped `texts`.

    With `counts_too`, a plain number is a spreadsheet's day, or a Unix time in seconds or
    milliseconds, whichever puts it near the present.
    """
    readings = Readings(np.full(len(texts), np.nan), np.full(len(texts), np.nan))
    unread, texts = np.arange(len(texts)), texts.str.to_lowercase()
    for pattern, swappable in [*[_SHORT_YEAR_FIRST] * year_first, *_SPELLINGS]:
        if not len(unread):
            break
        matches = texts.str.contains(pattern).to_numpy()
        if matches.any():
            parts = texts.filter(matches).str.extract_groups(pattern).struct.unnest()
            as_written, swapped = _seconds(parts, swappable)
            readings.day_first[unread[matches]] = as_written
            readings.month_first[unread[matches]] = swapped
            unread, texts = unread[~matches], texts.filter(~matches)
    if counts_too:
        count = texts.cast(pl.Float64, strict=False).to_numpy()
        sizes = [
            (count > 1e4) & (count < 1e5),
            (count > 1e8) & (count < 1e10),
            (count > 1e11) & (count < 1e13),
        ]
        seconds = np.select(
            sizes, [np.round((count - _SPREADSHEET_1970) * 86400), count, count / 1000], np.nan
        )
        readings.day_first[unread] = readings.month_first[unread] = seconds
    return readings


def _seconds(parts: pl.DataFrame, swappable: bool) -> tuple[Array, Array]:
    def number(name: str, default: float) -> Array:
        if name not in parts or parts[name].null_count() == parts.height:
            return np.full(parts.height, default)
        digits = (
            parts[name].str.replace(",", ".", literal=True) if name == "second" else parts[name]
        )
        return digits.cast(pl.Float64).fill_null(default).to_numpy()

    def flag(name: str, value: str) -> Array:
        return (parts[name] == value).fill_null(False).to_numpy()

    year, day, hour = number("year", 1970), number("day", 1), number("hour", 0)
    if "year" in parts:
        year = year + (parts["year"].str.len_bytes() == 2).to_numpy() * np.where(
            year < 69, 2000, 1900
        )
    month = (
        parts["name"].replace_strict(_MONTHS).to_numpy() if "name" in parts else number("month", 1)
    )
    on_dial = flag("half", "a") | flag("half", "p")
    hour = np.where(on_dial & (hour <= 12), hour % 12 + 12 * flag("half", "p"), hour)
    zone = (number("zone_hours", 0) * 60 + number("zone_minutes", 0)) * (1 - 2 * flag("sign", "-"))
    zone += 60 * parts["zone"].replace_strict(_ZONES, default=0).to_numpy()
    clock = (hour * 60 + number("minute", 0) - zone) * 60 + number("second", 0)
    # Without a date, 09:00-10:00 is a span of time, and no time in the zone -10:00.
    is_span = flag("sign", "-") & parts["second"].is_null().to_numpy()
    clock = np.where(hour > 24 if "year" in parts else is_span, np.nan, clock)
    as_written = _midnight(year, month, day) + clock
    return as_written, _midnight(year, day, month) + clock if swappable else as_written


def _midnight(year: Array, month: Array, day: Array) -> Array:
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    first, following = ((m.astype("datetime64[D]")).astype(np.int64) for m in (months, months + 1))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (first + day <= following)
    return np.where(exists, (first + day - 1) * 86400.0, np.nan)


def iso_text(seconds: float) -> str:
    """Such as 2024-03-01, or 2024-03-01 14:30:00 if there is a time of day."""
    moment = np.datetime64(round(seconds), "s")
    return str(moment.astype("datetime64[D]") if seconds % 86400 == 0 else moment).replace("T", " ")
