"""Checks on the arrays that an estimator is given.

Plain arrays take a shortcut; everything else, and every error, goes through scikit-learn. Values
of X are not scanned here: a solver notices NaN in its first pass and calls `refuse_non_finite`.
"""

import functools
import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, csr_matrix
from sklearn.exceptions import NotFittedError
from sklearn.utils import assert_all_finite, check_array, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.errors import InputError
from tenfold.core.shards import Partitioned
from tenfold.core.stored import check_indices

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_SCALARS = (float, np.float32)
_CSR = (csr_array, csr_matrix)


def check_features(estimator: Any, X: Any, *, reset: bool, sparse: bool = False) -> Matrix:
    """X as float32 or float64: CSR, or a read-only array in C or Fortran order.

    With `reset`, the estimator remembers the columns; without, X must have the same ones.
    """
    state = estimator.__dict__
    if not reset and "n_features_in_" not in state:
        raise NotFittedError(
            f"This {type(estimator).__name__} instance is not fitted yet. Call 'fit' first."
        )
    if (
        (type(X) is np.ndarray or (sparse and type(X) in _CSR))
        and X.ndim == 2
        and all(shape := X.shape)
        and X.dtype in _FLOATS
        and "feature_names_in_" not in state
        and (reset or shape[1] == state["n_features_in_"])
    ):
        state["n_features_in_"] = shape[1]
    elif isinstance(X, Partitioned):
        # `remote.collections` has compared the columns' names, and checked each block.
        state["n_features_in_"] = X.shape[1]
        return X
    elif (values := _frame_values(estimator, X)) is not None:
        check_columns(estimator, X, reset=reset)
        X = values
    else:
        check_indices(X)
        X = validate_data(
            estimator,
            X,
            reset=reset,
            accept_sparse="csr" if sparse else False,
            dtype=list(_FLOATS),
            ensure_all_finite=False,
        )
    if isinstance(X, np.ndarray):
        return read_only(X)
    check_indices(X)
    return X


def check_columns(estimator: Any, frame: Any, *, reset: bool) -> None:
    """Remember a data frame's column names, or compare them with those remembered."""
    columns, known = getattr(frame, "columns", []), vars(estimator).get("feature_names_in_")
    names = columns.tolist() if hasattr(columns, "tolist") else list(columns)
    if reset and set(map(type, names)) == {str} and len(set(names)) == len(names):
        estimator.feature_names_in_, estimator.n_features_in_ = np.array(names, object), len(names)
    elif reset or known is None or names != known.tolist():
        validate_data(estimator, frame, reset=reset, skip_check_array=True)


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def refuse_dask(estimator: Any, X: Any) -> None:
    """Converting it would bring the whole table into this process."""
    if is_dask(X):
        raise InputError(
            f"{type(estimator).__name__} cannot work on a Dask array or frame, as it needs its "
            "rows in one process. Call .compute() on as many rows as fit in memory, or use "
            "boosting, a linear model, naive Bayes, KMeans, PCA or a scaler."
        )


def _frame_values(estimator: Any, X: Any) -> Array | None:
    """The values of a data frame that holds only plain numbers."""
    refuse_dask(estimator, X)
    if not (hasattr(X, "columns") and hasattr(X, "to_numpy")):
        return None
    values = X.to_numpy()
    if values.dtype.kind not in "fiub" or not values.size:
        return None
    return values if values.dtype in _FLOATS else values.astype(np.float64)


def refuse_non_finite(X: Matrix, result: ArrayLike, *, allow_nan: bool = False) -> None:
    """Raise if `result`, which was computed from all of X, shows that X holds NaN or infinity."""
    if not (math.isfinite(result) if isinstance(result, _SCALARS) else np.isfinite(result).all()):
        check = functools.partial(assert_all_finite, allow_nan=allow_nan, input_name="X")
        X.blocks.map(check) if isinstance(X, Partitioned) else check(X)


def check_target(
    estimator: Any, y: Any, n_rows: int, *, numeric: bool, multi_output: bool = False
) -> Array:
    """y with one entry for each row; if `numeric`, as a float64 copy."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    plain = y.to_numpy() if hasattr(y, "to_numpy") else y
    if type(plain) is np.ndarray and plain.ndim == 1 and plain.dtype.kind in "fiub":
        y = plain
    else:
        dtype = np.float64 if numeric else None
        y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
        y = y if multi_output else column_or_1d(y, warn=True)
    if len(y) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: [{n_rows}, {len(y)}]"
        )
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        assert_all_finite(y, input_name="y")
    return np.array(y, dtype=np.float64) if numeric else y


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
    """Row weights as a float64 copy: finite, not negative, and not all zero."""
    if sample_weight is None:
        return None
    weight = np.asarray(sample_weight).astype(np.float64)
    if weight.ndim == 0:
        weight = np.full(n_rows, weight)
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight.shape == {weight.shape}, expected {(n_rows,)}.")
    unusable = ~np.isfinite(weight) | (weight < 0)
    if unusable.any():
        row = unusable.argmax()
        raise ValueError(
            f"sample_weight must be finite and not negative; row {row} has {weight[row]}."
        )
    if not weight.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weight


def draw_seed(random_state: Any) -> int:
    """One number from a `random_state` parameter, from which all of a fit's draws follow."""
    if isinstance(random_state, Integral):
        return int(np.random.SeedSequence(int(random_state)).generate_state(1, np.uint64)[0]) >> 2
    return int(check_random_state(random_state).randint(2**62, dtype=np.int64))


def check_fitted(estimator: Any, attribute: str) -> None:
    if attribute not in estimator.__dict__:
        check_is_fitted(estimator, attribute)
