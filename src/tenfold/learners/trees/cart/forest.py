"""Random forests and extra trees."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tenfold import metrics
from tenfold.core import params
from tenfold.core.arrays import Array, read_only
from tenfold.core.checks import check_fitted, draw_seed
from tenfold.core.labels import weigh_classes
from tenfold.core.shards import cut
from tenfold.core.warning import warn
from tenfold.learners.trees.cart.base import BaseCart, CartClassifier, CartRegressor
from tenfold.learners.trees.cart.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.learners.trees.layout import Tree, Trees, share_of_gain
from tenfold.learners.trees.predictor import add_predictions
from tenfold.native.elementary import random_bits
from tenfold.native.jit import kernel, unsigned
from tenfold.native.threads import parallel_map, thread_limit

_CLASSES_PER_BATCH = 4
_FEWEST_DRAWS, _MOST_DRAWS = 10, 2**32
_FOREST_RULES = {
    "n_estimators": params.integer(1),
    "bootstrap": params.FLAG,
    "oob_score": params.FLAG | params.Rule(callable, "a metric"),
    "max_samples": params.NONE | params.POSITIVE,
    "max_bins": params.NONE | params.integer(2),
    "n_jobs": params.N_JOBS,
    "verbose": params.integer(0),
    "warm_start": params.only(False),
}


@kernel
def _draw_rows(seed: int, size: int, cumulative: Array, counts: Array) -> None:
    """With replacement: by their cumulative weights or, if those are empty, evenly."""
    stream = random_bits(seed, -1)
    for draw in range(size):
        share = (random_bits(stream, draw) >> 11) * 2.0**-52
        row, span = 0 if len(cumulative) else int(share * len(counts)), len(cumulative)
        while span > 1:
            half = span >> 1
            row += half * (cumulative[unsigned(row + half - 1)] <= share * cumulative[-1])
            span -= half
        counts[unsigned(row)] += 1


@dataclass(eq=False, repr=False)
class _Forest(BaseCart):
    n_estimators: int = 100
    _: KW_ONLY
    bootstrap: bool = True
    oob_score: Any = False
    max_samples: float | None = None
    max_bins: int | None = 1024
    n_jobs: int | None = None
    verbose: int = 0
    warm_start: bool = False

    _at_random: ClassVar[bool] = False

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X of shape (n_rows, n_features), which may hold NaN, and y.

        With `bootstrap`, weights are the rows' chances of being drawn.
        """
        params.check_params(self, self._rules)
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise ValueError("oob_score and max_samples need bootstrap=True.")
        with thread_limit(self.n_jobs):
            matrix, grower, weight = self._prepare(
                X, y, sample_weight, at_random=self._at_random, max_bins=self.max_bins
            )
            seed, draw = draw_seed(self.random_state), self._sampler(weight)

            shares = np.empty((self.n_estimators, self.n_features_in_))

            def grow(index: int) -> Tree:
                tree = grower.grow(self._reweigh(draw(seed + index), grower.y), seed + index).tree
                shares[index] = share_of_gain(tree.nodes, tree.gains, self.n_features_in_)
                return self._finish(tree)

            # With many classes the trees are large, so they join the forest a batch at a time.
            batches = cut(
                self.n_estimators, 1 + grower.settings.rules.n_classes // _CLASSES_PER_BATCH
            )
            trees = (tree for batch in batches for tree in parallel_map(grow, range(*batch)))
            self._trees = Trees.join(self.n_features_in_, trees, np.zeros(self.n_estimators))
            self.feature_importances_ = np.sum(shares, axis=0) / (np.sum(shares) or 1)
            self._shares_of_gain, self.n_outputs_ = shares, 1
            if self.oob_score:
                self._score_out_of_bag(
                    matrix, grower.y, (draw(seed + i) for i in range(self.n_estimators))
                )
        return self

    def _sampler(self, weight: Array) -> Callable[[int], Array]:
        """A function from a seed to the rows' weights in that tree."""
        if not self.bootstrap:
            return lambda _: weight
        n_rows, size = len(weight), self._sample_size(weight)
        cumulative = np.cumsum(weight if np.ptp(weight) else weight[:0])

        def draw(seed: int) -> Array:
            counts = np.zeros(n_rows)
            _draw_rows(seed, size, cumulative, counts)
            return counts

        return draw

    def _sample_size(self, weight: Array) -> int:
        n_rows, asked = len(weight), self.max_samples
        if asked is None or isinstance(asked, Integral):
            return int(asked or n_rows)
        size = max(1, int(asked * weight.sum()))
        cause = f"max_samples={asked} is a share of the total weight, {weight.sum():g}"
        way_out = "Give it as a number of rows, or scale the weights to a mean of 1."
        if size > max(_MOST_DRAWS, n_rows):
            raise ValueError(f"{cause}, so each tree would draw {size:.2g} rows. {way_out}")
        if size < min(_FEWEST_DRAWS, asked * n_rows / 2):
            warn(f"{cause}, so each tree draws only {size} of the {n_rows:,} rows. {way_out}")
        return size

    def _reweigh(self, weight: Array, y: Array) -> Array:
        return weight

    def _finish(self, tree: Tree) -> Tree:
        return tree

    def _score_out_of_bag(self, X: Array, y: Array, draws: Iterator[Array]) -> None:
        totals, n_trees = np.zeros((self._trees.values.shape[1], len(X))), np.zeros(len(X))
        for index, drawn in enumerate(draws):
            rows = np.flatnonzero(drawn == 0)
            values = np.zeros((len(totals), len(rows)))
            add_predictions(self._trees, read_only(X[rows]), values, index, index + 1)
            totals[:, rows] += values
            n_trees[rows] += 1
        if not (scored := n_trees > 0).all():
            message = (
                f"{np.sum(~scored):,} rows were drawn for every tree, and have no out-of-bag "
                "prediction. Use more trees."
            )
            warn(message)
        means = totals / np.where(scored, n_trees, np.nan)
        if classes := len(getattr(self, "classes_", ())):
            self.oob_decision_function_ = means.T
            truth, predicted = y[scored].astype(np.intp), means[:, scored].argmax(axis=0)
        else:
            self.oob_prediction_ = means[0]
            truth, predicted = y[scored], means[0, scored]
        default: Any = metrics.accuracy_score if classes else metrics.r2_score
        metric = self.oob_score if callable(self.oob_score) else default
        self.oob_score_ = metric(truth, predicted) if scored.any() else np.nan

    @property
    def estimators_(self) -> list[Any]:
        """Each tree as a decision tree that can predict and be exported."""
        check_fitted(self, "_trees")
        shared = (
            "n_features_in_",
            "feature_names_in_",
            "is_categorical_",
            "categories_",
            "classes_",
            "n_classes_",
            "n_outputs_",
            "_has_blanks",
        )
        members = []
        for index in range(len(self._trees)):
            member: Any = (
                DecisionTreeClassifier if hasattr(self, "classes_") else DecisionTreeRegressor
            )()
            vars(member).update({name: vars(self)[name] for name in shared if name in vars(self)})
            member._trees = self._trees.only(index)
            member.feature_importances_ = self._shares_of_gain[index]
            members.append(member)
        return members

    def _mean_values(self, X: ArrayLike) -> Array:
        with thread_limit(self.n_jobs):
            return super()._mean_values(X)


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestRegressor(_Forest, CartRegressor):
    """The mean of trees that each see a bootstrap sample, and draw features for each split.

    It also takes the parameters of `DecisionTreeRegressor`, but for `splitter`.

    Parameters
    ----------
    n_estimators : int, default=100
    max_features : None, "sqrt", "log2", int or share, default=1.0
    bootstrap : bool, default=True
    max_samples : None, int, or share of the total weight, default=None
        How many rows each tree draws. None is as many as there are.
    oob_score : bool or metric, default=False
        Whether to predict each row by the trees that did not draw it.
    max_bins : int or None, default=1024
        A feature with more distinct values is only cut between this many groups. None is exact.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    verbose : a hint, with no effect
    warm_start : False

    Attributes
    ----------
    feature_importances_ : array of shape (n_features,), the mean share of each tree's gain
    oob_prediction_, oob_score_ : with `oob_score`. A row that every tree drew has NaN.
    estimators_ : list of decision trees
    """

    criterion: str = "squared_error"
    max_features: float | str | None = 1.0

    _rules: ClassVar = CartRegressor._rules | _FOREST_RULES


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestClassifier(_Forest, CartClassifier):
    """A random forest of classification trees.

    It also takes the parameters of `RandomForestRegressor` and `DecisionTreeClassifier`.

    Parameters
    ----------
    max_features : default="sqrt"
    voting : "soft" or "hard", default="soft"
        Whether to average the trees' probabilities, or to give each tree one vote.
    class_weight : dict, "balanced", "balanced_subsample" or None, default=None

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    oob_decision_function_, oob_score_ : with `oob_score`
    """

    criterion: str = "gini"
    max_features: float | str | None = "sqrt"
    voting: str = "soft"

    _rules: ClassVar = {
        **CartClassifier._rules,
        **_FOREST_RULES,
        "voting": params.one_of("soft", "hard"),
        "class_weight": params.one_of("balanced_subsample") | params.CLASS_WEIGHT,
    }

    def _reweigh(self, weight: Array, y: Array) -> Array:
        if self.class_weight != "balanced_subsample":
            return weight
        return np.asarray(weigh_classes("balanced", self.classes_, y.astype(np.intp), weight))

    def _finish(self, tree: Tree) -> Tree:
        if self.voting == "soft":
            return tree
        votes = tree.values.argmax(axis=1)[:, None] == np.arange(self.n_classes_)
        return tree._replace(values=votes.astype(np.float64))


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesRegressor(RandomForestRegressor):
    """A forest that draws each feature's threshold at random, and by default uses all the rows.

    It takes the parameters of `RandomForestRegressor`. Its thresholds are never binned.
    """

    bootstrap: bool = False

    _at_random: ClassVar[bool] = True


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesClassifier(RandomForestClassifier):
    """A forest that draws each feature's threshold at random, and by default uses all the rows.

    It takes the parameters of `RandomForestClassifier`. Its thresholds are never binned.
    """

    bootstrap: bool = False

    _at_random: ClassVar[bool] = True
