"""Comparing two sets of losses on the same rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import norm
from scipy.special import stdtrit

from tenfold.core.arrays import Array
from tenfold.core.shards import take
from tenfold.workflow.choosing.blend import Judge
from tenfold.workflow.rows import LabelledRows

# Losses below this share of the baseline's are rounding, and all count alike.
_ROUNDING = 1e-9
_WIDEST_LOG_RATIO = 7.0


class Change(NamedTuple):
    """Of the mean loss, as a share of what it was; with its 95% interval."""

    share: float
    low: float
    high: float
    error: float


@dataclass(frozen=True)
class Panel:
    """Some of the training rows, which judge predictions by log loss or squared error."""

    judge: Judge
    groups: Array | None
    baseline: Array  # each row's loss under the constant prediction

    @classmethod
    def of(cls, rows: LabelledRows, chosen: Array) -> Self:
        kind, constant = "log" if rows.n_classes else "squared", rows.constant_prediction()
        judge = Judge(rows.y[chosen], take(rows.weight, chosen), kind)
        baseline = judge.row_losses(np.broadcast_to(constant, (len(chosen), *constant.shape)))
        return cls(judge, take(rows.splitter.groups, chosen), baseline)

    def take(self, chosen: Array) -> Self:
        return type(self)(self.judge.take(chosen), take(self.groups, chosen), self.baseline[chosen])

    def mean(self, values: Array) -> float:
        return float(self.judge.mean(values))

    @property
    def n_units(self) -> int:
        """The independent observations: groups if there are several, and otherwise rows."""
        n_groups = 0 if self.groups is None else np.count_nonzero(np.bincount(self.groups))
        return int(n_groups) if n_groups > 1 else len(self.baseline)

    def error(self, values: Array) -> float:
        """The standard error of their mean. The rows of a group count as one observation."""
        weight = np.ones(len(values)) if self.judge.weight is None else self.judge.weight
        parts, n_units = weight * (values - self.mean(values)) / weight.sum(), self.n_units
        if self.groups is not None and n_units < len(values):
            parts = np.bincount(self.groups, parts)
        return float(norm(parts, check_finite=False)) * math.sqrt(n_units / max(n_units - 1, 1))

    def change(self, before: Array, after: Array) -> Change:
        """The ratio r of the means has the error of the mean of (after - r before) / mean(before).

        The interval is symmetric in log r, so that it never passes -100%.
        """
        floor = _ROUNDING * self.mean(self.baseline) or _ROUNDING
        before, after = before + floor, after + floor
        ratio = self.mean(after) / self.mean(before)
        error = self.error((after - ratio * before) / self.mean(before))
        reach = min(stdtrit(max(self.n_units - 1, 1), 0.975) * error / ratio, _WIDEST_LOG_RATIO)
        return Change(ratio - 1, ratio * math.exp(-reach) - 1, ratio * math.exp(reach) - 1, error)
