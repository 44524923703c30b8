"""Choosing a model on a sample of a table that stays on a cluster, and refitting on all of it."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.wording import listing
from tenfold.table.labels import as_labels
from tenfold.table.sharded import ShardedTable
from tenfold.table.types import Table
from tenfold.workflow.choosing.choose import Choice
from tenfold.workflow.choosing.refit import refit
from tenfold.workflow.choosing.trials import Trial
from tenfold.workflow.column_encoders import Style
from tenfold.workflow.encoding import Encoded, TableEncoder
from tenfold.workflow.guard.trial import sample_sparing_classes
from tenfold.workflow.predictor import Predictor
from tenfold.workflow.recipe import Recipe
from tenfold.workflow.roles import Roles
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.sampling import sample_rows
from tenfold.workflow.target import Target

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 10_000, 200_000, 10_000_000
# With fewer cells, the messages would take longer than training in this process.
_FEWEST_CELLS_THERE = 10_000_000
# A class with fewer rows than this in an even sample gets more than its share.
_ENOUGH_OF_A_CLASS = 500
_MOST_LEAVES, _FEWEST_ROUNDS, _BOLDEST_RATE = 255, 200, 0.25


@dataclass(frozen=True)
class _ShardedRows(LabelledRows):
    categories: list[str] = dataclasses.field(default_factory=list)

    def learn_encoding(self, style: Style) -> tuple[TableEncoder, Encoded]:
        assert isinstance(self.features, ShardedTable)
        shards, sizes = self.features.shards(self.categories)
        return TableEncoder.learn_shards(shards, sizes, self.training(style))


@dataclass(frozen=True)
class Sample:
    whole: ShardedTable  # all the training rows
    table: Table
    factors: Array | None  # how many of its class each row stands for, if that varies

    @classmethod
    def of(cls, whole: ShardedTable, roles: Roles, has_classes: bool, asked: int | None) -> Self:
        size = asked or int(np.clip(_MOST_CELLS / len(whole.columns), _FEWEST_ROWS, _MOST_ROWS))
        rows, factors = sample_rows(len(whole), size), None
        if has_classes and size < len(whole):
            classes = as_labels(whole.columns[roles.target])[1]
            if np.bincount(classes[rows], minlength=classes.max() + 1).min() < _ENOUGH_OF_A_CLASS:
                rows = _with_every_class(sample_sparing_classes(len(whole), size, classes), classes)
                factors = (
                    np.bincount(classes)[classes[rows]] / np.bincount(classes[rows])[classes[rows]]
                )
        return cls(whole, whole.take(rows).at_hand(), factors)

    def weighed(self, rows: LabelledRows) -> LabelledRows:
        """The sample's rows, standing for the whole."""
        weight = rows.weight
        if self.factors is not None:
            weight = self.factors if weight is None else self.factors * weight
            weight = weight / weight.mean()
        return dataclasses.replace(rows, weight=weight, is_sample=True)

    def refit(self, choice: Choice, recipe: Recipe, target: Target, table: Table) -> Predictor:
        """The winner, trained on all the rows of `table`, which is on the cluster."""
        y, new_labels = target.values(table)
        if new_labels:
            raise InputError(f"The sample has no row of the classes {listing(new_labels)}.")
        roles, columns = recipe.parts.roles, self.table.columns
        features = table.only(recipe.features)
        splitter = roles.splitter(table, recipe.parts.classification, recipe.options.seed)
        labels = y, len(target.labels), roles.weights(table), splitter
        if len(table) * len(recipe.features) < _FEWEST_CELLS_THERE:
            rows = LabelledRows(features.at_hand(), *labels)
        else:
            categories = [n for n in recipe.features if columns[n].format.kind == "category"]
            rows = _ShardedRows(features, *labels, categories=categories)
        growth = len(table) / len(self.table)
        members = [(_grown(trial, growth), weight) for trial, weight in choice.winner.members]
        return refit(dataclasses.replace(choice.winner, members=members), rows)

    def finding(self, choice: Choice, predictor: Predictor) -> Finding:
        trained = {member.name for member in predictor.members}
        lost = [trial.name for trial, _ in choice.winner.members if trial.name not in trained]
        message = (
            f"The table stayed on the cluster. The columns were checked, and the model was chosen "
            f"and diagnosed, on a sample of {len(self.table):,} rows (--sample changes that), "
            "among the candidates that can learn from a table in parts. It was then trained on all "
            f"{len(self.whole):,} training rows"
            + (f", apart from {listing(lost)}, which failed on them." if lost else ".")
        )
        return Finding("sample", [], "noted", message)


def _with_every_class(rows: Array, classes: Array) -> Array:
    """The model's classes are those of the sample, so each that was not drawn adds a row."""
    missed = np.flatnonzero(~np.isin(classes, classes[rows]))
    return np.union1d(rows, missed[np.unique(classes[missed], return_index=True)[1]])


def _grown(trial: Trial, growth: float) -> Trial:
    """More rows support larger trees, by the rule that sized these for the sample.

    They support longer steps too, which save passes over the table.
    """
    if trial.entry.family != "boosting":
        return trial
    learner, rounds = trial.candidate.learner, trial.params["max_iter"]
    stride = max(1, min(rounds / _FEWEST_ROUNDS, _BOLDEST_RATE / learner.learning_rate, growth))
    params = {
        "max_leaf_nodes": min(round(learner.max_leaf_nodes * growth**0.4), _MOST_LEAVES),
        "learning_rate": learner.learning_rate * stride,
        "max_iter": round(rounds / stride),
    }
    return dataclasses.replace(trial, params=trial.params | params)
