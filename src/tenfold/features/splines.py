"""Spline bases for each column, with which a linear model fits smooth curves."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.interpolate import BSpline
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix, read_only
from tenfold.core.checks import check_features, check_fitted, check_weights
from tenfold.core.finite import check_finite
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import row_ranges
from tenfold.features import expansion, spline_bases
from tenfold.features.knots import (
    extended,
    natural_end_shares,
    quantile_knots,
    uniform_knots,
    without_ties,
)
from tenfold.native.threads import parallel_map

_WAY_OUT = "Use fewer knots or columns, or set sparse_output=True."
_BEYOND = {
    "error": spline_bases.CONSTANT,
    "constant": spline_bases.CONSTANT,
    "linear": spline_bases.LINEAR,
    "continue": spline_bases.CONTINUE,
    "periodic": spline_bases.PERIODIC,
}


class SplineTransformer(TransformerMixin, BaseEstimator):
    """Each column becomes a basis of the piecewise polynomials that join smoothly at its knots.

    The order is M = degree + 1. `n_knots` counts the two boundary knots too, so there are
    K = n_knots - 2 interior ones, ξ₁ … ξ_K. For order M and K knots, pass `degree=M - 1` and
    `n_knots=K + 2`. A result that would not fit in memory is refused beforehand, with its size.

    Parameters
    ----------
    n_knots : int, default=5
    degree : int, default=3
    knots : "uniform", "quantile" or array of shape (n_knots, n_features), default="uniform"
        An array includes the boundary knots, and overrules `n_knots`.
    extrapolation : "error", "constant", "linear", "continue" or "periodic", default="constant"
        What every basis does beyond the boundary knots. "continue" follows its formula.
        "periodic" is for B-splines, and leaves n_knots - 1 of them.
    include_bias : bool, default=True
        If False, one function fewer for each column, so that the rest do not span the constant.
    order : "C" or "F", default="C"
        The memory layout of a dense result.
    handle_missing : "error" or "zeros", default="error"
    sparse_output : bool, default=False
    basis : "bspline", "natural" or "truncated_power", default="bspline"
        - "bspline": M + K functions that add up to 1, of which at most M are not zero anywhere.
          Where the last two quantile knots tie, all are 0 from there on, as in scikit-learn.
        - "truncated_power": the M + K functions 1, x, …, x^(M-1) and (x - ξₖ)₊^(M-1). They span
          the same curves, but are badly conditioned.
        - "natural": the splines that go on smoothly as straight lines beyond the boundary knots
          (as they do with `extrapolation="linear"`), because derivatives 2 to degree - 1 vanish
          there. A cubic has `n_knots` functions, which add up to 1; each degree more has one fewer.

    Attributes
    ----------
    knots_ : array of shape (n_knots, n_features)
    n_features_out_ : int
    bsplines_ : a SciPy `BSpline` for each column; not for the truncated-power basis
    """

    _rules: ClassVar = {
        "n_knots": params.integer(2),
        "degree": params.integer(0),
        "knots": params.one_of("uniform", "quantile")
        | params.Rule(lambda x: np.ndim(x) == 2, "an array of shape (n_knots, n_features)"),
        "extrapolation": params.one_of(*_BEYOND),
        "include_bias": params.FLAG,
        "order": params.one_of("C", "F"),
        "handle_missing": params.one_of("error", "zeros"),
        "sparse_output": params.FLAG,
        "basis": params.one_of("bspline", "natural", "truncated_power"),
    }

    def __init__(
        self,
        n_knots: int = 5,
        degree: int = 3,
        *,
        knots: str | ArrayLike = "uniform",
        extrapolation: str = "constant",
        include_bias: bool = True,
        order: str = "C",
        handle_missing: str = "error",
        sparse_output: bool = False,
        basis: str = "bspline",
    ) -> None:
        self.n_knots = n_knots
        self.degree = degree
        self.knots = knots
        self.extrapolation = extrapolation
        self.include_bias = include_bias
        self.order = order
        self.handle_missing = handle_missing
        self.sparse_output = sparse_output
        self.basis = basis

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Place the knots. Rows of weight 0 do not count."""
        params.check_params(self, self._rules)
        matrix = self._checked(X, reset=True)
        if len(matrix) < 2:
            raise ValueError("SplineTransformer needs at least 2 rows; got 1 sample.")
        knots = self._place_knots(matrix, check_weights(sample_weight, len(matrix)))
        n_functions = self._count_functions(len(knots))
        self.knots_ = knots
        if self.basis == "natural":
            self._end_shares = natural_end_shares(knots, int(self.degree))
        self.n_features_out_ = matrix.shape[1] * (n_functions - (not self.include_bias))
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """The first column's functions, then the second's, and so on, in X's precision."""
        matrix, shares = self._checked(X, reset=False), self._fitted_shares()
        stored = self.sparse_output and self.basis != "truncated_power"
        out, n_outside = (self._sparse if stored else self._dense)(matrix, shares)
        if n_outside and self.extrapolation == "error":
            raise ValueError(
                "X contains values beyond the limits of the knots. Choose another extrapolation."
            )
        return expansion.as_csr(out) if self.sparse_output else out

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Names such as "age_sp_0"."""
        names = expansion.input_names(self, input_features)
        width = self.n_features_out_ // len(names)
        return np.array([f"{name}_sp_{i}" for name in names for i in range(width)], object)

    @property
    def bsplines_(self) -> list[BSpline]:
        shares = self._fitted_shares()
        if self.basis == "truncated_power":
            raise AttributeError("The truncated-power basis has no bsplines_; see knots_.")
        goes_on = self.extrapolation in ("periodic", "continue")
        return [
            BSpline.construct_fast(t, self._mixture(share).toarray(), self.degree, goes_on)
            for t, share in zip(self._kernel_arguments()[0], shares, strict=True)
        ]

    def _checked(self, X: ArrayLike, *, reset: bool) -> Array:
        matrix = check_features(self, X, reset=reset)
        try:
            check_finite(matrix, allow_nan=self.handle_missing == "zeros")
        except ValueError:
            if np.isinf(matrix).any():
                raise
            raise ValueError(
                "Input X contains NaN values. Fill them in, or set handle_missing='zeros'."
            ) from None
        return matrix

    def _place_knots(self, X: Array, weight: Array | None) -> Array:
        if isinstance(self.knots, str):
            n_bytes = 8 * (int(self.n_knots) + 2 * int(self.degree)) * X.shape[1]
            refuse_too_large(n_bytes, "The knots", "Use fewer knots, or a lower degree.")
            place = uniform_knots if self.knots == "uniform" else quantile_knots
            knots = place(X, weight, self.n_knots)
            return knots if self.basis == "bspline" else without_ties(knots)
        knots = check_array(self.knots, dtype=np.float64, copy=True, input_name="knots")
        if len(knots) < 2 or knots.shape[1] != X.shape[1]:
            raise ValueError(
                f"knots must have shape (at least 2, {X.shape[1]}), with a column for each of "
                f"X's; got {knots.shape}."
            )
        if (np.diff(knots, axis=0) <= 0).any():
            raise ValueError("knots must be sorted without duplicates, down each column.")
        return knots

    def _count_functions(self, n_knots: int) -> int:
        degree, periodic = int(self.degree), self.extrapolation == "periodic"
        if periodic and self.basis != "bspline":
            raise ValueError("extrapolation='periodic' needs basis='bspline'.")
        fewest = degree + 1 if periodic else degree - 1 if self.basis == "natural" else 0
        if n_knots < max(fewest, 2):
            raise ValueError(
                f"These splines of degree {degree} need n_knots of at least {max(fewest, 2)}; "
                f"got {n_knots}."
            )
        count = n_knots - 1 if periodic else n_knots + degree - 1 - 2 * self._n_ends()
        if count == 1 and not self.include_bias:
            raise ValueError("include_bias=False leaves no columns. Use more knots.")
        return count

    def _n_ends(self) -> int:
        return max(int(self.degree) - 2, 0) if self.basis == "natural" else 0

    def _fitted_shares(self) -> Array:
        """The natural splines' end shares, or none, once the state is known to suit the kernels."""
        check_fitted(self, "knots_")
        params.check_params(self, self._rules)
        n_columns, n_functions = self.n_features_in_, self._count_functions(len(self.knots_))
        shape = n_columns, 2 * self._n_ends(), n_functions
        shares = getattr(self, "_end_shares", ()) if shape[1] else np.empty(shape)
        if (
            np.shape(shares) != shape
            or np.shape(self.knots_)[1:] != (n_columns,)
            or self.n_features_out_ != n_columns * (n_functions - (not self.include_bias))
        ):
            raise ValueError("The parameters do not match the fitted state. Call 'fit' again.")
        return np.array(shares, np.float64, order="C")

    def _kernel_arguments(self) -> tuple[Array, int, int]:
        """The knots, the degree, and what to do beyond the knots."""
        degree, beyond = int(self.degree), _BEYOND[self.extrapolation]
        if self.basis == "natural" and beyond == spline_bases.CONTINUE:
            beyond = spline_bases.LINEAR
        n_added = 0 if self.basis == "truncated_power" else degree
        knots = np.asarray(self.knots_, np.float64)
        return extended(knots, n_added, beyond == spline_bases.PERIODIC), degree, beyond

    def _dense(self, X: Array, shares: Array) -> tuple[Array, int]:
        out = expansion.empty_expansion(X, int(self.n_features_out_), self.order, _WAY_OUT)
        arguments = self._kernel_arguments()

        def fill(rows: Array, target: Array) -> int:
            if self.basis == "truncated_power":
                lowest_power = int(not self.include_bias)
                return spline_bases.fill_truncated_powers(rows, *arguments, lowest_power, target)
            scratch = _scratch(self.degree)
            return spline_bases.fill_b_splines(rows, *arguments, shares, scratch, target)

        return out, sum(expansion.fill_by_rows(X, out, fill))

    def _sparse(self, X: Array, shares: Array) -> tuple[Matrix, int]:
        arguments, per_row = self._kernel_arguments(), X.shape[1] * (int(self.degree) + 1)
        width = X.shape[1] * (len(self.knots_) + int(self.degree) - 1)
        values, columns = expansion.empty_entries(X, width, len(X) * per_row, "Use fewer columns.")

        def fill(span: tuple[int, int]) -> int:
            rows, at = read_only(np.ascontiguousarray(X[slice(*span)])), span[0] * per_row
            return spline_bases.fill_stored_b_splines(
                rows, *arguments, _scratch(self.degree), values[at:], columns[at:]
            )

        n_outside = sum(parallel_map(fill, row_ranges(len(X), per_row)))
        starts = per_row * np.arange(len(X) + 1, dtype=columns.dtype)
        out = expansion.as_csr((values, columns, starts), (len(X), width))
        if width != self.n_features_out_:
            kept = slice(self.n_features_out_ // X.shape[1])
            mixtures = [self._mixture(share)[:, kept] for share in shares]
            out = out @ sparse.block_diag(mixtures, "csr", X.dtype)
            out.sort_indices()
        out.eliminate_zeros()
        return out, n_outside

    def _mixture(self, shares: Array) -> Matrix:
        """How much of each B-spline (a row) is in each of one column's functions."""
        n_ends, inner = len(shares) // 2, sparse.eye_array(shares.shape[1], format="csr")
        after = inner[: self.degree] if self.extrapolation == "periodic" else shares[n_ends:]
        return sparse.vstack([*map(sparse.csr_array, (shares[:n_ends], inner, after))], "csr")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.handle_missing == "zeros"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _scratch(degree: int) -> Array:
    """Room for one value's B-splines, padded so that no two threads share a cache line."""
    return np.empty(degree + 33)[16:]
