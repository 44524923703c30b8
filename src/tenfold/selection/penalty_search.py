"""What the learners that choose their own penalty share."""

from typing import Any

from sklearn.model_selection import check_cv

from tenfold.core.arrays import Array, Matrix
from tenfold.selection.folds import Fold, numbered
from tenfold.selection.scorers import Scorer, takes_weights


def folds_of(cv: Any, X: Matrix, y: Array, groups: Any, *, classifier: bool = False) -> list[Fold]:
    folds = numbered(check_cv(cv, y, classifier=classifier).split(X, y, groups), len(y))
    if not folds or not all(len(train) and len(test) for train, test in folds):
        raise ValueError("cv must give at least one split, with training and test rows in each.")
    return folds


def weighted_score(scorer: Scorer, model: Any, X: Any, y: Any, weight: Any) -> float:
    if weight is None or not takes_weights(scorer, model):
        return float(scorer(model, X, y))
    return float(scorer(model, X, y, sample_weight=weight))
