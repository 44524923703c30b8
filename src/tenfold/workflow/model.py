"""The finished model: from a table as the user has it to answers in the user's own labels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.learners.trees.cart.explaining import FeatureName
from tenfold.table.forks import survives_fork
from tenfold.table.types import Table
from tenfold.workflow.drift import ColumnShares, DriftWatch
from tenfold.workflow.predictor import Predictor
from tenfold.workflow.ranges import Spread
from tenfold.workflow.scoring import chosen_classes
from tenfold.workflow.table_model import TableModel
from tenfold.workflow.target import Target


@dataclass(frozen=True, repr=False, eq=False)
class Model(TableModel):
    """What `tenfold.fit` learnt.

    Its methods take a pandas or Polars frame, a dict, a list of dicts or a file's path, and the
    options for reading it. Columns are matched by name, and others are ignored.
    """

    name: str
    target: Target
    predictor: Predictor
    margins: list[float]  # for regression, times `spread`, they lead to the ends of the 90% range
    # How it was judged, so that `evaluate` can judge it in the same way.
    metric: str
    k: int | None
    weight: str | None
    group: str | None
    baseline: Array
    # With two classes, the probability from which a row is flagged. None picks the likelier class.
    threshold: float | None = None
    floors: dict[str, float] = field(default_factory=dict)  # the least "recall" and "precision"
    assured: dict[str, float] = field(default_factory=dict)  # their lower bounds, out of fold
    spread: Spread | None = None  # None gives every range the same width
    profile: list[ColumnShares] = field(default_factory=list)

    def __repr__(self) -> str:
        return (
            f"<Tenfold model of {self.target.format.name!r}: {self.name}, from {self.n_rows:,} "
            "rows>"
        )

    @property
    def classes_(self) -> Array:
        """The classes, in the order of `predict_proba`'s columns."""
        if self.target.task == "regression":
            raise AttributeError("A regression model has no classes.")
        return self.target.classes

    @survives_fork
    def predict(self, data: Any, **options: Any) -> Array:
        """Each row's value, or its class: the most probable, unless there is a `threshold`."""
        answers = self.answer(self._read(data, options))
        return answers if answers.ndim == 1 else self.classes_[self._chosen(answers)]

    @survives_fork
    def predict_proba(self, data: Any, **options: Any) -> Array:
        """Each row's probability of each of `classes_`."""
        if self.target.task == "regression":
            raise ValueError("A regression model has no probabilities. See predict_interval.")
        return self.answer(self._read(data, options))

    @survives_fork
    def predict_interval(self, data: Any, **options: Any) -> Array:
        """For regression, a lower and an upper value that hold the truth for about 90% of rows."""
        if self.target.task != "regression":
            raise ValueError("A classifier has no ranges. See predict_proba.")
        table = self._read(data, options)
        return self.ranges(table, self.answer(table))

    def answer(self, table: Table) -> Array:
        """Values, or probabilities of shape (rows, classes)."""
        return table.only(self.columns).apply(self.predictor.answer)

    def ranges(self, table: Table, answers: Array) -> Array:
        """Of shape (rows, 2), around the table's `answers`."""
        spreads = np.ones(len(answers))
        if self.spread is not None:
            spreads = table.only(self.columns).apply(self.spread.of, answers)
        return answers[:, None] + np.outer(spreads, self.margins)

    def drift_watch(self) -> DriftWatch:
        return DriftWatch(self.profile)

    def _chosen(self, probabilities: Array) -> Array:
        return chosen_classes(probabilities, self.target.positive, self.threshold)

    @property
    def n_rows(self) -> int:
        """How many rows it learnt from."""
        return self.predictor.n_rows

    @property
    def learner(self) -> Any:
        """The fitted estimator, unless the model is a blend of several."""
        if len(self.predictor.members) > 1:
            raise InputError(f"This model is a {self.name}. For a single one, fit with --simple.")
        return self.predictor.members[0].learner

    def feature_names(self) -> list[FeatureName]:
        """What each of the learner's features stands for."""
        return self.predictor.encoders[0].feature_names()

    def answer_columns(self, table: Table) -> dict[str, Any]:
        """The columns that `tenfold predict` adds."""
        answers = self.answer(table)
        if answers.ndim == 1:
            lower, upper = self.ranges(table, answers).T
            return {"prediction": answers, "lower": lower, "upper": upper}
        labels = self.target.labels
        probabilities = {
            f"probability_{label}": answers[:, code] for code, label in enumerate(labels)
        }
        return {
            "prediction": np.array(labels, dtype=object)[self._chosen(answers)].tolist(),
            **probabilities,
        }
