"""Scoring a finished model on rows that it has not seen."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.wording import counted, figure, listing
from tenfold.table.options import ReadOptions
from tenfold.table.spreading import Spread
from tenfold.table.types import Format, Table
from tenfold.workflow.decision import describe_decision
from tenfold.workflow.guard.copies import copied_columns
from tenfold.workflow.intervals import interval
from tenfold.workflow.large import refuse_without_cluster
from tenfold.workflow.model import Model
from tenfold.workflow.roles import Roles
from tenfold.workflow.rows import LabelledRows, widen
from tenfold.workflow.scoring import METRICS, Metric, Outcome
from tenfold.workflow.target import check_finite

_OF_FLAGS = ("f1", "precision", "recall")


@dataclass(frozen=True)
class Evaluation:
    """A model's scores on labelled rows, beside those of a baseline that ignores the features."""

    task: str
    metric: str
    n_rows: int
    score: float | None
    interval: list[float] | None  # 95%
    baseline_score: float | None
    scores: dict[str, tuple[float | None, float | None]]  # by metric: the model's, the baseline's
    coverage: float | None  # for regression, the share of rows inside their 90% range
    labels: list[str]  # the classes, with any that only these rows have
    findings: list[Finding]
    outcome: Outcome = dataclasses.field(repr=False)
    reading: list[str] = dataclasses.field(default_factory=list)
    decision: str = ""  # on the threshold, and whether these rows confirm it

    def headline(self, rows: str = "rows") -> str:
        metric, place = (
            METRICS[self.metric],
            f"{self.n_rows:,} {rows if self.n_rows > 1 else rows[:-1]}",
        )
        if self.interval is None or self.baseline_score is None:
            return f"{metric.title} cannot be measured on these {place}."
        low, high = self.interval
        beaten = (
            low > self.baseline_score if metric.higher_is_better else high < self.baseline_score
        )
        return (
            f"{metric.title} {figure(self.score)} on {place} (95% interval {figure(low)} to "
            f"{figure(high)}){self._beside()}, against {self._baseline()}."
            + ("" if beaten else " These rows do not show that the model beats the baseline.")
        )

    def _beside(self) -> str:
        if self.task != "binary" or self.metric not in _OF_FLAGS:
            return ""
        others = [name for name in ("precision", "recall") if name != self.metric]
        return ", with " + " and ".join(f"{n} {figure(self.scores[n][0])}" for n in others)

    def _baseline(self) -> str:
        score, way = figure(self.baseline_score), ""
        if self.task == "binary" and self.metric in _OF_FLAGS:
            score = f"{'an F1' if self.metric == 'f1' else f'a {self.metric}'} of {score}"
            way = f" and flags {'every row' if self.metric == 'f1' else 'as many rows at random'}"
        return f"{score} for a baseline that ignores the features{way}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "metric": self.metric,
            "rows": self.n_rows,
            "test_score": self.score,
            "test_interval": self.interval,
            "baseline_score": self.baseline_score,
            "scores": {name: pair[0] for name, pair in self.scores.items()},
            "threshold": self.outcome.threshold,
            "decision": self.decision,
            "coverage": self.coverage,
            "findings": list(map(dataclasses.asdict, self.findings)),
        }


def evaluate_source(model: Model, data: Any, options: ReadOptions, client: Any) -> Evaluation:
    """Read and score new rows, with their weights and groups if they have them."""
    extras = [
        Format(name, kind)
        for name, kind in ((model.weight, "number"), (model.group, "category"))
        if name
    ]
    reader = model.reader(options, model.target.format, optional=tuple(extras))
    if client is None:
        refuse_without_cluster(data)
        table = reader.whole(data)
    else:
        formats = [*model.formats, model.target.format, *extras]
        table = Spread(client, [data], reader, formats).table(0)
    evaluation = evaluate_on(model, table)
    watch = model.drift_watch()
    watch.see(table.glance())
    findings = [*table.findings, *watch.findings(), *evaluation.findings]
    return dataclasses.replace(evaluation, findings=findings, reading=table.reading)


def split_off_unlabelled(table: Table, target: str) -> tuple[Table, Table]:
    blank = table.columns[target].blanks
    if blank.all():
        raise InputError(f"The target {target!r} is blank in every row of {table.source}.")
    return table.take(np.flatnonzero(~blank)) if blank.any() else table, table.take(
        np.flatnonzero(blank)
    )


