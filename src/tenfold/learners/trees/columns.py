"""A tree model's input as one float matrix, with categories as codes and unknown ones as NaN."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from tenfold.core import params
from tenfold.core.arrays import Array, read_only
from tenfold.core.checks import check_columns, check_features, check_fitted, refuse_dask
from tenfold.core.stored import check_indices
from tenfold.core.wording import suggestion

_MOST_FILLED_CELLS = 1 << 28
# These would convert, but a time as a count of whichever unit its column happens to have.
_NOT_NUMBERS = ("date", "time", "duration", "complex")
CATEGORICAL_FEATURES = params.one_of(None, "from_dtype") | params.ARRAY


def distinct_values(X: Any, indices: list[int]) -> list[Array]:
    """The sorted values of each of these columns, without blanks."""
    return [_distinct(_column(X, index)) for index in indices]


def learn_columns(
    estimator: Any,
    X: Any,
    most_categories: int,
    distinct: Callable[[Any, list[int]], list[Array]] = distinct_values,
) -> Array:
    """Set `is_categorical_` and `categories_` from `categorical_features`, and encode X."""
    refuse_dask(estimator, X)
    X, is_frame = _filled_in(estimator, X), hasattr(X, "columns")
    if is_frame:
        check_columns(estimator, X, reset=True)
    elif not isinstance(estimator.categorical_features, str | None):
        X = _as_table(estimator, X, reset=True)
    mask = _categorical_mask(estimator, X) if is_frame or isinstance(X, np.ndarray) else None
    estimator.is_categorical_ = mask
    estimator.categories_ = []
    if mask is None:
        return check_features(estimator, X, reset=True)
    if not len(X):
        raise ValueError("X has no rows to learn from.")
    indices = np.flatnonzero(mask).tolist()
    for index, categories in zip(indices, distinct(X, indices), strict=True):
        if len(categories) > most_categories:
            raise ValueError(
                f"Categorical feature {_name(X, index)!r} has {len(categories):,} categories, and "
                f"at most {most_categories} are allowed. Merge the rare ones, or encode it by its "
                "target."
            )
        estimator.categories_.append(categories)
    return _encode(estimator, X)


def encode_columns(estimator: Any, X: Any) -> Array:
    check_fitted(estimator, "is_categorical_")
    if type(X) is not np.ndarray:
        refuse_dask(estimator, X)
        X = _filled_in(estimator, X)
    if estimator.is_categorical_ is None:
        return check_features(estimator, X, reset=False)
    if hasattr(X, "columns"):
        check_columns(estimator, X, reset=False)
        return _encode(estimator, X)
    return _encode(estimator, _as_table(estimator, X, reset=False))


def category_counts(estimator: Any) -> Array:
    """The number of categories of each feature; 0 for a numeric one."""
    counts = np.zeros(estimator.n_features_in_, np.int64)
    if estimator.is_categorical_ is not None:
        counts[estimator.is_categorical_] = [max(len(c), 1) for c in estimator.categories_]
    return counts


def _filled_in(estimator: Any, X: Any) -> Any:
    if not (sparse.issparse(X) and get_tags(estimator).input_tags.sparse):
        return X
    if math.prod(X.shape) > _MOST_FILLED_CELLS:
        raise ValueError(
            f"Trees work on dense data, and this sparse X has {math.prod(X.shape):,} cells, more "
            f"than the {_MOST_FILLED_CELLS:,} that they fill in. Keep fewer columns, or use a "
            "linear model."
        )
    check_indices(X)
    return X.toarray()


def _as_table(estimator: Any, X: Any, *, reset: bool) -> Array:
    """An array of numbers, or one of objects, which may have text in its categorical columns."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "OU" and X.ndim == 2:
        check_columns(estimator, X, reset=reset)
        return X
    return check_features(estimator, X, reset=reset)


