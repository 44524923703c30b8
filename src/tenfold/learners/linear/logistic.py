"""LogisticRegression."""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_target, check_weights
from tenfold.core.labels import encode_classes, weigh_classes
from tenfold.core.losses import log_loss_for
from tenfold.core.optimisers import Minimum, quasi_newton
from tenfold.core.warning import warn
from tenfold.learners.linear.base import LinearClassifier, log_loss_probabilities, refuse_one_class
from tenfold.learners.linear.coordinate import Penalty
from tenfold.learners.linear.penalised import PenalisedLoss
from tenfold.learners.linear.proximal import ProximalNewton
from tenfold.native.blas import serial_blas
from tenfold.native.threads import thread_limit
from tenfold.remote.collections import by_partition, takes_partitions


class LogisticModel(LinearClassifier, BaseEstimator):
    """What logistic regression shares with its cross-validated form."""

    _rules: ClassVar[dict[str, params.Rule]] = {
        "penalty": params.one_of("deprecated", "l1", "l2", "elasticnet"),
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
        "n_jobs": params.N_JOBS,
    }

    penalty: str | None
    tol: float
    max_iter: int
    fit_intercept: bool
    class_weight: dict | str | None

    @by_partition
    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, in the order of `classes_`."""
        return log_loss_probabilities(self.decision_function(X))

    @by_partition
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def _pose(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> PenalisedLoss:
        matrix = check_features(self, X, reset=True, sparse=True)
        self.classes_, codes = encode_classes(check_target(self, y, matrix.shape[0], numeric=False))
        refuse_one_class(self, self.classes_)
        weight = check_weights(sample_weight, len(codes))
        weight = weigh_classes(self.class_weight, self.classes_, codes, weight)
        loss = log_loss_for(len(self.classes_))
        return PenalisedLoss(loss, matrix, codes.astype(np.float64), weight, self.fit_intercept)

    def _l1_share(self, l1_ratio: float | None) -> float:
        """`l1_ratio`, unless the older `penalty` overrules it."""
        if self.penalty == "elasticnet" and l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs an L1 ratio from 0 to 1.")
        return {"l1": 1.0, "l2": 0.0}.get(str(self.penalty), float(l1_ratio or 0))

    def _minimise(self, objective: PenalisedLoss, C: float, share: float, start: Array) -> Minimum:
        strength = 0.0 if self.penalty is None else 1 / float(C)
        penalty = Penalty(strength * share, strength * (1 - share))
        with serial_blas:
            if penalty.l1 > 0:
                solver = ProximalNewton(objective, penalty, start)
                return solver.minimise(tol=self.tol, max_iter=self.max_iter)
            objective.penalty = penalty.l2
            return quasi_newton(objective, start, tol=self.tol, max_iter=self.max_iter)

    def _keep(self, objective: PenalisedLoss, point: Array) -> None:
        with serial_blas:
            coef, intercept = objective.from_point(point)
        self.coef_ = coef.astype(objective.X.dtype, order="C")
        self.intercept_ = intercept.astype(objective.X.dtype)

    def _warn_of_no_convergence(self) -> None:
        warn(
            f"{type(self).__name__} did not converge in max_iter={self.max_iter} iterations. "
            "Raise max_iter, or lower C.",
            ConvergenceWarning,
        )


class LogisticRegression(LogisticModel):
    """Logistic regression. With r = `l1_ratio`, it minimises

        C Σ weight log_loss(y, Xβ + b) + r ‖β‖₁ + (1 - r) ‖β‖² / 2

    Two classes get one score and the logistic function; more get one each and softmax. The solver
    is quasi-Newton, or proximal Newton with an L1 penalty, so columns need no scaling for it to
    converge.

    Parameters
    ----------
    penalty : "l2", "l1", "elasticnet" or None
        The older way to set `l1_ratio`. None means `C=np.inf`.
    C : float, default=1.0
        The inverse of the penalty's strength; `np.inf` for no penalty.
    l1_ratio : float from 0 to 1, default=0
        Above 0, some coefficients become exactly 0.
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
    _rules: ClassVar = LogisticModel._rules | {
        "penalty": LogisticModel._rules["penalty"] | params.NONE,
        "C": params.number(0, ends="(]"),
        "l1_ratio": params.number(0, 1, "[]") | params.NONE,
        "warm_start": params.FLAG,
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

    @takes_partitions
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features), dense or sparse, and the labels y."""
        params.check_params(self, self._rules)
        with thread_limit(self.n_jobs):
            converged = self._solve(self._pose(X, y, sample_weight), self.warm_start)
        if not converged:
            self._warn_of_no_convergence()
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
            model._solve(objective, warm=True)
            yield copy.copy(model)

    def _solve(self, objective: PenalisedLoss, warm: bool) -> bool:
        start = objective.start()
        if warm and hasattr(self, "coef_") and self.coef_.shape == start[:, :-1].shape:
            with serial_blas:
                start = objective.to_point(self.coef_, self.intercept_)
        minimum = self._minimise(objective, self.C, self._l1_share(self.l1_ratio), start)
        self._keep(objective, minimum.point)
        self.n_iter_ = np.array([minimum.n_iter], np.int32)
        return minimum.converged
