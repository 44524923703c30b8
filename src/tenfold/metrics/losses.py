"""Losses of a classifier's probabilities and margins."""

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core.checks import check_weights
from tenfold.metrics.inputs import as_scores, check_columns, columns_of


def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """The mean of -log(the probability given to the true class); without `normalize`, the sum.

    `y_proba` has a column for each sorted label, or is the probability of the greater of two.
    Probabilities are held one machine epsilon away from 0 and 1.
    """
    codes, n_classes = columns_of(y_true, labels)
    probabilities = as_scores(y_proba, "y_proba", len(codes))
    check_columns("y_proba", probabilities, n_classes)
    if probabilities.min() < 0 or probabilities.max() > 1:
        raise ValueError("y_proba must hold probabilities, from 0 to 1.")
    if probabilities.ndim == 1:
        given = np.abs(1.0 - codes - probabilities)
    else:
        given = probabilities[np.arange(len(codes)), codes].astype(np.float64, copy=False)
    epsilon = float(np.finfo(probabilities.dtype).eps)
    logs = np.log(np.clip(given, epsilon, 1 - epsilon, out=given), out=given)
    weight = check_weights(sample_weight, len(codes))
    if normalize:
        return -float(np.average(logs, weights=weight))
    return -float(logs.sum() if weight is None else (logs * weight).sum())


def hinge_loss(
    y_true: ArrayLike,
    pred_decision: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean of max(0, 1 - margin).

    With two classes the margin is the decision, negated for the lesser label. With more, it is the
    true class's decision less the greatest of the others (Crammer and Singer).
    """
    codes, n_classes = columns_of(y_true, labels)
    decisions = as_scores(pred_decision, "pred_decision", len(codes))
    check_columns("pred_decision", decisions, n_classes)
    if decisions.ndim == 1:
        margins = decisions * (2 * codes - 1)
    else:
        own = np.arange(len(codes)), codes
        others = decisions.copy()
        others[own] = -np.inf
        margins = decisions[own] - others.max(axis=1)
    weight = check_weights(sample_weight, len(codes))
    return float(np.average(np.maximum(1 - margins, 0), weights=weight))
