"""LogisticRegression."""

import copy
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_fitted, check_target, check_weights
from tenfold.core.labels import encode_classes, weigh_classes
from tenfold.core.losses import log_loss_for
from tenfold.core.optimisers import quasi_newton
from tenfold.learners.base import Classifier
from tenfold.learners.linear.design import linear_scores
from tenfold.learners.linear.penalised import PenalisedLoss
from tenfold.native.threads import serial_blas, thread_limit


class LogisticRegression(Classifier, BaseEstimator):
    """Logistic regression: minimises C Σ weight log_loss(y, Xβ + b) + ‖β‖² / 2.

    Two classes get one score and the logistic function; more get one each and softmax. The solver
    is quasi-Newton from a sampled Hessian, so columns need no scaling for it to converge.

    Parameters
    ----------
    penalty : "l2" or None
        The older way to say `C=np.inf` is None.
    C : float, default=1.0
        The inverse of the penalty's strength; `np.inf` for no penalty.
    l1_ratio : 0
    tol : float, default=1e-4
        It stops when the objective is expected to fall by less than tol² of itself.
    fit_intercept : bool, default=True
    class_weight : dict, "balanced" or None, default=None
    max_iter : int, default=100
    warm_start : bool, default=False
        Whether to start from the previous fit.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    dual, intercept_scaling, random_state, solver, verbose
        Hints, with no effect on the model.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (1, n_features) or (n_classes, n_features)
    intercept_ : array of shape (1,) or (n_classes,)
    n_iter_ : array of shape (1,)
    """

    path_parameter, path_falls = "C", False
    _rules: ClassVar = {
        "penalty": params.only("deprecated", "l2", None),
        "C": params.number(0, ends="(]"),
        "l1_ratio": params.only(0.0, None),
        "dual": params.FLAG,
        "tol": params.NON_NEGATIVE,
        "fit_intercept": params.FLAG,
        "intercept_scaling": params.POSITIVE,
        "class_weight": params.CLASS_WEIGHT,
        "random_state": params.SEED,
        "solver": params.one_of(
            "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"
        ),
        "max_iter": params.integer(0),
        "verbose": params.integer(0),
        "warm_start": params.FLAG,
        "n_jobs": params.N_JOBS,
    }

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict | str | None = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features), dense or sparse, and the labels y."""
        params.check_params(self, self._rules)
        with thread_limit(self.n_jobs):
            converged = self._minimise(self._pose(X, y, sample_weight), self.C, self.warm_start)
        if not converged:
            warnings.warn(
                f"LogisticRegression did not converge in max_iter={self.max_iter} iterations. "
                "Raise max_iter, or lower C.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def fit_path(
        self, X: Matrix, y: Array, sample_weight: Array | None, values: list[Any]
    ) -> Iterator[Self]:
        """A fitted copy for each `C` in `values`, each starting from the one before."""
        model = clone(self)
        objective = model._pose(X, y, sample_weight)
        for C in values:
            model.C = C
            params.check_params(model, self._rules)
            model._minimise(objective, C, warm=True)
            yield copy.copy(model)

    def _pose(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> PenalisedLoss:
        matrix = check_features(self, X, reset=True, sparse=True)
        self.classes_, codes = encode_classes(check_target(self, y, matrix.shape[0], numeric=False))
        if len(self.classes_) < 2:
            raise ValueError(
                "LogisticRegression needs samples of at least 2 classes, "
                f"but the data contains only one class: {self.classes_.tolist()[0]!r}"
            )
        weight = check_weights(sample_weight, len(codes))
        weight = weigh_classes(self.class_weight, self.classes_, codes, weight)
        loss = log_loss_for(len(self.classes_))
        return PenalisedLoss(loss, matrix, codes.astype(np.float64), weight, self.fit_intercept)

    def _minimise(self, objective: PenalisedLoss, C: float, warm: bool) -> bool:
        objective.penalty = 0.0 if self.penalty is None else 1 / C
        start = objective.start()
        with serial_blas:
            if warm and hasattr(self, "coef_") and self.coef_.shape == start[:, :-1].shape:
                start = objective.to_point(self.coef_, self.intercept_)
            minimum = quasi_newton(objective, start, tol=self.tol, max_iter=self.max_iter)
            coef, intercept = objective.from_point(minimum.point)
        self.coef_: Array = coef.astype(objective.X.dtype, order="C")
        self.intercept_: Array = intercept.astype(objective.X.dtype)
        self.n_iter_ = np.array([minimum.n_iter], np.int32)
        return minimum.converged

    def decision_function(self, X: ArrayLike) -> Array:
        """The log odds of `classes_[1]`, or with more classes a score for each."""
        check_fitted(self, "coef_")
        matrix = check_features(self, X, reset=False, sparse=True)
        coef = self.coef_[0] if len(self.coef_) == 1 else self.coef_
        return linear_scores(matrix, coef, self.intercept_)

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, in the order of `classes_`."""
        scores = self.decision_function(X)
        raw = np.ascontiguousarray(scores.reshape(len(scores), -1).T, np.float64)
        return log_loss_for(len(self.classes_)).predictions(raw).astype(scores.dtype, copy=False)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class."""
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
