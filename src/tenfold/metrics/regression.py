"""Scores of predicted values.

With several targets, `multioutput` is "uniform_average", "raw_values" or a weight for each.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_weights
from tenfold.metrics.inputs import as_scores, warn_undefined

_MULTIOUTPUT = params.one_of("uniform_average", "raw_values") | params.ARRAY


def _errors(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Array, Array, Array | None]:
    """The truth and the errors, as (rows, targets), and the weights."""
    truth = as_scores(y_true, "y_true")
    predicted = as_scores(y_pred, "y_pred", len(truth))
    if predicted.shape != truth.shape:
        raise ValueError(f"y_true has the shape {truth.shape}, but y_pred has {predicted.shape}.")
    errors = np.subtract(predicted, truth, dtype=np.float64).reshape(len(truth), -1)
    return truth.reshape(errors.shape), errors, check_weights(sample_weight, len(truth))


def _mean(values: Array, weight: Array | None) -> Array:
    if weight is None:
        return np.add.reduce(values, 0, np.float64) / len(values)
    return np.einsum("i,ij->j", weight, values) / weight.sum()


def _mean_square(values: Array, weight: Array | None) -> Array:
    return _mean(np.square(values, out=values), weight)


def _combine(scores: Array, multioutput: Any) -> Any:
    if len(scores) == 1 and isinstance(multioutput, str) and multioutput == "uniform_average":
        return float(scores[0])
    _MULTIOUTPUT.check("multioutput", multioutput, "a regression metric")
    if not isinstance(multioutput, str):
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
    _, errors, weight = _errors(y_true, y_pred, sample_weight)
    return _combine(_mean(np.abs(errors, out=errors), weight), multioutput)


def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """The mean of (y_pred - y_true)²."""
    return _combine(_mean_square(*_errors(y_true, y_pred, sample_weight)[1:]), multioutput)


def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Any = "uniform_average",
) -> Any:
    """The square root of the mean squared error, taken for each target."""
    return _combine(np.sqrt(_mean_square(*_errors(y_true, y_pred, sample_weight)[1:])), multioutput)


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
    truth, errors, weight = _errors(y_true, y_pred, sample_weight)
    if len(truth) < 2:
        warn_undefined("R² is undefined for fewer than two rows.")
        return float("nan")
    unexplained = _mean_square(errors, weight)
    variance = _mean_square(np.subtract(truth, _mean(truth, weight), out=errors), weight)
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
