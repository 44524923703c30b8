"""Checks on what a metric is given."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning

from tenfold.core.arrays import Array
from tenfold.core.labels import encode_labels, positions_of
from tenfold.core.warning import warn
from tenfold.core.wording import listing


def as_labels(values: ArrayLike, name: str) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them."""
    labels = np.asarray(values)
    labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
    if labels.ndim != 1 or not labels.size:
        raise ValueError(f"{name} must hold one label for each row; its shape is {labels.shape}.")
    try:
        classes, codes = encode_labels(labels)
    except TypeError:
        raise ValueError(f"{name} holds blanks, or labels of different types.") from None
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == np.round(classes))).all()
    ):
        raise ValueError(f"{name} must hold class labels, but has continuous values or NaN.")
    return classes, codes


def as_scores(values: ArrayLike, name: str, n_rows: int | None = None) -> Array:
    """Finite floats: one for each row, or a row of them. A single column counts as the former."""
    scores = np.asarray(values)
    scores = scores if scores.dtype in (np.float32, np.float64) else scores.astype(np.float64)
    scores = scores[:, 0] if scores.ndim == 2 and scores.shape[1] == 1 else scores
    if scores.ndim not in (1, 2) or not scores.size:
        raise ValueError(f"{name} must have one or two dimensions; its shape is {scores.shape}.")
    if n_rows is not None:
        check_length(name, len(scores), n_rows)
    if not np.isfinite(scores).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return scores


def check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise ValueError(f"y_true has {n_rows:,} rows, but {name} has {length:,}.")


def columns_of(y_true: ArrayLike, labels: ArrayLike | None) -> tuple[Array, int]:
    """Each row's column in a matrix of scores for the sorted `labels`, and the number of those."""
    classes, codes = as_labels(y_true, "y_true")
    if labels is None:
        return codes, len(classes)
    known = np.unique(np.asarray(labels))
    positions = positions_of(classes, known)
    if (positions < 0).any():
        raise ValueError(f"y_true holds {listing(classes[positions < 0])}, which labels lacks.")
    return positions[codes], len(known)


def check_columns(name: str, scores: Array, n_classes: int) -> None:
    width = 2 if scores.ndim == 1 else scores.shape[1]
    if width != n_classes:
        raise ValueError(
            f"{name} is for {width} classes, but there are {n_classes}. "
            "If y_true lacks some, list them all in `labels`."
        )


def warn_undefined(message: str) -> None:
    warn(message, UndefinedMetricWarning)
