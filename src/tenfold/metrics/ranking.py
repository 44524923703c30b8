"""Scores of how well rows are ranked, whatever the threshold."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_weights
from tenfold.core.shards import take
from tenfold.core.wording import listing
from tenfold.metrics.inputs import as_labels, as_scores, check_columns, columns_of, warn_undefined
from tenfold.metrics.thresholds import count_by_threshold

_AVERAGES = params.one_of(None, "macro", "weighted", "micro")


def _binary(
    y_true: ArrayLike, y_score: ArrayLike, pos_label: Any, sample_weight: ArrayLike | None
) -> tuple[Array, Array, Array | None]:
    """Which rows are positive, their scores and their weights."""
    classes, codes = as_labels(y_true, "y_true")
    scores, known = as_scores(y_score, "y_score", len(codes)), classes.tolist()
    if scores.ndim != 1:
        raise ValueError("y_score must hold one score for each row: that of the positive class.")
    if pos_label is None and not (set(known) <= {0, 1} or set(known) <= {-1, 1}):
        raise ValueError(f"y_true holds {listing(known)}: say which is positive with pos_label.")
    pos_label = 1 if pos_label is None else pos_label
    if len(known) > 1 and pos_label not in known:
        raise ValueError(f"pos_label={pos_label!r} is not one of the labels, {listing(known)}.")
    positive = codes == (known.index(pos_label) if pos_label in known else -1)
    return positive, scores, check_weights(sample_weight, len(codes))


def _rate(counts: Array, name: str) -> Array:
    if counts[-1] > 0:
        return counts / counts[-1]
    warn_undefined(f"y_true has no {name} rows, so their rate is undefined.")
    return np.full(len(counts), np.nan)


def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """False positive rates, true positive rates, and the falling thresholds that give them."""
    curve = count_by_threshold(
        *_binary(y_true, y_score, pos_label, sample_weight), curve=True
    ).curve
    if drop_intermediate and curve.shape[1] > 2:
        curve = curve[:, np.r_[True, np.diff(curve[1:], 2).any(axis=0), True]]
    thresholds, true, false = np.insert(curve, 0, [np.inf, 0, 0], axis=1)
    return _rate(false, "negative"), _rate(true, "positive"), thresholds


def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precisions and recalls at rising thresholds, ending with (1, 0), and those thresholds."""
    curve = count_by_threshold(
        *_binary(y_true, y_score, pos_label, sample_weight), curve=True
    ).curve
    if drop_intermediate and curve.shape[1] > 2:
        rises = np.diff(curve[1]) != 0
        curve = curve[:, np.r_[True, rises[:-1] | rises[1:], True]]
    thresholds, true, false = curve
    recall = np.nan_to_num(_rate(true, "positive"), nan=1.0)
    return np.r_[(true / (true + false))[::-1], 1], np.r_[recall[::-1], 0], thresholds[::-1]


def auc(x: ArrayLike, y: ArrayLike) -> float:
    """The area under a curve by the trapezoid rule. x must rise or fall throughout."""
    across, up = as_scores(x, "x"), as_scores(y, "y")
    if across.ndim != 1 or up.shape != across.shape:
        raise ValueError(
            f"x and y must hold one number for each point; got {across.shape} and {up.shape}."
        )
    steps = np.diff(across)
    if not len(steps) or (steps.min() < 0 < steps.max()):
        raise ValueError("x must have at least two points, and either rise or fall throughout.")
    return float(np.trapezoid(up, across)) * (-1 if steps.min() < 0 else 1)


def _undefined_roc_area() -> float:
    warn_undefined("Only one class is present in y_true, so ROC AUC is undefined.")
    return float("nan")


def _roc_area(positive: Array, scores: Array, weight: Array | None, max_fpr: float = 1) -> float:
    counts = count_by_threshold(positive, scores, weight, curve=max_fpr < 1)
    if not (counts.positives and counts.negatives):
        return _undefined_roc_area()
    if max_fpr == 1:
        return counts.ordered_pairs / (counts.positives * counts.negatives)
    true, false = (
        np.r_[0, counts.curve[1] / counts.positives],
        np.r_[0, counts.curve[2] / counts.negatives],
    )
    inside = false <= max_fpr
    area = auc(np.r_[false[inside], max_fpr], np.r_[true[inside], np.interp(max_fpr, false, true)])
    # McClish's correction makes chance score 0.5, as it does for the whole curve.
    chance = max_fpr**2 / 2
    return (1 + (area - chance) / (max_fpr - chance)) / 2


