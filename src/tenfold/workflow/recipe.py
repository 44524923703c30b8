"""What is settled about a run before any model is tried, and the model that comes of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.wording import listing
from tenfold.table.append import append_table
from tenfold.table.types import Table
from tenfold.workflow.choosing.choose import Choice
from tenfold.workflow.choosing.refit import refit
from tenfold.workflow.choosing.winner import name_of
from tenfold.workflow.drift import profile_of
from tenfold.workflow.model import Model
from tenfold.workflow.options import FitOptions
from tenfold.workflow.partition import Partition
from tenfold.workflow.ranges import learn_ranges
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.sampling import sample_rows
from tenfold.workflow.scoring import metric_for
from tenfold.workflow.target import Target, learn_target
from tenfold.workflow.testing import split_off_unlabelled
from tenfold.workflow.threshold import Flagging, choose_threshold

_ROWS_TO_RECHECK = 4000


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
        model = self._plain_model(choice, target, rows, metric)
        if rows.n_classes:
            return _with_threshold(model, choice, rows)
        margins, spread = learn_ranges(rows.take(choice.search.tested), choice.outcome.predicted)
        return replace(model, margins=margins, spread=spread)

    def _plain_model(
        self, choice: Choice, target: Target, rows: LabelledRows, metric: str
    ) -> Model:
        predictor = choice.predictor
        roles, members = self.parts.roles, predictor.members
        return Model(
            name=name_of([member.name for member in members]),
            target=target,
            formats=[column.format for column in rows.features.columns.values()],
            joins=self.parts.training.joins,
            blanks=list(self.options.blank),
            predictor=predictor,
            margins=[],
            metric=metric,
            k=self.options.k,
            weight=roles.weight,
            group=roles.group,
            baseline=_median(rows) if metric == "mae" else rows.constant_prediction(),
            floors=self.options.floors if target.positive is not None else {},
            profile=profile_of(rows.features, rows.splitter.groups, roles.time),
        )

    def learnable(self, test_rows: Table) -> Table:
        """Those with a target and some weight."""
        labelled, _ = split_off_unlabelled(test_rows, self.parts.roles.target)
        return self.parts.roles.without_weightless(labelled)[0]

    def refit_with(self, test_rows: Table, choice: Choice, tested: Model) -> Model:
        """Once more, on the training rows and the test rows together."""
        more, target = self.learnable(test_rows), tested.target
        new_labels = target.values(more)[1]
        if new_labels and (tested.floors or tested.k):
            raise InputError(
                f"The test rows add {listing(new_labels)} to the classes, and "
                f"{'a floor' if tested.floors else '--k'} is for two."
            )
        relearnt, rows = self.labelled(append_table(self.parts.training, more), None)
        # Only the tested target has the user's positive class, and their spelling of numbers.
        target = relearnt if new_labels else target
        choice = replace(choice, predictor=refit(choice.winner, rows))
        model = self._plain_model(choice, target, rows, tested.metric)
        if rows.n_classes:
            return _with_threshold(model, choice, rows)
        return replace(model, margins=tested.margins, spread=tested.spread)


def _median(rows: LabelledRows) -> Array:
    if rows.weight is None:
        return np.array(np.median(rows.y))
    return np.array(np.quantile(rows.y, 0.5, weights=rows.weight, method="inverted_cdf"))


def _with_threshold(model: Model, choice: Choice, rows: LabelledRows) -> Model:
    outcome = choice.outcome
    threshold = metric_for(model.metric, model.floors).threshold(outcome)
    if threshold is None or model.target.positive is None:
        return model
    flagging = Flagging.at(threshold, *outcome.ranking, outcome.weight)
    assured = {name: float(flagging.bound(name)) for name in model.floors}
    if model.floors and all(assured[name] >= floor for name, floor in model.floors.items()):
        threshold = _rechecked(threshold, model, rows)
    return replace(model, threshold=threshold, assured=assured)


def _rechecked(threshold: float, model: Model, rows: LabelledRows) -> float:
    """Where many rows are alike, the folds' models scatter them about a threshold, but the final
    one puts them all on one side. If it then misses a floor even on its own rows, those decide.
    """
    rows = rows.take(sample_rows(len(rows.y), _ROWS_TO_RECHECK))
    positive = model.target.positive
    own = rows.y == positive, model.answer(rows.features)[:, positive], rows.weight
    flagging = Flagging.at(threshold, *own)
    if all(flagging.share(name) >= floor for name, floor in model.floors.items()):
        return threshold
    better = choose_threshold(model.floors, *own)
    if better is None or any(
        Flagging.at(better, *own).bound(name) < floor for name, floor in model.floors.items()
    ):
        return threshold
    return better
