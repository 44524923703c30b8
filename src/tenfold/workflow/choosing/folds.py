"""The folds that candidates are compared on. Each is encoded from its own training rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.paths import Step, predictions_along
from tenfold.selection.folds import Fold
from tenfold.workflow.choosing.candidates import Candidate
from tenfold.workflow.choosing.shape import Shape
from tenfold.workflow.column_encoders import Style
from tenfold.workflow.encoding import Encoded
from tenfold.workflow.rows import LabelledRows, widen

_KEPT_BYTES = 60e6


class _EncodedFold(NamedTuple):
    train: Encoded
    X_test: Array

    @property
    def nbytes(self) -> int:
        return int(self.train.X.nbytes + self.X_test.nbytes)


def choose_folds(rows: LabelledRows, shape: Shape, asked: int | None) -> list[Fold]:
    """Ten on a small table. A large one has rows enough to judge by in one or two of five."""
    if asked is not None and asked > shape.n_rows:
        raise InputError(
            f"--folds is {asked:,}, but there are only {shape.n_rows:,} training rows."
        )
    size = shape.n_rows * max(1, shape.tree_width / 100, shape.n_outputs / 5)
    n_folds, n_used = next(
        plan for limit, plan in _PLANS if size <= limit or shape.n_rows <= limit / 4
    )
    folds = rows.splitter.folds(asked or n_folds)
    if not folds:
        raise InputError(
            "The training rows have too few groups or times to cross-validate. "
            "Use a column with more of them, or lower --holdout."
        )
    # By time, the last folds are the most like the future.
    return folds[::-1][: asked or n_used]


_PLANS = ((1200, (10, 10)), (4000, (6, 6)), (12_000, (5, 4)), (120_000, (5, 2)), (np.inf, (6, 1)))


class EncodedFolds:
    """Keeps the latest styles' matrices, as far as memory allows."""

    def __init__(self, rows: LabelledRows, folds: list[Fold]) -> None:
        self.rows, self.folds = rows, folds
        self.kept: dict[Style, dict[int, _EncodedFold]] = {}

    def holds(self, style: Style) -> bool:
        return len(self.kept.get(style, ())) == len(self.folds)

    def forget(self, style: Style) -> None:
        self.kept[style] = {}

    def make_room(self, style: Style) -> None:
        self.kept[style] = self.kept.pop(style, {})
        for oldest in list(self.kept)[:-1]:
            # Other threads may be adding folds.
            others = [list(other.values()) for other in list(self.kept.values())[:-1]]
            if sum(fold.nbytes for held in others for fold in held) > _KEPT_BYTES:
                del self.kept[oldest]

    def path(self, candidate: Candidate, index: int, values: list) -> Iterator[Step]:
        """The fold's predictions at each of the values. `make_room` comes first."""
        return self._steps(self.kept[candidate.style], candidate, index, values)

    def _steps(
        self, kept: dict[int, _EncodedFold], candidate: Candidate, index: int, values: list
    ) -> Iterator[Step]:
        (train, test), rows = self.folds[index], self.rows
        if index not in kept:
            encoder, encoded = rows.take(train).learn_encoding(candidate.style)
            kept[index] = _EncodedFold(encoded, encoder.encode(rows.features.take(test)))
        fold, y = kept[index], rows.y[train]
        seen = np.unique(y) if rows.n_classes else None
        if seen is not None and len(seen) == 1:
            # There is nothing to learn, and no setting to prefer.
            steps = (Step({}, np.ones((len(test), 1))) for _ in values)
        else:
            learner = candidate.learner_for(fold.train)
            weight = (
                None if rows.weight is None or not takes_weights(learner) else rows.weight[train]
            )
            parameter = candidate.parameter or learner.path_parameter
            steps = predictions_along(
                learner, parameter, fold.train.X, y, weight, fold.X_test, values
            )  # type: ignore[assignment]
        for params, predictions in steps:
            predictions = predictions.astype(np.float64, copy=False)
            if not np.isfinite(predictions).all():
                raise ValueError("it predicted values that are not finite")
            yield Step(
                params,
                predictions if seen is None else widen(predictions, seen, rows.n_classes, len(y)),
            )


def takes_weights(learner: object) -> bool:
    return bool(has_fit_parameter(getattr(learner, "regressor", learner), "sample_weight"))
