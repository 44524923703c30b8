"""What sets each cluster apart from the other rows, in the user's own columns."""

from dataclasses import dataclass

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.wording import figure
from tenfold.table.types import Column, Table

_MOST_TRAITS = 5
# In standard deviations of the column.
_NOTABLE = 0.5


@dataclass(frozen=True)
class Trait:
    column: str
    here: str
    elsewhere: str
    difference: float  # in standard deviations

    def __str__(self) -> str:
        return f"{self.column} is {self.here} (others: {self.elsewhere})"


@dataclass(frozen=True)
class Profile:
    cluster: int
    rows: int
    traits: list[Trait]  # the most telling first


def profiles_of(table: Table, clusters: Array, sizes: Array) -> list[Profile]:
    """`table` and `clusters` may be a sample of the rows that `sizes` counts."""
    profiles = []
    for index, size in enumerate(sizes.tolist()):
        inside = clusters == index + 1
        traits = [_trait(column, inside) for column in table.columns.values()]
        notable = [trait for trait in traits if trait and abs(trait.difference) >= _NOTABLE]
        notable.sort(key=lambda trait: -abs(trait.difference))
        profiles.append(Profile(index + 1, size, notable[:_MOST_TRAITS]))
    return profiles


def _trait(column: Column, inside: Array) -> Trait | None:
    usable = np.isfinite(column.values) & ~column.blanks
    here, others = column.values[usable & inside], column.values[usable & ~inside]
    if not (len(here) and len(others)):
        return None
    if column.levels is not None:
        overall, ours, theirs = (
            np.bincount(codes, minlength=len(column.labels)) / len(codes)
            for codes in (column.values[usable], here, others)
        )
        code = (ours - theirs).argmax()
        spread = np.sqrt(overall[code] * (1 - overall[code])) or 1
        words = f"{column.labels[code]} in {ours[code]:.0%}", f"{theirs[code]:.0%}"
        return Trait(column.name, *words, float((ours[code] - theirs[code]) / spread))
    difference = (here.mean() - others.mean()) / (column.values[usable].std() or 1)
    # Medians say nothing of a column that is mostly one value.
    by_median = np.median(here) != np.median(others)
    own, other = (_spelt(column, np.median(x) if by_median else x.mean()) for x in (here, others))
    worded = f"typically {own}" if by_median else f"{own} on average"
    return Trait(column.name, worded, other, float(difference))


def _spelt(column: Column, value: float) -> str:
    if column.format.kind == "date":
        return str(np.datetime64(int(value), "s").astype("datetime64[D]"))
    return f"{value:.6g}" if abs(value) < 1e4 and value == round(value, 2) else figure(value)