def _precision_area(positive: Array, scores: Array, weight: Array | None) -> float:
    counts = count_by_threshold(positive, scores, weight)
    if not counts.positives:
        warn_undefined("y_true has no positive rows, so average precision counts as 0.")
    return counts.precision_sum / (counts.positives or 1)


def _one_against_rest(
    area: Callable[..., float],
    codes: Array,
    scores: Array,
    weight: Array | None,
    average: str | None,
) -> Any:
    n_classes = scores.shape[1]
    if average == "micro":
        truth = (codes[:, None] == np.arange(n_classes)).ravel()
        return area(truth, scores.ravel(), None if weight is None else weight.repeat(n_classes))
    sizes = np.bincount(codes, weight, n_classes)
    counted = np.flatnonzero(sizes) if average == "weighted" else np.arange(n_classes)
    areas = np.array([area(codes == code, scores[:, code], weight) for code in counted])
    if average is None:
        return areas
    return float(np.average(areas, weights=sizes[counted] if average == "weighted" else None))


def _one_against_one(codes: Array, scores: Array, weight: Array | None, weighted: bool) -> float:
    areas, sizes = [], []
    for pair in combinations(np.unique(codes), 2):
        rows = np.flatnonzero(np.isin(codes, pair))
        both = [_roc_area(codes[rows] == c, scores[rows, c], take(weight, rows)) for c in pair]
        areas.append(np.mean(both))
        sizes.append(len(rows) if weight is None else weight[rows].sum())
    if not areas:
        return _undefined_roc_area()
    return float(np.average(areas, weights=sizes if weighted else None))


def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: ArrayLike | None = None,
) -> Any:
    """The chance that a positive row scores above a negative one, with a tie counted as half.

    With two classes the greater label is positive, and `max_fpr` limits the area to the curve's
    start. With more, `y_score` has a column for each sorted label, and `multi_class` says whether
    to `average` each class against the rest ("ovr") or each pair ("ovo").
    """
    _AVERAGES.check("average", average, "roc_auc_score")
    (params.NONE | params.SHARE).check("max_fpr", max_fpr, "roc_auc_score")
    codes, n_classes = columns_of(y_true, labels)
    scores = as_scores(y_score, "y_score", len(codes))
    weight = check_weights(sample_weight, len(codes))
    if scores.ndim == 1 and n_classes <= 2:
        return _roc_area(codes == 1, scores, weight, max_fpr or 1)
    if n_classes <= 2 and scores.shape[1] <= 2:
        raise ValueError("With two classes, y_score must be the positive one's column alone.")
    params.one_of("ovr", "ovo").check("multi_class", multi_class, "a multiclass roc_auc_score")
    params.only(None, 1).check("max_fpr", max_fpr, "a multiclass roc_auc_score")
    check_columns("y_score", scores, n_classes)
    if multi_class == "ovr":
        return _one_against_rest(_roc_area, codes, scores, weight, average)
    params.one_of("macro", "weighted").check("average", average, "roc_auc_score with 'ovo'")
    return _one_against_one(codes, scores, weight, average == "weighted")


def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """The area under the precision-recall curve, as Σ (rise in recall) × precision.

    With a column of scores for each class, it is the `average` of each class against the rest.
    """
    _AVERAGES.check("average", average, "average_precision_score")
    scores = as_scores(y_score, "y_score")
    if scores.ndim == 1:
        return _precision_area(*_binary(y_true, scores, pos_label, sample_weight))
    codes, n_classes = columns_of(y_true, None)
    check_columns("y_score", as_scores(scores, "y_score", len(codes)), n_classes)
    weight = check_weights(sample_weight, len(codes))
    return _one_against_rest(_precision_area, codes, scores, weight, average)


def precision_at_k(
    y_true: ArrayLike,
    y_score: ArrayLike,
    k: float,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of positives among the k rows that score highest, or among all if they are fewer.

    Rows tied at the cut share the remaining places evenly. A row of weight 2 takes two places.
    """
    params.POSITIVE.check("k", k, "precision_at_k")
    curve = count_by_threshold(
        *_binary(y_true, y_score, pos_label, sample_weight), curve=True
    ).curve
    flagged = np.r_[0, curve[1] + curve[2]]
    places = min(k, flagged[-1])
    return float(np.interp(places, flagged, np.r_[0, curve[1]]) / places)
