"""SGDRegressor and SGDClassifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.utils.metaestimators import available_if

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_target, check_weights
from tenfold.core.labels import declared_classes, encode_classes, positions_of, weigh_classes
from tenfold.core.row_losses import REGRESSION_LOSSES, ROW_LOSSES
from tenfold.learners.linear.base import (
    LinearClassifier,
    LinearRegressor,
    log_loss_probabilities,
    one_against_rest_weights,
    refuse_one_class,
)
from tenfold.learners.linear.descent.stochastic_base import StochasticDescent, Task
from tenfold.metrics import r2_score
from tenfold.native.threads import thread_limit


@dataclass(eq=False, repr=False)
class SGDRegressor(LinearRegressor, StochasticDescent):
    """Stochastic gradient descent, one row at a time, on the objective

        mean(weight loss(Xβ + b - y)) + alpha (l1_ratio ‖β‖₁ + (1 - l1_ratio) ‖β‖² / 2).

    Scale the columns first, or use `GradientDescentRegressor`, which needs no scaling. A rate that
    diverges gives a warning, or an error on overflow, that suggests a safe one.

    Parameters
    ----------
    loss : str, default="squared_error"
        Of a residual r: "squared_error" is r² / 2; "huber" is the same up to |r| = epsilon and
        straight beyond; "epsilon_insensitive" is max(0, |r| - epsilon); and
        "squared_epsilon_insensitive" is its square.
    penalty : "l2", "l1", "elasticnet" or None, default="l2"
        Only "elasticnet" reads `l1_ratio`; "l2" means 0, and "l1" means 1.
    max_iter : int, default=1000
        The most epochs, which are passes over the rows.
    tol, n_iter_no_change : float or None, and int, default=0.001 and 5
        It stops after this many epochs in a row that fail to lower the objective by `tol`.
    learning_rate : str, default="invscaling"
        The rate at step t: "constant" is eta0; "invscaling" is eta0 / t ** power_t; "optimal" is
        1 / (alpha (t + t₀)); and "adaptive" is eta0, divided by 5 whenever it would have stopped.
    early_stopping : bool, default=False
        Whether to stop by the score on a `validation_fraction` of the rows instead.
    warm_start : bool, default=False
        Whether `fit` starts from the previous fit.
    average : bool or int, default=False
        Whether to answer with the mean of the models after each step, or from which step on.

    Attributes
    ----------
    coef_, intercept_ : arrays of shape (n_features,) and (1,)
    n_iter_, t_ : the number of epochs, and that of the next step
    """

    _rules: ClassVar = StochasticDescent._rules | {"loss": params.one_of(*REGRESSION_LOSSES)}

    loss: str = "squared_error"
    _: KW_ONLY
    penalty: str | None = "l2"
    alpha: float = 0.0001
    l1_ratio: float | None = 0.15
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float | None = 0.001
    shuffle: bool = True
    verbose: int = 0
    epsilon: float = 0.1
    random_state: Any = None
    learning_rate: str = "invscaling"
    eta0: float = 0.01
    power_t: float = 0.25
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    warm_start: bool = False
    average: bool | int = False

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from X of shape (n_rows, n_features), dense or sparse, and the values y."""
        self._fit(self._pose(X, y, sample_weight, reset=True), coef_init, intercept_init)
        self.coef_ = self.coef_[0]
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Go on learning, with one epoch over these rows."""
        self._partial_fit(self._pose(X, y, sample_weight, reset=not hasattr(self, "coef_")))
        self.coef_ = self.coef_[0]
        return self

    def _pose(self, X: ArrayLike, y: ArrayLike, weight: ArrayLike | None, reset: bool) -> Task:
        params.check_params(self, self._rules)
        matrix = check_features(self, X, reset=reset, sparse=True)
        target = check_target(self, y, matrix.shape[0], numeric=True)
        return Task(matrix, lambda _: target, check_weights(weight, len(target)))

    def _validation_loss(self, y: Array, scores: Array, weight: Array | None) -> float:
        return -r2_score(y, scores, sample_weight=weight) if np.isfinite(scores).all() else np.inf


def _has_probabilities(model: "SGDClassifier") -> bool:
    if model.loss not in ("log_loss", "modified_huber"):
        raise AttributeError(f"probability estimates are not available for loss={model.loss!r}")
    return True


@dataclass(eq=False, repr=False)
class SGDClassifier(LinearClassifier, StochasticDescent):
    """Stochastic gradient descent, one row at a time, on the objective

        mean(weight loss(m)) + alpha (l1_ratio ‖β‖₁ + (1 - l1_ratio) ‖β‖² / 2),

    where the margin m is ±(Xβ + b), by the row's class. With more than two classes, each is
    fitted against the rest. Parameters that are not listed here are those of `SGDRegressor`.

    Parameters
    ----------
    loss : str, default="hinge"
        "hinge" is max(0, 1 - m); "squared_hinge" is its square; "modified_huber" is the same down
        to m = -1 and straight beyond; "perceptron" is max(0, -m); and "log_loss" is
        log(1 + exp(-m)). A regression loss is taken against ±1.
    class_weight : dict, "balanced" or None, default=None
    n_jobs : int, default=None
        The number of classes that are fitted at once. None uses all cores.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (1, n_features) or (n_classes, n_features)
    intercept_ : array of shape (1,) or (n_classes,)
    n_iter_, t_ : the number of epochs, and that of the next step
    """

    _rules: ClassVar = StochasticDescent._rules | {
        "loss": params.one_of(*ROW_LOSSES),
        "n_jobs": params.N_JOBS,
        "class_weight": params.CLASS_WEIGHT,
    }

    loss: str = "hinge"
    _: KW_ONLY
    penalty: str | None = "l2"
    alpha: float = 0.0001
    l1_ratio: float | None = 0.15
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float | None = 0.001
    shuffle: bool = True
    verbose: int = 0
    epsilon: float = 0.1
    n_jobs: int | None = None
    random_state: Any = None
    learning_rate: str = "optimal"
    eta0: float = 0.01
    power_t: float = 0.5
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    class_weight: dict | str | None = None
    warm_start: bool = False
    average: bool | int = False

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from X of shape (n_rows, n_features), dense or sparse, and the labels y."""
        params.check_params(self, self._rules)
        matrix = check_features(self, X, reset=True, sparse=True)
        classes, codes = encode_classes(check_target(self, y, matrix.shape[0], numeric=False))
        with thread_limit(self.n_jobs):
            self._fit(self._pose(matrix, classes, codes, sample_weight), coef_init, intercept_init)
        self.classes_ = classes
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Go on learning for one epoch over these rows. The first call lists all `classes`."""
        params.check_params(self, self._rules)
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight 'balanced' is not supported for partial_fit, which sees only some "
                "of the rows. Give a dict of class to weight."
            )
        known = declared_classes(self, classes)
        matrix = check_features(self, X, reset=not hasattr(self, "coef_"), sparse=True)
        labels = check_target(self, y, matrix.shape[0], numeric=False)
        codes = positions_of(labels, known)
        if codes.min() < 0:
            raise ValueError(f"y holds {labels[codes.argmin()]}, which is not in classes={known}.")
        with thread_limit(self.n_jobs):
            self._partial_fit(self._pose(matrix, known, codes, sample_weight))
        self.classes_ = known
        return self

    def _pose(self, X: Matrix, classes: Array, codes: Array, weight: ArrayLike | None) -> Task:
        refuse_one_class(self, classes)
        plain = check_weights(weight, len(codes))
        # "balanced" counts rows here, whatever their weights.
        factors = weigh_classes(self.class_weight, classes, codes, None)
        weighted = plain if factors is None else factors * (1 if plain is None else plain)
        n_outputs = 1 if len(classes) == 2 else len(classes)
        other = -1.0 if self.loss in REGRESSION_LOSSES else 0.0
        return Task(
            X,
            lambda output: np.where(codes == output + (n_outputs == 1), 1.0, other),
            plain,
            n_outputs,
            codes,
            lambda output: one_against_rest_weights(codes, output, n_outputs, plain, weighted),
        )

    def _validation_loss(self, y: Array, scores: Array, weight: Array | None) -> float:
        return float(np.average((scores > 0) != (y > 0), weights=weight))

    @available_if(_has_probabilities)
    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class against the rest, scaled to add up to 1."""
        scores = self.decision_function(X)
        if self.loss == "log_loss":
            return log_loss_probabilities(scores if scores.ndim == 1 else special.log_expit(scores))
        shares = (np.clip(scores, -1, 1) + 1) / 2
        if scores.ndim == 1:
            return np.column_stack([1 - shares, shares])
        shares[~shares.any(axis=1)] = 1
        return shares / shares.sum(axis=1, keepdims=True)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))
