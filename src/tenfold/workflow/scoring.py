"""The workflow's metrics, and the choice between them."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold import metrics
from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.shards import take
from tenfold.core.wording import listing, suggestion
from tenfold.workflow.options import FitOptions
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.target import Target
from tenfold.workflow.threshold import Floors, choose_threshold

_FEWEST_OF_A_CLASS = 10
# Classes are balanced if the commonest is at most this many times the rarest.
_MOST_IMBALANCE = 2


@dataclass(frozen=True)
class Outcome:
    """Some rows' truth, and what was predicted for them."""

    truth: Array  # values, or class positions
    predicted: Array  # values, or probabilities of shape (rows, classes)
    weight: Array | None = None
    positive: int | None = None
    k: float | None = None  # how many rows are picked, for precision at k
    # With two classes, the probability from which a row is flagged. None picks the likelier class.
    threshold: float | None = None
    # The rows that these were taken from, all of which have a say in setting a threshold.
    whole: "Outcome | None" = dataclasses.field(default=None, repr=False)

    def take(self, rows: Array | slice) -> Self:
        parts = {name: take(getattr(self, name), rows) for name in ("truth", "predicted", "weight")}
        return dataclasses.replace(self, **parts, whole=self.whole or self)

    @property
    def chosen(self) -> Array:
        return chosen_classes(self.predicted, self.positive, self.threshold)

    @property
    def ranking(self) -> tuple[Array, Array]:
        """Which rows are positive, and the probability of it."""
        return self.truth == self.positive, self.predicted[:, self.positive]


def chosen_classes(probabilities: Array, positive: int | None, threshold: float | None) -> Array:
    if threshold is None or positive is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def _of_values(metric: Callable[..., float]) -> Callable[[Outcome], float]:
    return lambda o: metric(o.truth, o.predicted, sample_weight=o.weight)


def _of_labels(metric: Callable[..., float]) -> Callable[[Outcome], float]:
    def score(o: Outcome) -> float:
        labels = np.unique(o.truth) if o.positive is None else [o.positive]
        return metric(
            o.truth,
            o.chosen,
            labels=labels,
            average="macro",
            sample_weight=o.weight,
            zero_division=0,
        )

    return score


def _of_ranks(metric: Callable[..., float]) -> Callable[[Outcome], float]:
    """For more than two classes, the mean of each class that occurs against the rest."""

    def score(o: Outcome) -> float:
        present = np.flatnonzero(np.bincount(o.truth, o.weight)).tolist()
        classes = present if o.positive is None else [o.positive]
        if len(present) < 2 or classes[0] not in present:
            return math.nan
        return float(
            np.mean(
                [metric(o.truth == c, o.predicted[:, c], sample_weight=o.weight) for c in classes]
            )
        )

    return score


def _log_loss(o: Outcome) -> float:
    given = o.predicted[np.arange(len(o.truth)), o.truth]
    return metrics.log_loss(
        np.ones(len(given), bool), given, labels=[False, True], sample_weight=o.weight
    )


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    tasks: tuple[str, ...]
    higher_is_better: bool
    compute: Callable[[Outcome], float]
    floors: Floors | None = None  # what a threshold is set for, if one is

    def threshold(self, outcome: Outcome) -> float | None:
        """The outcome's own, or else the one that a model would learn from it."""
        if self.floors is None or outcome.positive is None or outcome.threshold is not None:
            return outcome.threshold
        whole = dataclasses.replace(outcome.whole or outcome, positive=outcome.positive)
        return choose_threshold(self.floors, *whole.ranking, whole.weight)

    def score(self, outcome: Outcome) -> float | None:
        """None where the rows cannot give one, as rows of one class cannot be ranked."""
        if self.floors is not None and self.name in OF_LABELS:
            outcome = dataclasses.replace(outcome, threshold=self.threshold(outcome))
        weightless = outcome.weight is not None and not outcome.weight.any()
        value = math.nan if weightless else self.compute(outcome)
        return None if math.isnan(value) else float(value)


