"""Whether the model underfits or overfits, from its losses on the training rows alone."""

from dataclasses import dataclass

# Shares of the baseline's loss.
_LITTLE_LEARNT = 0.25
_WIDE_GAP = 0.15


@dataclass(frozen=True)
class Diagnosis:
    verdict: str  # "underfit", "overfit" or "balanced"
    message: str
    remedies: list[str]  # the textbook's; they have not been tried on this table


def diagnose(baseline_loss: float, training_loss: float, validation_loss: float) -> Diagnosis:
    """The losses are log loss or squared error: on rows that were trained on, and out of fold."""
    fitted, carried = (1 - loss / (baseline_loss or 1) for loss in (training_loss, validation_loss))
    evidence = (
        f"It removes {max(fitted, 0):.0%} of the baseline's loss on the rows that it learnt from, "
        f"and {max(carried, 0):.0%} on others."
    )
    if fitted - carried > _WIDE_GAP:
        return Diagnosis(
            "overfit",
            f"The model overfits. {evidence}",
            ["More rows would usually help, and so may leaving out columns that are only noise."],
        )
    if fitted < _LITTLE_LEARNT:
        return Diagnosis(
            "underfit",
            f"The model underfits. {evidence}",
            ["Columns that say more about the target would usually help."],
        )
    return Diagnosis("balanced", f"The model neither underfits nor overfits much. {evidence}", [])
