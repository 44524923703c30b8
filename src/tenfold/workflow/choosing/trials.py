"""One candidate's cross-validation. The first two folds go ahead, and may settle its fate."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.calibration import Calibration
from tenfold.core.paths import Step
from tenfold.selection.folds import map_folds
from tenfold.selection.path_search import best_on_path
from tenfold.workflow.choosing.blend import Judge
from tenfold.workflow.choosing.candidates import Candidate
from tenfold.workflow.choosing.folds import EncodedFolds
from tenfold.workflow.choosing.portfolio import Entry

SCOUTS = 2
# With this many rows in those folds, the setting that they choose needs no second opinion.
_DECISIVE_ROWS = 1500
# The weight at which a candidate is tried in the blend.
_TASTE = 0.15


@dataclass
class Trial:
    entry: Entry
    candidate: Candidate
    status: str = "scored"  # or "stopped", "unfinished" or "failed"
    reason: str = ""  # why it failed
    params: dict[str, Any] = field(default_factory=dict)
    step: int = 0  # of the path
    predictions: Array = field(default_factory=lambda: np.empty(0))  # out of fold, calibrated
    calibration: Calibration = field(default_factory=Calibration)
    cost: float = 0.0  # estimated, of what was done
    seconds: float = 0.0
    refit_seconds: float = 0.0  # as the budget counts them

    @property
    def name(self) -> str:
        return self.entry.name + self.candidate.suffix


def cross_validate(
    trial: Trial,
    folds: EncodedFolds,
    judge: Judge,
    rival: Array | None,
    may_go_on: Callable[[float], bool],
) -> None:
    """Fill in the trial. It is stopped if the first folds show that it cannot help the `rival`.

    `may_go_on` is asked with the estimated cost that going a step further would come to.
    """
    candidate, rows = trial.candidate, folds.rows
    shape, n_folds = (len(rows.y), len(rows.features.columns)), len(folds.folds)
    shares = [len(train) / len(rows.y) for train, _ in folds.folds]
    folds.make_room(candidate.style)

    def walk(index: int, first: int, last: int) -> Iterator[Step]:
        # A cluster begins a path when it is asked for, so all are asked for before any is read.
        return counted(folds.path(candidate, index, candidate.path[first:last]), index, first)

    def counted(path: Iterator[Step], index: int, first: int) -> Iterator[Step]:
        before = 0.0
        for step, found in enumerate(path, first):
            cost = candidate.costs[step] - (before if candidate.is_cumulative else 0)
            work[index], before = work[index] + cost * shares[index], candidate.costs[step]
            yield found

    def best_of(
        paths: list[Iterator[Step]], judge: Judge, limit: Callable[[int], bool]
    ) -> tuple[int, Step]:
        return best_on_path(paths, lambda p: judge.loss(judge.calibrated(p)), shape, limit)

    def affordable(step: int) -> bool:
        trial.cost = sum(work)
        return step < len(candidate.path) and may_go_on(candidate.cost_up_to(step) * sum(shares))

    work, n_scouts, end = [0.0] * n_folds, min(SCOUTS, n_folds), len(candidate.path)
    early = slice(sum(len(test) for _, test in folds.folds[:n_scouts]))
    try:
        if n_folds > n_scouts and early.stop < _DECISIVE_ROWS and rival is None:
            step, best = best_of(
                [walk(index, 0, end) for index in range(n_folds)], judge, affordable
            )
        else:
            twins = [itertools.tee(walk(index, 0, end)) for index in range(n_scouts)]
            step, best = best_of([twin[0] for twin in twins], judge.take(early), affordable)
            later = range(n_scouts, n_folds)
            if (
                later
                and rival is not None
                and _is_hopeless(judge.take(early), best.predictions, rival[early])
            ):
                trial.status = "stopped"
                return
            if later and early.stop < _DECISIVE_ROWS:
                paths = [*(twin[1] for twin in twins), *(walk(index, 0, end) for index in later)]
                step, best = best_of(paths, judge, affordable)
            elif later:
                del twins
                rest = map_folds(_only, [walk(i, step, step + 1) for i in later], shape)
                best = best._replace(
                    predictions=np.concatenate([best.predictions, *(s.predictions for s in rest)])
                )
    finally:
        trial.cost = sum(work)
    trial.step, trial.params, trial.calibration = (
        step,
        best.params,
        judge.calibration(best.predictions),
    )
    trial.predictions = trial.calibration.apply(best.predictions)


def _only(path: Iterator[Step]) -> Step:
    """Reading to the end frees what the path holds."""
    [step] = path
    return step


def _is_hopeless(judge: Judge, predictions: Array, rival: Array) -> bool:
    """Whether it is clearly worse than the rival, and a little of it does not help the rival."""
    own, theirs = judge.essence(judge.calibrated(predictions)), judge.essence(rival)
    behind = judge.losses(own) - judge.losses(theirs)
    harm = judge.losses(_TASTE * own + (1 - _TASTE) * theirs) - judge.losses(theirs)
    return bool(
        judge.mean(behind) > 1.5 * judge.error(behind)
        and judge.mean(harm) > 0.5 * judge.error(harm)
    )
