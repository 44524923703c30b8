"""The textbook workflow: split, cross-validate, refit, and test once."""

import dataclasses
import math
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.shards import take
from tenfold.core.wording import counted
from tenfold.selection.folds import Fold
from tenfold.table.append import append_table
from tenfold.table.types import Table
from tenfold.workflow.candidates import FAMILIES, Shape, choose_families
from tenfold.workflow.diagnosis import diagnose
from tenfold.workflow.model import Model
from tenfold.workflow.options import FitOptions
from tenfold.workflow.partition import Partition, partition
from tenfold.workflow.result import Entry, Result
from tenfold.workflow.rows import LabelledRows, learner_for
from tenfold.workflow.scoring import Metric, Outcome, choose_metric, smooth_loss
from tenfold.workflow.search import Progress, Trial, search
from tenfold.workflow.target import Target, learn_target
from tenfold.workflow.testing import assess, evaluate_on, split_off_unlabelled

_SEARCH_SHARE = 0.85
_RANGE_COVERAGE = 0.9


def run(data: Any, options: FitOptions, progress: Progress) -> Result:
    families = choose_families(options.models)
    progress("Reading the table", 0)
    parts = partition(data, options)
    features, findings = parts.roles.features(parts.training, options)
    test_rows = parts.test_rows(features, options)
    target, rows = _labelled(parts.training, parts, features, options, options.positive)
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
    model = _refit(winner, rows, target, len(folds), parts, metric, options)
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
        findings += [
            f for f in test_rows.findings if options.test is not None and f not in parts.findings
        ]
        if options.refit_all:
            progress("Refitting on all rows", 0.97)
            everything = append_table(
                parts.training, split_off_unlabelled(test_rows, parts.roles.target)[0]
            )
            positive = (
                None
                if target.positive is None or len(evaluation.labels) > 2
                else target.labels[target.positive]
            )
            target, all_rows = _labelled(everything, parts, features, options, positive)
            model = _refit(winner, all_rows, target, len(folds), parts, metric, options)
            message = (
                f"The saved model was trained again on all {len(all_rows.y):,} rows. The scores "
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


def _labelled(
    table: Table, parts: Partition, features: list[str], options: FitOptions, positive: Any
) -> tuple[Target, LabelledRows]:
    roles = parts.roles
    target = learn_target(table, table.columns[roles.target], parts.classification, positive)
    splitter = roles.splitter(table, parts.classification, options.seed)
    y, _ = target.values(table)
    return target, LabelledRows(
        table.only(features), y, len(target.labels), roles.weights(table), splitter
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


def _refit(
    trial: Trial,
    rows: LabelledRows,
    target: Target,
    n_folds: int,
    parts: Partition,
    metric: Metric,
    options: FitOptions,
) -> Model:
    encoder, encoded = rows.learn_encoding(trial.candidate.style)
    params = dict(trial.params)
    if "max_iter" in params:
        # More rows support more rounds.
        params["max_iter"] = round(params["max_iter"] * (1 + 1 / n_folds))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        learner = learner_for(trial.candidate, encoded, **params).fit(
            encoded.X, rows.y, rows.weight
        )
    return Model(
        name=trial.candidate.name,
        target=target,
        formats=[column.format for column in rows.features.columns.values()],
        joins=parts.training.joins,
        blanks=list(options.blank),
        encoder=encoder,
        learner=learner,
        margins=[] if rows.n_classes else _margins(trial.outcome.truth - trial.outcome.predicted),
        metric=metric.name,
        k=options.k,
        weight=parts.roles.weight,
        group=parts.roles.group,
        baseline=np.array(np.median(rows.y))
        if metric.name == "mae"
        else rows.constant_prediction(),
        n_rows=len(rows.y),
    )


def _margins(errors: Array) -> list[float]:
    """The conformal quantiles of the out-of-fold errors, one for each side."""
    ordered = np.sort(errors)
    outside = max(math.floor((len(errors) + 1) * (1 - _RANGE_COVERAGE) / 2 + 1e-9) - 1, 0)
    return [min(float(ordered[outside]), 0.0), max(float(ordered[-1 - outside]), 0.0)]
