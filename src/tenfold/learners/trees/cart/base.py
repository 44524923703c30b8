"""What decision trees and forests share: their parameters, their input and their predictions."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_target, check_weights
from tenfold.core.labels import encode_classes, weigh_classes
from tenfold.learners.base import Classifier, Regressor
from tenfold.learners.trees.cart.coding import Coded
from tenfold.learners.trees.cart.grower import Grower, Settings
from tenfold.learners.trees.cart.records import Rules
from tenfold.learners.trees.columns import (
    CATEGORICAL_FEATURES,
    category_counts,
    encode_columns,
    learn_columns,
)
from tenfold.learners.trees.layout import Trees
from tenfold.learners.trees.predictor import add_predictions

# Ordering a node's categories takes the square of their number.
MOST_CATEGORIES = 4095
_LARGEST_TARGET = 1e100
_SHARE = params.Rule(
    lambda x: not isinstance(x, Integral) and params.SHARE.allows(x), "a share in (0, 1]"
)


@dataclass(eq=False, repr=False, kw_only=True)
class BaseCart(BaseEstimator):
    criterion: str
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    categorical_features: Any = "from_dtype"
    monotonic_cst: None = None
    random_state: Any = None

    _rules: ClassVar[dict[str, params.Rule]] = {
        "max_depth": params.NONE | params.integer(1),
        "min_samples_split": params.integer(2) | _SHARE,
        "min_samples_leaf": params.integer(1) | _SHARE,
        "min_weight_fraction_leaf": params.number(0, 0.5, "[]"),
        "max_features": params.one_of(None, "sqrt", "log2") | params.integer(1) | _SHARE,
        "max_leaf_nodes": params.NONE | params.integer(2),
        "min_impurity_decrease": params.NON_NEGATIVE,
        "ccp_alpha": params.NON_NEGATIVE,
        "categorical_features": CATEGORICAL_FEATURES,
        "monotonic_cst": params.only(None),
        "random_state": params.SEED,
    }

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, *, at_random: bool, max_bins: int | None = None
    ) -> tuple[Array, Grower, Array]:
        """The encoded rows, a grower on them, and their weights."""
        params.check_params(self, self._rules)
        matrix = learn_columns(self, X, MOST_CATEGORIES)
        n_rows, n_features = matrix.shape
        target, weight = self._targets(y, check_weights(sample_weight, n_rows), n_rows)
        n_classes, entropy = (
            len(getattr(self, "classes_", ())),
            self.criterion in ("entropy", "log_loss"),
        )
        min_leaf = _count(self.min_samples_leaf, n_rows)
        rules = Rules(
            n_classes=n_classes,
            entropy=entropy and n_classes > 1,
            at_random=at_random,
            max_features=self._features_per_split(n_features),
            max_depth=int(
                min(self.max_depth or n_rows, (self.max_leaf_nodes or n_rows + 1) - 1, n_rows)
            ),
            min_split=max(_count(self.min_samples_split, n_rows), 2 * min_leaf),
            min_leaf=min_leaf,
            min_weight=0.0,
            min_gain=0.0,
        )
        shares = self.min_weight_fraction_leaf, self.min_impurity_decrease, self.ccp_alpha
        settings = Settings(rules, self.max_leaf_nodes, *map(float, shares))
        # Random cuts are drawn between the values themselves.
        coded = Coded.build(matrix, category_counts(self), 1 if at_random else max_bins)
        grower = Grower(coded, target, settings)
        self._has_blanks = grower.coded.codes.min(axis=1) == 0
        return matrix, grower, np.ones(n_rows) if weight is None else weight

    def _features_per_split(self, n_features: int) -> int:
        asked = 1.0 if self.max_features is None else self.max_features
        if isinstance(asked, str):
            return max(1, int(math.sqrt(n_features) if asked == "sqrt" else math.log2(n_features)))
        return min(
            n_features, max(1, int(asked if isinstance(asked, Integral) else asked * n_features))
        )

    def _targets(self, y: Any, weight: Array | None, n_rows: int) -> tuple[Array, Array | None]:
        raise NotImplementedError

    def _mean_values(self, X: ArrayLike) -> Array:
        """The mean of the trees' leaves, as (outputs, rows)."""
        matrix = encode_columns(self, X)
        trees: Trees = self._trees
        totals = np.zeros((trees.values.shape[1], len(matrix)))
        add_predictions(trees, matrix, totals)
        totals /= len(trees)
        return totals

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _count(value: float, n_rows: int) -> int:
    """A number of rows, given as one or as a share."""
    return min(int(value), n_rows + 1) if isinstance(value, Integral) else math.ceil(value * n_rows)


@dataclass(eq=False, repr=False, kw_only=True)
class CartClassifier(Classifier, BaseCart):
    criterion: str = "gini"
    class_weight: dict | str | None = None

    _rules: ClassVar = BaseCart._rules | {
        "criterion": params.one_of("gini", "entropy", "log_loss"),
        "class_weight": params.CLASS_WEIGHT,
    }

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each class's share of the weight in a row's leaf, averaged over the trees."""
        return self._mean_values(X).T

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class."""
        codes = self._mean_values(X).argmax(axis=0)
        return self.classes_[codes]

    def _targets(self, y: Any, weight: Array | None, n_rows: int) -> tuple[Array, Array | None]:
        self.classes_, codes = encode_classes(check_target(self, y, n_rows, numeric=False))
        self.n_classes_ = len(self.classes_)
        class_weight = None if self.class_weight == "balanced_subsample" else self.class_weight
        return codes.astype(np.float64), weigh_classes(class_weight, self.classes_, codes, weight)


@dataclass(eq=False, repr=False, kw_only=True)
class CartRegressor(Regressor, BaseCart):
    criterion: str = "squared_error"

    _rules: ClassVar = BaseCart._rules | {"criterion": params.only("squared_error", "friedman_mse")}

    def predict(self, X: ArrayLike) -> Array:
        """The mean of a row's leaf, averaged over the trees."""
        return self._mean_values(X)[0]

    def _targets(self, y: Any, weight: Array | None, n_rows: int) -> tuple[Array, Array | None]:
        target = check_target(self, y, n_rows, numeric=True)
        if np.abs(target).max() > _LARGEST_TARGET:
            raise ValueError(
                f"y has values beyond {_LARGEST_TARGET:g}, whose squares would overflow. Scale it "
                "down."
            )
        return target, weight
