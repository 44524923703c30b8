"""How much each column, taken alone, says about the target."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_target
from tenfold.core.finite import check_finite
from tenfold.core.labels import encode_labels
from tenfold.core.shards import row_ranges
from tenfold.core.stored import canonical
from tenfold.core.warning import warn
from tenfold.core.wording import listing
from tenfold.native.threads import parallel_map, thread_limit
from tenfold.selection.column_information import ColumnInformation
from tenfold.selection.group_sums import group_sums

# A difference of two sums that is below this share of them is rounding.
_ROUNDING = 1e-13
# A tail probability takes about as long as reading this many cells.
_TAIL_CELLS = 256
_INFORMATION_RULES = {
    "discrete_features": params.one_of("auto") | params.FLAG | params.ARRAY,
    "n_neighbors": params.integer(1),
    "copy": params.FLAG,
    "random_state": params.SEED,
    "n_jobs": params.N_JOBS,
}


class ScoreFunction(BaseEstimator):
    """Stands in for an estimator in the checks of X and y."""


def f_classif(X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Each column's F statistic in a one-way analysis of variance, and its p-value.

    F = (scatter between the k classes / (k - 1)) / (scatter within them / (n - k)).
    It is NaN for a constant column, with a warning.
    """
    matrix, target = _checked(X, y, numeric=False)
    codes, n_rows = encode_labels(target)[1], len(target)
    sizes = np.bincount(codes)
    sums = group_sums(matrix, codes, len(sizes), np.ones(n_rows), shifted=True)
    mean = sums.total / n_rows
    scatter = _above_rounding(sums.squares - mean * sums.total, sums.squares)
    between = np.einsum("k,kj->j", sizes, (sums.groups / sizes[:, None] - mean) ** 2)
    between[scatter == 0] = 0
    within = _above_rounding(scatter - between, sums.squares)
    if not scatter.all():
        constant = listing(np.flatnonzero(scatter == 0).tolist())
        warn(f"Features {constant} are constant.")
    return _f_test(between, len(sizes) - 1, within, n_rows - len(sizes))


def f_regression(
    X: ArrayLike, y: ArrayLike, *, center: bool = True, force_finite: bool = True
) -> tuple[Array, Array]:
    """Each column's F statistic as the only predictor of y, and its p-value.

    F = (n - 2) r² / (1 - r²), where r is the correlation. Without `center` the line goes through
    the origin, and n - 1 replaces n - 2. With `force_finite`, a constant scores 0 and not NaN,
    and a perfect fit the largest float and not infinity.
    """
    params.FLAG.check("center", center, "f_regression")
    params.FLAG.check("force_finite", force_finite, "f_regression")
    matrix, target = _checked(X, y, numeric=True)
    n_rows = len(target)
    if center:
        target -= target[0]
        target -= target.mean()
    sums = group_sums(matrix, np.zeros(n_rows, np.intp), 1, target, shifted=center)
    scatter = _above_rounding(sums.squares - center * sums.total**2 / n_rows, sums.squares)
    with np.errstate(divide="ignore", invalid="ignore"):
        norms = np.sqrt(scatter) * np.sqrt((target**2).sum())
        explained = np.where(norms > 0, sums.groups[0] / norms, np.nan) ** 2
    f, p = _f_test(explained, 1, _above_rounding(1 - explained, 1), n_rows - 1 - center)
    return (np.nan_to_num(f), np.nan_to_num(p, nan=1)) if force_finite else (f, p)


def mutual_info_classif(
    X: ArrayLike,
    y: ArrayLike,
    *,
    discrete_features: str | bool | ArrayLike = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Array:
    """The mutual information between each column and the class, in nats. It sees any dependence.

    Discrete columns are counted. For the rest it is estimated from the distances between
    neighbours, and an estimate below 0 is given as 0.

    Parameters
    ----------
    discrete_features : "auto", bool, a mask or column numbers, default="auto"
        "auto" takes sparse X as discrete, which it must be, and dense X as continuous.
    n_neighbors : int, default=3
        More give a steadier but more biased estimate.
    copy : bool, default=True
        A hint; the input is never changed.
    random_state : int, RandomState or None
        For the tiny noise that breaks ties.
    n_jobs : int or None, default=None
        None uses every core.
    """
    options = discrete_features, n_neighbors, copy, random_state, n_jobs
    return _mutual_information(X, y, "mutual_info_classif", *options)


def mutual_info_regression(
    X: ArrayLike,
    y: ArrayLike,
    *,
    discrete_features: str | bool | ArrayLike = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Array:
    """`mutual_info_classif` for a continuous target."""
    options = discrete_features, n_neighbors, copy, random_state, n_jobs
    return _mutual_information(X, y, "mutual_info_regression", *options)


def _checked(X: Matrix, y: ArrayLike, *, numeric: bool) -> tuple[Matrix, Array]:
    """X as an array, or as CSR or CSC without repeated entries, and y."""
    owner, by_columns = ScoreFunction(), sparse.issparse(X) and X.format == "csc"
    matrix = check_features(owner, X.T if by_columns else X, reset=True, sparse=True)
    if sparse.issparse(matrix):
        matrix = canonical(matrix).T if by_columns else canonical(matrix)
    return matrix, check_target(owner, y, matrix.shape[0], numeric=numeric)


def _above_rounding(difference: Array, size: Array | float) -> Array:
    return np.where(difference <= _ROUNDING * size, 0, difference)


def _f_test(explained: Array, n_fitted: int, left: Array, n_free: int) -> tuple[Array, Array]:
    with np.errstate(divide="ignore", invalid="ignore"):
        f = (explained / n_fitted) / (left / n_free)
    tails = parallel_map(
        lambda span: special.fdtrc(n_fitted, n_free, f[slice(*span)]),
        row_ranges(len(f), _TAIL_CELLS),
    )
    return f, np.concatenate(tails)


def _mutual_information(X: ArrayLike, y: ArrayLike, name: str, *options: Any) -> Array:
    for (option, rule), value in zip(_INFORMATION_RULES.items(), options, strict=True):
        rule.check(option, value, name)
    discrete_features, k, _, random_state, n_jobs = options
    numeric = name == "mutual_info_regression"
    matrix, target = _checked(X, y, numeric=numeric)
    check_finite(matrix)
    is_discrete = _discrete_mask(discrete_features, matrix)
    if numeric and k >= len(target) and not is_discrete.all():
        raise ValueError(f"n_neighbors must be below n_samples = {len(target)}; got {k}.")
    if not isinstance(matrix, np.ndarray):
        matrix = matrix.tocsc(copy=True)
        matrix.eliminate_zeros()
    columns = ColumnInformation(matrix, is_discrete, int(k), check_random_state(random_state))
    with thread_limit(n_jobs):
        scores = columns.about_values(target) if numeric else columns.about_classes(target)
    return np.maximum(scores, 0)


def _discrete_mask(discrete_features: Any, X: Matrix) -> Array:
    dense, mask = isinstance(X, np.ndarray), np.zeros(X.shape[1], bool)
    if np.ndim(discrete_features) == 0:
        mask[:] = not dense if discrete_features == "auto" else discrete_features
    elif len(discrete_features):
        try:
            mask[np.asarray(discrete_features)] = True
        except IndexError:
            raise ValueError(
                f"discrete_features must be a mask of {len(mask)} columns, or their numbers."
            ) from None
    if not dense and not mask.all():
        raise ValueError("Sparse X can't have continuous features. Pass X.toarray() for those.")
    return mask
