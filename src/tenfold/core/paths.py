"""Paths: a learner's candidates, from the simplest to the most flexible, that share their work.

A learner offers one as a method, `path(X, y, sample_weight, X_new, values)`, that yields a `Step`
for each of its path parameter's `values`. It computes a step only when asked for it, and leaves
the learner unfitted.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.base import clone

from tenfold.core.arrays import Array, Matrix


class Step(NamedTuple):
    """What `set_params(**params).fit(...)` would predict: probabilities, or else values."""

    params: dict[str, Any]
    predictions: Array


def separate_fits(
    learner: Any,
    parameter: str,
    X: Matrix,
    y: Array,
    weight: Array | None,
    X_new: Matrix,
    values: list[Any],
) -> Iterator[Step]:
    """The path of a learner that has none of its own."""

    def step(params: dict[str, Any]) -> Step:
        model = clone(learner).set_params(**params).fit(X, y, weight)
        return Step(params, getattr(model, "predict_proba", model.predict)(X_new))

    return (step({parameter: value}) for value in values)