def _categorical_mask(estimator: Any, X: Any) -> Array | None:
    chosen = estimator.categorical_features
    if chosen is None or isinstance(chosen, str):
        dtypes = getattr(X, "dtypes", ()) if chosen else ()
        mask = np.array([str(t).lower().startswith(("categor", "enum")) for t in dtypes], bool)
        return mask if mask.any() else None
    chosen, mask = np.asarray(chosen), np.zeros(X.shape[1], bool)
    if chosen.dtype.kind in "OU":
        names = list(getattr(X, "columns", ()))
        for name in chosen.tolist():
            if name not in names:
                hint = suggestion(name, map(str, names)) if names else "X has no column names."
                raise ValueError(f"categorical_features names {name!r}, which X lacks. {hint}")
            mask[names.index(name)] = True
    elif chosen.dtype.kind == "b" and chosen.shape == mask.shape:
        mask = chosen.copy()
    elif chosen.dtype.kind in "iu" and ((chosen >= 0) & (chosen < len(mask))).all():
        mask[chosen] = True
    elif chosen.size:
        raise ValueError(
            f"categorical_features must be names, positions from 0 to {len(mask) - 1}, "
            f"or {len(mask)} booleans; got {estimator.categorical_features!r}."
        )
    return mask if mask.any() else None


def _column(X: Any, index: int) -> Any:
    return X.iloc[:, index] if hasattr(X, "iloc") else X[:, index]


def _name(X: Any, index: int) -> Any:
    return X.columns[index] if hasattr(X, "columns") else index


def _numbers(X: Any, index: int) -> Array:
    column = _column(X, index)
    if not str(column.dtype).lower().startswith(_NOT_NUMBERS):
        with contextlib.suppress(TypeError, ValueError):
            return np.asarray(column, np.float64)
    raise ValueError(
        f"Feature {_name(X, index)!r} does not hold numbers; its type is {column.dtype}. Convert "
        "it, with NaN for blanks, or name it in categorical_features."
    )


def _distinct(column: Any) -> Array:
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        values = np.unique(column)
        return values[values == values].astype(np.float64)
    if isinstance(column, np.ndarray):
        found = {value for value in column.tolist() if value is not None and value == value}
    else:
        known = column.dropna() if hasattr(column, "dropna") else column.drop_nulls()
        found = {value for value in known.unique() if value == value}
    return np.array(sorted(found))


def _encode(estimator: Any, X: Any) -> Array:
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        matrix, numeric = X.copy(order="K"), []
    else:
        matrix, numeric = (
            np.empty(X.shape, order="F"),
            np.flatnonzero(~estimator.is_categorical_).tolist(),
        )
    for index in numeric:
        matrix[:, index] = _numbers(X, index)
    categorical = np.flatnonzero(estimator.is_categorical_).tolist()
    for index, categories in zip(categorical, estimator.categories_, strict=True):
        matrix[:, index] = _codes(_column(X, index), categories)
    return read_only(matrix)


def _codes(column: Any, categories: Array) -> Array:
    if isinstance(column, np.ndarray) and column.dtype.kind == categories.dtype.kind == "f":
        # Most often the categories are 0, 1, 2, ... and the values are their own codes.
        if np.array_equal(categories, np.arange(len(categories))):
            is_known = (column >= 0) & (column < len(categories)) & (column == np.floor(column))
            return np.where(is_known, column, np.nan)
        places = np.searchsorted(categories, column)
        return np.where(np.append(categories, np.nan)[places] == column, places, np.nan)
    code_of = {value: code for code, value in enumerate(categories.tolist())}
    if hasattr(column, "factorize"):
        positions, values = column.factorize()
        return np.array([*(code_of.get(value, np.nan) for value in values), np.nan])[positions]
    if hasattr(column, "replace_strict"):
        values = column.unique().drop_nulls()
        codes = [float(code_of.get(value, np.nan)) for value in values]
        return column.replace_strict(values, codes, default=np.nan, return_dtype=float).to_numpy()
    return np.array([code_of.get(value, np.nan) for value in column.tolist()])
