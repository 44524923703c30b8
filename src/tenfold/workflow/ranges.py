"""90% ranges for regression, by normalised conformal prediction.

A range is prediction + margin × spread, where the spread is the size of error to expect of the row,
and the margins are the 5% and 95% conformal quantiles of error / spread.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.association import bins_of, explained
from tenfold.learners.trees.boosting.estimators import HistGradientBoostingRegressor
from tenfold.table.types import Table
from tenfold.workflow.column_encoders import Style
from tenfold.workflow.encoding import TableEncoder
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.sampling import sample_rows

_TAIL = 0.05
_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 200, 20_000, 30
# From here on, one split has rows enough on both sides, and its margins are exact.
_ROWS_FOR_ONE_SPLIT = 3000
# A share of the typical error that is added to each, so that a lucky hit has a finite logarithm.
_LEAST_ERROR = 0.01
# In standard errors of the gain over a constant width.
_BEYOND_NOISE = 1.5


@dataclass(frozen=True)
class Spread:
    """A small booster for the logarithm of the error's size, from a row and its prediction."""

    encoder: TableEncoder
    learner: HistGradientBoostingRegressor

    @classmethod
    def learn(cls, rows: LabelledRows, predicted: Array) -> Self:
        """The rows' target is that logarithm."""
        rows = replace(rows, features=rows.features.only(_telling_columns(rows)))
        encoder, encoded = rows.learn_encoding(Style(for_trees=True, one_hot=False))
        learner = HistGradientBoostingRegressor(
            learning_rate=0.2,
            max_iter=int(np.clip(len(rows.y) ** 0.5 / 1.5, 15, 70)),
            max_leaf_nodes=4 if len(rows.y) < 3000 else 6,
            min_samples_leaf=max(20, len(rows.y) // 100),
            max_bins=48,
            categorical_features=encoded.categorical or None,
            early_stopping=False,
            random_state=0,
        )
        return cls(encoder, learner.fit(np.column_stack([encoded.X, predicted]), rows.y))

    def of(self, table: Table, predicted: Array) -> Array:
        X = np.column_stack([self.encoder.encode(table), predicted])
        return np.exp(self.learner.predict(X)) if len(X) else np.ones(0)


def learn_ranges(rows: LabelledRows, predicted: Array) -> tuple[list[float], Spread | None]:
    """The margins and, if it gives better ranges than one width does, the spread.

    `predicted` is out of fold. The spreads that set the margins come from other rows too.
    """
    constant, sample = _margins(rows.y - predicted), sample_rows(len(rows.y), _MOST_ROWS)
    errors = (rows.y - predicted)[sample]
    if len(sample) < _FEWEST_ROWS or np.median(abs(errors)) == 0:
        return constant, None
    return _varying(rows.take(sample), predicted[sample]) or (constant, None)


def _varying(rows: LabelledRows, predicted: Array) -> tuple[list[float], Spread] | None:
    errors = rows.y - predicted
    typical = np.median(abs(errors))
    sizes = replace(rows, y=np.log(abs(errors) + _LEAST_ERROR * typical), weight=None)
    is_large = len(errors) >= _ROWS_FOR_ONE_SPLIT
    folds = [rows.splitter.hold_out(0.4)] if is_large else rows.splitter.folds(4)
    if not folds or not all(len(side) for side in folds[0]):
        return None
    learnt = [Spread.learn(sizes.take(train), predicted[train]) for train, _ in folds]
    spreads = np.concatenate(
        [
            spread.of(rows.features.take(test), predicted[test])
            for spread, (_, test) in zip(learnt, folds, strict=True)
        ]
    )
    errors = errors[np.concatenate([test for _, test in folds])]
    margins = _margins(errors / spreads)
    gains = _loss(errors, *_margins(errors)) - _loss(errors, *np.outer(margins, spreads))
    if gains.mean() <= _BEYOND_NOISE * gains.std() / math.sqrt(len(gains)):
        return None
    return margins, learnt[0] if is_large else Spread.learn(sizes, predicted)


def _margins(errors: Array) -> list[float]:
    """The conformal quantiles, one for each side."""
    ordered = np.sort(errors)
    outside = max(math.floor((len(errors) + 1) * _TAIL + 1e-9) - 1, 0)
    return [min(float(ordered[outside]), 0.0), max(float(ordered[-1 - outside]), 0.0)]


def _loss(errors: Array, low: Array | float, high: Array | float) -> Array:
    """The interval score, width + miss / 0.05, which the true quantiles minimise."""
    return high - low + (np.maximum(low - errors, 0) + np.maximum(errors - high, 0)) / _TAIL


def _telling_columns(rows: LabelledRows) -> list[str]:
    """Those whose values most set apart large errors from small. Text is too dear to encode."""
    columns = [c for c in rows.features.columns.values() if c.format.kind != "text"]
    if len(columns) > _MOST_COLUMNS:
        sample = sample_rows(len(rows.y), max(500, 400_000 // len(columns)))
        columns.sort(key=lambda each: -explained(bins_of(each.values[sample]), rows.y[sample]))
    return [column.name for column in columns[:_MOST_COLUMNS]]
