"""Paths: a learner's candidates, from the simplest to the most flexible, that share their work.

A learner names the parameter as `path_parameter`, says with `path_falls` whether its simplest
model has the largest value, and offers one or both of these generators. Each computes a step only
when asked for it, takes the `values` with the simplest first, and leaves the learner unfitted.

- `fit_path(X, y, sample_weight, values)` yields a fitted copy for each value.
- `predict_path(X, y, sample_weight, X_new, values)` yields a `Step` for each, where predicting
  shares work too.

Where a path is not always what `fit` would give, `path_matches_fit(n_rows)` says when it is.
"""

import functools
import inspect
import math
from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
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
    if offers(learner, "fit_path", parameter):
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
    if offers(learner, "predict_path", parameter):
        return learner.predict_path(X, y, weight, X_new, values)
    return (
        Step({parameter: value}, getattr(model, "predict_proba", model.predict)(X_new))
        for value, model in zip(
            values, fits_along(learner, parameter, X, y, weight, values), strict=True
        )
    )


def is_own(estimator: Any) -> bool:
    """Whether its class is Tenfold's, and not another library's or a user's subclass."""
    return type(estimator).__module__.startswith("tenfold.")


def offers(learner: Any, method: str, parameter: str) -> bool:
    """A user's subclass may fit in its own way, so it does not inherit a path."""
    written_for_it = hasattr(learner, method) if is_own(learner) else method in vars(type(learner))
    return written_for_it and getattr(learner, "path_parameter", None) == parameter


def runs_to_convergence(learner: Any) -> bool:
    """Whether `tol` and `max_iter` are as strict as by default, so the start does not matter."""
    cls: type = type(learner)
    defaults = _defaults(cls)
    return all(
        _limit(getattr(learner, name)) * sign >= _limit(defaults[name]) * sign
        for name, sign in (("tol", -1), ("max_iter", 1))
        if name in defaults and name != learner.path_parameter
    )


def was_cut_short(model: Any) -> bool:
    """Whether a model from a path used up `max_iter`, and so depends on where it started."""
    limit = _limit(getattr(model, "max_iter", None))
    if limit == math.inf or model.path_parameter == "max_iter":
        return False
    return bool(np.max(getattr(model, "n_iter_", 0)) >= limit)


@functools.cache
def _defaults(cls: type) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(cls).parameters.items()}


def _limit(value: Any) -> float:
    """None and -1 mean no limit."""
    return float(value) if isinstance(value, Real) and float(value) >= 0 else math.inf
