"""The page of a `fit`."""

from typing import Any

import numpy as np
from markupsafe import Markup

from tenfold.metrics import confusion_matrix
from tenfold.report import plots
from tenfold.report.templates import fill
from tenfold.workflow.result import Result
from tenfold.workflow.scoring import METRICS
from tenfold.workflow.testing import Evaluation

_MOST_MATRIX_CLASSES = 30
_CONFUSIONS_SHOWN = 20
_MOST_COLUMNS_SHOWN = 300


def render(result: Result) -> str:
    evaluation = result.evaluation
    return fill(
        "page.html",
        result=result,
        evaluation=evaluation,
        metrics=METRICS,
        rows="test rows" if result.rows["test"] else "cross-validated rows",
        plots=[(caption, Markup(svg)) for caption, svg in _plots(evaluation)],
        confusion=_confusion(evaluation) if evaluation.labels else None,
        kinds=list(result.kinds.items())[:_MOST_COLUMNS_SHOWN],
        used=set(result.model.columns),
    )


def _plots(evaluation: Evaluation) -> list[tuple[str, str]]:
    outcome = evaluation.outcome
    if evaluation.task == "regression":
        return [
            (
                "Residuals. A good model leaves a level band around zero.",
                plots.residual_plot(outcome),
            ),
            ("How large the errors are, the most extreme aside.", plots.error_histogram(outcome)),
        ]
    if evaluation.task == "binary" and evaluation.scores["roc_auc"][0] is not None:
        return [
            ("ROC curve. The nearer to the top left corner, the better.", plots.roc_plot(outcome))
        ]
    return []


def _confusion(evaluation: Evaluation) -> dict[str, Any]:
    """The matrix, with each cell's share of its row. For many classes, the worst mistakes."""
    labels, outcome = evaluation.labels, evaluation.outcome
    counts = confusion_matrix(outcome.truth, outcome.chosen, labels=np.arange(len(labels)))
    if len(labels) <= _MOST_MATRIX_CLASSES:
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return {"matrix": np.dstack([counts, shares]).tolist(), "mistakes": None}
    np.fill_diagonal(counts, 0)
    worst = np.argsort(-counts, axis=None, kind="stable")[
        : min(_CONFUSIONS_SHOWN, np.count_nonzero(counts))
    ]
    pairs = zip(*np.unravel_index(worst, counts.shape), strict=True)
    return {
        "matrix": None,
        "mistakes": [(labels[a], labels[b], int(counts[a, b])) for a, b in pairs],
    }