OF_LABELS = ("accuracy", "f1", "precision", "recall")
_CLASSES, _VALUES = ("binary", "multiclass"), ("regression",)
METRICS = {
    metric.name: metric
    for metric in [
        Metric("roc_auc", "ROC AUC", _CLASSES, True, _of_ranks(metrics.roc_auc_score)),
        Metric(
            "average_precision",
            "Average precision",
            _CLASSES,
            True,
            _of_ranks(metrics.average_precision_score),
        ),
        Metric("log_loss", "Log loss", _CLASSES, False, _log_loss),
        Metric(
            "accuracy",
            "Accuracy",
            _CLASSES,
            True,
            lambda o: metrics.accuracy_score(o.truth, o.chosen, sample_weight=o.weight),
        ),
        Metric("f1", "F1", _CLASSES, True, _of_labels(metrics.f1_score)),
        Metric("precision", "Precision", _CLASSES, True, _of_labels(metrics.precision_score)),
        Metric("recall", "Recall", _CLASSES, True, _of_labels(metrics.recall_score)),
        Metric(
            "precision_at_k",
            "Precision at k",
            ("binary",),
            True,
            lambda o: metrics.precision_at_k(*o.ranking, o.k or 1, sample_weight=o.weight),
        ),
        Metric("rmse", "RMSE", _VALUES, False, _of_values(metrics.root_mean_squared_error)),
        Metric("mse", "MSE", _VALUES, False, _of_values(metrics.mean_squared_error)),
        Metric("mae", "MAE", _VALUES, False, _of_values(metrics.mean_absolute_error)),
        Metric(
            "r2",
            "R²",
            _VALUES,
            True,
            lambda o: _of_values(metrics.r2_score)(o) if len(o.truth) > 1 else math.nan,
        ),
    ]
}


def metric_for(name: str, floors: Floors) -> Metric:
    """The metric as a run uses it: with a threshold, if there is a floor or it is F1."""
    return dataclasses.replace(METRICS[name], floors=floors if floors or name == "f1" else None)


def choose_metric(target: Target, rows: LabelledRows, options: FitOptions) -> tuple[Metric, str]:
    """The metric, and the reason for it."""
    floors = options.floors
    if floors and target.task != "binary":
        raise InputError(
            f"--min-{next(iter(floors))} is for a target with two classes, which "
            f"{target.format.name!r} is not."
        )
    if options.metric is not None:
        name, reason = _checked(options.metric, target.task, floors), "as asked"
    elif len(floors) == 2:
        name, reason = "f1", "it weighs precision and recall, which both have a floor"
    elif floors:
        [held] = floors
        name, reason = _COUNTERPART[held], f"it is what the floor on {held} costs"
    elif target.task == "regression":
        name, reason = "rmse", "the typical error, in the target's own units"
    else:
        name, reason = _for_classes(target, rows)
    return metric_for(name, floors), reason


_COUNTERPART = {"recall": "precision", "precision": "recall"}


def _checked(asked: str, task: str, floors: Floors) -> str:
    name, fitting = asked.lower(), [name for name, each in METRICS.items() if task in each.tasks]
    if name not in METRICS:
        raise InputError(f"--metric {asked!r} is unknown. {suggestion(asked, fitting)}")
    if name not in fitting:
        raise InputError(
            f"--metric {asked} does not suit a {task} target. Choose from {listing(fitting)}."
        )
    if task == "binary" and name in _COUNTERPART and _COUNTERPART[name] not in floors:
        trick = "every row" if name == "recall" else "only the surest row"
        raise InputError(
            f"--metric {name} needs --min-{_COUNTERPART[name]}, such as 0.5, since flagging "
            f"{trick} would win. Or use --metric f1, which weighs both."
        )
    return name


def _for_classes(target: Target, rows: LabelledRows) -> tuple[str, str]:
    shares = rows.constant_prediction()
    if shares.max() <= _MOST_IMBALANCE * shares.min():
        return "accuracy", "the classes are about equally common"
    if np.bincount(rows.y).min() < _FEWEST_OF_A_CLASS:
        return "log_loss", "one class has too few rows to judge by its hits and misses"
    if target.positive is None:
        return "f1", "some classes are rarer than others, and its mean counts each alike"
    label, share = target.labels[target.positive], shares[target.positive]
    if share > 0.5:
        return "roc_auc", (
            f"{label!r} is {share:.1%} of the rows, which flatters accuracy and F1; "
            f"--positive {target.labels[1 - target.positive]!r} detects the rarer class"
        )
    return "f1", f"{label!r} is only {100 * share:.2g}% of the rows, which flatters accuracy"


def smooth_loss(outcome: Outcome) -> float:
    """What the learners minimise: steadier than a metric of thresholds or of ranks."""
    return METRICS["mse" if outcome.predicted.ndim == 1 else "log_loss"].compute(outcome)
