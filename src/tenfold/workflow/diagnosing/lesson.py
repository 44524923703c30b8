"""One fold, encoded once, from which a learner is trained in several ways."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array
from tenfold.core.shards import take
from tenfold.selection.folds import Fold
from tenfold.workflow.choosing.folds import takes_weights
from tenfold.workflow.column_encoders import MOST_PLAIN_LABELS
from tenfold.workflow.diagnosing.study import Study, Subject
from tenfold.workflow.encoding import Encoded, TableEncoder
from tenfold.workflow.rows import widen

_SCREENED_CELLS, _MOST_CLASSES_SCREENED = 300_000, 30
_REACH = 2.0  # in deviations, of the bins that a feature is cut into


@dataclass(frozen=True)
class Lesson:
    encoder: TableEncoder
    train: Encoded
    y: Array
    weight: Array | None
    n_classes: int

    @classmethod
    def of(cls, study: Study, fold: Fold) -> Self:
        rows = study.rows.take(fold[0])
        encoder, encoded = rows.learn_encoding(study.subject.trial.candidate.style)
        return cls(encoder, encoded, rows.y, rows.weight, rows.n_classes)

    def first(self, n_rows: int) -> Self:
        train, rows = self.train._replace(X=self.train.X[:n_rows]), slice(n_rows)
        return replace(self, train=train, y=self.y[rows], weight=take(self.weight, rows))

    def only(self, features: Array) -> Self:
        categorical = np.flatnonzero(np.isin(features, self.train.categorical)).tolist()
        return replace(self, train=Encoded(self.train.X[:, features], categorical))

    def teach(self, subject: Subject, **changes: Any) -> Callable[[Array], Array]:
        """Fit the subject. Returns what gives its values, or its probabilities for all classes."""
        seen = np.unique(self.y) if self.n_classes else None
        if seen is not None and len(seen) == 1:
            return lambda X: widen(np.ones((len(X), 1)), seen, self.n_classes, len(self.y))
        learner = subject.trial.candidate.learner_for(self.train)
        learner.set_params(**subject.params | changes)
        weights = {"sample_weight": self.weight} if takes_weights(learner) else {}
        learner.fit(self.train.X, self.y, **weights)

        def answer(X: Array) -> Array:
            found = np.asarray(
                (learner.predict if seen is None else learner.predict_proba)(X), float
            )
            if not np.isfinite(found).all():
                raise ValueError("it predicted values that are not finite")
            return found if seen is None else widen(found, seen, self.n_classes, len(self.y))

        return answer

    def relevance(self) -> Array:
        """How far each feature alone is related to the target, in deviations above chance.

        A line and a step function are each fitted. What one explains of the standardised targets
        is χ² under chance, and the larger of their (χ² - freedom) / √(2 freedom) counts.
        """
        stride = len(self.y) // max(_SCREENED_CELLS // self.train.X.shape[1], 500) + 1
        X, y = self.train.X[::stride], self.y[::stride]
        if self.n_classes:
            commonest = np.argsort(-np.bincount(y), kind="stable")[:_MOST_CLASSES_SCREENED]
            targets = _standardised(y[:, None] == commonest[: 1 if self.n_classes == 2 else None])
        else:
            targets = _standardised(y[:, None])
        Z, n_bins = _standardised(X), MOST_PLAIN_LABELS + 1
        line = ((Z.T @ targets) ** 2).sum(axis=1) / len(y)
        bins = np.clip(Z, -_REACH, _REACH) * 1.5 + 1.5 * _REACH
        bins[:, self.train.categorical] = X[:, self.train.categorical]
        bins = np.where(np.isnan(X), n_bins - 1, bins).astype(np.int32)
        cells = (bins + n_bins * np.arange(X.shape[1])).ravel()
        starts = np.arange(len(y) + 1) * X.shape[1]
        member = sparse.csr_array((np.ones(X.size), cells, starts), (len(y), n_bins * X.shape[1]))
        counts = np.bincount(cells, minlength=member.shape[1]).reshape(-1, n_bins)
        squares = ((member.T @ targets) ** 2).sum(axis=1).reshape(-1, n_bins)
        steps = (squares / np.maximum(counts, 1)).sum(axis=1)
        freedom = (
            np.maximum([np.ones(len(line)), (counts > 0).sum(axis=1) - 1], 1) * targets.shape[1]
        )
        return (([line, steps] - freedom) / np.sqrt(2 * freedom)).max(axis=0)


def _standardised(X: Array) -> Array:
    """A blank or an infinity becomes the mean."""
    known = np.abs(X.astype(np.float64, copy=False)) < 1e150
    centred = np.where(known, X, 0.0)
    centred -= centred.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    centred *= known
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(X))
    return centred / np.where(spread > 0, spread, 1)
