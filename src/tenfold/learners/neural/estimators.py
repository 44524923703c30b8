"""MLPClassifier and MLPRegressor."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils.metaestimators import available_if

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_target
from tenfold.core.labels import declared_classes, encode_classes, positions_of
from tenfold.core.losses import PoissonDeviance, SquaredError, log_loss_for
from tenfold.core.row_losses import ROW_LOSSES
from tenfold.core.short_rows import best_columns
from tenfold.learners.base import Classifier, Regressor
from tenfold.learners.linear.base import log_loss_probabilities
from tenfold.learners.neural.base import BaseNetwork
from tenfold.learners.neural.passes import POISSON, SOFTMAX
from tenfold.metrics import r2_score


def _takes_steps(model: BaseNetwork) -> bool:
    if model.solver == "lbfgs":
        raise AttributeError("partial_fit needs solver='adam' or 'sgd'.")
    return True


@dataclass(eq=False, repr=False)
class MLPClassifier(Classifier, BaseNetwork):
    """A multi-layer perceptron. Each step lowers, on one batch of rows,

        (Σ weight log_loss(y, scores) + alpha Σ‖W‖² / 2) / Σ weight.

    A hidden layer is dropout(activation(batch_norm(xW + b))). Arithmetic is in X's precision, and
    float32 is twice as fast. Standardise the columns first.

    Parameters
    ----------
    hidden_layer_sizes : list of int, default=(100,)
    activation : "relu", "identity", "logistic", "tanh", "leaky_relu", "elu" or "silu"
    solver : "adam", "sgd" or "lbfgs", default="adam"
    alpha : float, default=0.0001
        The L2 penalty.
    weight_decay : float, default=0.0
        Each step also shrinks W by this times the learning rate, apart from the gradient (AdamW).
    dropout : float, default=0.0
        The share of hidden units silenced for each row in training.
    batch_norm : bool, default=False
        Standardise each hidden layer by its batch, and by running statistics when predicting.
    augmenter : ImageAugmenter, default=None
        Gives fresh variants of the training rows in every epoch.
    average : bool, default=False
        Predict with a running mean of the weights, mostly over the last eighth of the steps.
    early_stopping : bool, default=False
        Stop when validation rows stop improving, and go back to the best weights.
    validation_fraction : float, default=0.1
    monitor : "score" or "loss", default="score"
        What early stopping watches. The score is accuracy, or R².
    batch_size : int or "auto", default="auto", which is 200
    learning_rate : "constant", "invscaling", "adaptive" or "cosine", default="constant"
        The rate is divided by (rows seen + 1) ** power_t; or by 5 at each plateau; or it falls
        smoothly to 0 at `max_iter`.
    learning_rate_init : float, default=0.001
        One that makes the loss blow up raises an error.
    max_iter : int, default=200
        The most epochs, which are passes over the rows.
    tol, n_iter_no_change : default=1e-4 and 10
        A plateau is more than so many epochs that gain less than `tol`. With `np.inf`, none is.
    momentum, nesterovs_momentum : for "sgd"; default=0.9 and True
    beta_1, beta_2, epsilon : for "adam"; default=0.9, 0.999 and 1e-8
    shuffle, random_state, verbose, warm_start, power_t, max_fun

    Attributes
    ----------
    coefs_, intercepts_ : a matrix W and a vector b for each layer
    batch_norms_ : for each hidden layer, its scale, shift, running mean and running variance
    loss_curve_ : each epoch's training loss as it was met, with dropout and the penalty
    validation_loss_curve_, validation_scores_ : after each epoch; None with no validation rows
    classes_, loss_, best_loss_, best_validation_score_, n_iter_, t_, n_layers_, n_outputs_,
    out_activation_
    """

    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"

    @available_if(_takes_steps)
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """One epoch over these rows. The first call must list all the `classes`."""
        return self._partial_fit(X, y, sample_weight, classes=declared_classes(self, classes))

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class."""
        codes = _likeliest(self._units(X))
        return self.classes_.take(codes, mode="clip")

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, in the order of `classes_`."""
        probabilities = log_loss_probabilities(self._units(X))
        return probabilities if len(self.classes_) > 1 else np.ones_like(probabilities[:, :1])

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def _targets(self, y: Any, n_rows: int, fresh: bool, classes: Any = None) -> Array:
        labels = check_target(self, y, n_rows, numeric=False)
        self.classes_: Array
        if fresh:
            listed = encode_classes(labels)[0] if classes is None else classes
            self.classes_, self.n_outputs_ = listed, log_loss_for(len(listed)).n_outputs
            self.out_activation_ = "logistic" if self.n_outputs_ == 1 else "softmax"
        if ((codes := positions_of(labels, self.classes_)) < 0).any():
            raise ValueError(f"y has the label {labels[codes.argmin()]}, which is not in classes_.")
        return codes[:, None]

    def _loss_code(self) -> int:
        return ROW_LOSSES["log_loss"] if len(self.coefs_[-1].T) == 1 else SOFTMAX

    def _score_and_loss(self, raw: Array, y: Array, weight: Array | None) -> tuple[float, float]:
        scores = np.ascontiguousarray(raw.T, np.float64)
        losses = log_loss_for(len(scores)).values(y[:, 0].astype(np.float64), scores)
        right = _likeliest(raw) == y[:, 0]
        return float(np.average(right, weights=weight)), float(np.average(losses, weights=weight))


def _likeliest(raw: Array) -> Array:
    return raw[:, 0] > 0 if raw.shape[1] == 1 else best_columns(raw)


@dataclass(eq=False, repr=False)
class MLPRegressor(MultiOutputMixin, Regressor, BaseNetwork):
    """A multi-layer perceptron for one or more amounts. All else is as in `MLPClassifier`.

    Parameters
    ----------
    loss : "squared_error" or "poisson", default="squared_error"
        (score - y)² / 2; or exp(score) - y score, where the prediction is exp(score).
    """

    loss: str = "squared_error"
    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"

    _rules: ClassVar = BaseNetwork._rules | {"loss": params.one_of("squared_error", "poisson")}

    @available_if(_takes_steps)
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """One epoch over these rows."""
        return self._partial_fit(X, y, sample_weight)

    def predict(self, X: ArrayLike) -> Array:
        """A value for each row, or one for each target."""
        values = self._values(self._units(X))
        return values[:, 0] if values.shape[1] == 1 else values

    def _values(self, raw: Array) -> Array:
        return np.exp(raw) if self.out_activation_ == "exp" else raw

    def _targets(self, y: Any, n_rows: int, fresh: bool) -> Array:
        targets = check_target(self, y, n_rows, numeric=True, multi_output=True).reshape(n_rows, -1)
        if self.loss == "poisson" and targets.min() < 0:
            raise ValueError("loss='poisson' needs a y that is not negative.")
        if fresh:
            self.n_outputs_ = targets.shape[1]
            self.out_activation_ = "exp" if self.loss == "poisson" else "identity"
        elif targets.shape[1] != len(self.coefs_[-1].T):
            raise ValueError(f"y has {targets.shape[1]} targets; expected {self.n_outputs_}.")
        return targets

    def _loss_code(self) -> int:
        return POISSON if self.loss == "poisson" else ROW_LOSSES[self.loss]

    def _score_and_loss(self, raw: Array, y: Array, weight: Array | None) -> tuple[float, float]:
        loss = PoissonDeviance() if self.loss == "poisson" else SquaredError()
        losses, values = loss.values(y, raw[None]).sum(axis=1), self._values(raw)
        scorable = len(y) > 1 and np.isfinite(values).all()
        score = r2_score(y, values, sample_weight=weight) if scorable else -np.inf
        return float(score), float(np.average(losses, weights=weight))
