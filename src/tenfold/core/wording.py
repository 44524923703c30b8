"""Putting names, counts and users' text into messages."""

import difflib
import unicodedata
from collections.abc import Iterable


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the `known` names, or else lists the first few."""
    names = list(known)
    match = nearest(name, names)
    return f"Choose from {listing(names)}." if match is None else f"Did you mean {match!r}?"


def listing(names: Iterable[object], limit: int = 12) -> str:
    """The first few names, quoted, and how many more there are."""
    quoted = [excerpt(str(name)) for name in names]
    more = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + more


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 row" or "2,500 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def excerpt(text: str, limit: int = 50) -> str:
    """The start of a user's text, quoted, with control characters spelled out."""
    return repr(text if len(text) <= limit else text[: limit - 1] + "…")


def printable(text: str) -> str:
    """The text with control characters spelled out, so that it does nothing to a terminal."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else repr(c)[1:-1] for c in text
    )


def figure(value: float | None) -> str:
    """A score or a measurement, to about four digits."""
    if value is None:
        return "n/a"
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.4f}" if 0.01 <= abs(value) < 1 or value == 0 else f"{value:#.4g}"
