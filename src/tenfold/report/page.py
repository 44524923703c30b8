"""The page of a `fit`. Every list on it is bounded, so that no table makes it large."""

import base64
import hashlib
import platform
from importlib import metadata, resources
from typing import Any

import numpy as np
from markupsafe import Markup

from tenfold.report import class_charts, insight_charts, value_charts
from tenfold.report.charts import Axis
from tenfold.report.mistakes import Confusion, slider_stops
from tenfold.report.templates import fill
from tenfold.workflow.choosing.leaderboard import Standing
from tenfold.workflow.diagnosing.records import Effect, Remedy
from tenfold.workflow.result import Result
from tenfold.workflow.scoring import METRICS, Outcome
from tenfold.workflow.testing import Evaluation

_MOST_EFFECTS, _MOST_EFFECT_CHARTS, _LEADERS_IN_SCALE = 12, 6, 6
_LIBRARIES = ("numpy", "scipy", "numba", "polars", "scikit-learn")


def render(result: Result, embedded: bool = False) -> str:
    """An `embedded` page has no links, which would lead a notebook's frame away from it."""
    evaluation, diagnosis = result.evaluation, result.diagnosis
    effects = result.insights.effects[:_MOST_EFFECTS]
    charted = [each for each in effects if each.values][:_MOST_EFFECT_CHARTS]
    scored = [each for each in result.leaderboard if each.cv_score is not None]
    return fill(
        "page.html",
        result=result,
        evaluation=evaluation,
        embedded=embedded,
        metrics=METRICS,
        gauge=_gauge(evaluation),
        scored=scored,
        score_axis=scored and _score_axis(scored),
        curve=diagnosis.curve and insight_charts.learning_curve(diagnosis.curve, result.task),
        remedy_axis=_remedy_axis(diagnosis.remedies),
        effects=effects,
        importance_axis=_importance_axis(effects),
        effect_charts=[insight_charts.effect(each, charted) for each in charted],
        used=set(result.model.columns),
        versions=_versions(),
        **_errors(evaluation.outcome),
    )


def _errors(outcome: Outcome) -> dict[str, Any]:
    """The charts, and whichever of the matrix and the slider suits the task."""
    parts: dict[str, Any] = {"confusion": None, "stops": None, "charts": {}}
    if outcome.predicted.ndim == 1:
        sizes = np.quantile(
            abs(outcome.truth - outcome.predicted), [0.5, 0.9, 1], method="inverted_cdf"
        )
        parts["error_sizes"] = dict(zip(("Half", "Nine in ten", "All"), sizes, strict=True))
        draw = [
            value_charts.actual_against_predicted,
            value_charts.residuals,
            value_charts.error_histogram,
        ]
    elif class_charts.can_be_ranked(outcome):
        draw = [class_charts.roc, class_charts.precision_recall, class_charts.calibration]
    else:
        draw = []
    parts["charts"] = {each.__name__: each(outcome) for each in draw}
    if draw and outcome.positive is not None and outcome.predicted.shape[1] == 2:
        parts["stops"], parts["start"] = slider_stops(outcome)
        script = resources.files("tenfold.report").joinpath("slider.js").read_text("utf-8")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        parts |= {"script": Markup(script), "script_hash": f"sha256-{digest}"}
    elif outcome.predicted.ndim == 2:
        parts["confusion"] = Confusion.of(outcome)
    return parts


def _gauge(evaluation: Evaluation) -> Axis | None:
    """A scale that holds the baseline, the interval and a perfect score."""
    if evaluation.interval is None or evaluation.baseline_score is None:
        return None
    perfect = int(METRICS[evaluation.metric].higher_is_better)
    return Axis.of_numbers("", [evaluation.baseline_score, *evaluation.interval, perfect], n=4)


def _score_axis(scored: list[Standing]) -> Axis:
    """The leaders set the scale, so that one poor candidate does not crowd them together."""
    scores = [s for e in scored[:_LEADERS_IN_SCALE] for s in (e.cv_score, *e.fold_scores)]
    return Axis.of_numbers("", [s for s in scores if s is not None], n=3)


def _remedy_axis(remedies: list[Remedy]) -> Axis:
    """A remedy that adds more than half to the loss runs off the end."""
    ends = [min(x, 0.5) for r in remedies for x in (r.change or 0, *(r.interval or ()))]
    return Axis.of_numbers("", [-0.02, 0.02, *ends], percent=True, n=3)


def _importance_axis(effects: list[Effect]) -> Axis:
    return Axis("", 0, max([1e-9, *(each.importance + each.error for each in effects)]), [])


def _versions() -> str:
    libraries = ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    return f"Python {platform.python_version()}, {libraries}"
