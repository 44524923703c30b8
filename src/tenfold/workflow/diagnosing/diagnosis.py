"""Whether the model underfits or overfits, from its losses on the training rows alone.

A gap between training and validation loss proves nothing by itself, since a forest has one however
well it does; nor does a high loss, which may be noise. So a verdict also needs a remedy that helps.
"""

import warnings
from typing import NamedTuple

import numpy as np

from tenfold.core.wording import counted
from tenfold.workflow.choosing.choose import Choice
from tenfold.workflow.choosing.shape import Shape
from tenfold.workflow.diagnosing.comparing import Change, Panel
from tenfold.workflow.diagnosing.experiments import Experiments
from tenfold.workflow.diagnosing.records import Diagnosis
from tenfold.workflow.diagnosing.remedies import Tried, try_remedies
from tenfold.workflow.diagnosing.study import Study, seconds_for
from tenfold.workflow.rows import LabelledRows

# As shares of the validation loss: a wide gap to the training loss, and a gain worth having.
_WIDE_GAP = 0.2
_WORTHWHILE = {"bias": 0.02, "variance": 0.05}
# As shares of the baseline's loss: a gain worth naming at all, and one that shows overfitting.
# Nearly every flexible model gains a little from more rows.
_NOTICEABLE, _MATERIAL = 1e-4, 0.03
_FEWEST_ROWS, _FEWEST_CLASS_ROWS, _FEWEST_ROWS_PER_COLUMN = 50, 10, 5
_SAMPLE_ROWS, _SAMPLE_CELLS = 1500, 300_000
_OPENINGS = {
    "underfit": "The model underfits.",
    "overfit": "The model overfits.",
    "balanced": "The model neither underfits nor overfits much.",
}


class _Fit(NamedTuple):
    """The chosen model's own losses."""

    skill: Change  # from the baseline's to the validation loss
    gap: float  # by what share of the validation loss the training loss is lower

    @property
    def left(self) -> float:
        """The share of the baseline's loss that remains."""
        return 1 + self.skill.share


def seconds_needed(rows: LabelledRows) -> float:
    """Roughly what `diagnose` and `explain` take together, on two cores."""
    return seconds_for(Shape.of(rows))


def diagnose(choice: Choice, rows: LabelledRows, seed: int) -> Diagnosis:
    study, panel = Study.of(choice, rows, seed), Panel.of(rows, choice.search.tested)
    with warnings.catch_warnings(action="ignore"):
        experiments = Experiments(study)
        tried = try_remedies(choice, experiments)
    fit = _fit(choice, rows, panel, seed)
    helpful = sorted((each for each in tried if _helps(each, fit)), key=_gain, reverse=True)
    verdict = _verdict(fit, helpful)
    if verdict == "balanced" and _learns_noise(fit, tried, study.shape):
        verdict = "overfit"
    scope = "That was measured on the sample, before training on all rows." * rows.is_sample
    return Diagnosis(
        verdict,
        " ".join(filter(None, [_opening(verdict, fit), _evidence(fit), _caveat(panel), scope])),
        _advice(verdict, fit, helpful, study),
        [each.remedy for each in tried],
        [run.point for run in reversed(experiments.by_rows) if run],
        study.name,
    )


def _fit(choice: Choice, rows: LabelledRows, panel: Panel, seed: int) -> _Fit:
    """The gap compares the same rows: as the refitted model sees them, and out of fold."""
    tested, losses = choice.search.tested, panel.judge.row_losses(choice.winner.predictions)
    count = int(np.clip(_SAMPLE_CELLS / len(rows.features.columns), 300, _SAMPLE_ROWS))
    some = np.random.default_rng([seed, 12]).permutation(len(tested))[:count]
    sample, answers = panel.take(some), choice.predictor.answer(rows.features.take(tested[some]))
    gap = -sample.change(losses[some], sample.judge.row_losses(answers)).share
    return _Fit(panel.change(panel.baseline, losses), gap)


def _gain(tried: Tried) -> float:
    return -tried.promise.share if tried.promise else 0.0


