"""Reading the table, and setting its test rows aside."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.wording import counted
from tenfold.table.append import append_table
from tenfold.table.labels import as_labels, match_labels
from tenfold.table.read import Rereader, read_table, require_all
from tenfold.table.spreading import Spread
from tenfold.table.types import BLANK, Names, Table
from tenfold.workflow.choosing.portfolio import check_families
from tenfold.workflow.guard.copies import copied_columns, copy_codes, merge_groups
from tenfold.workflow.large import spread, stays_on_cluster, unlabelled_here
from tenfold.workflow.options import FitOptions
from tenfold.workflow.roles import Roles
from tenfold.workflow.target import infer_task
from tenfold.workflow.testing import split_off_unlabelled

FEWEST_ROWS = 10
_DEFAULT_HOLDOUT = 0.2


@dataclass(frozen=True)
class Partition:
    roles: Roles
    classification: bool
    task_reason: str
    training: Table
    held_out: Table | None
    unlabelled: Table
    findings: list[Finding]
    words: str  # how the test rows were chosen
    spread: Spread | None = None  # if the table stays on a cluster

    def test_rows(self, features: list[str], options: FitOptions) -> Table | None:
        """The held-out rows, or those of --test that are not also training rows."""
        if options.test is None:
            return self.held_out
        roles, columns = self.roles, self.training.columns
        if self.spread is not None:
            require_all(there := self.spread.table(1), [*features, roles.target], "")
            return self._without_shared(there, features)
        needed = [columns[name].format for name in (*features, roles.target)]
        optional = [
            columns[name].format for name in (roles.weight, roles.group, roles.time) if name
        ]
        options = dataclasses.replace(options, on=())
        test = Rereader(
            needed + optional * options.refit_all, self.training.joins, options, optional
        ).whole(options.test)
        return self._without_shared(test, features)

    def overlaps(self, test: Table) -> list[Finding]:
        """Where the rows of --test break the rule of --group or --time-column."""
        group, time, training = self.roles.group, self.roles.time, self.training.columns
        breaches = []
        if group is not None and group in test.columns:
            (known, trained), (labels, codes) = (
                as_labels(training[group]),
                as_labels(test.columns[group]),
            )
            shared = np.isin(match_labels(labels, known)[codes], trained[trained != BLANK])
            breaches.append(
                (group, shared, "Of a group that is in the training rows", "new groups")
            )
        if time is not None and time in test.columns:
            early = test.columns[time].values <= training[time].values.max()
            breaches.append((time, early, "No later than the last training row", "later rows"))
        return [
            Finding(
                "test_overlap",
                [name],
                "noted",
                f"{fact}, by {name!r}: {rows.sum():,} of the {counted(len(test), 'row')} of "
                f"--test. The model may do worse on {promised} than its score says. Give other "
                "rows, or use --holdout.",
            )
            for name, rows, fact, promised in breaches
            if rows.any()
        ]

    def _without_shared(self, test: Table, features: list[str]) -> Table | None:
        """It adds to the findings, since there may be no table left to carry one."""
        target, n_training = self.roles.target, len(self.training)
        both = append_table(self.training.only([*features, target]), test)
        if not (names := copied_columns(both, features, target)):
            return test
        codes = copy_codes(both, names)
        shared = np.isin(codes[n_training:], codes[:n_training])
        if not shared.any():
            return test
        message = (
            f"Not scored, as the model is trained on the same rows: {shared.sum():,} of the "
            f"{counted(len(test), 'row')} of --test; the first is on "
            f"{test.where(int(shared.argmax()))}."
        )
        left = test.take(np.flatnonzero(~shared))
        is_spent = bool(left.columns[target].blanks.all())
        message += " That leaves none to test on. Give other rows, or use --holdout." * is_spent
        self.findings.append(Finding("shared_rows", [], "dropped", message))
        return None if is_spent else left


def partition(data: Any, options: FitOptions) -> Partition:
    on_cluster, read = None, functools.partial(_read, options)
    if stays_on_cluster(data, options):
        check_families(options, in_parts=True)
        on_cluster, table = spread(data, options, read)
    else:
        table = read(data)
    roles = Roles.find(table, options)
    if options.task == "regression" and table.columns[roles.target].blanks.all():
        raise InputError(
            f"The target {roles.target!r} holds no numbers, so it does not suit --task regression."
        )
    labelled, unlabelled = split_off_unlabelled(table, roles.target)
    findings = list(table.findings)
    if on_cluster is not None:
        on_cluster.store.pinned = {name: None for name in vars(roles).values() if name}
    if len(unlabelled):
        message = (
            f"{counted(len(unlabelled), 'row')} with no {roles.target!r} "
            f"{'is' if len(unlabelled) == 1 else 'are'} left out of training and testing, and "
            f"predicted instead; the first is on {unlabelled.where(0)}."
        )
        findings.append(Finding("no_target", [roles.target], "dropped", message))
    if on_cluster is not None:
        unlabelled = unlabelled_here(on_cluster, unlabelled, findings)
    labelled, weightless = roles.without_weightless(labelled)
    findings += weightless
    if len(labelled) < FEWEST_ROWS:
        raise InputError(
            f"{table.source} has {counted(len(labelled), 'row')} with a target, which is too few "
            f"to train and test on. At least {FEWEST_ROWS} are needed."
        )
    classification, reason = infer_task(labelled, labelled.columns[roles.target], options.task)
    # Copies have the same time, so a split by time keeps them together as it is.
    if roles.time is None:
        copied = copied_columns(labelled, roles.candidates(labelled, options), roles.target)
        roles = dataclasses.replace(roles, copied=copied)
        findings += _copies_findings(labelled, roles)

    training, held_out, words = labelled, None, "from --test" if options.test is not None else ""
    share = _DEFAULT_HOLDOUT if options.holdout is None else options.holdout
    if options.test is None and share > 0:
        train, test = roles.splitter(labelled, classification, options.seed).hold_out(share)
        rules = [f"the latest by {roles.time!r}"] * bool(roles.time) + [
            f"whole groups of {roles.group!r}"
        ] * bool(roles.group)
        words = " and ".join(rules) or (
            "at random, with the classes in proportion" if classification else "at random"
        )
        if len(train) < FEWEST_ROWS / 2 or not len(test):
            raise InputError(
                f"Holding out {share:.0%} of the rows ({words}) leaves {len(train):,} to train on "
                f"and {len(test):,} to test on. Change "
                f"--holdout{', or use a column with more groups or times' if rules else ''}."
            )
        if n_lost := len(labelled) - len(train) - len(test):
            message = (
                "Left out, as late rows of a group that is in the training rows: "
                f"{counted(n_lost, 'row')}."
            )
            findings.append(Finding("split", [str(roles.group)], "dropped", message))
        training, held_out = labelled.take(train), labelled.take(test)
    return Partition(
        roles, classification, reason, training, held_out, unlabelled, findings, words, on_cluster
    )


def _copies_findings(table: Table, roles: Roles) -> list[Finding]:
    if not roles.copied:
        return []
    codes = copy_codes(table, roles.copied)
    is_copy = np.ones(len(table), bool)
    is_copy[np.unique(codes, return_index=True)[1]] = False
    first = int(is_copy.argmax())
    original = int(np.argmax(codes == codes[first]))
    found = (
        f"Copies of an earlier row, identifiers aside: {counted(int(is_copy.sum()), 'row')}, such "
        f"as {table.where(first)}, which repeats {table.where(original)}."
    )
    groups = roles.groups(table)
    if groups is None or merge_groups(groups, codes) is not None:
        message = f"{found} Copies stay on one side of every split."
        return [Finding("duplicates", [], "adjusted", message)]
    message = (
        f"{found} They link so many groups of {roles.group!r} that they cannot be kept on one side "
        "of a split. If they are errors, remove them."
    )
    return [Finding("duplicates", [str(roles.group)], "noted", message)]


def _read(options: FitOptions, data: Any) -> Table:
    if Names(options.drop).find(options.target) is not None:
        raise InputError(f"The target {options.target!r} cannot be dropped.")
    roles = Names(name for name in (options.weight, options.group, options.time_column) if name)
    amounts = [options.weight, options.target if options.task == "regression" else None]
    groups = (
        {options.group: "category"}
        if options.group and options.group != options.time_column
        else {}
    )
    return read_table(
        data,
        options,
        target=options.target,
        skipped=[name for name in options.drop if roles.find(name) is None],
        kinds={name: "number" for name in amounts if name} | groups,
    )
