"""GradientDescentRegressor and GradientDescentClassifier."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_target, check_weights, draw_seed
from tenfold.core.errors import InputError
from tenfold.core.labels import encode_classes, weigh_classes
from tenfold.core.steps import Plateau, Schedule, descend
from tenfold.core.warning import warn
from tenfold.learners.linear.base import (
    LinearClassifier,
    LinearRegressor,
    log_loss_probabilities,
    refuse_one_class,
)
from tenfold.learners.linear.descent.by_batches import BatchDescent
from tenfold.learners.linear.descent.landscape import Landscape
from tenfold.learners.linear.descent.problem import RULES, penalty_of, round_down
from tenfold.native.blas import serial_blas

_AUTO = params.one_of("auto")
_USUAL_MOMENTUM, _FEWEST_ROWS_FOR_MOMENTUM = 0.9, 16


class _GradientDescent(BaseEstimator):
    _rules: ClassVar[dict[str, params.Rule]] = RULES | {
        "batch_size": params.NONE | params.integer(1),
        "learning_rate": _AUTO | params.POSITIVE,
        "schedule": params.one_of("auto", "constant", "invscaling", "adaptive"),
        "momentum": _AUTO | params.number(0, 1),
    }
    loss: str
    fit_intercept: bool
    batch_size: int | None
    learning_rate: float | str
    schedule: str
    power_t: float
    momentum: float | str
    max_iter: int
    tol: float | None
    n_iter_no_change: int
    shuffle: bool
    random_state: Any

    def _minimise(
        self, X: Matrix, y: Array, weight: Array | None, n_classes: int = 0
    ) -> tuple[Array, Array]:
        """The slopes and the intercept of each output."""
        auto = self.learning_rate == "auto"
        with serial_blas, np.errstate(over="ignore", invalid="ignore"):
            land = Landscape(
                X, y, weight, self.loss, n_classes, penalty_of(self), self.fit_intercept, auto
            )
            size = min(self.batch_size or len(y), len(y))
            steady = land.smooth and size == len(y)
            momentum = self._momentum(steady, size)
            safe = land.safe_rate(size, momentum or 0.0)
            rate = safe if auto else float(self.learning_rate)
            seed = draw_seed(self.random_state) if self.shuffle and size < len(y) else None
            descent = BatchDescent(land, size, momentum, self.tol, seed)
            schedule = Schedule(rate, float(self.power_t * (self.schedule == "invscaling")))
            plateau = self._plateau(land, rate, steady)
            curve, ended = descend(descent.epoch, schedule, plateau, self.max_iter)
            if not math.isfinite(curve[-1]) or (rate > safe and curve[-1] > descent.first_loss):
                raise InputError(
                    f"{type(self).__name__} diverged: learning_rate={rate:g} is too large for "
                    f"this data. Use learning_rate={round_down(safe):g}, or 'auto'."
                )
            if ended and land.smooth and land.penalty.l1 and not steady:
                curve[-1] = descent.settle()
            if self.tol is not None and not (ended and descent.near_minimum):
                self._warn_unconverged(len(curve), rate, safe)
        self.loss_curve_, self.n_iter_, self.learning_rate_ = np.array(curve), len(curve), rate
        coef, intercept = land.objective.from_point(descent.point)
        return coef.astype(X.dtype, order="C"), intercept.astype(X.dtype)

    def _momentum(self, steady: bool, batch_size: int) -> float | None:
        if self.momentum != "auto":
            return float(self.momentum)
        if self.learning_rate != "auto":
            return 0.0
        if steady:
            return None
        return _USUAL_MOMENTUM if batch_size >= _FEWEST_ROWS_FOR_MOMENTUM else 0.0

    def _plateau(self, land: Landscape, rate: float, steady: bool) -> Plateau | None:
        adaptive = self.schedule == "adaptive" or (self.schedule == "auto" and not steady)
        if not adaptive and (steady or self.tol is None):
            return None
        # Slow progress at a tiny rate is no sign of a minimum.
        gain = 0.0 if steady else (self.tol or 0.0) * land.baseline * land.pace(rate)
        lowest = rate * math.sqrt(self.tol or 0.0) if adaptive else math.inf
        return Plateau(gain, self.n_iter_no_change, lowest, divisor=2.0, forgets=True)

    def _warn_unconverged(self, n_epochs: int, rate: float, safe: float) -> None:
        advice = "Raise max_iter or tol."
        if self.learning_rate != "auto":
            advice = "Raise max_iter, or use learning_rate='auto', which suits each column's scale."
            if not safe / 2 < rate < 2 * safe:
                fault = "small" if rate < safe else "large"
                advice = (
                    f"learning_rate={rate:g} may be too {fault}: "
                    f"try {round_down(safe):g}, or 'auto'."
                )
        warn(
            f"{type(self).__name__} did not converge in {n_epochs} epochs. {advice}",
            ConvergenceWarning,
        )


@dataclass(eq=False, repr=False)
class GradientDescentRegressor(LinearRegressor, _GradientDescent):
    """Gradient descent, β ← β - rate × gradient, on the objective

        Σ weight loss(Xβ + b - y) / Σ weight + alpha (l1_ratio ‖β‖₁ + (1 - l1_ratio) ‖β‖² / 2).

    The L1 term is applied by soft thresholding after each step, so slopes become exactly 0.

    Parameters
    ----------
    loss : "squared_error" or "absolute_error", default="squared_error"
        Of a residual r: r² / 2, or |r|, which is followed by its subgradient.
    penalty : "l2", "l1", "elasticnet" or None, default="l2"
        Only "elasticnet" reads `l1_ratio`; "l2" means 0, and "l1" means 1.
    alpha : float, default=0.0
    batch_size : int or None, default=None
        The rows in each step: None for all, and 1 for stochastic descent. A step touches every
        slope, so for single rows of wide sparse data use `SGDRegressor`.
    learning_rate : float or "auto", default="auto"
        A number takes the textbook's steps from 0, and raises an error if they diverge. "auto"
        steps as if the columns were standardised, at the inverse of the largest curvature. The
        objective is the same.
    schedule : "auto", "constant", "invscaling" or "adaptive", default="auto"
        "invscaling" divides the rate of step t by t ** power_t, and "adaptive" halves it at each
        plateau. "auto" is constant for a smooth loss on all rows, and otherwise adaptive.
    momentum : float in [0, 1) or "auto", default="auto"
        Nesterov's. "auto" is 0 with a given rate. Otherwise, for a smooth loss on all rows, it
        grows towards 1 and restarts when the objective rises; and it is 0.9 from 16 rows a step.
    max_iter : int, default=10000
        The most epochs, which are passes over the rows.
    tol : float or None, default=1e-6
        It stops when the standardised gradient is below tol √J₀, where J₀ is the objective of the
        best constant. Batches and subgradients also stop at a plateau, once an adaptive rate is
        down to √tol of the first. None runs every epoch.
    n_iter_no_change : int, default=10
        A plateau is this many epochs in a row that gain less than tol J₀.
    shuffle : bool, default=True
        Whether each epoch draws new batches, by `random_state`.

    Attributes
    ----------
    coef_, intercept_ : array of shape (n_features,), and float
    loss_curve_ : array of shape (n_iter_,)
        The objective after each epoch.
    learning_rate_ : float
        The first rate.
    """

    _rules: ClassVar = _GradientDescent._rules | {
        "loss": params.one_of("squared_error", "absolute_error")
    }

    loss: str = "squared_error"
    _: KW_ONLY
    penalty: str | None = "l2"
    alpha: float = 0.0
    l1_ratio: float | None = 0.15
    fit_intercept: bool = True
    batch_size: int | None = None
    learning_rate: float | str = "auto"
    schedule: str = "auto"
    power_t: float = 0.5
    momentum: float | str = "auto"
    max_iter: int = 10_000
    tol: float | None = 1e-6
    n_iter_no_change: int = 10
    shuffle: bool = True
    random_state: Any = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features), dense or sparse, and the values y."""
        params.check_params(self, self._rules)
        matrix = check_features(self, X, reset=True, sparse=True)
        target = check_target(self, y, matrix.shape[0], numeric=True)
        coef, intercept = self._minimise(matrix, target, check_weights(sample_weight, len(target)))
        self.coef_, self.intercept_ = coef[0], intercept[0]
        return self