def evaluate_on(model: Model, table: Table, seed: int = 0) -> Evaluation:
    name, findings = model.target.format.name, []
    table, unlabelled = split_off_unlabelled(table, name)
    if len(unlabelled):
        message = (
            f"{counted(len(unlabelled), 'row')} of {table.source} had no {name!r}, and went "
            "unscored."
        )
        findings.append(Finding("no_target", [name], "dropped", message))
    roles = Roles(name, model.weight, model.group)
    table, weightless = roles.without_weightless(table)
    findings += weightless
    for column, kind, effect in (
        (model.weight, "weight", "every row counts alike in these scores"),
        (model.group, "group", "the interval takes the rows to be independent"),
    ):
        if column is not None and column not in table.columns:
            message = f"The {kind} {column!r} is not in {table.source}, so {effect}."
            findings.append(Finding("absent_column", [column], "noted", message))
    if model.target.task == "regression":
        check_finite(table, table.columns[name])
    truth, new_labels = model.target.values(table)
    if new_labels:
        n_new = int(np.sum(truth >= len(model.target.labels)))
        if n_new == len(truth):
            raise InputError(
                f"The test rows have the classes {listing(new_labels, 5)}, but the model knows "
                f"only {listing(model.target.labels, 5)}. Use the same labels, or split the rows "
                "another way."
            )
        message = (
            f"No training row has the class of {counted(n_new, 'test row')}, which the model "
            f"therefore gets wrong: {listing(new_labels)}."
        )
        findings.append(Finding("new_classes", [name], "noted", message))
    outcome = Outcome(
        truth, model.answer(table), roles.weights(table), model.target.positive, model.k
    )
    roles = dataclasses.replace(roles, copied=copied_columns(table, model.columns, name))
    evaluation = _assess(model, table, outcome, roles.units(table), seed, new_labels)
    return dataclasses.replace(evaluation, findings=findings + evaluation.findings)


def assess_out_of_fold(model: Model, outcome: Outcome, rows: LabelledRows, seed: int) -> Evaluation:
    """For a run with no test rows. `rows` are those of the outcome."""
    return _assess(model, rows.features, outcome, rows.splitter.groups, seed, [], is_unseen=False)


def _assess(
    model: Model,
    table: Table,
    outcome: Outcome,
    groups: Array | None,
    seed: int,
    new_labels: list[str],
    is_unseen: bool = True,
) -> Evaluation:
    outcome = dataclasses.replace(outcome, threshold=model.threshold, whole=None)
    decision, findings = describe_decision(model, outcome, is_unseen)
    task, labels = model.target.task, model.target.labels + new_labels
    constant = dataclasses.replace(
        outcome, predicted=np.broadcast_to(model.baseline, outcome.predicted.shape), threshold=None
    )
    if new_labels:
        known = np.arange(len(model.target.labels))
        if outcome.threshold is not None:
            # Widening takes a little from each probability, and must not unflag a row.
            shrinking = 1 + len(new_labels) * 0.5 / model.n_rows
            outcome = dataclasses.replace(outcome, threshold=outcome.threshold / shrinking)
        outcome, constant = (
            dataclasses.replace(
                each, predicted=widen(each.predicted, known, len(labels), model.n_rows)
            )
            for each in (outcome, constant)
        )
    shown = [
        m for m in METRICS.values() if task in m.tasks and m.name not in ("mse", "precision_at_k")
    ]
    metric = METRICS[model.metric]
    scores = {
        m.name: (m.score(outcome), _baseline_score(m, outcome, constant)) for m in (metric, *shown)
    }
    score, baseline_score = scores[metric.name]
    if score is None:
        message = (
            f"These {counted(len(outcome.truth), 'row')} are too few, or too alike in their "
            f"target, to give {metric.title}."
        )
        findings = [*findings, Finding("no_score", [], "noted", message)]
    coverage = None
    if task == "regression":
        lower, upper = model.ranges(table, outcome.predicted).T
        coverage = float(np.mean((lower <= outcome.truth) & (outcome.truth <= upper)))
    bounds = interval(metric, outcome, groups, seed)
    return Evaluation(
        task,
        metric.name,
        len(outcome.truth),
        score,
        bounds,
        baseline_score,
        scores,
        coverage,
        labels,
        findings,
        outcome,
        decision=decision,
    )


def _baseline_score(metric: Metric, outcome: Outcome, constant: Outcome) -> float | None:
    """The best that ignoring the features can do. Flagging no row would be too easy to beat."""
    score = metric.score(constant)
    if score is None or metric.name not in _OF_FLAGS:
        return score
    if outcome.positive is None:
        # Guessing each class as often as it occurs gives it that share as precision and as recall.
        return 1 / len(np.unique(outcome.truth))
    if metric.name == "recall":
        return float(np.average(outcome.chosen == outcome.positive, weights=outcome.weight))
    return metric.score(dataclasses.replace(constant, threshold=0.0))
