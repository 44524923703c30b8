"""Training the chosen candidate on all the rows that it may see."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tenfold.core.arrays import Array
from tenfold.table.append import append_table
from tenfold.table.types import Table
from tenfold.workflow.model import Model
from tenfold.workflow.options import FitOptions
from tenfold.workflow.partition import Partition
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.search import Trial
from tenfold.workflow.target import Target, learn_target
from tenfold.workflow.testing import split_off_unlabelled

_RANGE_COVERAGE = 0.9


@dataclass(frozen=True)
class Recipe:
    """What is settled about a run before any model is tried."""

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

    def refit(self, trial: Trial, target: Target, rows: LabelledRows, metric: str) -> Model:
        encoder, encoded = rows.learn_encoding(trial.candidate.style)
        params = dict(trial.params)
        if "max_iter" in params:
            # More rows support more rounds.
            params["max_iter"] = round(params["max_iter"] * (1 + 1 / trial.n_folds))
        learner = trial.candidate.learner_for(encoded).set_params(**params)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            learner.fit(encoded.X, rows.y, sample_weight=rows.weight)
        if "cv" in learner.get_params():
            # The folds list the training rows, which the model has no more use for.
            learner.set_params(cv=type(learner)().cv)
        outcome, roles = trial.outcome, self.parts.roles
        return Model(
            name=trial.candidate.name,
            target=target,
            formats=[column.format for column in rows.features.columns.values()],
            joins=self.parts.training.joins,
            blanks=list(self.options.blank),
            encoder=encoder,
            learner=learner,
            margins=[] if rows.n_classes else _margins(outcome.truth - outcome.predicted),
            metric=metric,
            k=self.options.k,
            weight=roles.weight,
            group=roles.group,
            baseline=np.array(np.median(rows.y)) if metric == "mae" else rows.constant_prediction(),
            n_rows=len(rows.y),
        )

    def refit_with(self, test_rows: Table, trial: Trial, tested: Model) -> Model:
        """Once more, on the training rows and the test rows together."""
        more, _ = split_off_unlabelled(test_rows, self.parts.roles.target)
        target = tested.target
        stays_binary = target.positive is not None and not target.values(more)[1]
        positive = target.labels[target.positive or 0] if stays_binary else None
        everything = append_table(self.parts.training, more)
        return self.refit(trial, *self.labelled(everything, positive), tested.metric)


def _margins(errors: Array) -> list[float]:
    """The conformal quantiles of the out-of-fold errors, one for each side."""
    ordered = np.sort(errors)
    outside = max(math.floor((len(errors) + 1) * (1 - _RANGE_COVERAGE) / 2 + 1e-9) - 1, 0)
    return [min(float(ordered[outside]), 0.0), max(float(ordered[-1 - outside]), 0.0)]
