"""The trials as users see them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.workflow.choosing.search import Search
from tenfold.workflow.choosing.trials import Trial
from tenfold.workflow.choosing.winner import Winner
from tenfold.workflow.predictor import Predictor


@dataclass(frozen=True)
class Standing:
    model: str
    cv_score: float | None
    seconds: float
    status: str = "scored"  # or "stopped", "unfinished" or "failed", which have no score
    reason: str = ""  # why it failed
    weight: float = 0.0  # its share of the final model
    fold_scores: list[float | None] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def remark(self) -> str:
        if self.status == "scored":
            return f"{self.weight:.0%} of the blend" if 0 < self.weight < 1 else ""
        endings = {"stopped": "stopped early, as hopeless", "unfinished": "cut short"}
        return endings.get(self.status, f"failed: {self.reason}")


def leaderboard(
    search: Search,
    winner: Winner,
    predictor: Predictor,
    score: Callable[[Array, slice], float | None],
    higher_is_better: bool,
) -> list[Standing]:
    """The winner first, then by score. `score` takes out-of-fold predictions and a slice."""
    edges = np.cumsum([0, *(len(test) for _, test in search.folds.folds)]).tolist()
    weights = {member.name: member.weight for member in predictor.members}

    def scored(name: str, predictions: Array, seconds: float, **more: Any) -> Standing:
        folds = [score(predictions, rows) for rows in map(slice, edges, edges[1:])]
        return Standing(
            name, score(predictions, slice(None)), round(seconds, 3), fold_scores=folds, **more
        )

    def standing(trial: Trial) -> Standing:
        if trial.status != "scored":
            return Standing(trial.name, None, round(trial.seconds, 3), trial.status, trial.reason)
        weight, settings = weights.get(trial.name, 0.0), _settings(trial)
        return scored(
            trial.name, trial.predictions, trial.seconds, weight=weight, settings=settings
        )

    board, sign = list(map(standing, search.trials)), -1 if higher_is_better else 1
    board.sort(key=lambda s: (s.model != winner.name, s.cv_score is None, sign * (s.cv_score or 0)))
    if len(winner.members) > 1:
        seconds = sum(trial.seconds for trial, _ in winner.members)
        board.insert(0, scored(winner.name, winner.predictions, seconds))
    return board


def _settings(trial: Trial) -> dict[str, Any]:
    """The learner's plain parameters that are not its defaults."""
    learner = getattr(trial.candidate.learner, "regressor", trial.candidate.learner)
    defaults = type(learner)().get_params()
    chosen = {name.removeprefix("regressor__"): value for name, value in trial.params.items()}
    return {
        name: value
        for name, value in (learner.get_params(deep=False) | chosen).items()
        if isinstance(value, bool | int | float | str | tuple)
        and value not in (defaults.get(name), np.inf)
    }
