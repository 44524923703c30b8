"""Comparing candidates by cross-validation. Each fold is encoded once, from its own rows."""

import functools
import itertools
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tenfold.core.arrays import Array
from tenfold.core.paths import Step, predictions_along
from tenfold.core.shards import take
from tenfold.selection.folds import Fold, map_folds
from tenfold.selection.path_search import best_on_path
from tenfold.workflow.candidates import Candidate
from tenfold.workflow.column_encoders import Style
from tenfold.workflow.encoding import Encoded
from tenfold.workflow.options import Progress
from tenfold.workflow.rows import LabelledRows, widen
from tenfold.workflow.scoring import Outcome, smooth_loss


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    params: dict[str, Any]
    outcome: Outcome  # out of fold
    n_folds: int
    seconds: float


class _EncodedFold(NamedTuple):
    train: Encoded
    y: Array
    weight: Array | None
    X_test: Array


def search(
    rows: LabelledRows, folds: list[Fold], candidates: list[Candidate], progress: Progress
) -> list[Trial]:
    tested = np.concatenate([test for _, test in folds])
    truth, weight = rows.y[tested], take(rows.weight, tested)
    shape = len(rows.y), len(rows.features.columns)
    trials: list[Trial] = []

    def encode(fold: Fold, style: Style) -> _EncodedFold:
        training = rows.take(fold[0])
        encoder, encoded = training.learn_encoding(style)
        return _EncodedFold(
            encoded, training.y, training.weight, encoder.encode(rows.features.take(fold[1]))
        )

    def loss(predictions: Array) -> float:
        return smooth_loss(Outcome(truth, predictions, weight))

    def run(candidate: Candidate, encoded: list[_EncodedFold]) -> Trial:
        start, steps = time.perf_counter(), itertools.count()

        def report(_: Step | None = None) -> None:
            done = (len(trials) + next(steps) / (len(candidate.path) + 1)) / len(candidates)
            progress(f"Cross-validating {candidate.name}", done)

        report()
        paths = [_path(candidate, fold, rows.n_classes) for fold in encoded]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            best = best_on_path(paths, loss, shape, report)
        return Trial(
            candidate,
            best.params,
            Outcome(truth, best.predictions, weight),
            len(folds),
            time.perf_counter() - start,
        )

    for style, group in itertools.groupby(candidates, lambda candidate: candidate.style):
        encoded = map_folds(functools.partial(encode, style=style), folds, shape)
        for candidate in group:
            trials.append(run(candidate, encoded))
        del encoded
    return trials


def _path(candidate: Candidate, fold: _EncodedFold, n_classes: int) -> Iterator[Step]:
    learner, data = (
        candidate.learner_for(fold.train),
        (fold.train.X, fold.y, fold.weight, fold.X_test),
    )
    seen = np.unique(fold.y) if n_classes else None
    steps: Iterator[Step]
    if seen is not None and len(seen) == 1:
        # There is nothing to learn, and no setting to prefer.
        steps = itertools.repeat(Step({}, np.ones((len(fold.X_test), 1))), len(candidate.path))
    else:
        parameter = candidate.parameter or learner.path_parameter
        steps = predictions_along(learner, parameter, *data, candidate.path)
    for params, predictions in steps:
        yield Step(
            params,
            predictions if seen is None else widen(predictions, seen, n_classes, len(fold.y)),
        )
