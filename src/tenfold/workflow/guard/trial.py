"""A quick model's score on a sample of the training rows, for comparing one set-up with another."""

import dataclasses
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.selection.folds import Fold
from tenfold.workflow.probe import out_of_fold, quick_booster
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.sampling import sample_rows
from tenfold.workflow.scoring import Outcome, smooth_loss

_ROWS, _FEWEST_ROWS, _MOST_COLUMNS = 6000, 1000, 40
_LARGE_ROWS, _MANY_CLASSES = 3750, 30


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


def sample_sparing_classes(n_rows: int, size: int, classes: Array | None) -> Array:
    """About `size` rows, in order. A rare class keeps enough of its rows to be judged."""
    rows = sample_rows(n_rows, size)
    if classes is None or len(rows) == n_rows:
        return rows
    counts = np.maximum(np.bincount(classes), 1)
    extra_share = (size / 10 / len(counts) / counts)[classes]
    return np.union1d(rows, np.flatnonzero(np.random.default_rng(1).random(n_rows) < extra_share))


def sampled(rows: LabelledRows) -> tuple[Array, LabelledRows]:
    """Some rows' positions, and those rows. Rare classes get more rows, and less weight."""
    classes = rows.y if rows.n_classes else None
    chosen = sample_sparing_classes(len(rows.y), sample_size(rows), classes)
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
    is_large = len(rows.y) * max(1, rows.n_classes / 4) > _LARGE_ROWS
    n_used = 1 if rows.n_classes > _MANY_CLASSES else 2 if is_large else 3
    if rows.splitter.times is not None:
        return rows.splitter.folds(4)[-min(n_used, 2) :]
    return rows.splitter.folds(3)[:n_used]
