"""The column to predict: which task it poses, and its classes in the user's own labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.wording import counted, excerpt, listing, suggestion
from tenfold.table.labels import NO, YES, as_labels, match_labels
from tenfold.table.types import BLANK, Column, Format, Table, fold

MOST_CLASSES = 1000
_MOST_NUMBERED_CLASSES = 20
_ROWS_PER_NUMBERED_CLASS = 5
_LARGEST_TARGET = 1e100


@dataclass(frozen=True)
class Target:
    format: Format
    task: str  # "binary", "multiclass" or "regression"
    labels: list[str]  # the classes as the user spells them; empty for regression
    keys: list[str]  # the same as the reader spells them, which differs for numbers
    classes: Array  # the same as Python users get them: numbers, booleans or strings
    positive: int | None  # the position of the class to detect

    def values(self, table: Table) -> tuple[Array, list[str]]:
        """Each row's value or class position, and any further classes that these rows bring."""
        column = table.columns[self.format.name]
        if self.task == "regression":
            return column.values, []
        labels, codes = as_labels(column)
        positions = match_labels(labels, self.keys)
        new = [
            code for code in np.unique(codes).tolist() if code != BLANK and positions[code] == BLANK
        ]
        positions[new] = len(self.keys) + np.arange(len(new))
        return positions[codes].astype(np.intp), [labels[code] for code in new]


def infer_task(table: Table, column: Column, asked: str | None) -> tuple[bool, str]:
    """Whether the labelled rows pose a classification, and why."""
    name = column.name
    if column.format.kind == "date":
        raise InputError(
            f"The target {name!r} holds dates. Predict a number instead, such as the days until "
            "then."
        )
    if column.levels is None:
        check_finite(table, column)
    distinct = np.unique(column.values)
    if len(distinct) == 1:
        only = excerpt(as_labels(column)[0][distinct[0] if column.levels is not None else 0])
        raise InputError(
            f"The target {name!r} has only one value, {only}, so there is nothing to learn. "
            "It needs at least two classes or values."
        )
    if asked is not None:
        classes, reason = asked == "classification", "as asked"
    elif column.levels is not None or len(distinct) == 2:
        classes, reason = (
            True,
            f"{name!r} has {counted(len(distinct), 'label' if column.levels else 'value')}",
        )
    else:
        few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(table) / _ROWS_PER_NUMBERED_CLASS)
        classes = few and bool((distinct == np.rint(distinct)).all())
        reason = (
            f"{name!r} has only {len(distinct)} values, all whole numbers; --task regression "
            "treats them as amounts"
            if classes
            else f"{name!r} is a number with {len(distinct):,} different values"
        )
    if classes and len(distinct) > min(MOST_CLASSES, max(len(table) / 2, 2)):
        limit = (
            f"Tenfold takes at most {MOST_CLASSES:,}"
            if len(distinct) > MOST_CLASSES
            else "too few rows share one to learn from"
        )
        raise InputError(
            f"The target {name!r} has {len(distinct):,} classes in {len(table):,} rows, and "
            f"{limit}. Merge the rare classes or, if it is an amount, use --task regression."
        )
    return classes, reason


def check_finite(table: Table, column: Column) -> None:
    huge = np.abs(column.values) > _LARGEST_TARGET
    if huge.any():
        row = int(huge.argmax())
        size = "infinite" if np.isinf(column.values[row]) else f"too large ({column.values[row]:g})"
        raise InputError(
            f"The target {column.name!r} is {size} on {table.where(row)}. Correct the cell, or "
            "leave it blank."
        )


def learn_target(table: Table, column: Column, classification: bool, positive: Any) -> Target:
    """The target as these training rows show it."""
    keys: list[str] = []
    labels = keys
    counts: Array = np.empty(0)
    if classification:
        spellings, codes = as_labels(column)
        present, first_rows, counts = np.unique(codes, return_index=True, return_counts=True)
        labels = keys = [spellings[code] for code in present]
        if column.levels is None:
            labels = [
                table.cell(column.name, row) or key
                for row, key in zip(first_rows, keys, strict=True)
            ]
        if len(labels) < 2:
            raise InputError(
                f"All the training rows have the class {excerpt(labels[0])}. "
                "Lower --holdout, or split them another way."
            )
    if len(labels) != 2 and positive is not None:
        raise InputError(
            f"--positive is for a target with two classes, which {column.name!r} is not."
        )
    task = "regression" if not labels else "binary" if len(labels) == 2 else "multiclass"
    chosen = _positive(labels, counts, positive) if task == "binary" else None
    return Target(
        column.format, task, labels, keys, _python_labels(column.format, labels, keys), chosen
    )


def _python_labels(format_: Format, labels: list[str], keys: list[str]) -> Array:
    if format_.stored_as == "boolean":
        return np.array([key in ("true", "1") for key in keys])
    if format_.stored_as == "number" or (format_.kind == "number" and format_.stored_as is None):
        whole = all(key.lstrip("-").isdecimal() for key in keys)
        return np.array([int(key) if whole else float(key) for key in keys])
    return np.array(labels, dtype=object)


def _positive(labels: list[str], counts: Array, asked: Any) -> int:
    if asked is not None:
        position = int(match_labels([str(asked)], labels)[0])
        if position == BLANK:
            raise InputError(
                f"--positive {asked!r} is not one of the classes, {listing(labels)}. "
                f"{suggestion(str(asked), labels)}"
            )
        return position
    for position, label in enumerate(labels):
        word = fold(label).strip("'\"")
        # A lone f or t is a sex or a code, unless the other label is its opposite.
        if word in ("yes", "true", "1", "1.0") or (
            word in YES and fold(labels[1 - position]) in NO
        ):
            return position
    return int(counts[1] <= counts[0])
