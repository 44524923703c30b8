"""What each column is for: the target, a weight, a group, the time, a feature, or nothing."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.wording import counted, listing
from tenfold.table.labels import as_labels
from tenfold.table.types import BLANK, Names, Table
from tenfold.workflow.flaws import usable_columns
from tenfold.workflow.guard.copies import copy_codes, merge_groups
from tenfold.workflow.options import FitOptions
from tenfold.workflow.splitter import Splitter


@dataclass(frozen=True)
class Roles:
    target: str
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    copied: tuple[str, ...] = ()  # rows that are equal in these columns are copies of each other

    @classmethod
    def find(cls, table: Table, options: FitOptions) -> Self:
        asked = {
            "--target": options.target,
            "--weight": options.weight,
            "--group": options.group,
            "--time-column": options.time_column,
        }
        names = [
            None if name is None else table.column(name, f"for {flag}").name
            for flag, name in asked.items()
        ]
        if names[0] in names[1:]:
            raise InputError(
                f"The target {names[0]!r} cannot also be the weight, the group or the time."
            )
        if names[1] is not None and names[1] == names[2]:
            raise InputError(
                f"The weight {names[1]!r} cannot also be the group. Use a copy of the column."
            )
        for flag, name in (
            ("--weight", names[1]),
            ("--task regression", names[0] if options.task == "regression" else None),
        ):
            if name is not None and table.columns[name].levels is not None:
                raise InputError(
                    f"{flag} needs numbers, but --kind has {name!r} read as labels. Leave out one "
                    "of the two options."
                )
        return cls(str(names[0]), names[1], names[2], names[3])

    def weights(self, table: Table) -> Array | None:
        """With a mean of 1, so that their unit does not change the penalties."""
        if self.weight not in table.columns or self.weight is None:
            return None
        values = table.columns[self.weight].values
        unusable = ~np.isfinite(values) | (values < 0)
        if unusable.any():
            raise InputError(
                f"The weight {self.weight!r} is blank, negative or not a number on "
                f"{table.where(int(unusable.argmax()))}. Give every row a weight of 0 or more."
            )
        if not values.any():
            raise InputError(f"The weight {self.weight!r} is 0 on every row.")
        return values / values.mean()

    def without_weightless(self, table: Table) -> tuple[Table, list[Finding]]:
        """A row of weight 0 must count nowhere: not as a row, nor for its class."""
        weight = self.weights(table)
        if weight is None or weight.all():
            return table, []
        rows = counted(int(np.sum(weight == 0)), "row")
        message = f"Left out for a weight of 0: {rows} of {table.source}."
        finding = Finding("no_weight", [str(self.weight)], "dropped", message)
        return table.take(np.flatnonzero(weight)), [finding]

    def groups(self, table: Table) -> Array | None:
        """A code for each row's group. A row with none is a group of its own."""
        if self.group not in table.columns or self.group is None:
            return None
        labels, codes = as_labels(table.columns[self.group])
        return np.where(codes == BLANK, len(labels) + np.arange(len(codes)), codes)

    def units(self, table: Table) -> Array | None:
        """A code that rows share if they are not independent: of one group, or copies."""
        groups = self.groups(table)
        if not self.copied:
            return groups
        copies = copy_codes(table, [name for name in self.copied if name in table.columns])
        merged = copies if groups is None else merge_groups(groups, copies)
        return groups if merged is None else merged

    def splitter(self, table: Table, classification: bool, seed: int) -> Splitter:
        times = None
        if self.time is not None:
            column = table.columns[self.time]
            if column.levels is not None:
                raise InputError(
                    f"--time-column {self.time!r} must hold dates or numbers, but holds "
                    f"{listing(column.labels, 3)}. If those are codes in order, add --kind "
                    f"'{self.time}=number'."
                )
            if not np.isfinite(times := column.values).all():
                place = table.where(int(np.isfinite(times).argmin()))
                raise InputError(
                    f"--time-column {self.time!r} is blank on {place}. Give every row its time."
                )
        strata = as_labels(table.columns[self.target])[1] if classification else None
        return Splitter(len(table), seed, strata, self.units(table), times)

    def candidates(self, table: Table, options: FitOptions) -> list[str]:
        """The columns that have no other role, and are not dropped."""
        dropped = map(Names(table.columns).find, options.drop)
        barred = {self.target, self.weight, self.group, *dropped}
        return [name for name in table.columns if name not in barred]

    def kept(self, table: Table, options: FitOptions) -> set[str | None]:
        """The columns that the guard may not leave out."""
        return {self.time, *(table.column(name, "to keep").name for name in options.keep)}

    def features(self, training: Table, options: FitOptions) -> tuple[list[str], list[Finding]]:
        """The candidates that are neither constants nor identifiers in the training rows."""
        names, kept = self.candidates(training, options), self.kept(training, options)
        if options.image is not None:
            return _pixels(training, names, options.image), []
        names, findings = usable_columns(training, names, kept, self.target)
        if not names:
            alone = f"Its only column is {self.target!r}. If it has more, give their --separator."
            reasons = " ".join(finding.message for finding in findings) or alone
            raise InputError(f"{training.source} has no column to learn from. {reasons}")
        return names, findings


def _pixels(table: Table, names: list[str], shape: Any) -> list[str]:
    """Every pixel is kept, even one that never varies, since it holds the others in place."""
    if others := [name for name in names if table.columns[name].format.kind != "number"]:
        raise InputError(
            f"--image needs numbers, and these are not: {listing(others)}. --drop them."
        )
    if len(names) != math.prod(shape):
        raise InputError(
            f"--image {'x'.join(map(str, shape))} needs {math.prod(shape):,} columns, but "
            f"{table.source} has {len(names):,} beside the target. Correct the size, or --drop the "
            "columns that are not pixels."
        )
    return names
