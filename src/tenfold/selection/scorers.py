"""scikit-learn's `scoring` argument, served by Tenfold's metrics where it has them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.metrics import get_scorer

from tenfold import metrics

Scorer = Callable[..., Any]


@dataclass(frozen=True)
class _MetricScorer:
    metric: Callable[..., float]
    methods: tuple[str, ...] = ("predict",)  # the first that the estimator has is used
    sign: int = 1

    def __call__(self, estimator: Any, X: Any, y: Any, **weights: Any) -> float:
        method = next((name for name in self.methods if hasattr(estimator, name)), self.methods[0])
        response = getattr(estimator, method)(X)
        if method == "predict_proba" and response.shape[1] == 2:
            response = response[:, 1]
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
        return lambda estimator, X, y, **weights: estimator.score(X, y, **weights)
    return scoring if callable(scoring) else _SCORERS.get(scoring) or get_scorer(scoring)