@dataclass(eq=False, repr=False)
class GradientDescentClassifier(LinearClassifier, _GradientDescent):
    """Gradient descent on the objective

        Σ weight loss(y, Xβ + b) / Σ weight + alpha (l1_ratio ‖β‖₁ + (1 - l1_ratio) ‖β‖² / 2).

    Parameters and attributes that are not listed here are those of `GradientDescentRegressor`.

    Parameters
    ----------
    loss : "log_loss" or "hinge", default="log_loss"
        "log_loss" is the cross-entropy, -log p(y), of the logistic function or of softmax. "hinge"
        is max(0, 1 ∓ (Xβ + b)) for each class against the rest, followed by its subgradient.
    alpha : float, default=0.0001
    class_weight : dict, "balanced" or None, default=None

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (1, n_features) or (n_classes, n_features)
    intercept_ : array of shape (1,) or (n_classes,)
    """

    _rules: ClassVar = _GradientDescent._rules | {
        "loss": params.one_of("log_loss", "hinge"),
        "class_weight": params.CLASS_WEIGHT,
    }

    loss: str = "log_loss"
    _: KW_ONLY
    penalty: str | None = "l2"
    alpha: float = 0.0001
    l1_ratio: float | None = 0.15
    fit_intercept: bool = True
    batch_size: int | None = None
    learning_rate: float | str = "auto"
    schedule: str = "auto"
    power_t: float = 0.5
    momentum: float | str = "auto"
    max_iter: int = 10_000
    tol: float | None = 1e-6
    n_iter_no_change: int = 10
    shuffle: bool = True
    random_state: Any = None
    class_weight: dict | str | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features), dense or sparse, and the labels y."""
        params.check_params(self, self._rules)
        matrix = check_features(self, X, reset=True, sparse=True)
        classes, codes = encode_classes(check_target(self, y, matrix.shape[0], numeric=False))
        refuse_one_class(self, classes)
        weight = check_weights(sample_weight, len(codes))
        weight = weigh_classes(self.class_weight, classes, codes, weight)
        self.coef_, self.intercept_ = self._minimise(
            matrix, codes.astype(np.float64), weight, len(classes)
        )
        self.classes_ = classes
        return self

    @available_if(lambda model: model.loss == "log_loss")
    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, in the order of `classes_`."""
        return log_loss_probabilities(self.decision_function(X))

    @available_if(lambda model: model.loss == "log_loss")
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))
