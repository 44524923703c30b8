"""The error that a user can fix, and help with wording it."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Input that Tenfold cannot use. The message names the cause and the way out."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the `known` names, or else lists the first few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(by_folded.values())}."


def listing(names: Iterable[object], limit: int = 12) -> str:
    """The first few names, quoted, and how many more there are."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + more
