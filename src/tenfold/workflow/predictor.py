"""The part of a model that predicts: one learner or a blend, each with its encoding."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.calibration import Calibration
from tenfold.table.types import Table
from tenfold.workflow.encoding import TableEncoder
from tenfold.workflow.rows import widen

# Encoded rows can be hundreds of features wide.
_BLOCK_ROWS = 32_768


@dataclass(frozen=True)
class Member:
    name: str
    weight: float
    encoder: int  # its position among the predictor's
    learner: Any
    calibration: Calibration


@dataclass(frozen=True)
class Predictor:
    encoders: list[TableEncoder]
    members: list[Member]  # the heaviest first
    calibration: Calibration  # of their average
    n_classes: int  # 0 for regression
    n_rows: int  # that it learnt from

    def answer(self, table: Table) -> Array:
        """Values, or probabilities of shape (rows, classes)."""
        if len(table) > _BLOCK_ROWS:
            blocks = np.array_split(np.arange(len(table)), -(-len(table) // _BLOCK_ROWS))
            return np.concatenate([self.answer(table.take(block)) for block in blocks])
        total: Any = 0.0
        for index, encoder in enumerate(self.encoders):
            X = encoder.encode(table)
            for member in (member for member in self.members if member.encoder == index):
                total = total + member.weight * self._predict(member, X)
        return self.calibration.apply(total)

    def _predict(self, member: Member, X: Array) -> Array:
        if not self.n_classes:
            return member.learner.predict(X).astype(np.float64, copy=False)
        probabilities = member.learner.predict_proba(X).astype(np.float64, copy=False)
        every_class = np.arange(self.n_classes)
        return member.calibration.apply(
            widen(probabilities, every_class, self.n_classes, self.n_rows)
        )
