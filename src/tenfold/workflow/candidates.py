"""Which models to try. The list follows from the table's shape, never from the clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from tenfold.core.errors import InputError
from tenfold.core.wording import suggestion
from tenfold.features.scalers import StandardScaler
from tenfold.learners.bayes.density import DensityClassifier
from tenfold.learners.bayes.discriminant import (
    LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis,
)
from tenfold.learners.bayes.gaussian import GaussianNB
from tenfold.learners.density.parzen import KernelDensity
from tenfold.learners.linear.descent.estimators import (
    GradientDescentClassifier,
    GradientDescentRegressor,
)
from tenfold.learners.linear.lasso import Lasso
from tenfold.learners.linear.logistic import LogisticRegression
from tenfold.learners.linear.regression import Ridge
from tenfold.learners.neighbors.estimators import KNeighborsClassifier, KNeighborsRegressor
from tenfold.learners.svm.classifier import SVC
from tenfold.learners.svm.regressor import SVR
from tenfold.learners.transformed_target import TransformedTargetRegressor
from tenfold.learners.trees.boosting.estimators import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from tenfold.learners.trees.cart.adaboost import AdaBoostClassifier
from tenfold.learners.trees.cart.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.learners.trees.cart.forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tenfold.workflow.column_encoders import Style
from tenfold.workflow.encoding import Encoded
from tenfold.workflow.expansions import kernel_width

_LINEAR, _TREES = Style(for_trees=False, one_hot=True), Style(for_trees=True, one_hot=False)
_EXPANDED = {
    None: "",
    "polynomial": " on products",
    "spline": " on splines",
    "kernel": " on an approximate RBF kernel",
}
# The parameters by which one learner holds another.
_WRAPPED = ("estimator", "regressor")
_EXACT_KERNEL_ROWS = 8000
# One boosting run may touch about this many cells, summed over its trees.
_BOOSTING_CELLS = 4e9
# A tree costs as much as this many more rows would, for searching its histograms.
_TREE_OVERHEAD_ROWS = 4000
_FEWEST_ROUNDS, _MOST_ROUNDS, _ROUND_GROWTH = 30, 2000, 1.3


class Shape(NamedTuple):
    n_rows: int
    n_columns: int
    n_classes: int  # 0 for regression

    @property
    def trees_per_round(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def round_cells(self) -> int:
        """The cost of one round of boosting."""
        return (self.n_rows + _TREE_OVERHEAD_ROWS) * (self.n_columns + 4) * self.trees_per_round

    @property
    def n_folds(self) -> int:
        if self.n_rows > 100_000 or self.round_cells > 2e7:
            return 3
        return (
            10
            if self.n_rows <= 5000
            and (self.round_cells < 4e5 or (self.n_rows <= 1000 and self.round_cells < 2e6))
            else 5
        )


@dataclass(frozen=True)
class Candidate:
    """A learner, with the values of its path parameter from the simplest model on."""

    name: str
    learner: Any
    path: list[Any]
    style: Style
    # For a learner with no `path` of its own, the parameter to fit it again for, value by value.
    parameter: str | None = None
    # The settings that follow from the training rows of a fold, or of the refit.
    adapt: Callable[[Encoded], dict[str, Any]] | None = None

    def learner_for(self, encoded: Encoded) -> Any:
        learner, settings = clone(self.learner), self.adapt(encoded) if self.adapt else {}
        if not self.style.one_hot:
            settings["categorical_features"] = encoded.categorical or None
        inner = next((f"{name}__" for name in _WRAPPED if hasattr(learner, name)), "")
        return learner.set_params(**{inner + name: value for name, value in settings.items()})


def _linear(shape: Shape, seed: int, expansion: str | None = None) -> list[Candidate]:
    penalties = [
        float(f"{shape.n_rows * 10.0**power:.1g}")
        for power in (0, -0.5, -1, -1.5, -2, -2.5, -3, -4, -5, -7)
    ]
    style, suffix = _LINEAR._replace(expansion=expansion), _EXPANDED[expansion]
    if shape.n_classes:
        strengths = [float(f"{4 / penalty:.1g}") for penalty in penalties[1:-1]]
        learner = LogisticRegression(max_iter=200)
        return [Candidate(f"logistic regression{suffix}", learner, strengths, style)]
    return [
        Candidate(f"ridge regression{suffix}", Ridge(), [10.0 * shape.n_rows, *penalties], style)
    ]


def _svm(shape: Shape, seed: int) -> list[Candidate]:
    """A wide and a narrow RBF kernel. Exact time grows with the square of the rows."""
    if shape.n_rows > _EXACT_KERNEL_ROWS:
        return _linear(shape, seed, "kernel")

    def candidate(width: str, factor: float) -> Candidate:
        def adapt(encoded: Encoded) -> dict[str, Any]:
            folds = {"cv": encoded.splitter.folds(3)} if shape.n_classes else {}
            return {"gamma": factor * kernel_width(encoded.X), **folds}

        learner = (
            SVC(probability=True)
            if shape.n_classes
            else TransformedTargetRegressor(SVR(), transformer=StandardScaler())
        )
        prices = [C / factor for C in (0.1, 0.3, 1, 3, 10, 30, 100)]
        return Candidate(f"SVM, {width} kernel", learner, prices, _LINEAR, adapt=adapt)

    return [candidate("wide", 0.2), candidate("narrow", 1.0)]


def _lasso(shape: Shape, seed: int) -> list[Candidate]:
    penalties = [float(f"{10.0 ** (-power / 3):.1g}") for power in range(2, 13)]
    if shape.n_classes:
        strengths = [float(f"{2 / penalty / shape.n_rows:.2g}") for penalty in penalties]
        learner = LogisticRegression(l1_ratio=1.0)
        return [Candidate("logistic regression, L1", learner, strengths, _LINEAR)]
    learner = TransformedTargetRegressor(Lasso(), transformer=StandardScaler())
    return [Candidate("lasso", learner, penalties, _LINEAR)]


def _descent(shape: Shape, seed: int) -> list[Candidate]:
    cls = GradientDescentClassifier if shape.n_classes else GradientDescentRegressor
    penalties = [1.0, 0.1, 0.01, 0.001, 0.0001]
    return [Candidate("gradient descent", cls(random_state=seed), penalties, _LINEAR, "alpha")]


def _boosting(shape: Shape, seed: int) -> list[Candidate]:
    """Small trees on all rows and one-hot labels, which suit weak signals; and large trees."""
    n_rows, n_trees = shape.n_rows, shape.trees_per_round
    most_rounds = int(np.clip(_BOOSTING_CELLS / shape.round_cells, _FEWEST_ROUNDS, _MOST_ROUNDS))
    n_steps = int(np.log(most_rounds / 5) / np.log(_ROUND_GROWTH))
    rounds = np.geomspace(5, most_rounds, n_steps + 1).round().astype(int).tolist()
    rate = (
        0.05
        if most_rounds >= 1500
        else 0.1
        if most_rounds >= 400
        else 0.15
        if most_rounds >= 100
        else 0.25
    )
    cls = HistGradientBoostingClassifier if shape.n_classes else HistGradientBoostingRegressor

    def candidate(leaves: int, one_hot: bool, **settings: float) -> Candidate:
        learner = cls(
            max_leaf_nodes=leaves,
            min_samples_leaf=int(np.clip(n_rows // 30, 2, 10)),
            l2_regularization=1.0 if n_trees == 1 else 0.1,
            random_state=seed,
        )
        return Candidate(
            f"boosting, {leaves} leaves",
            learner.set_params(**settings),
            rounds,
            Style(True, one_hot),
        )

    small = candidate(
        4 if n_rows < 3000 else 12,
        True,
        learning_rate=max(rate, 0.1 if n_rows < 3000 else 0.06),
        max_features=0.3,
    )
    large = candidate(
        16 if n_rows < 3000 else 24 if n_trees > 5 else 48 if n_rows < 100_000 else 128,
        False,
        learning_rate=rate,
        max_features=0.5 if n_trees == 1 else 0.3,
        subsample=0.8,
    )
    return [large] if n_trees > 5 or n_rows >= 100_000 else [small, large]


def _tree(shape: Shape, seed: int) -> list[Candidate]:
    cls = DecisionTreeClassifier if shape.n_classes else DecisionTreeRegressor
    learner = cls(min_samples_leaf=int(np.clip(shape.n_rows // 100, 3, 20)), random_state=seed)
    leaves = np.geomspace(2, max(shape.n_rows // 10, 4), 10).astype(int)
    return [
        Candidate("decision tree", learner, np.unique(leaves).tolist(), _TREES, "max_leaf_nodes")
    ]


def _forest(shape: Shape, seed: int) -> list[Candidate]:
    n_trees, smallest_leaf = (
        (200, 1) if shape.n_rows < 20_000 else (100, 1 + shape.n_rows // 30_000)
    )
    families = {
        "random forest": RandomForestClassifier if shape.n_classes else RandomForestRegressor,
        "extra trees": ExtraTreesClassifier if shape.n_classes else ExtraTreesRegressor,
    }
    share = "sqrt" if shape.n_classes else 0.5
    return [
        Candidate(
            name,
            cls(n_trees, max_features=share, random_state=seed),
            [5 * smallest_leaf, smallest_leaf],
            _TREES,
            "min_samples_leaf",
        )
        for name, cls in families.items()
    ]


def _adaboost(shape: Shape, seed: int) -> list[Candidate]:
    _needs_classes(shape, "adaboost")
    # A round must beat chance, for which many classes need a deeper tree.
    tree = DecisionTreeClassifier(max_depth=2 * (shape.n_classes - 1).bit_length())
    return [
        Candidate(
            "AdaBoost",
            AdaBoostClassifier(tree, learning_rate=0.5, random_state=seed),
            [200],
            _TREES,
            "n_estimators",
        )
    ]


def _knn(shape: Shape, seed: int) -> list[Candidate]:
    cls = KNeighborsClassifier if shape.n_classes else KNeighborsRegressor
    counts = np.geomspace(min(shape.n_rows // 3, 150), 2, 10).astype(int)
    falling = np.unique(counts)[::-1].tolist()
    return [Candidate("nearest neighbours", cls(weights="distance"), falling, _LINEAR)]


def _bayes(shape: Shape, seed: int) -> list[Candidate]:
    _needs_classes(shape, "bayes")
    blurs, shrinkages = [1.0, 0.3, 0.1, 0.03, 0.01, 1e-3], [0.9, 0.6, 0.3, 0.1, 0.03, 0.01, 1e-3]
    linear = LinearDiscriminantAnalysis(solver="lsqr")
    return [
        Candidate("naive Bayes", GaussianNB(), blurs, _LINEAR, "var_smoothing"),
        Candidate("linear discriminant", linear, shrinkages, _LINEAR, "shrinkage"),
        Candidate(
            "quadratic discriminant",
            QuadraticDiscriminantAnalysis(),
            shrinkages,
            _LINEAR,
            "reg_param",
        ),
    ]


def _density(shape: Shape, seed: int) -> list[Candidate]:
    _needs_classes(shape, "density")
    widths, learner = (
        [3.0, 2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.25, 0.15],
        DensityClassifier(KernelDensity()),
    )
    return [Candidate("Parzen windows", learner, widths, _LINEAR, "density__bandwidth")]


def _needs_classes(shape: Shape, family: str) -> None:
    if not shape.n_classes:
        raise InputError(
            f"--models {family} predicts classes, and this target is an amount. Try boosting."
        )


# The cheap families come first.
FAMILIES: dict[str, Callable[[Shape, int], list[Candidate]]] = {
    "linear": _linear,
    "lasso": _lasso,
    "descent": _descent,
    "bayes": _bayes,
    "spline": partial(_linear, expansion="spline"),
    "polynomial": partial(_linear, expansion="polynomial"),
    "tree": _tree,
    "boosting": _boosting,
    "forest": _forest,
    "adaboost": _adaboost,
    "knn": _knn,
    "density": _density,
    "svm": _svm,
}
_DEFAULT_FAMILIES = ("linear", "boosting")


def choose_families(asked: Sequence[str] | None) -> list[str]:
    names = [name.lower() for name in asked or _DEFAULT_FAMILIES]
    for name in names:
        if name not in FAMILIES:
            raise InputError(f"--models has no {name!r}. {suggestion(name, FAMILIES)}")
    return [name for name in FAMILIES if name in names]
