"""Class labels as codes 0, 1, ..., and class weights as row weights."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets

from tenfold.core.arrays import Array
from tenfold.core.checks import check_weights

_COUNTABLE_SPAN = 1 << 16


def encode_labels(labels: Array) -> tuple[Array, Array]:
    """The sorted distinct labels, and each entry's position among them."""
    if labels.dtype.kind in "iub" and labels.size:
        low, high = int(labels.min()), int(labels.max())
        if high - low < _COUNTABLE_SPAN and high < 2**63:
            offsets = np.subtract(labels, low, dtype=np.intp, casting="unsafe")
            present = np.bincount(offsets) > 0
            classes = (np.flatnonzero(present) + low).astype(labels.dtype)
            return classes, offsets if present.all() else (np.cumsum(present) - 1)[offsets]
    if labels.dtype.kind == "O":
        # Hashing Python objects is many times quicker than sorting them.
        items = labels.tolist()
        position = {label: code for code, label in enumerate(sorted(set(items)))}
        codes = np.fromiter(map(position.__getitem__, items), np.intp, len(items))
        return np.array(list(position), dtype=object), codes
    classes = np.unique(labels)
    return classes, np.searchsorted(classes, labels)


def encode_classes(y: Array) -> tuple[Array, Array]:
    """`encode_labels` for a classifier's target, which must not be continuous."""
    classes, codes = encode_labels(y)
    whole = y.dtype.kind == "f" and (classes == np.round(classes)).all()
    if not whole and y.dtype.kind not in "iubU":
        check_classification_targets(classes[:20] if y.dtype.kind == "O" else y)
    return classes, codes


def declared_classes(estimator: Any, classes: ArrayLike | None) -> Array:
    """The classes of `partial_fit`: listed in its first call, and the same in any later one."""
    earlier = vars(estimator).get("classes_")
    known = earlier if classes is None else encode_classes(np.ravel(classes))[0]
    if known is None:
        raise ValueError("classes must be passed on the first call to partial_fit.")
    if earlier is not None and not np.array_equal(known, earlier):
        raise ValueError(f"classes={known} is not the same as on the first call: {earlier}.")
    return known


def positions_of(labels: Array, classes: Array) -> Array:
    """Each label's position in `classes`, or -1."""
    distinct, codes = encode_labels(labels)
    position = {label: code for code, label in enumerate(classes.tolist())}
    return np.array([position.get(label, -1) for label in distinct.tolist()], np.intp)[codes]


def weigh_classes(
    class_weight: dict | str | None, classes: Array, codes: Array, weight: Array | None
) -> Array | None:
    """Row weights times class weights. "balanced" gives every class the same total."""
    if class_weight is None:
        return weight
    factors = class_factors(class_weight, classes, codes, weight)
    return factors[codes] if weight is None else check_weights(factors[codes] * weight, len(codes))


def class_factors(
    class_weight: dict | str | None, classes: Array, codes: Array, weight: Array | None
) -> Array:
    """Each class's weight."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, dict):
        known = classes.tolist()
        unweighted = [label for label in known if label not in class_weight]
        if unweighted and set(class_weight) - set(known):
            raise ValueError(f"The classes, {unweighted}, are not in class_weight")
        factors = np.array([class_weight.get(label, 1.0) for label in known], np.float64)
        if not (np.isfinite(factors) & (factors >= 0)).all() or not factors.any():
            raise ValueError("class_weight must be finite, not negative and not all zero.")
    else:
        totals = np.bincount(codes, weight, len(classes))
        factors = totals.sum() / len(classes) / np.where(totals > 0, totals, np.inf)
    return factors
