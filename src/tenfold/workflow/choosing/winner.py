"""From the trials to the winner: a blend, the best single model, or the simplest good one."""

from dataclasses import dataclass

from tenfold.core.arrays import Array
from tenfold.core.calibration import Calibration
from tenfold.workflow.choosing.blend import Judge, average
from tenfold.workflow.choosing.portfolio import FAMILIES
from tenfold.workflow.choosing.search import Search
from tenfold.workflow.choosing.trials import Trial

# In standard errors of the difference.
_BEYOND_NOISE = 1.0


@dataclass(frozen=True)
class Winner:
    members: list[tuple[Trial, float]]  # with their weights, the heaviest first
    calibration: Calibration  # of their average
    predictions: Array  # out of fold

    @classmethod
    def of(cls, members: list[tuple[Trial, float]], judge: Judge) -> "Winner":
        total = sum(weight for _, weight in members)
        members = sorted(((t, w / total) for t, w in members), key=lambda member: -member[1])
        blended = average([w for _, w in members], [trial.predictions for trial, _ in members])
        calibration = judge.calibration(blended) if len(members) > 1 else Calibration()
        return cls(members, calibration, calibration.apply(blended))

    @property
    def name(self) -> str:
        return name_of([trial.name for trial, _ in self.members])


def name_of(members: list[str]) -> str:
    return members[0] if len(members) == 1 else f"blend of {len(members)} models"


def pick_winner(search: Search, simple: bool) -> Winner:
    judge, trials = search.judge, search.scored
    best = min(trials, key=lambda trial: judge.loss(trial.predictions))
    losses = judge.row_losses(best.predictions)
    if simple:
        bar = judge.mean(losses) + judge.error(losses)
        good = [trial for trial in trials if judge.loss(trial.predictions) <= bar]
        best = min(good, key=lambda t: (FAMILIES.index(t.entry.family), judge.loss(t.predictions)))
    elif len(members := [m for m in zip(trials, search.weights.tolist(), strict=True) if m[1]]) > 1:
        blend = Winner.of(members, judge)
        gains = losses - judge.row_losses(blend.predictions)
        if judge.mean(gains) > _BEYOND_NOISE * judge.error(gains):
            return blend
    return Winner.of([(best, 1.0)], judge)
