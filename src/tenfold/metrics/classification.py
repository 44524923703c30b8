"""Scores of predicted labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_weights
from tenfold.core.labels import positions_of
from tenfold.core.wording import listing
from tenfold.metrics.inputs import as_labels, check_length, warn_undefined

_AVERAGES = params.one_of(None, "binary", "micro", "macro", "weighted")
_BETA = params.number(0, ends="[]")
_ZERO_DIVISION = params.one_of("warn", 0, 1) | params.Rule(
    lambda x: isinstance(x, float) and np.isnan(x), "NaN"
)
_NORMALISERS = {"true": 1, "pred": 0, "all": None}


def _paired(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[Array, Array, Array]:
    """The classes that occur on either side, and both sides as positions among them."""
    true_classes, truth = as_labels(y_true, "y_true")
    predicted_classes, predicted = as_labels(y_pred, "y_pred")
    check_length("y_pred", len(predicted), len(truth))
    if isinstance(true_classes[0], str) != isinstance(predicted_classes[0], str):
        raise ValueError("One of y_true and y_pred holds strings, and the other numbers.")
    if np.array_equal(true_classes, predicted_classes):
        return true_classes, truth, predicted
    classes = np.union1d(true_classes, predicted_classes)
    truth = np.searchsorted(classes, true_classes)[truth]
    return classes, truth, np.searchsorted(classes, predicted_classes)[predicted]


def accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows predicted rightly or, without `normalize`, their number."""
    _, truth, predicted = _paired(y_true, y_pred)
    weight = check_weights(sample_weight, len(truth))
    right = truth == predicted
    if weight is None:
        return np.count_nonzero(right) / (len(right) if normalize else 1)
    return float((weight * right).sum() / (weight.sum() if normalize else 1))


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: str | None = None,
) -> Array:
    """Entry (i, j) counts the rows of class i predicted as class j.

    `labels` chooses and orders the classes. `normalize` divides by the sum over each "true" class,
    over each "pred" class, or over "all".
    """
    params.one_of(None, *_NORMALISERS).check("normalize", normalize, "confusion_matrix")
    classes, truth, predicted = _paired(y_true, y_pred)
    weight = check_weights(sample_weight, len(truth))
    # The extra row and column stay empty, for labels that do not occur.
    size = len(classes) + 1
    matrix = np.bincount(truth * size + predicted, weight, size * size).reshape(size, size)
    chosen = np.arange(size - 1) if labels is None else positions_of(np.asarray(labels), classes)
    if not (chosen >= 0).any():
        raise ValueError("None of the labels occurs in y_true or y_pred.")
    matrix = matrix[np.ix_(chosen, chosen)]
    if normalize is None:
        return matrix
    totals = matrix.sum(axis=_NORMALISERS[normalize], keepdims=True)
    return matrix / np.where(totals > 0, totals, 1)


def precision_recall_fscore_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float = 1.0,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: tuple[str, ...] = ("precision", "recall", "f-score"),
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Precision, recall, F-score and the number of true rows, for each class or averaged.

    `average` is None for each class, "binary" for `pos_label` alone, "micro" to pool the counts,
    "macro" for the mean over classes, or "weighted" for the mean by true rows. A ratio of 0 / 0
    counts as `zero_division`: 0, 1, NaN to skip it, or "warn" for 0 with a warning.
    """
    owner = "precision, recall and F-score"
    _AVERAGES.check("average", average, owner)
    _BETA.check("beta", beta, owner)
    _ZERO_DIVISION.check("zero_division", zero_division, owner)
    classes, truth, predicted = _paired(y_true, y_pred)
    weight = check_weights(sample_weight, len(truth))
    size = len(classes) + 1
    hits = np.bincount(np.where(truth == predicted, truth, size), weight, size + 1)[:size]
    counts = np.array(
        [hits, np.bincount(predicted, weight, size), np.bincount(truth, weight, size)]
    )
    if average == "binary":
        labels = [_positive_label(classes, pos_label)]
    counts = (
        counts[:, :-1] if labels is None else counts[:, positions_of(np.asarray(labels), classes)]
    )
    hits, flagged, actual = counts.sum(axis=1, keepdims=True) if average == "micro" else counts

    scores, precision_share = [], 1 / (1 + beta**2)
    for name, part, whole in (
        ("precision", hits, flagged),
        ("recall", hits, actual),
        ("f-score", hits, precision_share * flagged + (1 - precision_share) * actual),
    ):
        if zero_division == "warn" and name in warn_for and not whole.all():
            warn_undefined(f"A class's {name} is 0 / 0, and counts as 0. See `zero_division`.")
        score = np.full(len(part), 0.0 if zero_division == "warn" else float(zero_division))
        scores.append(np.divide(part, whole, out=score, where=whole > 0))
    if average is None:
        return scores[0], scores[1], scores[2], actual
    precision, recall, f_score = (
        _mean(s, actual if average == "weighted" else None) for s in scores
    )
    return precision, recall, f_score, None


def _positive_label(classes: Array, pos_label: Any) -> Any:
    if len(classes) > 2:
        raise ValueError(
            "There are more than two classes: set average to None, 'micro', 'macro' or 'weighted'."
        )
    if len(classes) == 2 and pos_label not in classes.tolist():
        raise ValueError(f"pos_label={pos_label!r} is not one of the labels, {listing(classes)}.")
    return pos_label


def _mean(scores: Array, weight: Array | None) -> float:
    known = ~np.isnan(scores)
    weight = weight[known] if weight is not None and weight[known].any() else None
    return float(np.average(scores[known], weights=weight)) if known.any() else float("nan")


def _one_score(name: str, position: int, formula: str) -> Callable[..., Any]:
    def score(
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        labels: ArrayLike | None = None,
        pos_label: Any = 1,
        average: str | None = "binary",
        sample_weight: ArrayLike | None = None,
        zero_division: str | float = "warn",
    ) -> Any:
        return precision_recall_fscore_support(
            y_true,
            y_pred,
            labels=labels,
            pos_label=pos_label,
            average=average,
            warn_for=(("precision", "recall", "f-score")[position],),
            sample_weight=sample_weight,
            zero_division=zero_division,
        )[position]

    score.__name__ = score.__qualname__ = name
    score.__doc__ = f"{formula} The arguments are those of `precision_recall_fscore_support`."
    return score


precision_score = _one_score("precision_score", 0, "TP / (TP + FP).")
recall_score = _one_score("recall_score", 1, "TP / (TP + FN).")
f1_score = _one_score("f1_score", 2, "2 TP / (2 TP + FP + FN).")
