"""What SVC and SVR share: their parameters, their kernel, and sums over support vectors."""

import copy
import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_fitted
from tenfold.core.derived import derived
from tenfold.core.finite import check_finite
from tenfold.core.kernel_functions import NAMES, Formula, kernel_points
from tenfold.core.moments import column_moments
from tenfold.core.warning import warn
from tenfold.learners.linear.design import linear_scores
from tenfold.learners.svm.dual import Solution
from tenfold.learners.svm.training_rows import TrainingRows, suits_float32

# Smaller models predict in float64, since float32 would save them little.
_FLOAT32_VECTORS = 512
_FEW_CELLS = 1 << 14


class BaseSVM(BaseEstimator):
    path_parameter, path_falls = "C", False
    _rules: ClassVar[dict[str, params.Rule]] = {
        "C": params.POSITIVE,
        "kernel": params.one_of(*NAMES, "precomputed") | params.Rule(callable, "a function"),
        "degree": params.integer(0, 1000),
        "gamma": params.one_of("scale", "auto") | params.NON_NEGATIVE,
        "coef0": params.number(-math.inf, math.inf, "()"),
        "shrinking": params.FLAG,
        "tol": params.POSITIVE,
        "cache_size": params.POSITIVE,
        "verbose": params.integer(0),
        "max_iter": params.integer(-1),
    }
    C: float
    kernel: Any
    degree: int
    gamma: float | str
    coef0: float
    tol: float
    cache_size: float
    max_iter: int
    dual_coef_: Array
    intercept_: Array
    n_support_: Array

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X, dense or sparse, and y. A row's weight multiplies its `C`."""
        return self._solve(self._pose(X, y, sample_weight))

    def fit_path(
        self, X: Matrix, y: Array, sample_weight: Array | None, values: list[Any]
    ) -> Iterator[Self]:
        """A fitted copy for each `C` in `values`, all from one cache of kernel values."""
        posed = clone(self)
        task = posed._pose(X, y, sample_weight)
        for C in values:
            model = copy.copy(posed)
            model.C = C
            params.check_params(model, self._rules)
            yield model._solve(task)

    def _pose(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Any:
        """All that does not depend on `C`."""
        raise NotImplementedError

    def _solve(self, task: Any) -> Self:
        raise NotImplementedError

    def _training_rows(self, X: ArrayLike) -> TrainingRows:
        params.check_params(self, self._rules)
        matrix = check_features(self, X, reset=True, sparse=self.kernel != "precomputed")
        check_finite(matrix)
        self.shape_fit_ = matrix.shape
        self._gamma = self._choose_gamma(matrix)
        if self.kernel == "precomputed" and matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"A precomputed kernel matrix must be square; got {matrix.shape}.")
        given = _dense(self.kernel(matrix, matrix)) if callable(self.kernel) else matrix
        if callable(self.kernel) and given.shape != (matrix.shape[0],) * 2:
            raise ValueError(f"kernel(X, X) must give a value for each pair; got {given.shape}.")
        limit = math.inf if self.max_iter < 0 else self.max_iter
        return TrainingRows(
            matrix, given, self._formula(), self.tol, limit, self.cache_size * 2**20
        )

    def _choose_gamma(self, X: Matrix) -> float:
        if self.gamma == "scale" and self.kernel in NAMES[1:]:
            variance = _variance_of_all(X)
            return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0
        return 1 / X.shape[1] if isinstance(self.gamma, str) else float(self.gamma)

    def _formula(self) -> Formula | None:
        if self.kernel not in NAMES:
            return None
        return Formula.named(self.kernel, self._gamma, self.coef0, self.degree)

    def _keep(self, rows: TrainingRows, support: Array, solutions: list[Solution]) -> None:
        self.support_ = support.astype(np.int32)
        self.support_vectors_ = (
            np.empty((0, 0)) if self.kernel == "precomputed" else rows.X[support].astype(np.float64)
        )
        norms = np.sqrt([solution.squared_norm for solution in solutions])
        with np.errstate(divide="ignore"):
            self.margin_ = (1 / norms).squeeze()[()]
        self.duality_gap_ = np.squeeze([solution.duality_gap for solution in solutions])[()]
        self.fit_status_ = int(not all(solution.converged for solution in solutions))
        if self.fit_status_:
            warn(
                f"{type(self).__name__} stopped before it converged. Scale the columns with "
                f"StandardScaler, or lower C{', or raise max_iter' * (self.max_iter >= 0)}.",
                ConvergenceWarning,
            )

    @property
    def coef_(self) -> Array:
        """w, which only a linear kernel has in the columns' own space."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_fitted(self, "dual_coef_")
        return self._primal(self.support_vectors_, self.dual_coef_)

    def _primal(self, vectors: Matrix, coef: Array) -> Array:
        parts = [vectors[group].T @ coef[:, group].T for group in self._groups()]
        return np.ascontiguousarray(self._combine(parts).T)

    def _groups(self) -> list[slice]:
        """Stretches of the support vectors, whose sums `_combine` puts together."""
        edges = [0, *np.cumsum(self.n_support_)] if len(self.dual_coef_) > 1 else [0, None]
        return [slice(*ends) for ends in pairwise(edges)]

    def _combine(self, parts: list[Array]) -> Array:
        return parts[0]

    def _scores(self, X: ArrayLike) -> Array:
        """Σ dual_coef k(x, support vector) + intercept, as (rows, machines)."""
        check_fitted(self, "dual_coef_")
        matrix = check_features(self, X, reset=False, sparse=self.kernel != "precomputed")
        vectors, coef, groups = self.support_vectors_, self.dual_coef_, self._groups()
        if self.kernel == "linear":
            weights = derived(
                self, lambda *_: self._primal(vectors, coef), vectors, coef, self.kernel
            )
            return linear_scores(matrix, weights, self.intercept_)
        check_finite(matrix)
        if self.kernel in NAMES:
            state = vectors, coef, self.kernel, self._gamma, self.coef0, self.degree
            points = derived(self, self._points, *state)
            parts = [p.expand(matrix, coef[:, at]) for p, at in zip(points, groups, strict=True)]
        else:
            named = self.kernel == "precomputed"
            K = matrix[:, self.support_] if named else _dense(self.kernel(matrix, vectors))
            parts = [K[:, at] @ coef[:, at].T for at in groups]
        return self._combine(parts) + self.intercept_

    def _points(self, vectors: Matrix, coef: Array, *_: Any) -> list[Any]:
        formula = self._formula()
        assert formula is not None
        coarse = (
            self.kernel == "rbf"
            and coef.shape[1] >= _FLOAT32_VECTORS
            and suits_float32(formula, vectors, float(np.linalg.norm(coef)), self.tol / 10)
        )
        dtype = np.float32 if coarse else np.float64
        return [kernel_points(formula, vectors[group], dtype) for group in self._groups()]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags


def _variance_of_all(X: Matrix) -> float:
    if isinstance(X, np.ndarray) and X.size < _FEW_CELLS:
        return float(X.var(dtype=np.float64))
    moments = column_moments(X)
    return float(moments.variance.mean() + moments.mean.var())


def _dense(values: Any) -> Array:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, np.float64)
