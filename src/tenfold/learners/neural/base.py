"""What the two networks share: the course of training, and prediction."""

import math
import sys
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, TransformerTags

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import (
    check_features,
    check_fitted,
    check_weights,
    draw_seed,
    refuse_non_finite,
)
from tenfold.core.errors import InputError
from tenfold.core.finite import check_finite
from tenfold.core.folds import hold_out
from tenfold.core.optimisers import quasi_newton
from tenfold.core.paths import Step
from tenfold.core.shards import take
from tenfold.core.steps import Epoch, Plateau, Schedule, descend
from tenfold.core.warning import warn
from tenfold.learners.neural import updates
from tenfold.learners.neural.activations import ACTIVATIONS
from tenfold.learners.neural.forward import forward
from tenfold.learners.neural.full_batch import FullBatch
from tenfold.learners.neural.passes import Design
from tenfold.learners.neural.settings import Settings
from tenfold.learners.neural.trainer import Examples, Trainer
from tenfold.learners.neural.weights import Weights, starting_weights
from tenfold.native.blas import serial_blas

_USUAL_BATCH, _FULL_BATCH_PART = 200, 1024
_SAMPLE_ROWS = 256
_LOWEST_RATE = 1e-6
# A loss this many times that of the untrained network has diverged, even if it is finite.
_BLOWN_UP = 100