def _helps(tried: Tried, fit: _Fit) -> bool:
    if tried.promise is None:
        return False
    treats, gain = tried.remedy.treats, _gain(tried)
    # A wide gap is evidence of variance already, so its remedies need less of their own.
    corroborated = treats == "variance" and fit.gap > _WIDE_GAP
    is_clear = gain > tried.promise.error if corroborated else tried.promise.high < 0
    return is_clear and gain > _WORTHWHILE[treats] and gain * fit.left > _NOTICEABLE


def _verdict(fit: _Fit, helpful: list[Tried]) -> str:
    gains = {
        treats: max((_gain(each) for each in helpful if each.remedy.treats == treats), default=0)
        for treats in _WORTHWHILE
    }
    # Ridding a model of its variance closes half of a narrow gap, and at most all of a wide one.
    # Only a gain beyond that shows bias.
    if gains["bias"] > max(fit.gap if fit.gap > _WIDE_GAP else fit.gap / 2, 0):
        return "underfit"
    return "overfit" if _shows_variance(fit, gains["variance"]) else "balanced"


def _learns_noise(fit: _Fit, tried: list[Tried], shape: Shape) -> bool:
    """Few rows cannot prove that a remedy helps. A wide gap then stands unless they rule it out."""
    is_starved = fit.skill.high >= 0 or shape.n_rows < _FEWEST_ROWS_PER_COLUMN * shape.n_columns
    possible = [-t.promise.low for t in tried if t.promise and t.remedy.treats == "variance"]
    return is_starved and _shows_variance(fit, max(possible, default=0))


def _shows_variance(fit: _Fit, gain: float) -> bool:
    return fit.gap > _WIDE_GAP and gain > _WORTHWHILE["variance"] and gain * fit.left > _MATERIAL


def _opening(verdict: str, fit: _Fit) -> str:
    if fit.skill.high < 0:
        return _OPENINGS[verdict]
    if verdict == "balanced":
        return "The best model does not clearly beat the baseline, which ignores the features."
    return (
        f"{_OPENINGS[verdict]} It does not clearly beat the baseline, which ignores the features."
    )


def _evidence(fit: _Fit) -> str:
    own, others = (
        "none" if share < 0.005 else "over 99%" if share > 0.99 else f"{share:.0%}"
        for share in (1 - fit.left * (1 - fit.gap), 1 - fit.left)
    )
    return (
        f"It removes {own} of the baseline's loss on the rows that it learnt from, and "
        f"{others} on others."
    )


def _caveat(panel: Panel) -> str:
    n_units, truth = panel.n_units, panel.judge.truth
    if n_units < _FEWEST_ROWS:
        units = counted(n_units, "row" if n_units == len(truth) else "group")
        return f"With only {units} to validate on, there are too few to tell for sure."
    if panel.judge.kind == "log":
        others = len(truth) - int(np.bincount(truth).max())
        if others < _FEWEST_CLASS_ROWS:
            rare = f"{counted(others, 'validation row')} outside the commonest class"
            return f"With only {rare}, there are too few to tell for sure."
    return ""


def _recommendation(tried: Tried, study: Study) -> str:
    remedy = tried.remedy
    cause = "the last doubling" if remedy.name == "more rows" else remedy.name
    doubt = ", though that may be chance" if remedy.interval and remedy.interval[1] >= 0 else ""
    is_indirect = remedy.treats == "variance" and (study.is_stand_in or study.row_share < 1)
    loss = "a quicker model's loss" if is_indirect else "the loss"
    return f"{tried.action}: {cause} lowered {loss} by {-(remedy.change or 0):.0%}{doubt}."


def _advice(verdict: str, fit: _Fit, helpful: list[Tried], study: Study) -> str:
    if helpful:
        return " ".join(_recommendation(each, study) for each in helpful[:2])
    if verdict == "overfit":
        return "More rows or fewer columns are likeliest to help, but these rows cannot show it."
    if fit.skill.high >= 0:
        return "Do not rely on this model. Look for columns that say more about the target."
    if fit.left * _WORTHWHILE["bias"] < _NOTICEABLE:
        return "There is hardly any loss left to remove."
    return (
        "No remedy that was tried promises much. Further columns that say more about the target "
        "are the likeliest way to improve it."
    )
