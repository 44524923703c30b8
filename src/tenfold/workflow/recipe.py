"""What is settled about a run before any model is tried, and the model that comes of it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.table.append import append_table
from tenfold.table.types import Table
from tenfold.workflow.choosing.choose import Choice
from tenfold.workflow.choosing.refit import refit
from tenfold.workflow.choosing.winner import name_of
from tenfold.workflow.model import Model
from tenfold.workflow.options import FitOptions
from tenfold.workflow.partition import Partition
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.target import Target, learn_target
from tenfold.workflow.testing import split_off_unlabelled

_RANGE_COVERAGE = 0.9


@dataclass(frozen=True)
class Recipe:
    parts: Partition
    features: list[str]
    options: FitOptions

    def labelled(self, table: Table, positive: Any) -> tuple[Target, LabelledRows]:
        roles, classification = self.parts.roles, self.parts.classification
        target = learn_target(table, table.columns[roles.target], classification, positive)
        splitter = roles.splitter(table, classification, self.options.seed)
        y, _ = target.values(table)
        features, weight = table.only(self.features), roles.weights(table)
        return target, LabelledRows(features, y, len(target.labels), weight, splitter)

    def model(self, choice: Choice, target: Target, rows: LabelledRows, metric: str) -> Model:
        predictor, outcome = choice.predictor, choice.outcome
        roles, members = self.parts.roles, predictor.members
        return Model(
            name=name_of([member.name for member in members]),
            target=target,
            formats=[column.format for column in rows.features.columns.values()],
            joins=self.parts.training.joins,
            blanks=list(self.options.blank),
            predictor=predictor,
            margins=[] if rows.n_classes else _margins(outcome.truth - outcome.predicted),
            metric=metric,
            k=self.options.k,
            weight=roles.weight,
            group=roles.group,
            baseline=np.array(np.median(rows.y)) if metric == "mae" else rows.constant_prediction(),
        )

    def refit_with(self, test_rows: Table, choice: Choice, tested: Model) -> Model:
        """Once more, on the training rows and the test rows together."""
        more, _ = split_off_unlabelled(test_rows, self.parts.roles.target)
        target = tested.target
        stays_binary = target.positive is not None and not target.values(more)[1]
        positive = target.labels[target.positive or 0] if stays_binary else None
        everything = append_table(self.parts.training, more)
        target, rows = self.labelled(everything, positive)
        return self.model(
            replace(choice, predictor=refit(choice.winner, rows)), target, rows, tested.metric
        )


def _margins(errors: Array) -> list[float]:
    """The conformal quantiles of the out-of-fold errors, one for each side."""
    ordered = np.sort(errors)
    outside = max(math.floor((len(errors) + 1) * (1 - _RANGE_COVERAGE) / 2 + 1e-9) - 1, 0)
    return [min(float(ordered[outside]), 0.0), max(float(ordered[-1 - outside]), 0.0)]
