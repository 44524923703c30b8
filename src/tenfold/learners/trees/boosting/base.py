"""What the boosting classifier and regressor share: setting up, stopping early, predicting."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_weights, draw_seed, is_dask
from tenfold.core.folds import hold_out
from tenfold.core.losses import Loss
from tenfold.core.paths import Step
from tenfold.core.shards import Partitioned, take
from tenfold.learners.trees.boosting.binned import Slots
from tenfold.learners.trees.boosting.blocks import encode_validation, learn_block_columns
from tenfold.learners.trees.boosting.booster import Booster, ThreadBooster
from tenfold.learners.trees.boosting.grower import TreeSettings
from tenfold.learners.trees.boosting.records import Limits
from tenfold.learners.trees.boosting.relay import RelayBooster
from tenfold.learners.trees.boosting.shard import Sample
from tenfold.learners.trees.columns import (
    CATEGORICAL_FEATURES,
    category_counts,
    encode_columns,
    learn_columns,
)
from tenfold.learners.trees.edges import MAX_BINS, learn_edges
from tenfold.learners.trees.layout import Trees, share_of_gain
from tenfold.learners.trees.predictor import add_predictions
from tenfold.remote.collections import takes_partitions

_AUTO_STOPPING_ROWS = 10_000
# A row's count shares an integer with its hessian, which more rows would leave too few digits.
_MOST_ROWS = 2**31 - 1


# As a dataclass it gets the constructor that scikit-learn expects, which subclasses extend.
@dataclass(eq=False, repr=False, kw_only=True)
class BaseBoosting(BaseEstimator):
    learning_rate: float = 0.1
    max_iter: int = 100
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    l1_regularization: float = 0.0
    min_split_gain: float = 0.0
    min_child_weight: float = 1e-3
    subsample: float = 1.0
    max_features: float = 1.0
    max_thresholds: int | None = None
    max_bins: int = 255
    categorical_features: Any = "from_dtype"
    monotonic_cst: None = None
    interaction_cst: None = None
    warm_start: bool = False
    early_stopping: bool | str = "auto"
    scoring: str = "loss"
    validation_fraction: float | None = 0.1
    n_iter_no_change: int = 10
    tol: float = 1e-7
    verbose: int = 0
    random_state: Any = None

    path_parameter, path_falls = "max_iter", False
    _rules: ClassVar[dict[str, params.Rule]] = {
        "learning_rate": params.POSITIVE,
        "max_iter": params.integer(1),
        "max_leaf_nodes": params.NONE | params.integer(2),
        "max_depth": params.NONE | params.integer(1),
        "min_samples_leaf": params.integer(1),
        "l2_regularization": params.NON_NEGATIVE,
        "l1_regularization": params.NON_NEGATIVE,
        "min_split_gain": params.NON_NEGATIVE,
        "min_child_weight": params.NON_NEGATIVE,
        "subsample": params.SHARE,
        "max_features": params.SHARE,
        "max_thresholds": params.NONE | params.integer(1),
        "max_bins": params.integer(2, MAX_BINS),
        "categorical_features": CATEGORICAL_FEATURES,
        "monotonic_cst": params.only(None),
        "interaction_cst": params.only(None),
        "warm_start": params.only(False),
        "early_stopping": params.one_of("auto") | params.FLAG,
        "scoring": params.only("loss"),
        "validation_fraction": params.NONE | params.number(0, 1, "()") | params.integer(1),
        "n_iter_no_change": params.integer(1),
        "tol": params.NON_NEGATIVE,
        "verbose": params.integer(0),
        "random_state": params.SEED,
    }

    @takes_partitions
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Learn from X of shape (n_rows, n_features), which may hold NaN, and y.

        Early stopping watches `X_val` and `y_val` if they are given, so the caller can make a split
        that respects groups or time. Otherwise it holds out `validation_fraction` of the rows.
        A Dask array or frame stays on the workers, and gives the same trees.
        """
        booster = self._begin(X, y, sample_weight, X_val, y_val, sample_weight_val)
        training_scores: list[float] = []
        validation_scores: list[float] = []
        watched = training_scores if booster.validation is None else validation_scores
        for rounds in range(self.max_iter + 1):
            if rounds:
                booster.add_round()
            if self.do_early_stopping_:
                training_scores.append(-booster.training_loss())
                if booster.validation is not None:
                    validation_scores.append(-booster.validation_loss())
            if self.verbose and rounds:
                loss = f", loss {-watched[-1]:.5f}" if watched else ""
                print(f"Round {rounds} of {self.max_iter}{loss}", file=sys.stderr)
            if self._has_stalled(watched):
                break
        self.train_score_ = np.array(training_scores)
        self.validation_score_ = np.array(validation_scores)
        self._baseline = booster.baseline
        gains = np.concatenate([tree.gains for tree in booster.trees])
        self._trees = self._join(booster)
        self.n_trees_per_iteration_ = len(booster.baseline)
        self.n_iter_ = len(self._trees) // self.n_trees_per_iteration_
        self.feature_importances_ = share_of_gain(self._trees.nodes, gains, self.n_features_in_)
        return self

    def predict_path(
        self, X: Matrix, y: Array, sample_weight: Array | None, X_new: Matrix, values: list[Any]
    ) -> Iterator[Step]:
        """Predictions for each `max_iter` in the rising `values`, from a single run."""
        model = clone(self).set_params(early_stopping=False)
        booster = model._begin(X, y, sample_weight, None, None, None)
        X_new = encode_columns(model, X_new)
        del X
        raw, done = np.repeat(booster.baseline[:, None], len(X_new), axis=1), 0
        for rounds in values:
            for _ in range(rounds - done):
                booster.add_round()
            add_predictions(model._join(booster), X_new, raw)
            done = rounds
            predictions = model._loss().predictions(raw.copy())
            yield Step({"max_iter": rounds, "early_stopping": False}, model._shaped(predictions))

    def path_matches_fit(self, n_rows: int) -> bool:
        """The path never stops early."""
        if self.early_stopping == "auto":
            return n_rows <= _AUTO_STOPPING_ROWS
        return self.early_stopping is False

    def _prepare_blocks(self, X: Partitioned) -> Partitioned:
        """Frames stay frames, for their categories."""
        return X

    def _join(self, booster: Booster) -> Trees:
        """Take over the trees grown since the last call."""
        outputs = np.arange(len(booster.trees)) % len(booster.baseline)
        trees, booster.trees = booster.trees, []
        return Trees.join(self.n_features_in_, trees, outputs)

    def _has_stalled(self, scores: list[float]) -> bool:
        patience = self.n_iter_no_change
        return (
            len(scores) > patience and max(scores[-patience:]) <= scores[-patience - 1] + self.tol
        )

    def _begin(
        self, X: Any, y: Any, weight: Any, X_val: Any, y_val: Any, weight_val: Any
    ) -> Booster:
        params.check_params(self, self._rules)
        is_partitioned = isinstance(X, Partitioned)
        if not is_partitioned and (is_dask(X_val) or isinstance(X_val, Partitioned)):
            raise ValueError("X_val is partitioned, but X is not. Call .compute() on X_val.")
        X = (learn_block_columns if is_partitioned else learn_columns)(self, X, self.max_bins)
        if len(X) > _MOST_ROWS:
            raise ValueError(f"Boosting takes at most {_MOST_ROWS:,} rows; X has {len(X):,}.")
        y, weight = self._targets(y, check_weights(weight, len(X)), len(X), reset=True)
        rng = np.random.default_rng(draw_seed(self.random_state))
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        if X_val is not None and not self.early_stopping:
            raise ValueError("X_val and y_val are for early stopping, but early_stopping is False.")
        large = len(X) > _AUTO_STOPPING_ROWS or X_val is not None
        self.do_early_stopping_ = large if self.early_stopping == "auto" else self.early_stopping

        training, validation = Sample(None, y, weight), None
        if X_val is not None:
            X_val, y_val, weight_val = encode_validation(self, X_val, y_val, weight_val)
            weight_val = check_weights(weight_val, len(X_val))
            validation = Sample(None, *self._targets(y_val, weight_val, len(X_val), reset=False))
        elif self.do_early_stopping_ and self.validation_fraction is not None:
            training, validation = self._split(y, weight, self.validation_fraction, rng)
        del y, weight

        n_rows, n_categories = len(training.y), category_counts(self)
        edges = learn_edges(X, training.weighted_rows(), n_categories, self.max_bins, rng)
        slots, settings = Slots.arrange(edges, n_categories, n_rows), self._settings(n_rows)
        kind = RelayBooster if is_partitioned else ThreadBooster
        return kind(self._loss(), slots, settings, X, training, X_val, validation, rng)

    def _split(
        self, y: Array, weight: Array | None, size: float, rng: np.random.Generator
    ) -> list[Sample]:
        strata = y.astype(np.intp) if hasattr(self, "classes_") else None
        sides = [Sample(r, y[r], take(weight, r)) for r in hold_out(len(y), size, rng, strata)]
        if not all(side.total_weight for side in sides):
            raise ValueError(
                f"validation_fraction={size} leaves no rows on one side (n_samples={len(y)}). "
                "Change it, or set early_stopping=False."
            )
        return sides

    def _settings(self, n_rows: int) -> TreeSettings:
        max_depth = min(self.max_depth or n_rows, n_rows)
        reachable = max(2, min(n_rows // self.min_samples_leaf, 2 ** min(max_depth, 32)))
        max_leaves = min(self.max_leaf_nodes or reachable, reachable)
        limits = Limits(
            max_leaves=int(max_leaves),
            best_first=bool(max_leaves < reachable),
            max_depth=int(max_depth),
            min_rows=int(min(self.min_samples_leaf, n_rows)),
            n_features=self.n_features_in_,
            features_per_split=math.ceil(self.max_features * self.n_features_in_),
            max_thresholds=int(self.max_thresholds or MAX_BINS + 1),
        )
        return TreeSettings(
            limits,
            learning_rate=float(self.learning_rate),
            l1=float(self.l1_regularization),
            l2=float(self.l2_regularization),
            min_hessian=float(self.min_child_weight),
            min_gain=float(self.min_split_gain),
            row_share=float(self.subsample),
        )

    def _raw_scores(self, X: ArrayLike) -> Array:
        matrix = encode_columns(self, X)
        raw = self._baseline[:, None].repeat(len(matrix), axis=1)
        add_predictions(self._trees, matrix, raw)
        return raw

    def _staged_raw_scores(self, X: ArrayLike) -> Iterator[Array]:
        matrix, per_round = encode_columns(self, X), len(self._baseline)
        raw = self._baseline[:, None].repeat(len(matrix), axis=1)
        for first in range(0, len(self._trees), per_round):
            add_predictions(self._trees, matrix, raw, first, first + per_round)
            yield raw.copy()

    def _targets(
        self, y: Any, weight: Array | None, n_rows: int, *, reset: bool
    ) -> tuple[Array, Array | None]:
        """The target as the loss takes it, and the weights that go with it."""
        raise NotImplementedError

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _shaped(self, predictions: Array) -> Array:
        return predictions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
