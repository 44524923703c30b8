"""The kinds of row on which the model does worst."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tenfold.core.arrays import Array
from tenfold.core.wording import excerpt
from tenfold.table.types import Column
from tenfold.workflow.diagnosing.comparing import Panel
from tenfold.workflow.diagnosing.records import Segment
from tenfold.workflow.diagnosing.spelling import spelled

_MOST_SEGMENTS, _MOST_LABELS, _FEWEST_ROWS = 5, 20, 20
_LEAST_RATIO, _FALSE_ALARMS, _LEAST_NEW = 1.25, 0.01, 0.3
_DAY = 86400


class _Suspect(NamedTuple):
    segment: Segment
    column: str
    rows: Array
    t: float  # its excess loss, in standard errors
    n_units: int


def worst_segments(columns: list[Column], panel: Panel, losses: Array) -> list[Segment]:
    """At most one for each column, the worst first.

    A segment's excess loss is tested by Student's t, with Bonferroni's correction for all those
    looked at. It must also stand out without the rows of any surer segment, or it only echoes that.
    """
    overall = panel.mean(losses)
    if not overall:
        return []
    suspects, n_tests = _suspects(columns, panel, losses / overall)
    found: dict[str, Segment] = {}
    covered = np.zeros(len(losses), bool)
    for suspect in sorted(suspects, key=lambda each: -each.t):
        if len(found) == _MOST_SEGMENTS:
            break
        new = suspect.rows[~covered[suspect.rows]]
        if (
            suspect.t > -stdtrit(suspect.n_units - 1, _FALSE_ALARMS / n_tests)
            and suspect.column not in found
            and len(new) >= _LEAST_NEW * len(suspect.rows)
            and panel.take(new).mean(losses[new]) >= _LEAST_RATIO * overall
        ):
            found[suspect.column], covered[new] = suspect.segment, True
    return sorted(found.values(), key=lambda segment: -segment.ratio)


def _suspects(columns: list[Column], panel: Panel, ratios: Array) -> tuple[list[_Suspect], int]:
    """Those with a high loss, and the number looked at. `ratios` are losses with a mean of 1."""
    error, n_tests, suspects = panel.error(ratios), 0, []
    for column in columns:
        for condition, within in _conditions(column):
            rows = np.flatnonzero(within)
            if not _FEWEST_ROWS <= len(rows) < len(ratios):
                continue
            n_tests, part = n_tests + 1, panel.take(rows)
            if (ratio := part.mean(ratios[rows])) >= _LEAST_RATIO:
                # Losses have a long tail, which makes either error alone too small at times.
                at_random = error * math.sqrt(len(ratios) / len(rows) - 1)
                t = (ratio - 1) / max(part.error(ratios[rows]), at_random)
                segment = Segment(condition, len(rows), ratio)
                suspects.append(_Suspect(segment, column.name, rows, t, part.n_units))
    return suspects, n_tests


def _conditions(column: Column) -> Iterator[tuple[str, Array]]:
    """Blanks; the commonest labels; or the tails and the middle fifths of an amount."""
    name, values = column.name, column.values
    yield f"{name} is blank", column.blanks
    if column.levels is not None:
        for code in np.argsort(-column.counts(), kind="stable")[:_MOST_LABELS]:
            yield f"{name} is {excerpt(column.labels[code])}", values == code
        return
    known = np.sort(values[np.isfinite(values)])
    if len(distinct := np.unique(known)) <= _MOST_LABELS // 2:
        for value in distinct:
            yield f"{name} is {spelled(column, value)}", values == value
        return
    is_date = column.format.kind == "date"
    cuts = _rounded(
        known[(len(known) * np.array([0.05, 0.2, 0.4, 0.6, 0.8, 0.95])).astype(int)], is_date
    )
    words = [spelled(column, cut) for cut in cuts]
    less, more = ("earlier", "later") if is_date else ("less", "more")
    for index in range(3):
        yield f"{name} is {words[index]} or {less}", values <= cuts[index]
        yield f"{name} is {words[-1 - index]} or {more}", values >= cuts[-1 - index]
        low, high = cuts[index + 1 : index + 3]
        between = (values >= low) & (values <= high)
        yield f"{name} is from {words[index + 1]} to {words[index + 2]}", between


def _rounded(cuts: Array, is_date: bool) -> Array:
    """To as few digits as keep them apart, or to whole days."""
    gaps = np.diff(np.unique(cuts))
    if is_date:
        return cuts // _DAY * _DAY if len(gaps) and gaps.min() > _DAY else cuts
    decimals = 1 - math.floor(math.log10(gaps.min())) if len(gaps) else 10
    return np.array([round(cut, decimals) for cut in cuts.tolist()])
