"""The guard's two turns: before the search, and after it."""

from collections.abc import Collection

import numpy as np

from tenfold.core.findings import Finding
from tenfold.core.wording import excerpt, listing
from tenfold.table.labels import as_labels
from tenfold.table.types import Table
from tenfold.workflow.guard.copies import copied_columns, copy_codes
from tenfold.workflow.guard.opinions import Opinions, flags
from tenfold.workflow.guard.restating import RECODING, Restatements
from tenfold.workflow.guard.strength import strengths
from tenfold.workflow.guard.sums import find_sum
from tenfold.workflow.guard.trial import narrowed, sample_sparing_classes, sampled, try_out
from tenfold.workflow.options import FitOptions
from tenfold.workflow.partition import Partition
from tenfold.workflow.recipe import Recipe
from tenfold.workflow.roles import Roles
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.scoring import METRICS, Metric

_SAMPLE_ROWS, _MOST_SUMS = 2000, 3
# The share of the baseline's loss that other columns must remove, to count as predicting.
_LEAST_SKILL = 0.02
# With no more values than this in a group, on average, the target belongs to the group.
_VALUES_OF_A_GROUP = 1.5
_FEWEST_OPINION_ROWS, _MOST_OPINION_CLASSES = 30, 100
_NEED_A_THRESHOLD = ("f1", "precision", "recall", "precision_at_k")

Verdict = tuple[list[str], list[Finding]]


def guard_columns(parts: Partition, options: FitOptions) -> Verdict:
    """The columns that a model may use, judged on the training rows."""
    table, roles = parts.training, parts.roles
    names, findings = roles.features(table, options)
    if options.image is not None:
        return names, findings
    classes = as_labels(table.columns[roles.target])[1] if parts.classification else None
    sample = table.take(sample_sparing_classes(len(table), _SAMPLE_ROWS, classes))
    kept = roles.kept(table, options)
    names, restated = _without_restatements(parts, sample, names, kept)
    names, summed = _without_sums(parts, sample, names, kept, options)
    return names, [*findings, *restated, *summed]


def _without_restatements(
    parts: Partition, sample: Table, names: list[str], kept: Collection[str | None]
) -> Verdict:
    target = parts.roles.target
    sample = sample if parts.classification else _without_repeats(sample, names, parts.roles)
    judge = Restatements(sample.columns[target], parts.classification, len(names))
    leaks = {name: how for name in names if (how := judge.how(sample.columns[name]))}
    is_all = len(leaks) == len(names)
    left, findings = [n for n in names if n not in leaks or n in kept or is_all], []
    for name, how in leaks.items():
        fact = f"{excerpt(name)} {how} the target {excerpt(target)}"
        if name in left:
            reason = "as asked" if name in kept else "as there is nothing else to learn from"
            message = f"{fact}. It is kept, {reason}; the score holds only if it is known in time."
        else:
            message = (
                f"{fact}, so it is left out. If it is known before the target is, "
                f"{flags('--keep', [name])} brings it back."
            )
        if how == RECODING and not parts.classification and parts.roles.group is None:
            message += (
                " If the rows that share a target are of one patient, shop or the like, name the "
                "column that tells which with --group."
            )
        findings.append(Finding("leak", [name], "noted" if name in left else "dropped", message))
    return left, findings


def _without_repeats(sample: Table, names: list[str], roles: Roles) -> Table:
    """One row for each set of copies, and for each group if the amount to predict is the group's.

    Among such repeats, any fine measurement matches the target one to one.
    """
    if copied := copied_columns(sample, names, roles.target):
        sample = sample.take(np.sort(np.unique(copy_codes(sample, copied), return_index=True)[1]))
    if (groups := roles.groups(sample)) is not None:
        pairs = np.column_stack([groups, sample.columns[roles.target].values])
        firsts = np.unique(pairs, axis=0, return_index=True)[1]
        if len(firsts) <= _VALUES_OF_A_GROUP * len(np.unique(groups)):
            return sample.take(np.sort(firsts))
    return sample


def _without_sums(
    parts: Partition,
    sample: Table,
    names: list[str],
    kept: Collection[str | None],
    options: FitOptions,
) -> Verdict:
    target = sample.columns[parts.roles.target]
    findings: list[Finding] = []
    for _ in range(_MOST_SUMS if target.levels is None else 0):
        if (found := find_sum(sample, names, target.values)) is None:
            break
        fact, terms = f"The target {excerpt(target.name)} is {found}.", list(found.coefficients)
        leaks = [name for name in terms if name not in kept]
        others = [name for name in names if name not in terms]
        if not leaks or not _predict(parts, others, options):
            reason = "as asked" if not leaks else "as nothing else predicts it"
            message = f"{fact} These columns are kept, {reason}: that relation is what is learnt."
            return names, [*findings, Finding("leak", terms, "noted", message)]
        message = (
            f"{fact} Left out, so that the model predicts it and does not just add it up: "
            f"{listing(leaks)}. To overrule this, use {flags('--keep', leaks)}."
        )
        findings.append(Finding("leak", leaks, "dropped", message))
        names = [name for name in names if name not in leaks]
    return names, findings


def _predict(parts: Partition, names: list[str], options: FitOptions) -> bool:
    """Whether these columns say anything of the target, singly or together."""
    if not names:
        return False
    _, rows = sampled(Recipe(parts, names, options).labelled(parts.training, None)[1])
    singly = strengths(rows)
    if max(singly.values()) > _LEAST_SKILL + 2 / len(rows.y) ** 0.5:
        return True
    trial = try_out(narrowed(rows, singly))
    return trial is not None and trial.skill > _LEAST_SKILL + trial.noise / 2


def second_opinions(
    parts: Partition, rows: LabelledRows, metric: Metric, positive: int | None, options: FitOptions
) -> list[Finding]:
    """The score without a suspiciously strong column, and under a stricter split."""
    is_unfit = len(rows.y) < _FEWEST_OPINION_ROWS or rows.n_classes > _MOST_OPINION_CLASSES
    if is_unfit or options.image is not None:
        return []
    metric = METRICS["roc_auc"] if metric.name in _NEED_A_THRESHOLD else metric
    opinions = Opinions(parts.training, rows, metric, positive)
    findings = [
        opinions.on_strong_columns(),
        opinions.on_entities() if parts.roles.group is None else None,
        opinions.on_time() if parts.roles.time is None else None,
    ]
    return [finding for finding in findings if finding is not None]
