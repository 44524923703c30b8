"""PCA."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_fitted, draw_seed
from tenfold.core.scatter import block_length, centred_product
from tenfold.learners.linear.design import linear_scores
from tenfold.learners.principal import solvers
from tenfold.learners.principal.centred import Centred, Sparse, centred
from tenfold.learners.principal.dimension import count_for_share, most_likely_count
from tenfold.learners.principal.refined import is_promising, refined
from tenfold.native.blas import serial_blas
from tenfold.remote.collections import (
    answers_here,
    by_partition,
    takes_partitions,
    transforms_partitions,
)

_PASSES = 6
# A table with fewer rows than this for each column is cheap enough to decompose whole.
_NEARLY_SQUARE = 4


@transforms_partitions
class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Principal component analysis: the leading eigenvectors of the covariance matrix

        Σ (x - mean)(x - mean)ᵀ / (n_rows - 1)

    Each component's largest entry is positive, so signs do not depend on the solver.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        How many to keep; or the share of variance to exceed; or Minka's estimate; or all.
    whiten : bool, default=False
        Whether `transform` scales each component to variance 1.
    svd_solver : "auto", "full", "covariance_eigh", "arpack" or "randomized", default="auto"
        "auto" and "randomized" are exact too, unless a randomised search for a few components
        of a large table is quicker. "auto" is always exact for sparse X.
    tol : float, default=0
        The relative accuracy of the variances of a large sparse X. 0 is the best.
    iterated_power : int or "auto", default="auto"
        The randomised search makes two more passes than this over X.
    n_oversamples : int, default=10
        It follows this many more directions than `n_components`.
    random_state : int, RandomState or None, default=None
    copy, power_iteration_normalizer
        Hints, with no effect on the model. X is never changed.

    Attributes
    ----------
    components_ : array of shape (n_components_, n_features)
    explained_variance_, explained_variance_ratio_, singular_values_ : arrays (n_components_,)
    mean_ : array of shape (n_features,)
    noise_variance_ : float
        The mean variance of the components that were left out.
    n_components_, n_samples_ : int
    """

    _rules: ClassVar[dict[str, params.Rule]] = {
        "n_components": params.integer(0) | params.number(0, 1, "()") | params.one_of("mle", None),
        "copy": params.FLAG,
        "whiten": params.FLAG,
        "svd_solver": params.one_of("auto", "full", "covariance_eigh", "arpack", "randomized"),
        "tol": params.NON_NEGATIVE,
        "iterated_power": params.one_of("auto") | params.integer(0),
        "n_oversamples": params.integer(1),
        "power_iteration_normalizer": params.one_of("auto", "QR", "LU", "none"),
        "random_state": params.SEED,
    }

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    @takes_partitions
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the components of X of shape (n_rows, n_features), dense or sparse."""
        params.check_params(self, self._rules)
        table = centred(check_features(self, X, reset=True, sparse=True))
        self._refuse_too_many(*table.X.shape)
        with serial_blas, np.errstate(invalid="ignore", over="ignore"):
            self._keep(table, self._solve(table))
        return self

    def transform(self, X: ArrayLike) -> Array:
        """(X - mean_) components_ᵀ, whitened if `whiten`."""
        scores = self._scores(self._checked(X))
        if self.whiten:
            scores /= self._spreads()
        return scores

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The points in the span of the components that `transform` maps to these rows."""
        check_fitted(self, "components_")
        scores = check_array(X, dtype=[np.float64, np.float32], ensure_min_features=0)
        if scores.shape[1] != len(self.components_):
            raise ValueError(f"X has {scores.shape[1]} columns; expected {len(self.components_)}.")
        axes = self.components_ * self._spreads()[:, None] if self.whiten else self.components_
        return linear_scores(scores, axes.T, self.mean_)

    def get_covariance(self) -> Array:
        """The model's covariance: each component's own variance, and `noise_variance_` across."""
        return self._spectral(*self._model_variances())

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`."""
        variances, noise = self._invertible_variances()
        return self._spectral(1 / variances, 1 / noise)

    @by_partition
    def score_samples(self, X: ArrayLike) -> Array:
        """Each row's log density under the Gaussian with `mean_` and `get_covariance()`."""
        matrix = self._checked(X)
        variances, noise = self._invertible_variances()
        n_rows, width = matrix.shape
        scores = self._scores(matrix)
        distances = scores**2 @ (1 / variances)
        if n_left_out := width - len(variances):
            size = block_length(width)
            for rows in (slice(start, start + size) for start in range(0, n_rows, size)):
                residuals = np.asarray(matrix[rows] - self.mean_) - scores[rows] @ self.components_
                distances[rows] += np.einsum("ij,ij->i", residuals, residuals) / noise
        log_determinant = np.log(variances).sum() + n_left_out * np.log(noise)
        return -(distances + float(log_determinant + width * np.log(2 * np.pi))) / 2

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(answers_here(self, "score_samples", X)[0].mean())

    def _refuse_too_many(self, n_rows: int, width: int) -> None:
        if self.n_components == "mle" and n_rows < width:
            raise ValueError("n_components='mle' needs at least as many rows as columns.")
        if isinstance(self.n_components, Integral) and self.n_components > min(n_rows, width):
            raise ValueError(
                f"n_components={self.n_components} must be between 0 and "
                f"min(n_samples, n_features)={min(n_rows, width)}."
            )

    def _solve(self, table: Centred) -> solvers.Axes:
        n_rows, n_columns = table.X.shape
        count = min(n_rows, n_columns)
        if isinstance(self.n_components, Integral):
            count = int(self.n_components)
            width = count + self.n_oversamples
            n_passes = _PASSES if self.iterated_power == "auto" else int(self.iterated_power) + 2
            if count and not solvers.exact_is_quicker(table, count, width * n_passes):
                seed = draw_seed(self.random_state)
                if isinstance(table, Sparse) and self.svd_solver != "randomized":
                    return solvers.lanczos(table, count, self.tol, seed)
                if self.svd_solver in ("auto", "randomized"):
                    return solvers.randomised(table, count, width, n_passes, seed)
            promising = self.svd_solver != "full" and is_promising(table, count)
            if promising and (axes := refined(table, count)):
                return axes
        thorough = self.svd_solver == "full" or n_rows < _NEARLY_SQUARE * n_columns
        return solvers.exact(table, count, lambda x: self._count(x, n_rows), thorough=thorough)

    def _count(self, squares: Array, n_rows: int) -> int:
        if self.n_components is None or isinstance(self.n_components, Integral):
            return len(squares)
        if self.n_components == "mle":
            return most_likely_count(squares / max(n_rows - 1, 1), n_rows)
        return count_for_share(squares, float(self.n_components))

    def _keep(self, table: Centred, axes: solvers.Axes) -> None:
        dtype, squares = table.X.dtype, axes.squares
        self.n_samples_, self.n_components_ = table.X.shape[0], len(squares)
        freedom, n_left_out = max(self.n_samples_ - 1, 1), min(table.X.shape) - len(squares)
        self.mean_ = table.mean.astype(dtype)
        self.components_ = np.ascontiguousarray(axes.directions, dtype)
        self.components_ *= solvers.stable_signs(self.components_)[:, None]
        self.singular_values_ = np.sqrt(squares).astype(dtype)
        self.explained_variance_ = (squares / freedom).astype(dtype)
        self.explained_variance_ratio_ = (squares / (table.squares or 1)).astype(dtype)
        left_out = max(table.squares - float(squares.sum()), 0)
        self.noise_variance_ = left_out / freedom / n_left_out if n_left_out else 0.0

    def _checked(self, X: ArrayLike) -> Matrix:
        check_fitted(self, "components_")
        return check_features(self, X, reset=False, sparse=True)

    def _scores(self, X: Matrix) -> Array:
        if isinstance(X, np.ndarray):
            return centred_product(X, self.mean_, self.components_.T)
        return linear_scores(X, self.components_, -self.components_ @ self.mean_)

    def _spreads(self) -> Array:
        """Standard deviations. Whitening must not blow up rounding where there is no variance."""
        spreads = np.sqrt(self.explained_variance_)
        epsilon, largest = np.finfo(spreads.dtype).eps, spreads.max(initial=0)
        if spreads.min(initial=np.inf) > np.sqrt(epsilon) * largest:
            return spreads
        # A score's rounding comes from the columns that it adds up, and from the decomposition.
        columns = np.linalg.norm(spreads[:, None] * self.components_, axis=0)
        rounding = epsilon * (abs(self.components_) @ columns) + np.finfo(np.float64).eps * largest
        return np.where(spreads > 10 * rounding, spreads, np.sqrt(epsilon) * largest or 1)

    def _model_variances(self) -> tuple[Array, float]:
        check_fitted(self, "components_")
        return np.maximum(self.explained_variance_, self.noise_variance_), self.noise_variance_

    def _invertible_variances(self) -> tuple[Array, float]:
        variances, noise = self._model_variances()
        complete = len(variances) == len(self.mean_)
        if not variances.all() or not (complete or noise):
            raise np.linalg.LinAlgError(
                "X has no variance in some directions, so this PCA has no density. "
                "Keep fewer components."
            )
        return variances, float(variances[0]) if complete else noise

    def _spectral(self, along: Array, across: float) -> Array:
        """The matrix with the eigenvalues `along` the components, and `across` elsewhere."""
        matrix = (self.components_.T * (along - across)) @ self.components_
        matrix[np.diag_indices_from(matrix)] += across
        return matrix

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
