"""Nystroem: features whose inner products approximate a kernel."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_fitted, draw_seed
from tenfold.core.finite import check_finite
from tenfold.core.kernel_functions import NAMES, Formula, kernel_matrix
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import row_ranges
from tenfold.native.blas import serial_blas
from tenfold.native.threads import parallel_map, thread_limit


class Nystroem(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """φ(x) = k(x, landmarks) K^(-1/2), where the landmarks are random rows and K is their matrix.

    A linear model on φ is a kernel machine whose time grows only in step with the rows.

    Parameters
    ----------
    kernel : "rbf", "linear", "poly" or "sigmoid", default="rbf"
    gamma, coef0, degree : default=None, for 1 / n_features, 1 and 3
    n_components : int, default=100
        The number of landmarks, or all the rows if there are fewer.
    random_state, n_jobs

    Attributes
    ----------
    components_, component_indices_ : the landmarks, and their rows
    normalization_ : K^(-1/2)
    """

    _rules: ClassVar = {
        "kernel": params.only(*NAMES),
        "gamma": params.NONE | params.NON_NEGATIVE,
        "coef0": params.NONE | params.number(-np.inf, np.inf, "()"),
        "degree": params.NONE | params.integer(1, 1000),
        "kernel_params": params.only(None),
        "n_components": params.integer(1),
        "random_state": params.SEED,
        "n_jobs": params.N_JOBS,
    }

    def __init__(
        self,
        kernel: str = "rbf",
        *,
        gamma: float | None = None,
        coef0: float | None = None,
        degree: int | None = None,
        kernel_params: None = None,
        n_components: int = 100,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.coef0 = coef0
        self.degree = degree
        self.kernel_params = kernel_params
        self.n_components = n_components
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Draw the landmarks."""
        params.check_params(self, self._rules)
        matrix = check_features(self, X, reset=True, sparse=True)
        check_finite(matrix)
        count = min(self.n_components, matrix.shape[0])
        refuse_too_large(40 * count**2, f"{count:,} landmarks", "Lower n_components.")
        rng = np.random.default_rng(draw_seed(self.random_state))
        self.component_indices_ = rng.choice(matrix.shape[0], count, replace=False)
        self.components_ = matrix[self.component_indices_]
        with thread_limit(self.n_jobs), serial_blas:
            values, vectors = np.linalg.eigh(self._kernel_with(self.components_, np.float64))
            # Directions that are only rounding would be blown up.
            kept = values > values[-1] * np.finfo(matrix.dtype).eps * 10
            root = (vectors[:, kept] / np.sqrt(values[kept])) @ vectors[:, kept].T
        self.normalization_ = root.astype(matrix.dtype)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """φ of each row, in X's precision."""
        check_fitted(self, "normalization_")
        matrix = check_features(self, X, reset=False, sparse=True)
        n_rows, count = matrix.shape[0], len(self.normalization_)
        refuse_too_large(
            n_rows * count * matrix.dtype.itemsize,
            f"{count:,} features of {n_rows:,} rows",
            "Lower n_components, or transform fewer rows at a time.",
        )
        with thread_limit(self.n_jobs), serial_blas:
            out = self._kernel_with(matrix, matrix.dtype)
            root = self.normalization_.astype(out.dtype, copy=False)
            blocks = [out[slice(*rows)] for rows in row_ranges(n_rows, 8 * count)]
            parallel_map(lambda block: np.matmul(block, root, out=block), blocks)
        return out

    def _kernel_with(self, X: Matrix, dtype: Any) -> Array:
        gamma = 1 / self.n_features_in_ if self.gamma is None else self.gamma
        coef0 = 1 if self.coef0 is None else self.coef0
        formula = Formula.named(self.kernel, gamma, coef0, self.degree or 3)
        return kernel_matrix(formula, X, self.components_, dtype)

    @property
    def _n_features_out(self) -> int:
        return len(self.normalization_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
