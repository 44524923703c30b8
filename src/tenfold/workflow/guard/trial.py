"""A quick model's score on a sample of the training rows, for comparing one set-up with another."""

import dataclasses
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.selection.folds import Fold
from tenfold.workflow.guard.sampling import sample_rows
from tenfold.workflow.probe import out_of_fold, quick_booster
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.scoring import Outcome, smooth_loss

_ROWS, _FEWEST_ROWS, _MOST_COLUMNS = 6000, 1000, 40
_ENOUGH_TESTED_ROWS = 2500


class Trial(NamedTuple):
    outcome: Outcome
    skill: float  # the share of the baseline's loss that the model removes

    @property
    def noise(self) -> float:
        """A difference in skill that the luck of the rows may well make."""
        return 1.5 / math.sqrt(len(self.outcome.truth))


def sample_size(rows: LabelledRows) -> int:
    """Each class takes a tree of its own."""
    return max(_FEWEST_ROWS, int(_ROWS / max(1, rows.n_classes / 4)))


def sampled(rows: LabelledRows) -> tuple[Array, LabelledRows]:
    """Some rows' positions, and those rows. Rare classes get more rows, and less weight."""
    classes = rows.y if rows.n_classes else None
    chosen = sample_rows(len(rows.y), sample_size(rows), rows.splitter.seed, classes)
    sample = rows.take(chosen)
    if classes is None or len(chosen) == len(classes):
        return chosen, sample
    weight = np.bincount(classes)[sample.y] / np.bincount(sample.y)[sample.y]
    weight = weight if sample.weight is None else weight * sample.weight
    return chosen, dataclasses.replace(sample, weight=weight / weight.mean())


def with_columns(rows: LabelledRows, names: list[str]) -> LabelledRows:
    return dataclasses.replace(rows, features=rows.features.only(names))


def narrowed(rows: LabelledRows, strongest_first: Iterable[str]) -> LabelledRows:
    return with_columns(rows, list(strongest_first)[:_MOST_COLUMNS])


def try_out(rows: LabelledRows) -> Trial | None:
    """By the rows' own rule of splitting. None if that leaves nothing to test."""
    folds = _folds(rows)
    if not folds:
        return None
    outcome = out_of_fold(rows, folds, *quick_booster(rows, rows.splitter.seed))
    constant = np.broadcast_to(rows.constant_prediction(), outcome.predicted.shape)
    baseline = smooth_loss(dataclasses.replace(outcome, predicted=constant))
    return Trial(outcome, 1 - smooth_loss(outcome) / baseline) if baseline > 0 else None


def _folds(rows: LabelledRows) -> list[Fold]:
    """By time or not, each trains on about two thirds of the rows."""
    if rows.splitter.times is not None:
        return rows.splitter.folds(4)[-2:]
    is_large = len(rows.y) * max(1, rows.n_classes / 4) > 1.5 * _ENOUGH_TESTED_ROWS
    return rows.splitter.folds(3)[: 2 if is_large else 3]
