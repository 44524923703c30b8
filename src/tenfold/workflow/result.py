"""What a run found. The summary, result.json and the report are three views of it."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tenfold.core.findings import Finding
from tenfold.core.wording import excerpt, figure
from tenfold.table.types import Table
from tenfold.workflow.choosing.leaderboard import Standing
from tenfold.workflow.diagnosing.records import Diagnosis, Insights
from tenfold.workflow.model import Model
from tenfold.workflow.options import FitOptions
from tenfold.workflow.reproducing import command_for
from tenfold.workflow.scoring import METRICS
from tenfold.workflow.testing import Evaluation


def percent(share: float | None) -> str:
    """To one decimal, but never 100% or 0% for a share that is only near it."""
    if share is None:
        return "n/a"
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}".replace(".0%", "%")


@dataclass(frozen=True, repr=False)
class Result:
    """The outcome of `tenfold.fit`. Its fields and properties are the keys of result.json."""

    model: Model
    source: str
    task_reason: str
    metric_reason: str
    split: str  # in words
    rows: dict[str, int]  # "train" and "test"
    leaderboard: list[Standing]  # the winner first
    # On the test rows or, if there are none, out of fold.
    evaluation: Evaluation
    diagnosis: Diagnosis
    insights: Insights
    options: FitOptions
    findings: list[Finding]
    reading: list[str]
    kinds: dict[str, str]  # of the columns that were read
    unlabelled: Table
    seed: int
    files: Sequence[str] = ()  # that the table was read from; none for a frame
    folder: Path | None = None  # where its files were written

    @property
    def task(self) -> str:
        return self.model.target.task

    @property
    def metric(self) -> str:
        return self.model.metric

    @property
    def cv_score(self) -> float | None:
        return self.leaderboard[0].cv_score

    @property
    def test_score(self) -> float | None:
        return self.evaluation.score if self.rows["test"] else None

    @property
    def test_interval(self) -> list[float] | None:
        return self.evaluation.interval if self.rows["test"] else None

    @property
    def baseline_score(self) -> float | None:
        return self.evaluation.baseline_score

    @property
    def task_in_words(self) -> str:
        target = self.model.target
        if target.positive is not None:
            return f"binary classification, detecting {target.labels[target.positive]!r}"
        return (
            f"classification into {len(target.labels):,} classes" if target.labels else "regression"
        )

    @property
    def headline(self) -> str:
        """How good the model is, against what, and how sure that is."""
        if self.rows["test"]:
            return self.evaluation.headline("test rows")
        return (
            f"{METRICS[self.metric].title} {figure(self.cv_score)} by cross-validation, against "
            f"{figure(self.baseline_score)} for a baseline that ignores the features. This score "
            "is optimistic, since it chose the model; no rows were held out to test it."
        )

    @property
    def scored_rows(self) -> str:
        """What the evaluation was made on."""
        return "test rows" if self.rows["test"] else "cross-validated rows"

    @property
    def plain_words(self) -> str:
        """How good the model is, for a reader who knows no metric."""
        scores, target, rows = self.evaluation.scores, self.model.target, self.scored_rows
        name, guessing = excerpt(target.format.name), "for giving every row the same answer"
        if self.task == "regression":
            error, baseline = map(figure, scores["mae"])
            return (
                f"On the {rows}, it misses {name} by {error} on average, against {baseline} "
                f"{guessing}."
            )
        outcome = self.evaluation.outcome
        if self.metric == "precision_at_k":
            picked = min(round(outcome.k or 1) or 1, self.evaluation.n_rows)
            right, baseline = map(percent, scores[self.metric])
            return (
                f"Of the {picked:,} {rows} that it ranks highest, {right} are right, against "
                f"{baseline} of rows picked at random."
            )
        if target.positive is None or outcome.threshold is None or not outcome.ranking[0].any():
            right, baseline = map(percent, scores["accuracy"])
            return f"It gets {right} of the {rows} right, against {baseline} {guessing}."
        where = f"of the {rows} where {name} is {excerpt(target.labels[target.positive])}"
        if not (outcome.chosen == target.positive).any():
            return f"It flags no row, and so finds none {where}."
        precision, at_random = map(percent, scores["precision"])
        return (
            f"It finds {percent(scores['recall'][0])} {where}. Of the rows that it flags, "
            f"{precision} are right, against {at_random} of rows picked at random."
        )

    @property
    def range_words(self) -> str:
        """How often the regression ranges held the truth; empty for classes."""
        if self.evaluation.coverage is None:
            return ""
        return (
            "The 90% range around each prediction holds the actual value for "
            f"{percent(self.evaluation.coverage)} of the {self.scored_rows}."
        )

    @property
    def command(self) -> str:
        """The command that repeats the run or, for a frame, the Python call."""
        return command_for(self.files, self.options)

    def to_json(self) -> str:
        keys = (
            "task",
            "metric",
            "rows",
            "cv_score",
            "test_score",
            "test_interval",
            "baseline_score",
            "command",
        )
        target = self.model.target
        content = {key: getattr(self, key) for key in keys} | {
            "target": target.format.name,
            "positive": None if target.positive is None else target.labels[target.positive],
            "threshold": self.model.threshold,
            "decision": self.evaluation.decision,
            "coverage": self.evaluation.coverage,
            "model": self.model.name,
            "rows_without_target": len(self.unlabelled),
            "test_scores": self.evaluation.to_dict()["scores"] if self.rows["test"] else None,
            "leaderboard": self.leaderboard,
            "findings": self.findings,
            "diagnosis": self.diagnosis,
            "insights": self.insights,
            "reading": self.reading,
            "kinds": self.kinds,
            "seed": self.seed,
            "folder": self.folder and str(self.folder),
        }
        return json.dumps(content, indent=2, allow_nan=False, default=dataclasses.asdict)

    def __repr__(self) -> str:
        return (
            f"<Tenfold result for {self.model.target.format.name!r}: {self.model.name}. "
            f"{self.headline}>"
        )
