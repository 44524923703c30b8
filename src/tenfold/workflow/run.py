"""The textbook workflow: split, cross-validate, refit, and test once."""

import dataclasses
from typing import Any

import numpy as np

from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.shards import take
from tenfold.core.wording import counted
from tenfold.selection.folds import Fold
from tenfold.workflow.candidates import FAMILIES, Shape, choose_families
from tenfold.workflow.diagnosis import diagnose
from tenfold.workflow.options import FitOptions, Progress
from tenfold.workflow.partition import partition
from tenfold.workflow.refit import Recipe
from tenfold.workflow.result import Entry, Result
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.scoring import Metric, Outcome, choose_metric, smooth_loss
from tenfold.workflow.search import Trial, search
from tenfold.workflow.target import Target
from tenfold.workflow.testing import assess, evaluate_on

_SEARCH_SHARE = 0.85


def run(data: Any, options: FitOptions, progress: Progress) -> Result:
    families = choose_families(options.models)
    progress("Reading the table", 0)
    parts = partition(data, options)
    features, findings = parts.roles.features(parts.training, options)
    test_rows = parts.test_rows(features, options)
    recipe = Recipe(parts, features, options)
    target, rows = recipe.labelled(parts.training, options.positive)
    rarest = int(np.bincount(rows.y).min()) if rows.n_classes else 0
    metric, metric_reason = choose_metric(target.task, options.metric, rarest)

    shape = Shape(len(rows.y), len(features), rows.n_classes)
    folds = _folds(rows, options.folds, shape.n_folds)
    candidates = [each for name in families for each in FAMILIES[name](shape, options.seed)]
    trials = search(
        rows, folds, candidates, lambda step, done: progress(step, _SEARCH_SHARE * done)
    )
    ranked = _rank(trials, metric, target, options.k, 0 if test_rows is None else len(test_rows))
    winner = ranked[0][1]

    progress(f"Refitting {winner.candidate.name} on all training rows", _SEARCH_SHARE)
    model = recipe.refit(winner, target, rows, metric.name)
    constant = np.broadcast_to(model.baseline, winner.outcome.predicted.shape)
    diagnosis = diagnose(
        smooth_loss(dataclasses.replace(winner.outcome, predicted=constant)),
        smooth_loss(Outcome(rows.y, model.answer(rows.features), rows.weight)),
        smooth_loss(winner.outcome),
    )

    progress("Scoring", 0.95)
    if test_rows is None:
        groups = take(rows.splitter.groups, np.concatenate([test for _, test in folds]))
        evaluation = assess(model, winner.outcome, groups, options.seed, [], [])
    else:
        evaluation = evaluate_on(model, test_rows, options.seed)
        findings += test_rows.findings if options.test is not None else []
        if options.refit_all:
            progress("Refitting on all rows", 0.97)
            model = recipe.refit_with(test_rows, winner, model)
            message = (
                f"The saved model was trained again on all {model.n_rows:,} rows. The scores "
                "are those of the model before that."
            )
            findings.append(Finding("refit_all", [], "adjusted", message))

    n_test = 0 if test_rows is None else evaluation.n_rows
    tested = (
        f"{counted(n_test, 'row')} to test on, {parts.words}" if n_test else "no rows to test on"
    )
    return Result(
        model=model,
        source=parts.training.source,
        task_reason=parts.task_reason,
        metric_reason=metric_reason,
        split=f"{len(rows.y):,} rows to train on, in {counted(len(folds), 'fold')}; {tested}",
        rows={"train": len(rows.y), "test": n_test},
        leaderboard=[
            Entry(t.candidate.name, score, round(t.seconds, 3), t.params) for score, t in ranked
        ],
        evaluation=evaluation,
        diagnosis=diagnosis,
        findings=[*parts.findings, *findings, *evaluation.findings],
        reading=parts.training.reading,
        kinds={name: column.format.kind for name, column in parts.training.columns.items()},
        unlabelled=parts.unlabelled,
        seed=options.seed,
    )


def _folds(rows: LabelledRows, asked: int | None, default: int) -> list[Fold]:
    n_rows = len(rows.y)
    if asked is not None and asked > n_rows:
        raise InputError(f"--folds is {asked:,}, but there are only {n_rows:,} training rows.")
    folds = rows.splitter.folds(asked or default)
    if not folds:
        raise InputError(
            "The training rows have too few groups or times to cross-validate. "
            "Use a column with more of them, or lower --holdout."
        )
    return folds


def _rank(
    trials: list[Trial], metric: Metric, target: Target, k: int | None, n_test: int
) -> list[tuple[float | None, Trial]]:
    """The trials with their scores, the best first. The smooth loss breaks ties."""
    scored = []
    for trial in trials:
        # k counts test rows, so out of fold the same share of the rows is picked.
        picked = k and k * len(trial.outcome.truth) / (n_test or len(trial.outcome.truth))
        outcome = dataclasses.replace(trial.outcome, positive=target.positive, k=picked)
        scored.append((metric.score(outcome), dataclasses.replace(trial, outcome=outcome)))
    sign = -1 if metric.higher_is_better else 1
    return sorted(scored, key=lambda pair: (sign * (pair[0] or 0), smooth_loss(pair[1].outcome)))
