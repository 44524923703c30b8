"""The whole choice: search the portfolio, settle on a winner, and refit it."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from tenfold.core.arrays import Array
from tenfold.core.findings import Finding
from tenfold.core.interrupts import noting_interrupt
from tenfold.core.wording import counted
from tenfold.features.augmentation import ImageAugmenter
from tenfold.native.compiling import running_time
from tenfold.workflow.choosing.budget import Budget
from tenfold.workflow.choosing.candidates import Setting
from tenfold.workflow.choosing.folds import choose_folds
from tenfold.workflow.choosing.leaderboard import Standing, leaderboard
from tenfold.workflow.choosing.portfolio import entries_for
from tenfold.workflow.choosing.refit import refit
from tenfold.workflow.choosing.search import Search
from tenfold.workflow.choosing.shape import Shape
from tenfold.workflow.choosing.winner import Winner, pick_winner
from tenfold.workflow.options import FitOptions, Progress
from tenfold.workflow.predictor import Predictor
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.scoring import Metric, Outcome

_SEARCH_SHARE = 0.85


@dataclass(frozen=True)
class Choice:
    search: Search
    winner: Winner
    predictor: Predictor
    outcome: Outcome  # out of fold, for the rows `search.tested`
    leaderboard: list[Standing]
    findings: list[Finding]


def choose_model(
    rows: LabelledRows,
    metric: Metric,
    positive: int | None,
    picked_share: float | None,
    options: FitOptions,
    deadline: float | None,
    progress: Progress,
) -> Choice:
    """`picked_share` is the share of the rows that precision at k picks."""
    shape, families = Shape.of(rows), list(options.models or ())
    entries = entries_for(shape, families, options.simple, options.image is not None)
    picture: Any = options.image
    augmenter = picture and ImageAugmenter(picture, flip=options.flip or False)
    setting = Setting(shape, options.seed, 0.0, augmenter=augmenter)
    loss = "log" if rows.n_classes else "absolute" if metric.name == "mae" else "squared"
    with noting_interrupt() as interrupted:
        budget = Budget.of(shape, deadline, interrupted, pictures=augmenter is not None)
        plan = rows, choose_folds(rows, shape, options.folds), setting, budget, loss
        search = Search(*plan) if options.scheduler is None else _spread(options.scheduler, *plan)
        n_required = len(set(families)) or 3 * options.simple or 2 * (augmenter is not None)
        races = not (families or options.simple)
        search.run(
            entries, n_required, races, lambda step, done: progress(step, _SEARCH_SHARE * done)
        )
    judge, findings = search.judge, []
    if interrupted():
        message = f"Ctrl-C ended the search after {counted(len(search.scored), 'candidate')}."
        findings.append(Finding("interrupted", [], "noted", message))
        progress("Finishing with the best so far; Ctrl-C again stops at once", _SEARCH_SHARE)

    def outcome_of(predictions: Array, part: slice = slice(None)) -> Outcome:
        outcome = Outcome(judge.truth, predictions, judge.weight, positive).take(part)
        return dataclasses.replace(outcome, k=picked_share and picked_share * len(outcome.truth))

    def score(predictions: Array, part: slice) -> float | None:
        return metric.score(outcome_of(predictions, part))

    winner = pick_winner(search, options.simple)
    progress(f"Refitting the {winner.name} on all training rows", _SEARCH_SHARE)
    is_late = None if deadline is None else lambda: running_time() > deadline + 0.5
    with search.refitting([trial for trial, _ in winner.members]) as sharing:
        predictor = refit(winner, rows, is_late, sharing)
    if len(predictor.members) < len(winner.members):
        kept = {member.name for member in predictor.members}
        winner = Winner.of([m for m in winner.members if m[0].name in kept], judge)
    board = leaderboard(search, winner, predictor, score, metric.higher_is_better)
    return Choice(search, winner, predictor, outcome_of(winner.predictions), board, findings)


def _spread(client: Any, *plan: Any) -> Search:
    from tenfold.workflow.choosing.spread import SpreadSearch  # It imports Dask.

    return SpreadSearch(client, *plan)
