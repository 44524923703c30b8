"""Each family's learner, sized to the table and to the time that it may take."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

import tenfold
from tenfold.workflow.choosing import costs
from tenfold.workflow.choosing.shape import Shape
from tenfold.workflow.column_encoders import Style
from tenfold.workflow.encoding import Encoded
from tenfold.workflow.expansions import kernel_width

_STANDARD, _TREES = Style(for_trees=False, one_hot=True), Style(for_trees=True, one_hot=False)
_SOFT = _STANDARD._replace(scaling="soft")
# The parameters by which one learner holds another.
_WRAPPED = ("estimator", "regressor")
_FEWEST_ROUNDS, _PILOT_ROUNDS, _MOST_ROUNDS, _FEWEST_EPOCHS = 20, 250, 4000, 3
_MOST_PAIRED_CLASSES = 50
# A forest is kept below this many leaf values, for the sake of memory and the model file.
_FOREST_VALUES = 4e6


class Setting(NamedTuple):
    """What a family sizes its learner by."""

    shape: Shape
    seed: int
    seconds: float  # what one fit along the whole path may cost
    # The rate times the rounds that boosting has needed on this table, once it has run.
    travel: float | None = None
    augmenter: Any = None  # if the columns are pixels
    loss: str = ""  # the judge's
    fewest_rows: int = 0  # that a fold trains on


@dataclass(frozen=True)
class Candidate:
    """A learner, with the values of one parameter from the simplest model on."""

    learner: Any
    style: Style
    path: list[Any]
    costs: list[float]  # of a fit at each value
    parameter: str | None = None  # if it is not the learner's own `path_parameter`
    is_cumulative: bool = False  # whether each value carries on from the last, at no further cost
    # The settings that follow from the training rows of a fold, or of the refit.
    adapt: Callable[[Encoded], dict[str, Any]] | None = None
    suffix: str = ""  # for its name

    def cost_up_to(self, step: int) -> float:
        return self.costs[step] if self.is_cumulative else sum(self.costs[: step + 1])

    def shortened(self, n_steps: int) -> "Candidate":
        """With the cheapest values or, if all cost alike, an even choice of them."""
        if self.is_cumulative or len(set(self.costs)) > 1:
            return dataclasses.replace(self, path=self.path[:n_steps])
        places = (np.arange(n_steps) + 0.5) * len(self.path) / n_steps
        return dataclasses.replace(self, path=[self.path[int(place)] for place in places])

    def learner_for(self, encoded: Encoded) -> Any:
        learner, settings = clone(self.learner), self.adapt(encoded) if self.adapt else {}
        if not self.style.one_hot:
            settings["categorical_features"] = encoded.categorical or None
        inner = next((f"{name}__" for name in _WRAPPED if hasattr(learner, name)), "")
        return learner.set_params(**{inner + name: value for name, value in settings.items()})


def _by_task(at: Setting, stem: str, **settings: Any) -> Any:
    return getattr(tenfold, stem + ("Classifier" if at.shape.n_classes else "Regressor"))(
        **settings
    )


def _on_scaled_target(learner: Any, logarithm: bool = False) -> Any:
    scaler = tenfold.AsinhScaler("zero") if logarithm else tenfold.StandardScaler()
    return tenfold.TransformedTargetRegressor(learner, transformer=scaler, check_inverse=False)


def _scaled(at: Setting, style: Style = _SOFT, **changes: Any) -> Style:
    return style._replace(scaling="pixels" if at.augmenter else style.scaling, **changes)


def _even_cost(
    learner: Any, style: Style, path: list[Any], cost: float, parameter: str | None = None
) -> Candidate:
    return Candidate(learner, style, path, [cost] * len(path), parameter)


def _rising(first: int, last: int, growth: float) -> list[int]:
    n_steps = max(1, math.ceil(math.log(last / first, growth)))
    return np.unique(np.geomspace(min(first, last), last, n_steps + 1).round()).astype(int).tolist()


def linear(
    at: Setting, expansion: str | None = None, soft: bool = False, log: bool = False
) -> Candidate:
    n_rows, style = at.shape.n_rows, _scaled(at, _SOFT if soft else _STANDARD, expansion=expansion)
    powers = (1, 0, -0.5, -1, -1.5, -2, -2.5, -3, -3.5, -4, -5, -7)
    penalties, cost = [n_rows * 10.0**power for power in powers], costs.linear_fit(at.shape, style)
    if at.shape.n_classes:
        strengths = [float(f"{4 / p:.1g}") for p in penalties[2:-1] if p < 2000]
        return _even_cost(tenfold.LogisticRegression(max_iter=60, tol=3e-3), style, strengths, cost)
    ridge = _on_scaled_target(tenfold.Ridge(), logarithm=True) if log else tenfold.Ridge()
    return _even_cost(ridge, style, [float(f"{p:.1g}") for p in penalties], cost)


def lasso(at: Setting) -> Candidate:
    penalties, style = (
        [float(f"{10 ** (-power / 3):.1g}") for power in range(4, 12)],
        _scaled(at, _STANDARD),
    )
    cost = 2 * costs.linear_fit(at.shape, style)
    if at.shape.n_classes:
        strengths = [float(f"{0.5 / penalty / at.shape.n_rows:.2g}") for penalty in penalties]
        learner = tenfold.LogisticRegression(l1_ratio=1.0, max_iter=30, tol=3e-3)
        return _even_cost(learner, style, strengths, cost)
    return _even_cost(_on_scaled_target(tenfold.Lasso(tol=1e-3)), style, penalties, cost)


def descent(at: Setting) -> Candidate:
    learner, style = _by_task(at, "GradientDescent", max_iter=300, tol=1e-3), _scaled(at, _STANDARD)
    cost = 5 * costs.linear_fit(at.shape, style)
    return _even_cost(learner, style, [1.0, 0.1, 0.01, 0.001, 0.0001], cost, "alpha")


def bayes(at: Setting, kind: str) -> Candidate:
    learner, parameter = {
        "naive": (tenfold.GaussianNB(), "var_smoothing"),
        "linear": (tenfold.LinearDiscriminantAnalysis(solver="lsqr"), "shrinkage"),
        "quadratic": (tenfold.QuadraticDiscriminantAnalysis(), "reg_param"),
    }[kind]
    cost = costs.gaussians(at.shape, {"naive": 0, "linear": 1}.get(kind, at.shape.n_classes))
    return _even_cost(learner, _scaled(at), [0.9, 0.5, 0.2, 0.05, 0.01, 0.001], cost, parameter)


def density(at: Setting) -> Candidate:
    learner, widths = (
        tenfold.DensityClassifier(tenfold.KernelDensity(rtol=1e-3)),
        [2.0, 1.2, 0.8, 0.5, 0.3, 0.2],
    )
    return _even_cost(learner, _scaled(at), widths, costs.density(at.shape), "density__bandwidth")


def knn(at: Setting) -> Candidate:
    counts = _rising(2, max(1, min(at.shape.n_rows // 4, at.fewest_rows, 80)), 1.6)[::-1]
    learner, cost = _by_task(at, "KNeighbors", weights="distance"), costs.neighbours(at.shape)
    return Candidate(learner, _scaled(at), counts, [cost] * len(counts), is_cumulative=True)


def svm(at: Setting, narrowness: float) -> Candidate | None:
    """Exact time grows with the square of the rows, so a large table gets an approximation."""
    prices = [float(f"{C / min(narrowness, 1):.2g}") for C in (0.3, 1, 3, 10, 30, 100)]
    each = [costs.kernel_machine(at.shape, C * min(narrowness, 1)) for C in prices]
    if at.shape.n_classes > _MOST_PAIRED_CLASSES or (
        sum(each[:3]) > at.seconds and at.shape.n_rows > 5000
    ):
        approximated = dataclasses.replace(
            linear(at, "kernel", soft=True), suffix=" (approximated)"
        )
        return approximated if narrowness == 1 else None
    learner = (
        tenfold.SVC(probability=True, cv=None, tol=0.01, cache_size=64)
        if at.shape.n_classes
        else _on_scaled_target(tenfold.SVR(tol=0.01, cache_size=64))
    )
    return Candidate(
        learner,
        _scaled(at),
        prices,
        each,
        adapt=lambda e: {"gamma": narrowness * kernel_width(e.X)},
    )


def tree(at: Setting) -> Candidate:
    n_rows = at.shape.n_rows
    smallest = int(np.clip(n_rows // 100, 3, 20))
    learner = _by_task(at, "DecisionTree", min_samples_leaf=smallest, random_state=at.seed)
    cost = costs.deep_tree(at.shape, at.shape.tree_width, 50)
    return _even_cost(
        learner, _TREES, _rising(2, max(n_rows // 10, 4), 1.8), cost, "max_leaf_nodes"
    )


def forest(at: Setting, stem: str, features: float | str) -> Candidate:
    shape = at.shape
    n_tried = shape.tree_width**0.5 if isinstance(features, str) else shape.tree_width * features
    smallest = math.ceil(60 * shape.n_rows * max(shape.n_classes, 2) / _FOREST_VALUES)
    leaves = [5 * smallest, smallest]
    each = [costs.deep_tree(shape, n_tried, leaf) for leaf in leaves]
    most = _FOREST_VALUES * smallest / shape.n_rows / max(shape.n_classes, 2)
    n_trees = int(np.clip(min(at.seconds / sum(each), most), 30, 200))
    learner = _by_task(at, stem, n_estimators=n_trees, max_features=features, random_state=at.seed)
    return Candidate(learner, _TREES, leaves, [n_trees * c for c in each], "min_samples_leaf")


def adaboost(at: Setting) -> Candidate:
    # A round must beat chance, for which many classes need a deeper tree.
    stump = tenfold.DecisionTreeClassifier(max_depth=2 * (at.shape.n_classes - 1).bit_length())
    learner = tenfold.AdaBoostClassifier(stump, learning_rate=0.5, random_state=at.seed)
    cost = 60 * costs.deep_tree(at.shape, at.shape.tree_width, at.shape.n_rows // 16 + 1)
    return _even_cost(learner, _TREES, [200], cost, "n_estimators")


def boosting(
    at: Setting,
    leaves: int,
    smallest_leaf: int,
    labels: str = "native",
    crosses: bool = False,
    pilot: bool = False,
    **settings: Any,
) -> Candidate:
    """`leaves` and `smallest_leaf` are for 10,000 rows. The rate is the lowest that time allows."""
    shape, size = at.shape, at.shape.n_rows / 10_000
    expansion = "crosses" if crosses else "combinations" if labels == "effects" else None
    style = Style(True, labels == "one-hot", expansion, all_effects=labels == "effects")
    leaves = max(min(leaves, 4), round(leaves * size**0.4 / shape.n_outputs**0.2))
    per_round = costs.boosting_round(shape, style, leaves, settings.get("subsample", 1))
    if at.loss == "absolute" and "loss" not in settings:
        settings |= {"loss": "absolute_error", "l2_regularization": 0.0}
        per_round += costs.leaf_medians(shape, leaves)
    most = _PILOT_ROUNDS if pilot else _MOST_ROUNDS
    affordable = int(np.clip(at.seconds / per_round, _FEWEST_ROUNDS, most))
    # Small trees have further to go. The fewer the rounds, the larger a step must be risked.
    travel = (at.travel or 40) * (32 / leaves) ** 0.6
    wanted, boldest = travel * max(1.5 / affordable, 1 / 500), max(0.12, 2 / affordable**0.45)
    rate = float(f"{np.clip(wanted, 0.025, min(boldest, 0.3)):.2g}")
    learner = _by_task(
        at,
        "HistGradientBoosting",
        learning_rate=rate,
        max_leaf_nodes=leaves,
        min_samples_leaf=max(2, round(smallest_leaf * min(size, 1) ** 0.5)),
        early_stopping=False,
        random_state=at.seed,
        **settings,
    )
    rounds = _rising(max(5, round(1.2 / rate)), affordable, 1.4)
    return Candidate(learner, style, rounds, [per_round * n for n in rounds], is_cumulative=True)


def mlp(
    at: Setting,
    layers: int,
    width: int,
    decay: float,
    steps: bool = False,
    **settings: Any,
) -> Candidate:
    """As wide as leaves time for enough epochs.

    Weights shrink by `decay` in each epoch, and are averaged, so any epoch can be the last.
    """
    shape, style = at.shape, _scaled(at, expansion="steps" if steps else None, single=True)
    batch_size = int(np.clip(2 ** round(math.log2(shape.n_rows**0.5 * 1.2)), 32, 512))

    def per_epoch(width: int) -> float:
        n_weights = width * (
            costs.width(shape, style) + (layers - 1) * width + 16 + shape.n_outputs
        )
        return costs.epoch(shape, n_weights, batch_size)

    fewest = 100 if at.augmenter else 25
    if at.seconds > 2 * fewest * per_epoch(2 * width) and shape.n_rows * shape.n_outputs > 20_000:
        width *= 2
    while width > 64 and at.seconds < fewest * per_epoch(width):
        width -= 64
    most = int(np.clip(at.seconds / per_epoch(width), _FEWEST_EPOCHS, 400))
    learner = _by_task(
        at,
        "MLP",
        hidden_layer_sizes=(width,) * layers,
        batch_size=batch_size,
        weight_decay=float(
            f"{decay * batch_size / shape.n_rows / settings['learning_rate_init']:.2g}"
        ),
        beta_2=0.95,
        average=True,
        augmenter=at.augmenter,
        n_iter_no_change=math.inf,
        random_state=at.seed,
        **settings,
    )
    learner = learner if shape.n_classes else _on_scaled_target(learner)
    epochs = _rising(min(most, max(4, 150 * batch_size // shape.n_rows)), most, 1.6)
    return Candidate(
        learner, style, epochs, [per_epoch(width) * n for n in epochs], is_cumulative=True
    )
