"""LinearSVC."""

import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_target, check_weights, draw_seed
from tenfold.core.labels import encode_classes, weigh_classes
from tenfold.core.warning import warn
from tenfold.learners.linear.base import (
    LinearClassifier,
    one_against_rest_weights,
    refuse_one_class,
)
from tenfold.learners.svm.linear_machine import Machine, Problem, Solution
from tenfold.native.blas import serial_blas
from tenfold.native.threads import parallel_map, thread_limit

_CELLS_WORTH_THREADS = 20_000


class LinearSVC(LinearClassifier, BaseEstimator):
    """A linear support vector machine for large or sparse data. It minimises

        C Σ weight max(0, 1 - s (Xβ + b))² + (‖β‖² + (b / intercept_scaling)²) / 2,

    where s = ±1 is the row's class. With more than two classes, each is fitted against the rest.
    The solver is Newton's or quasi-Newton, which need no scaling of the columns; or coordinate
    ascent on the dual, for wide or sparse data.

    Parameters
    ----------
    penalty : "l2" or "l1", default="l2"
        "l1" makes the second term ‖β‖₁, and leaves the intercept free. It needs the squared hinge.
    loss : "squared_hinge" or "hinge", default="squared_hinge"
        "hinge" drops the square. On sparse data, scale the columns for it.
    tol : float, default=1e-4
        It stops when the objective is expected to fall by less than tol² of itself, or when the
        duality gap is tol / 10 of it.
    C : float, default=1.0
    multi_class : "ovr"
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
    class_weight : dict, "balanced" or None, default=None
    random_state : int, RandomState or None, default=None
        Orders the dual solver's visits to the rows.
    max_iter : int, default=1000
    dual, verbose
        Hints, with no effect on the model.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (1, n_features) or (n_classes, n_features)
    intercept_ : array of shape (1,) or (n_classes,), or 0.0 without `fit_intercept`
    n_iter_ : int
    """

    path_parameter, path_falls = "C", False
    _rules: ClassVar = {
        "penalty": params.one_of("l1", "l2"),
        "loss": params.one_of("hinge", "squared_hinge"),
        "dual": params.one_of("auto") | params.FLAG,
        "tol": params.POSITIVE,
        "C": params.POSITIVE,
        "multi_class": params.only("ovr"),
        "fit_intercept": params.FLAG,
        "intercept_scaling": params.POSITIVE,
        "class_weight": params.CLASS_WEIGHT,
        "verbose": params.integer(0),
        "random_state": params.SEED,
        "max_iter": params.integer(0),
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict | str | None = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features), dense or sparse, and the labels y."""
        params.check_params(self, self._rules)
        self._solve(self._pose(X, y, sample_weight), len(np.asarray(y)))
        return self

    def fit_path(
        self, X: Matrix, y: Array, sample_weight: Array | None, values: list[Any]
    ) -> Iterator[Self]:
        """A fitted copy for each `C` in `values`, each starting from the one before."""
        model, machine = clone(self), None
        for C in values:
            model.C = C
            params.check_params(model, self._rules)
            machine = machine or functools.cache(model._pose(X, y, sample_weight))
            model._solve(machine, len(y))
            yield copy.copy(model)

    def _pose(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> Callable[[int], Machine]:
        """A function that makes each output's machine, so that not all need be held at once."""
        if (self.penalty, self.loss) == ("l1", "hinge"):
            raise ValueError(
                "penalty='l1' is not supported with loss='hinge'. Use 'squared_hinge'."
            )
        matrix = check_features(self, X, reset=True, sparse=True)
        self.classes_, codes = encode_classes(check_target(self, y, matrix.shape[0], numeric=False))
        refuse_one_class(self, self.classes_)
        plain = check_weights(sample_weight, len(codes))
        by_class = weigh_classes(self.class_weight, self.classes_, codes, plain)
        scaling = float(self.intercept_scaling * self.fit_intercept)
        seed, squared = draw_seed(self.random_state), self.loss == "squared_hinge"
        problem = Problem(matrix, self.penalty == "l1", squared, scaling, self.tol, self.max_iter)
        n_outputs = self._n_outputs

        def machine(output: int) -> Machine:
            weight = one_against_rest_weights(codes, output, n_outputs, plain, by_class)
            return Machine(problem, codes == output + (n_outputs == 1), weight, seed)

        return machine

    @property
    def _n_outputs(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _solve(self, machine: Callable[[int], Machine], n_rows: int) -> None:
        def solve(output: int) -> Solution:
            return machine(output).solve(float(self.C))

        # Small problems are mostly Python, in which threads would only take turns.
        is_small = n_rows * self.n_features_in_ < _CELLS_WORTH_THREADS
        with serial_blas, thread_limit(1 if is_small else None):
            coef, intercept, n_iter, converged = zip(
                *parallel_map(solve, range(self._n_outputs)), strict=True
            )
        self.coef_, self.n_iter_ = np.array(coef), max(n_iter)
        self.intercept_: Any = np.array(intercept) if self.fit_intercept else 0.0
        if not all(converged):
            warn(
                f"LinearSVC did not converge in max_iter={self.max_iter} iterations. "
                "Raise max_iter, lower C, or scale the columns.",
                ConvergenceWarning,
            )