class BaseNetwork(Settings):
    path_parameter, path_falls = "max_iter", False
    hidden_layer_sizes: Any
    activation: str
    coefs_: list[Array]
    intercepts_: list[Array]
    batch_norms_: list[Array]
    loss_curve_: list[float]
    n_outputs_: int

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Learn from X, dense or sparse, and y.

        `X_val` and `y_val` give the validation curves, and take the place of early stopping's
        random split, so that the caller can respect groups or time.
        """
        params.check_params(self, self._rules)
        fresh = not (self.warm_start and hasattr(self, "coefs_"))
        data, held = self._split(self._examples(X, y, sample_weight, fresh), X_val, y_val)
        trainer = self._begin(data, fresh, validates=held is not None)
        if self.solver == "lbfgs":
            ended = self._minimise(trainer, data)
        else:
            ended = self._descend(trainer, data, held)
        if not ended and self.learning_rate != "cosine":
            warn(
                f"{type(self).__name__} did not converge in max_iter={self.max_iter}. Raise it, or "
                "scale the columns with StandardScaler.",
                ConvergenceWarning,
            )
        return self

    def predict_path(
        self, X: Matrix, y: Array, sample_weight: Array | None, X_new: Matrix, values: list[Any]
    ) -> Iterator[Step]:
        """Predictions for each `max_iter` in the rising `values`, from a single run."""
        model = clone(self)
        params.check_params(model, self._rules)
        data = model._examples(X, y, sample_weight, fresh=True)
        trainer = model._begin(data, fresh=True, validates=False)
        for n_epochs in values:
            while model.n_iter_ < n_epochs:
                model._epoch(trainer, data, model.learning_rate_init)
            model._keep(trainer.unload())
            yield Step(
                {"max_iter": n_epochs}, getattr(model, "predict_proba", model.predict)(X_new)
            )

    def path_matches_fit(self, n_rows: int) -> bool:
        stops = self.early_stopping or self.n_iter_no_change != math.inf
        return not stops and self.solver != "lbfgs" and self.learning_rate != "cosine"

    def transform(self, X: ArrayLike, layer: int = -1) -> Array:
        """The units of a hidden layer, by default the last: the representation that was learnt."""
        check_fitted(self, "coefs_")
        n_hidden = len(self.coefs_) - 1
        params.integer(-n_hidden, n_hidden - 1).check("layer", layer, "transform")
        return self._units(X, layer % n_hidden + 1)

    def fit_transform(self, X: ArrayLike, y: ArrayLike, **fit_params: Any) -> Array:
        """`fit`, then `transform`."""
        return self.fit(X, y, **fit_params).transform(X)

    def _partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, **known: Any
    ) -> Self:
        params.check_params(self, self._rules)
        if self.early_stopping or self.learning_rate == "cosine":
            raise ValueError(
                "partial_fit cannot see the whole run, so it has no early_stopping and no cosine "
                "schedule."
            )
        fresh, state = not hasattr(self, "coefs_"), getattr(self, "_optimiser", None)
        data = self._examples(X, y, sample_weight, fresh, **known)
        trainer = self._begin(data, fresh, validates=False, n_iter=0 if fresh else self.n_iter_)
        if state and state[0] == trainer.rule.kind:
            trainer.resume(*state[1:])
        self._epoch(trainer, data, self.learning_rate_init)
        self._keep(trainer.unload())
        self._optimiser = (trainer.rule.kind, *trainer.state())
        return self

    def _examples(self, X: Any, y: Any, weight: Any, fresh: bool, **known: Any) -> Examples:
        matrix = check_features(self, X, reset=fresh, sparse=True)
        check_finite(matrix)
        n_rows = matrix.shape[0]
        targets, weight = self._targets(y, n_rows, fresh, **known), check_weights(weight, n_rows)
        rows = np.arange(n_rows) if weight is None else np.flatnonzero(weight)
        return Examples(matrix, targets, weight, rows)

    def _split(self, data: Examples, X_val: Any, y_val: Any) -> tuple[Examples, Examples | None]:
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        if self.solver == "lbfgs" and (self.early_stopping or self.augmenter or X_val is not None):
            raise ValueError("Validation and augmentation need solver='adam' or 'sgd'.")
        if X_val is not None or not self.early_stopping:
            return data, None if X_val is None else self._examples(X_val, y_val, None, fresh=False)
        rng = np.random.default_rng(draw_seed(self.random_state))
        strata = data.y[data.rows, 0] if hasattr(self, "classes_") else None
        kept, held = hold_out(len(data.rows), self.validation_fraction or 1e-9, rng, strata)
        if len(held) < 2 or not len(kept):
            raise ValueError(
                f"validation_fraction={self.validation_fraction} leaves too few rows on one side "
                f"(n_samples={len(data.rows)}). Change it, or set early_stopping=False."
            )
        return data._replace(rows=data.rows[kept]), data._replace(rows=data.rows[held])

    def _begin(self, data: Examples, fresh: bool, validates: bool, n_iter: int = 0) -> Trainer:
        seed, n_rows, searches = (
            draw_seed(self.random_state),
            len(data.rows),
            self.solver == "lbfgs",
        )
        if fresh:
            widths = [data.X.shape[1], *np.ravel(self.hidden_layer_sizes).tolist(), self.n_outputs_]
            start = starting_weights(widths, self.activation, self.batch_norm, data.X.dtype, seed)
            self._keep(start)
            self.t_, self.loss_curve_, self.best_loss_ = 0, [], math.inf
        if len(self.batch_norms_) != self.batch_norm * (len(self.coefs_) - 1):
            raise ValueError("batch_norm cannot change between fits that carry on from each other.")
        self.__dict__.pop("_optimiser", None)
        self.n_iter_, self.n_layers_ = n_iter, len(self.coefs_) + 1
        self.validation_scores_: Any = [] if validates else None
        self.validation_loss_curve_: Any = [] if validates else None
        self.best_validation_score_: Any = None
        size = _USUAL_BATCH if self.batch_size == "auto" else int(self.batch_size)
        size = (n_rows if self.batch_norm else _FULL_BATCH_PART) if searches else size
        if self.batch_norm and min(size, n_rows) < 2:
            raise ValueError("batch_norm needs at least 2 rows in a batch; got 1 sample.")
        kind = updates.NESTEROV if self.nesterovs_momentum else updates.MOMENTUM
        kind = {"adam": updates.ADAM, "lbfgs": updates.MEASURE}.get(self.solver, kind)
        first = self.beta_1 if kind == updates.ADAM else self.momentum
        rule = updates.Rule(
            kind, *map(float, (first, self.beta_2, self.epsilon, self.weight_decay))
        )
        activation = ACTIVATIONS.index(self.activation)
        design = Design(activation, self._loss_code(), float(self.dropout), bool(self.batch_norm))
        averages = bool(self.average) and not searches
        return Trainer(self._weights(), design, rule, min(size, n_rows), averages, seed + self.t_)

    def _descend(self, trainer: Trainer, data: Examples, held: Examples | None) -> bool:
        sample = data._replace(rows=data.rows[:: len(data.rows) // _SAMPLE_ROWS + 1])
        penalty = self.alpha * trainer.squared_weights() / trainer.batch_size
        untrained = self._judge(self._weights(), sample)[1] + penalty
        best, lowest = None, math.inf

        def epoch(schedule: Schedule) -> Epoch:
            nonlocal best, lowest
            watched = self._epoch(trainer, data, schedule.rate)
            if held is not None:
                score, loss = self._judge(weights := trainer.unload(), held)
                self.validation_scores_.append(score)
                self.validation_loss_curve_.append(loss)
                if self.early_stopping:
                    watched = loss if self.monitor == "loss" else -score
                    if watched < lowest:
                        best, lowest, self.best_validation_score_ = weights, watched, score
            return Epoch(watched)

        plateau = None
        if self.n_iter_no_change != math.inf and (
            self.early_stopping or self.learning_rate != "cosine"
        ):
            floor = _LOWEST_RATE if self.learning_rate == "adaptive" else math.inf
            plateau = Plateau(self.tol, int(self.n_iter_no_change) + 1, floor)
        _, ended = descend(epoch, Schedule(self.learning_rate_init), plateau, self.max_iter)
        if self.loss_ > _BLOWN_UP * (abs(untrained) + 1):
            raise self._diverged()
        self._keep(best or trainer.unload())
        return ended or plateau is None

    def _epoch(self, trainer: Trainer, data: Examples, rate: float) -> float:
        def rate_of(steps: Array) -> Any:
            if self.learning_rate == "cosine":
                done = steps / (self.max_iter * trainer.n_batches(len(data.rows)))
                return rate * (1 + np.cos(np.pi * done)) / 2
            return rate / (self.t_ + 1) ** (self.power_t * (self.learning_rate == "invscaling"))

        vary = self.augmenter.augment if self.augmenter else None
        with np.errstate(over="ignore", invalid="ignore"):
            self.loss_ = trainer.epoch(data, self.alpha, rate_of, self.shuffle, vary)
        if not math.isfinite(self.loss_):
            raise self._diverged()
        self.n_iter_, self.t_ = self.n_iter_ + 1, self.t_ + len(data.rows)
        self.loss_curve_.append(self.loss_)
        self.best_loss_ = min(self.best_loss_, self.loss_)
        if self.verbose:
            print(f"Epoch {self.n_iter_}, loss {self.loss_:.5f}", file=sys.stderr)
        return self.loss_

    def _diverged(self) -> InputError:
        return InputError(
            f"{type(self).__name__} diverged: the learning rate, learning_rate_init="
            f"{self.learning_rate_init:g}, is too large for this data. Try "
            f"{self.learning_rate_init / 10:g} or less, or standardise the columns and the target."
        )

    def _minimise(self, trainer: Trainer, data: Examples) -> bool:
        objective, limit = FullBatch(trainer, data, self.alpha), min(self.max_iter, self.max_fun)
        with serial_blas, np.errstate(over="ignore", invalid="ignore"):
            start = trainer.net.weights.astype(np.float64)
            point, self.n_iter_, ended = quasi_newton(
                objective, start, tol=self.tol, max_iter=limit
            )
            self.loss_ = float(objective.evaluate(point)[0])
        self._keep(trainer.unload())
        return ended

    def _judge(self, weights: Weights, data: Examples) -> tuple[float, float]:
        """The score and the mean loss, without dropout or the penalty."""
        raw = forward(weights, self.activation, data.X, data.rows, len(weights.coefs))
        with np.errstate(over="ignore", invalid="ignore"):
            return self._score_and_loss(raw, data.y[data.rows], take(data.weight, data.rows))

    def _weights(self) -> Weights:
        return Weights(self.coefs_, self.intercepts_, self.batch_norms_)

    def _keep(self, weights: Weights) -> None:
        self.coefs_, self.intercepts_, self.batch_norms_ = weights

    def _units(self, X: ArrayLike, depth: int | None = None) -> Array:
        check_fitted(self, "coefs_")
        matrix = check_features(self, X, reset=False, sparse=True)
        rows = np.arange(matrix.shape[0])
        units = forward(self._weights(), self.activation, matrix, rows, depth or len(self.coefs_))
        # An activation that levels off would hide infinity.
        refuse_non_finite(matrix, units) if "relu" in self.activation else check_finite(matrix)
        return units

    def _targets(self, y: Any, n_rows: int, fresh: bool) -> Array:
        """As (rows, columns). If `fresh`, this sets `n_outputs_`."""
        raise NotImplementedError

    def _loss_code(self) -> int:
        raise NotImplementedError

    def _score_and_loss(self, raw: Array, y: Array, weight: Array | None) -> tuple[float, float]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags
