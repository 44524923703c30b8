"""DecisionTreeClassifier and DecisionTreeRegressor."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Bunch

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_fitted, draw_seed
from tenfold.learners.trees.cart.base import BaseCart, CartClassifier, CartRegressor
from tenfold.learners.trees.cart.grower import Grower, Grown
from tenfold.learners.trees.cart.pruning import pruning_path
from tenfold.learners.trees.columns import encode_columns
from tenfold.learners.trees.layout import Trees, share_of_gain
from tenfold.learners.trees.predictor import find_leaves

_SPLITTER = {"splitter": params.one_of("best", "random")}


@dataclass(eq=False, repr=False, kw_only=True)
class BaseDecisionTree(BaseCart):
    splitter: str = "best"

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features), which may hold NaN, and y."""
        _, grower, weight = self.prepare(X, y, sample_weight)
        return self.keep(grower.grow(weight, draw_seed(self.random_state), in_detail=True))

    def prepare(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Array, Grower, Array]:
        """The first half of `fit`, for an ensemble that sorts the rows once for many trees."""
        return self._prepare(X, y, sample_weight, at_random=self.splitter == "random")

    def keep(self, grown: Grown) -> Self:
        """The second half of `fit`."""
        self._trees = Trees.join(self.n_features_in_, [grown.tree], np.zeros(1))
        self._weights, self._impurities, self._n_rows = grown[1:]
        self.feature_importances_ = share_of_gain(
            grown.tree.nodes, grown.tree.gains, self.n_features_in_
        )
        self.max_features_, self.n_outputs_ = self._features_per_split(self.n_features_in_), 1
        return self

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        check_fitted(self, "_trees")
        steps, level, depth = self._trees.nodes["step"], np.zeros(1, np.intp), 0
        while len(parents := level[steps[level] > 0]):
            lefts = parents + steps[parents]
            level, depth = np.append(lefts, lefts + 1), depth + 1
        return depth

    def get_n_leaves(self) -> int:
        check_fitted(self, "_trees")
        return (len(self._trees.nodes) + 1) // 2

    def apply(self, X: ArrayLike) -> Array:
        """The number of the node where each row ends."""
        matrix = encode_columns(self, X)
        return find_leaves(self._trees, matrix)

    def cost_complexity_pruning_path(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """The `ccp_alphas` at which the tree shrinks, and its leaves' total `impurities`."""
        full = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        costs = full._weights * full._impurities / full._weights[0]
        alphas, impurities = pruning_path(full._trees.nodes["step"], costs)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeRegressor(BaseDecisionTree, CartRegressor):
    """A tree whose every split lowers Σ_leaves weight × variance the most.

    Splits are exact, in float64. Each learns which way blanks go, and one on a categorical feature
    sends any subset of its categories left. What a node never saw follows its heavier side.

    Parameters
    ----------
    criterion : "squared_error"
    splitter : "best" or "random", default="best"
        "random" draws one threshold for each feature, and takes the best of those.
    max_depth, max_leaf_nodes : int or None, default=None
    min_samples_split, min_samples_leaf : int or share of the rows, default=2 and 1
    min_weight_fraction_leaf : float, default=0
    max_features : None, "sqrt", "log2", int or share, default=None
        How many features each split draws.
    min_impurity_decrease : float, default=0
        The least gain of a split, with each node's impurity weighted by its share of the weight.
    ccp_alpha : float, default=0
        Prune to the subtree with the least weighted impurity + ccp_alpha × leaves.
    categorical_features : "from_dtype", None, or names, positions or a mask
        Each may have up to 4,095 categories. A new category counts as a blank.
    random_state : int, RandomState or None, default=None
        Orders the features, which also decides between equally good splits.
    monotonic_cst : None

    Attributes
    ----------
    feature_importances_ : array of shape (n_features,), each feature's share of the gain
    is_categorical_ : array of shape (n_features,), or None
    categories_ : list with the sorted categories of each categorical feature
    """

    criterion: str = "squared_error"

    _rules: ClassVar = CartRegressor._rules | _SPLITTER


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeClassifier(BaseDecisionTree, CartClassifier):
    """A tree whose every split lowers Σ_leaves weight × impurity the most.

    The other parameters and attributes are those of `DecisionTreeRegressor`. With more than two
    classes, a categorical split is the best along the order of each of up to eight classes.

    Parameters
    ----------
    criterion : "gini", "entropy" or "log_loss", default="gini"
        With class shares p: 1 - Σ p², or -Σ p log₂ p for both others.
    class_weight : dict, "balanced" or None, default=None

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    """

    criterion: str = "gini"

    _rules: ClassVar = CartClassifier._rules | _SPLITTER
