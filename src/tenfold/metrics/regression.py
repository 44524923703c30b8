"""Scores of predicted values.

With several targets, `multioutput` is "uniform_average", "raw_values" or a weight for each.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array, read_only
from tenfold.core.checks import check_weights
from tenfold.metrics.inputs import as_scores, warn_undefined
from tenfold.native.jit import kernel
from tenfold.native.simd import add_any_order

_MULTIOUTPUT = params.one_of("uniform_average", "raw_values") | params.ARRAY


class _Means(NamedTuple):
    """Weighted means for each target."""

    absolute_error: Array
    squared_error: Array
    variance: Array  # of the truth
    n_rows: int


def _means(y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None) -> _Means:
    truth = as_scores(y_true, "y_true")
    predicted = as_scores(y_pred, "y_pred", len(truth))
    if predicted.shape != truth.shape:
        raise ValueError(f"y_true has the shape {truth.shape}, but y_pred has {predicted.shape}.")
    weight = check_weights(sample_weight, len(truth))
    given, total = (np.empty(0), len(truth)) if weight is None else (weight, weight.sum())
    columns = (map(read_only, each.reshape(len(truth), -1).T) for each in (truth, predicted))
    means = np.array(
        [_target_means(a, b, given, float(total)) for a, b in zip(*columns, strict=True)]
    )
    return _Means(means[:, 0], means[:, 1], means[:, 2], len(truth))


@kernel
def _target_means(
    truth: Array, predicted: Array, weight: Array, total: float
) -> tuple[float, float, float]:
    """No weights count as ones. Offsets from a counted value keep a constant's variance at 0."""
    first = 0
    while first < len(weight) - 1 and weight[first] == 0:
        first += 1
    origin, absolute, squared, offsets, scatter = np.float64(truth[first]), 0.0, 0.0, 0.0, 0.0
    for row in range(len(truth)):
        share, value = weight[row] if len(weight) else 1.0, np.float64(truth[row])
        error = predicted[row] - value
        absolute = add_any_order(absolute, share * abs(error))
        squared = add_any_order(squared, share * error * error)
        offsets = add_any_order(offsets, share * (value - origin))
    mean = origin + offsets / total
    for row in range(len(truth)):
        share, deviation = weight[row] if len(weight) else 1.0, truth[row] - mean
        scatter = add_any_order(scatter, share * deviation * deviation)
    return absolute / total, squared / total, scatter / total


def _combine(scores: Array, multioutput: Any) -> Any:
    if len(scores) == 1 and isinstance(multioutput, str) and multioutput == "uniform_average":
        return float(scores[0])
    _MULTIOUTPUT.check("multioutput", multioutput, "a regression metric")
    if not isinstance(multioutput, str):
        if len(multioutput) != len(scores):
            raise ValueError(
                f"multioutput has {len(multioutput)} weights, but y_true has {len(scores)} targets."
            )
        return float(np.average(scores, weights=multioutput))
    return scores if multioutput == "raw_values" else float(scores.mean())


def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """The mean of |y_pred - y_true|."""
    return _combine(_means(y_true, y_pred, sample_weight).absolute_error, multioutput)


def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """The mean of (y_pred - y_true)²."""
    return _combine(_means(y_true, y_pred, sample_weight).squared_error, multioutput)


def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """The square root of the mean squared error, taken for each target."""
    return _combine(np.sqrt(_means(y_true, y_pred, sample_weight).squared_error), multioutput)


def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """1 - mean squared error / variance of y_true.

    For a constant y_true it is 1 if the predictions are exact and otherwise 0, unless
    `force_finite` is False. `multioutput` may also be "variance_weighted".
    """
    _, unexplained, variance, n_rows = _means(y_true, y_pred, sample_weight)
    if n_rows < 2:
        warn_undefined("R² is undefined for fewer than two rows.")
        return float("nan")
    if variance.all():
        scores = 1 - unexplained / variance
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = 1 - unexplained / variance
        if force_finite:
            scores = np.where(variance > 0, scores, unexplained == 0)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = variance if variance.any() else "uniform_average"
    return _combine(scores, multioutput)
