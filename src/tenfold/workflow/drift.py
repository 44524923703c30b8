"""Whether new rows still look like those that a model learnt from.

A column is summed up by a few shares: of blanks, of each common label, or of values below and above
some quantiles. It has drifted if a share moves both by enough to matter and by more than chance.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.findings import Finding
from tenfold.core.wording import excerpt, figure, listing
from tenfold.table.dates import iso_text
from tenfold.table.labels import match_labels
from tenfold.table.types import BLANK, Column, Table
from tenfold.workflow.sampling import sample_rows

_QUANTILES = np.array([0.01, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.99])
_MOST_LABELS, _MOST_DESCRIBED = 50, 5
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 2000, 10_000, 1_000_000
_LEAST_MOVE = 0.1
_FALSE_ALARMS = 0.001  # for a whole table
# A value that went through float32 or through text is still on its edge.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class ColumnShares:
    name: str
    edges: list[float]  # of numbers, dates, or the lengths of texts
    labels: list[str] | None  # of a category
    is_time: bool
    shares: list[float]  # of all the rows, in the order of `count`
    n_rows: float  # how many independent rows those rest on
    clumping: float  # how many rows of a group are worth one independent row

    @classmethod
    def learn(cls, column: Column, is_time: bool, groups: Array | None, sampled: float) -> Self:
        """The column holds the share `sampled` of the training rows."""
        clumping = 1.0 if groups is None else 1 + (_design_effect(column, groups) - 1) / sampled
        n_independent, edges, labels = len(column.values) / sampled / clumping, [], None
        if column.format.kind == "category":
            labels, column = _common_labels(column)
        elif len(values := _sorted_amounts(column, finite=True)):
            edges = np.unique(values[(_QUANTILES * len(values)).astype(int)]).tolist()
        n_rows = len(column.values)
        bins = cls(column.name, edges, labels, is_time, [], min(n_rows, n_independent), clumping)
        return replace(bins, shares=(bins.count(column) / n_rows).tolist())

    def count(self, column: Column) -> Array:
        """The blanks; then each label and the rest, or the values below and above each edge."""
        if self.labels is not None:
            counts = column.counts()
            present = np.flatnonzero(counts)
            codes = match_labels([column.labels[code] for code in present], self.labels)[:-1]
            codes[codes == BLANK] = len(self.labels)
            filled = np.bincount(codes, counts[present], len(self.labels) + 1)
            return np.concatenate([[len(column.values) - counts.sum()], filled])
        values, edges = _sorted_amounts(column), np.array(self.edges)
        slack = 0 if column.format.kind == "date" else _ROUNDING * abs(edges)
        below = values.searchsorted(edges - slack)
        above = len(values) - values.searchsorted(edges + slack, side="right")
        return np.concatenate([[len(column.values) - len(values)], below, above])

    def event(self, index: int, kind: str) -> str:
        """What `count` counts at this position."""
        if index == 0:
            return "blank"
        if self.labels is not None:
            return [*map(excerpt, self.labels), "a rare or new label"][index - 1]
        is_above, position = divmod(index - 1, len(self.edges))
        edge = self.edges[position]
        if kind == "date":
            return f"{'after' if is_above else 'before'} {iso_text(edge)}"
        if kind == "text":
            return f"{'longer' if is_above else 'shorter'} than {edge:,.0f} characters"
        whole = edge.is_integer() and abs(edge) < 1e15
        return f"{'above' if is_above else 'below'} {f'{edge:.0f}' if whole else figure(edge)}"


def profile_of(table: Table, groups: Array | None, time: str | None) -> list[ColumnShares]:
    rows = _sample(table, len(table.columns))
    groups, sampled = None if groups is None else groups[rows], len(rows) / len(table)
    return [
        ColumnShares.learn(c.take(rows), c.format.kind == "date" or name == time, groups, sampled)
        for name, c in table.columns.items()
    ]


def _sample(table: Table, n_columns: int) -> Array:
    return sample_rows(len(table), min(max(_MOST_CELLS // n_columns, _FEWEST_ROWS), _MOST_ROWS))


def _sorted_amounts(column: Column, finite: bool = False) -> Array:
    values = column.values[~column.blanks]
    if column.levels is not None:
        labels = column.labels
        values = np.array([len(labels[code]) for code in values.tolist()], np.float64)
    return np.sort(values[np.isfinite(values)] if finite else values)


def _common_labels(column: Column) -> tuple[list[str], Column]:
    """And the rows to count them in. Where labels are many or rare, half of the rows choose them
    and the others count them, since those that look the commonest have been lucky.
    """
    counts, n_rows = column.counts(), len(column.values)
    if np.count_nonzero(counts) > _MOST_LABELS or np.sum(counts == 1) > n_rows / 50:
        chooses = np.zeros(n_rows, bool)
        chooses[sample_rows(n_rows, n_rows // 2)] = True
        counts, column = column.take(chooses).counts(), column.take(~chooses)
    present = np.flatnonzero(counts)
    commonest = present[np.argsort(-counts[present], kind="stable")[:_MOST_LABELS]]
    return [column.labels[code] for code in commonest], column


def _design_effect(column: Column, groups: Array) -> float:
    """The variance of a mean of whole groups, over that of as many independent rows."""
    ranks = np.sort(column.values).searchsorted(column.values)
    centred = ranks - ranks.mean()
    sums = np.bincount(groups, centred)
    return max(float(sums @ sums / (centred @ centred)), 1.0) if centred.any() else 1.0


class _Move(NamedTuple):
    name: str
    event: str
    before: float
    after: float
    is_later: bool  # time has only moved on


class DriftWatch:
    """Tallies batches of new rows, in memory that does not grow with them."""

    def __init__(self, profile: list[ColumnShares]) -> None:
        self._profile = profile
        self._counts = [np.zeros(len(column.shares)) for column in profile]
        self._kinds: dict[str, str] = {}
        self._n_rows, self._squared_weights = 0, 0.0

    def see(self, table: Table) -> None:
        if not (len(table) and self._profile):
            return
        rows = _sample(table, len(self._profile))
        weight = len(table) / len(rows)
        for known, counts in zip(self._profile, self._counts, strict=True):
            column = table.columns[known.name]
            counts += weight * known.count(column.take(rows))
            self._kinds[known.name] = column.format.kind
        self._n_rows += len(table)
        self._squared_weights += weight * len(table)

    def add(self, other: "DriftWatch") -> None:
        """Take in what another watch of the same profile has seen."""
        for counts, more in zip(self._counts, other._counts, strict=True):
            counts += more
        self._kinds |= other._kinds
        self._n_rows += other._n_rows
        self._squared_weights += other._squared_weights

    def findings(self) -> list[Finding]:
        if self._n_rows < 2:
            return []
        # Chance gives a log likelihood ratio of x with a probability of about exp(-x) at most.
        bar = math.log(sum(map(len, self._counts)) / _FALSE_ALARMS)
        moves = [
            move
            for known, counts in zip(self._profile, self._counts, strict=True)
            if (move := self._largest_move(known, counts / self._n_rows, bar))
        ]
        moves.sort(key=lambda move: move.before - move.after)
        later = [move.name for move in moves if move.is_later]
        drifted = [move for move in moves if not move.is_later]
        findings = [_drift(drifted)] if drifted else []
        if later:
            message = f"These rows are later than the training rows, by {listing(later, 5)}."
            findings.append(Finding("later_rows", later, "noted", message))
        return findings

    def _largest_move(self, known: ColumnShares, new: Array, bar: float) -> _Move | None:
        old = np.array(known.shares)
        n_new = min(self._n_rows**2 / self._squared_weights, self._n_rows / known.clumping)
        # Values are compared among the cells that are filled.
        filled_old, filled_new = np.ones((2, len(old)))
        filled_old[1:], filled_new[1:] = max(1 - old[0], 1e-12), max(1 - new[0], 1e-12)
        old, new = old / filled_old, new / filled_new
        if abs(new - old).max() < _LEAST_MOVE:
            return None
        surprise = _log_likelihood_ratio(old, known.n_rows * filled_old, new, n_new * filled_new)
        moved = (surprise > bar) & (abs(new - old) >= _LEAST_MOVE)
        if not moved.any():
            return None
        # What has become common says more than what has become rare.
        index = int(np.argmax(np.where(moved, abs(new - old) + (new > old), 0)))
        if known.is_time and moved[0]:
            index = 0
        is_later = known.is_time and index > 0 and (index > len(known.edges)) == (new > old)[index]
        event = known.event(index, self._kinds[known.name])
        return _Move(known.name, event, old[index], new[index], bool(is_later))


def _log_likelihood_ratio(p: Array, n: Array, q: Array, m: Array) -> Array:
    """Of two shares against one: n KL(p, pooled) + m KL(q, pooled)."""

    def entropy(share: Array) -> Array:
        share = np.clip(share, 1e-15, 1 - 1e-15)
        return -share * np.log(share) - (1 - share) * np.log1p(-share)

    return (n + m) * entropy((n * p + m * q) / (n + m)) - n * entropy(p) - m * entropy(q)


def _drift(moves: list[_Move]) -> Finding:
    names = [move.name for move in moves]
    described = "; ".join(
        f"{excerpt(m.name)} is {m.event} in {m.after:.0%} of them, against {m.before:.0%} before"
        for m in moves[:_MOST_DESCRIBED]
    )
    rest = names[_MOST_DESCRIBED:]
    message = (
        f"These rows have drifted from the training rows: {described}."
        + (f" The same goes for {listing(rest, 5)}." if rest else "")
        + " The model may do worse than in its test. Check the columns, or fit again on rows like"
        " these."
    )
    return Finding("drift", names, "noted", message)
