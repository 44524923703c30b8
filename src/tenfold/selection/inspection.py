"""What any fitted model makes of its columns: permutation_importance and partial_dependence."""

import itertools
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.utils import Bunch, indexable

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_weights, draw_seed
from tenfold.core.shards import take
from tenfold.core.stored import check_indices
from tenfold.core.wording import suggestion
from tenfold.native.threads import Spares
from tenfold.selection.folds import map_for, take_rows
from tenfold.selection.scorers import ONE_SCORING, scorers_for


class _Variants:
    """Copies of an array or a frame with some columns replaced. An array's copy is used again."""

    def __init__(self, X: Any) -> None:
        self.is_frame = hasattr(X, "columns")
        check_indices(X)
        self.X: Any = X if self.is_frame else X.toarray() if sparse.issparse(X) else np.asarray(X)
        # Writing into an array is far quicker than replacing a pandas frame's column.
        self._wraps = hasattr(X, "iloc") and set(X.dtypes) in ({np.dtype("f4")}, {np.dtype("f8")})
        self._values = X.to_numpy() if self._wraps else self.X
        if len(self.X.shape) != 2:
            raise ValueError(f"X must have rows and columns; its shape is {self.X.shape}.")
        self.make_room_for([])

    def make_room_for(self, grids: list[Array]) -> None:
        """An array of integers or text is widened if it could not hold these values."""
        values = self._values
        is_narrow = not self.is_frame and values.dtype.kind in "iubU"
        self._copies = Spares(
            lambda: values.astype(np.result_type(values, *grids) if is_narrow else values.dtype)
        )

    def column(self, index: int) -> Any:
        return getattr(self._values, "iloc", self._values)[:, index]

    def call(self, function: Any, columns: dict[int, Any]) -> Any:
        """`function` of X with these columns, each a series like the original or an array."""
        X: Any = self._values
        if hasattr(X, "iloc"):
            X = X.copy(deep=False)
            for index, column in columns.items():
                X.isetitem(index, getattr(column, "array", column))
            return function(X)
        if self.is_frame and not self._wraps:
            return function(
                X.with_columns(**{X.columns[i]: column for i, column in columns.items()})
            )
        copy = self._copies.take()
        for index, column in columns.items():
            copy[:, index] = column
        frame = self.X
        result = function(
            type(frame)(copy, frame.index, frame.columns, copy=False) if self._wraps else copy
        )
        copy[:, list(columns)] = X[:, list(columns)]
        self._copies.give_back(copy)
        return result


def permutation_importance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    n_jobs: int | None = None,
    random_state: Any = None,
    sample_weight: Any = None,
    max_samples: float = 1.0,
) -> Any:
    """How far the score falls when each column is shuffled among the rows.

    `scoring` is as in `cross_validate`, and `max_samples` is the number or the share of the rows to
    use. Returns `importances` of shape (n_features, n_repeats), `importances_mean` and
    `importances_std`; or, for several scorers, a dict of those.
    """
    params.integer(1).check("n_repeats", n_repeats, "permutation_importance")
    (params.integer(1) | params.SHARE).check("max_samples", max_samples, "permutation_importance")
    check_indices(X)
    X, y = indexable(X, y)
    rng, n_rows = np.random.default_rng(draw_seed(random_state)), np.shape(X)[0]
    weight = check_weights(sample_weight, n_rows)
    size = max_samples if isinstance(max_samples, Integral) else max(1, int(max_samples * n_rows))
    if size < n_rows:
        rows = np.sort(rng.permutation(n_rows)[: int(size)])
        X, y, weight, n_rows = take_rows(X, rows), take_rows(y, rows), take(weight, rows), len(rows)
    variants, scorers = _Variants(X), scorers_for(scoring)
    weights = {} if weight is None else {"sample_weight": weight}
    shuffles = [rng.permutation(n_rows) for _ in range(n_repeats)]

    def named_scores(table: Any) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, scorer in scorers.items():
            score = scorer(estimator, table, y, **weights)
            found |= score if isinstance(score, dict) else {name: score}
        return found

    def scores(table: Any) -> list[float]:
        return list(named_scores(table).values())

    def shuffled_scores(index: int) -> list[list[float]]:
        column = variants.column(index)
        column = column.copy() if isinstance(column, np.ndarray) else column
        return [variants.call(scores, {index: take_rows(column, rows)}) for rows in shuffles]

    shape, before = variants.X.shape, named_scores(variants.X)
    falls = np.array(list(before.values())) - np.array(
        map_for(estimator, n_jobs, shuffled_scores, range(shape[1]), shape)
    )
    results = {
        name: Bunch(
            importances=fall, importances_mean=fall.mean(axis=1), importances_std=fall.std(axis=1)
        )
        for name, fall in zip(before, falls.transpose(2, 0, 1), strict=True)
    }
    is_single = ONE_SCORING.allows(scoring) and list(results) == ["score"]
    return results["score"] if is_single else results


