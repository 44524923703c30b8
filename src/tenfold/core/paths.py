"""Paths: a learner's candidates, from the simplest to the most flexible, that share their work.

A learner names the parameter as `path_parameter`, says with `path_falls` whether its simplest
model has the largest value, and offers one or both of these generators. Each computes a step only
when asked for it, takes the `values` with the simplest first, and leaves the learner unfitted.

- `fit_path(X, y, sample_weight, values)` yields a fitted copy for each value.
- `predict_path(X, y, sample_weight, X_new, values)` yields a `Step` for each, where predicting
  shares work too.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.base import clone

from tenfold.core.arrays import Array, Matrix


class Step(NamedTuple):
    """What `set_params(**params).fit(...)` would predict: probabilities, or else values."""

    params: dict[str, Any]
    predictions: Array


def fits_along(
    learner: Any, parameter: str, X: Matrix, y: Array, weight: Array | None, values: list[Any]
) -> Iterator[Any]:
    """A fitted copy for each value: by the learner's own path if it has one, or one by one."""
    if _offers(learner, "fit_path", parameter):
        return learner.fit_path(X, y, weight, values)
    weights = {} if weight is None else {"sample_weight": weight}
    return (clone(learner).set_params(**{parameter: v}).fit(X, y, **weights) for v in values)


def predictions_along(
    learner: Any,
    parameter: str,
    X: Matrix,
    y: Array,
    weight: Array | None,
    X_new: Matrix,
    values: list[Any],
) -> Iterator[Step]:
    if _offers(learner, "predict_path", parameter):
        return learner.predict_path(X, y, weight, X_new, values)
    return (
        Step({parameter: value}, getattr(model, "predict_proba", model.predict)(X_new))
        for value, model in zip(
            values, fits_along(learner, parameter, X, y, weight, values), strict=True
        )
    )


def _offers(learner: Any, method: str, parameter: str) -> bool:
    return hasattr(learner, method) and learner.path_parameter == parameter
