"""A chart as plain data, which the page draws as SVG and `plots` draws with Matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core.arrays import Array
from tenfold.core.wording import printable

_MARGIN = 0.04  # of the span, at each end
_TINY = 1e-250
_SUFFIXES = ((1e9, "B"), (1e6, "M"), (1e3, "k"))
_TWO_DAYS = 2 * 86_400


def short(text: str, limit: int = 60) -> str:
    """The start of a user's text, with control characters spelled out."""
    text = printable(text[: limit + 1])
    return text if len(text) <= limit else text[: limit - 1] + "…"


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: list[tuple[float, str]]

    @classmethod
    def of_numbers(cls, label: str, values: ArrayLike, percent: bool = False, n: int = 5) -> Self:
        """It spans the values, with at most `n` steps of 1, 2 or 5 times a power of ten."""
        low, high = _span(values)
        unit = 10.0 ** math.floor(math.log10((high - low) / n))
        step = next(unit * each for each in (1, 2, 5, 10) if unit * each * n >= 0.9 * (high - low))
        places = [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
        factor, sign = (100, "%") if percent else (1, "")
        largest = factor * max(-low, high)
        ticks = [(at, _tick(factor * at, factor * step, largest) + sign) for at in places]
        return cls(label, low, high, ticks)

    @classmethod
    def of_dates(cls, label: str, seconds: Sequence[float]) -> Self:
        low, high = _span(seconds)
        places = np.interp([0.2, 0.8], [0, 1], [low, high]).tolist()
        length = len("2024-01-31" if high - low > _TWO_DAYS else "2024-01-31 12:00")
        dates = [str(np.datetime64(int(at), "s")).replace("T", " ")[:length] for at in places]
        return cls(label, low, high, list(zip(places, dates, strict=True)))

    @classmethod
    def of_labels(cls, labels: Sequence[str]) -> Self:
        """Label i lies at i, and the first is at the top."""
        return cls("", len(labels) - 0.5, -0.5, [(i, short(s, 18)) for i, s in enumerate(labels)])

    def at(self, value: float) -> float:
        """How far along a value lies, from 0 to 100."""
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 2)


def _span(values: ArrayLike) -> tuple[float, float]:
    low, high = float(np.min(np.asarray(values))), float(np.max(np.asarray(values)))
    # Values that differ only by rounding get the room that a single value would.
    size = size if (size := max(-low, high)) > _TINY else 1
    margin = _MARGIN * (high - low if high - low > 1e-12 * size else size)
    return low - margin, high + margin


def _tick(value: float, step: float, largest: float) -> str:
    """With just the digits that tell it from its neighbours."""
    power = math.floor(math.log10(step) + 1e-9)
    if value == 0:
        return "0"
    if largest >= 1e12 or largest < 1e-3:
        text = f"{value:.{max(math.floor(math.log10(largest)) - power + 1, 1)}g}"
    elif power >= 3:
        size, suffix = next(pair for pair in _SUFFIXES if largest >= pair[0])
        text = f"{value / size:.10g}{suffix}"
    else:
        text = f"{value:.{max(-power, 0)}f}"
    return text.replace("-", "−")


@dataclass(frozen=True)
class Series:
    """A "second" line differs from a "line" in its dashes as well as its colour.

    "whiskers" joins the points in pairs, and "area" is a closed outline.
    """

    style: Literal["line", "second", "guide", "whiskers", "area", "dots", "cloud"]
    x: Array
    y: Array
    label: str = ""

    @classmethod
    def whiskers(cls, x: Array, low: Array, high: Array) -> Self:
        return cls("whiskers", np.repeat(x, 2), np.column_stack([low, high]).ravel())

    @classmethod
    def guide(cls, x: ArrayLike, y: ArrayLike, label: str = "") -> Self:
        return cls("guide", np.asarray(x), np.asarray(y), label)


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    caption: str = ""

    def points(self, series: Series) -> list[tuple[float, float]]:
        """In percent of the plot, from its top left corner."""
        pairs = zip(series.x.tolist(), series.y.tolist(), strict=True)
        return [(self.x.at(x), round(100 - self.y.at(y), 2)) for x, y in pairs]