def partial_dependence(
    estimator: Any,
    X: Any,
    features: Any,
    *,
    sample_weight: Any = None,
    categorical_features: Any = None,
    feature_names: Sequence[str] | None = None,
    response_method: str = "auto",
    percentiles: tuple[float, float] = (0.05, 0.95),
    grid_resolution: int = 100,
    custom_values: dict[Any, Any] | None = None,
    method: str = "auto",
    kind: str = "average",
) -> Bunch:
    """The mean prediction when `features` are set, in every row, to each point of a grid.

    A feature is a name or a position. Its grid is its `custom_values`; or its distinct values, if
    it is not a number, is among `categorical_features`, or has fewer than `grid_resolution`; or
    else even steps between its `percentiles`. A classifier gives probabilities, of `classes_[1]`
    alone if there are two. `method` is a hint: the rows are always predicted.

    Returns `grid_values`, and by `kind` the "average" of shape (outputs, *grid), the "individual"
    curves of shape (outputs, rows, *grid), or "both".
    """
    for name, value, rule in (
        ("kind", kind, params.one_of("average", "individual", "both")),
        ("method", method, params.one_of("auto", "brute", "recursion")),
        (
            "response_method",
            response_method,
            params.one_of("auto", "predict_proba", "decision_function"),
        ),
        ("grid_resolution", grid_resolution, params.integer(2)),
        (
            "percentiles",
            percentiles,
            params.Rule(lambda p: 0 <= p[0] < p[1] <= 1, "two rising shares"),
        ),
    ):
        rule.check(name, value, "partial_dependence")
    variants = _Variants(X)
    n_rows, n_columns = variants.X.shape
    names = list(getattr(X, "columns", ()) if feature_names is None else feature_names)
    chosen = _positions(features, names, n_columns)
    categorical = _positions(
        [] if categorical_features is None else categorical_features, names, n_columns
    )
    custom = {
        _positions(key, names, n_columns)[0]: values
        for key, values in (custom_values or {}).items()
    }
    grids = [
        np.asarray(custom[i])
        if i in custom
        else _grid(variants.column(i), i in categorical, percentiles, grid_resolution)
        for i in chosen
    ]
    variants.make_room_for(grids)
    methods = (
        [response_method]
        if response_method != "auto"
        else ["predict_proba", "decision_function"]
        if hasattr(estimator, "classes_")
        else ["predict"]
    )
    respond = getattr(
        estimator, next((name for name in methods if hasattr(estimator, name)), methods[0])
    )
    weight = check_weights(sample_weight, n_rows)

    def at(point: tuple[Any, ...]) -> tuple[Array, Array | None]:
        columns = {
            i: _filled(variants.column(i), value) for i, value in zip(chosen, point, strict=True)
        }
        responses = np.asarray(variants.call(respond, columns)).reshape(n_rows, -1).T
        responses = (
            responses[1:] if len(responses) == 2 and hasattr(estimator, "classes_") else responses
        )
        return np.average(
            responses, axis=1, weights=weight
        ), None if kind == "average" else responses

    curves = zip(
        *map_for(estimator, None, at, list(itertools.product(*grids)), variants.X.shape),
        strict=True,
    )
    result = Bunch(grid_values=grids)
    for name, parts in zip(("average", "individual"), curves, strict=True):
        if kind in (name, "both"):
            result[name] = np.stack(parts, axis=-1).reshape(*parts[0].shape, *map(len, grids))
    return result


def _positions(features: Any, names: list[Any], n_columns: int) -> list[int]:
    if np.asarray(features).dtype == bool:
        return np.flatnonzero(features).tolist()
    positions = []
    for feature in np.asarray(features, object).ravel():
        if isinstance(feature, str) and feature not in names:
            raise ValueError(f"X has no column {feature!r}. {suggestion(feature, map(str, names))}")
        positions.append(names.index(feature) if isinstance(feature, str) else int(feature))
        if not 0 <= positions[-1] < n_columns:
            raise ValueError(
                f"A feature's position must be from 0 to {n_columns - 1}; got {feature}."
            )
    return positions


def _grid(
    column: Any, is_categorical: bool, percentiles: tuple[float, float], resolution: int
) -> Array:
    values = np.asarray(column)
    values = values[
        np.array([value is not None and value == value for value in values.tolist()])
        if values.dtype == object
        else values == values
    ]
    distinct = np.unique(values)
    has_labels = (
        is_categorical or values.dtype.kind not in "fiu" or "categor" in str(column.dtype).lower()
    )
    if has_labels or len(distinct) < resolution:
        return distinct
    low, high = stats.mstats.mquantiles(values, percentiles)
    return np.linspace(low, high, resolution)


def _filled(column: Any, value: Any) -> Any:
    """A column of one value. A frame's column keeps its type if it holds that value."""
    found = np.flatnonzero(np.asarray(column) == value)
    if len(found) and not isinstance(column, np.ndarray):
        return take_rows(column, np.full(len(column), found[0]))
    return np.full(len(column), value)
