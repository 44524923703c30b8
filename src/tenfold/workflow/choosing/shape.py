"""The few facts about a table from which the candidates' order and sizes follow."""

from typing import NamedTuple, Self

import numpy as np

from tenfold.workflow.column_encoders import MOST_PLAIN_LABELS
from tenfold.workflow.rows import LabelledRows

_SAMPLE_ROWS = 1000
# Roughly how many features a date and a text become: for trees, and one-hot.
_DATE_WIDTHS, _TEXT_WIDTH = (5, 40), 200


class Shape(NamedTuple):
    n_rows: int
    n_classes: int  # 0 for regression
    n_columns: int
    n_amounts: int  # numbers and dates with more than two values
    n_categories: int  # columns with more than two labels
    n_many_labelled: int  # those, and texts, that need target statistics
    tree_width: int  # the number of features for trees
    width: int  # and one-hot
    n_bins: int  # that boosting searches, over all its features
    is_skewed: bool  # whether the target is an amount, never negative, with a long tail
    is_sample: bool = False  # of a table that stays on a cluster

    @classmethod
    def of(cls, rows: LabelledRows) -> Self:
        n_rows, n_effects = len(rows.y), min(rows.n_classes, 10) if rows.n_classes > 2 else 1
        sample, sizes = slice(None, None, n_rows // _SAMPLE_ROWS + 1), []
        for column in rows.features.columns.values():
            kind = column.format.kind
            if column.levels is None:
                count = len(np.unique(column.values[sample]))
            else:
                count = column.counts().nonzero()[0].size  # `labels` has the test rows' too
            if kind == "text":
                words = min(_TEXT_WIDTH, n_rows // 10)
                sizes.append((0, 0, 1, words, words, 2 * words + 255 * n_effects))
            elif kind == "date":
                sizes.append((1, 0, 0, *_DATE_WIDTHS, 330))
            elif kind == "number":
                sizes.append((count > 2, 0, 0, 1, 1, min(count, 255)))
            elif count > MOST_PLAIN_LABELS:
                sizes.append((0, 1, 1, n_effects + 2, n_effects + 33, 255 * (n_effects + 2)))
            else:
                sizes.append((0, count > 2, 0, 1, count, 3 * count))
        y = rows.y
        is_skewed = (
            not rows.n_classes and y.min() >= 0 and np.mean((y - y.mean()) ** 3) > y.std() ** 3
        )
        return cls(
            n_rows,
            rows.n_classes,
            len(sizes),
            *np.sum(sizes, axis=0).tolist(),
            bool(is_skewed),
            rows.is_sample,
        )  # type: ignore[call-arg]

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1
