"""What Tenfold noticed about the data, and what it did about it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from tenfold.core.wording import listing

Action = Literal["dropped", "adjusted", "noted"]
_MOST_OF_A_KIND = 3


@dataclass(frozen=True)
class Finding:
    kind: str
    columns: list[str]
    action: Action
    message: str


def first_of_each_kind(
    findings: Iterable[Finding], seen: Counter[tuple[str, ...]] | None = None
) -> list[Finding]:
    """A table that is read in parts may give the same kind of finding for each of them.

    `seen` carries the counts from one call to the next.
    """
    kept, seen = [], Counter() if seen is None else seen
    for finding in findings:
        seen[kind := (finding.kind, *finding.columns)] += 1
        if seen[kind] <= _MOST_OF_A_KIND:
            kept.append(finding)
        elif seen[kind] == _MOST_OF_A_KIND + 1:
            about = f" about {listing(finding.columns, 3)}" if finding.columns else ""
            message = f"Later rows gave more notes like these{about}."
            kept.append(replace(finding, message=message))
    return kept
