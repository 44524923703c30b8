"""Paths: a learner's candidates, from the simplest to the most flexible, that share their work."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

from tenfold.core.arrays import Array, Matrix


class Step(NamedTuple):
    """What `set_params(**params).fit(...)` would predict: probabilities, or else values."""

    params: dict[str, Any]
    predictions: Array


@runtime_checkable
class HasPath(Protocol):
    def path(
        self, X: Matrix, y: Array, sample_weight: Array | None, X_new: Matrix, values: list[Any]
    ) -> Iterator[Step]:
        """Learn from X and y, and predict X_new, at each of the path parameter's `values`.

        Each step is computed only when it is asked for, and the estimator is left unfitted.
        """
