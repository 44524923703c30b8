"""Whether the model underfits or overfits, from its losses on the training rows alone."""

import dataclasses

import numpy as np

from tenfold.workflow.choosing.choose import Choice
from tenfold.workflow.diagnosing.records import Diagnosis
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.scoring import Outcome, smooth_loss

# Shares of the baseline's loss.
_LITTLE_LEARNT = 0.25
_WIDE_GAP = 0.15


def diagnose(choice: Choice, rows: LabelledRows, seed: int) -> Diagnosis:
    constant = np.broadcast_to(rows.constant_prediction(), choice.outcome.predicted.shape)
    some = rows.take(choice.search.tested[:: len(choice.search.tested) // 3000 + 1])
    baseline_loss = smooth_loss(dataclasses.replace(choice.outcome, predicted=constant))
    training_loss = smooth_loss(
        Outcome(some.y, choice.predictor.answer(some.features), some.weight)
    )
    validation_loss = smooth_loss(choice.outcome)
    fitted, carried = (1 - loss / (baseline_loss or 1) for loss in (training_loss, validation_loss))
    evidence = (
        f"It removes {max(fitted, 0):.0%} of the baseline's loss on the rows that it learnt from, "
        f"and {max(carried, 0):.0%} on others."
    )
    if fitted - carried > _WIDE_GAP:
        return Diagnosis(
            "overfit",
            f"The model overfits. {evidence}",
            "More rows would usually help, and so may leaving out columns that are only noise.",
        )
    if fitted < _LITTLE_LEARNT:
        return Diagnosis(
            "underfit",
            f"The model underfits. {evidence}",
            "Columns that say more about the target would usually help.",
        )
    return Diagnosis("balanced", f"The model neither underfits nor overfits much. {evidence}")
