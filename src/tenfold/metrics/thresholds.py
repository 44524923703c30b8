"""Lowering a threshold through the scores, and counting what it flags on the way."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.jit import kernel, unsigned
from tenfold.native.threads import parallel_map

_ROWS_WORTH_A_THREAD = 50_000


class Counts(NamedTuple):
    positives: float  # total weights
    negatives: float
    ordered_pairs: float  # the weight of the pairs whose positive scores higher; a tie is half
    precision_sum: float  # Σ over the positives of the precision where each is first flagged
    curve: Array  # rows of thresholds, true positives and false positives, if asked for


def count_by_threshold(
    positive: Array, scores: Array, weight: Array | None, *, curve: bool = False
) -> Counts:
    """Sorting each class apart needs no permutation, unless weights must follow the scores."""
    if weight is not None and not weight.all():
        positive, scores, weight = (values[weight > 0] for values in (positive, scores, weight))
    n_rows, n_positive = len(scores), int(np.count_nonzero(positive))
    split_scores, split_weight = np.empty(n_rows), np.empty(0 if weight is None else n_rows)
    _positives_first(positive, np.ascontiguousarray(scores), split_scores)
    if weight is not None:
        _positives_first(positive, weight, split_weight)

    def sort(part: slice) -> None:
        if weight is None:
            split_scores[part].sort()
        else:
            order = split_scores[part].argsort()
            split_scores[part], split_weight[part] = (
                split_scores[part][order],
                split_weight[part][order],
            )

    parts = slice(n_positive), slice(n_positive, None)
    list((parallel_map if n_rows > _ROWS_WORTH_A_THREAD else map)(sort, parts))
    points = np.empty((3, n_rows if curve else 0))
    true, false, pairs, precisions, n_points = _merge(
        split_scores, split_weight, n_positive, points
    )
    return Counts(true, false, pairs, precisions, points[:, :n_points])


@kernel
def _positives_first(positive: Array, values: Array, out: Array) -> None:
    n_positive = 0
    for row in range(len(values)):
        place = n_positive if positive[row] else len(out) - 1 - (row - n_positive)
        out[unsigned(place)] = values[row]
        n_positive += positive[row]


@kernel
def _merge(
    scores: Array, weight: Array, n_positive: int, points: Array
) -> tuple[float, float, float, float, int]:
    """Walk down both sorted classes at once. Empty `weight` or `points` are not used."""
    next_positive, next_negative = n_positive - 1, len(scores) - 1
    true, false, true_before, false_before = 0.0, 0.0, 0.0, 0.0
    ordered_pairs, precision_sum, n_points, threshold = 0.0, 0.0, 0, np.inf
    for step in range(len(scores) + 1):
        positive_score = scores[unsigned(next_positive)] if next_positive >= 0 else -np.inf
        negative_score = scores[unsigned(next_negative)] if next_negative >= n_positive else -np.inf
        score = max(positive_score, negative_score)
        if step > 0 and score < threshold:
            ordered_pairs += (false - false_before) * (true + true_before) / 2
            precision_sum += (true - true_before) * true / (true + false)
            if points.shape[1]:
                points[0, n_points], points[1, n_points], points[2, n_points] = (
                    threshold,
                    true,
                    false,
                )
                n_points += 1
            true_before, false_before = true, false
        if step < len(scores):
            is_positive = positive_score >= negative_score
            row = next_positive if is_positive else next_negative
            share = weight[unsigned(row)] if len(weight) else 1.0
            true, false = true + share * is_positive, false + share * (1 - is_positive)
            next_positive, next_negative = (
                next_positive - is_positive,
                next_negative - 1 + is_positive,
            )
            threshold = score
    return true, false, ordered_pairs, precision_sum, n_points
