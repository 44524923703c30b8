"""scikit-learn's `scoring` argument, served by Tenfold's metrics where it has them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.metrics import get_scorer

from tenfold import metrics
from tenfold.core import params

Scorer = Callable[..., Any]

ONE_SCORING = params.NONE | params.Rule(
    lambda x: isinstance(x, str) or callable(x), "a scorer's name or a callable"
)
SCORING = ONE_SCORING | params.Rule(
    lambda x: isinstance(x, list | tuple | set | dict) and len(x) > 0, "a list or a dict of them"
)
_SCIKIT_LEARN_SCORER = get_scorer("r2")


def response_of(estimator: Any, method: str, X: Any) -> Any:
    response = getattr(estimator, method)(X)
    if method.endswith("_proba") and isinstance(response, list):
        raise ValueError(f"To use {method}, y must hold one label for each row, and not several.")
    return response


@dataclass(frozen=True)
class _MetricScorer:
    metric: Callable[..., float]
    methods: tuple[str, ...] = ("predict",)  # the first that the estimator has is used
    sign: int = 1

    def __call__(self, estimator: Any, X: Any, y: Any, **weights: Any) -> float:
        method = next((name for name in self.methods if hasattr(estimator, name)), self.methods[0])
        response = response_of(estimator, method, X)
        if method == "predict_proba" and response.shape[1] == 2:
            response = response[:, 1]
        if self.metric is metrics.average_precision_score and response.ndim == 1:
            # It looks for the label 1, and the response is for the second class.
            response = -response if estimator.classes_[0] == 1 else response
        if self.metric is metrics.log_loss:
            weights["labels"] = estimator.classes_
        return self.sign * self.metric(y, response, **weights)


_RANKING, _PROBABILITY = ("decision_function", "predict_proba"), ("predict_proba",)
_SCORERS = {
    "accuracy": _MetricScorer(metrics.accuracy_score),
    "average_precision": _MetricScorer(metrics.average_precision_score, _RANKING),
    "roc_auc": _MetricScorer(metrics.roc_auc_score, _RANKING),
    "neg_log_loss": _MetricScorer(metrics.log_loss, _PROBABILITY, -1),
    "neg_mean_absolute_error": _MetricScorer(metrics.mean_absolute_error, sign=-1),
    "neg_mean_squared_error": _MetricScorer(metrics.mean_squared_error, sign=-1),
    "neg_root_mean_squared_error": _MetricScorer(metrics.root_mean_squared_error, sign=-1),
    "r2": _MetricScorer(metrics.r2_score),
    **{
        f"roc_auc_{pairs}{suffix}": _MetricScorer(
            partial(metrics.roc_auc_score, multi_class=pairs, average=average), _PROBABILITY
        )
        for pairs in ("ovr", "ovo")
        for suffix, average in (("", "macro"), ("_weighted", "weighted"))
    },
    **{
        name + ("" if average == "binary" else f"_{average}"): _MetricScorer(
            partial(getattr(metrics, f"{name}_score"), average=average)
        )
        for name in ("precision", "recall", "f1")
        for average in ("binary", "micro", "macro", "weighted")
    },
}


def scorers_for(scoring: Any) -> dict[str, Scorer]:
    """Scorers by name, from None, a name, a callable, or a list or dict of them."""
    if isinstance(scoring, dict):
        return {name: _scorer(each) for name, each in scoring.items()}
    if isinstance(scoring, list | tuple | set):
        return {name: _scorer(name) for name in scoring}
    return {"score": _scorer(scoring)}


def _scorer(scoring: Any) -> Scorer:
    if scoring is None:
        return own_score
    return scoring if callable(scoring) else _SCORERS.get(scoring) or get_scorer(scoring)


def own_score(estimator: Any, X: Any, y: Any = None, **weights: Any) -> Any:
    return estimator.score(X, y, **weights)


def sees_only_responses(scorer: Scorer) -> bool:
    """Whether it only has the model score or predict. A user's function may look at anything."""
    if scorer is own_score or isinstance(scorer, _MetricScorer):
        return True
    return type(scorer) is type(_SCIKIT_LEARN_SCORER)


def takes_weights(scorer: Scorer, estimator: Any) -> bool:
    if isinstance(scorer, _MetricScorer):
        return True
    if type(scorer) is type(_SCIKIT_LEARN_SCORER):
        return "sample_weight" in scorer.get_metadata_routing().score.requests  # type: ignore[attr-defined]
    function = getattr(estimator, "score", scorer) if scorer is own_score else scorer
    return "sample_weight" in inspect.signature(function).parameters
