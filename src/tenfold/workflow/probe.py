"""Quick cross-validations, for the questions that are asked beside the search."""

from typing import Any

import numpy as np

from tenfold.core.shards import take
from tenfold.selection.folds import Fold, map_folds
from tenfold.workflow.choosing import candidates
from tenfold.workflow.choosing.candidates import Candidate, Setting
from tenfold.workflow.choosing.folds import EncodedFolds
from tenfold.workflow.choosing.shape import Shape
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.scoring import Outcome


def quick_booster(rows: LabelledRows, seed: int) -> tuple[Candidate, int]:
    """A booster that is fair on most tables, and its number of rounds."""
    setting = Setting(Shape.of(rows), seed, 0.0)
    candidate = candidates.boosting(setting, leaves=24, smallest_leaf=15, l2_regularization=1.0)
    candidate.learner.set_params(learning_rate=0.2, max_bins=64)
    return candidate, 30


def out_of_fold(rows: LabelledRows, folds: list[Fold], candidate: Candidate, value: Any) -> Outcome:
    """The predictions for the folds' test rows, in their order, at one value of the path."""
    encoded = EncodedFolds(rows, folds)
    encoded.make_room(candidate.style)
    steps = map_folds(
        lambda index: next(encoded.path(candidate, index, [value])),
        range(len(folds)),
        (len(rows.y), len(rows.features.columns)),
    )
    tested = np.concatenate([test for _, test in folds])
    predictions = np.concatenate([step.predictions for step in steps])
    return Outcome(rows.y[tested], predictions, take(rows.weight, tested))
