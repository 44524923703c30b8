"""What a run found. The summary, result.json and the report are three views of it."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

from tenfold.core.findings import Finding
from tenfold.core.wording import figure
from tenfold.table.types import Table
from tenfold.workflow.choosing.leaderboard import Standing
from tenfold.workflow.diagnosing.records import Diagnosis, Insights
from tenfold.workflow.model import Model
from tenfold.workflow.options import FitOptions
from tenfold.workflow.scoring import METRICS
from tenfold.workflow.testing import Evaluation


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

    def to_json(self) -> str:
        keys = (
            "task",
            "metric",
            "rows",
            "cv_score",
            "test_score",
            "test_interval",
            "baseline_score",
        )
        target = self.model.target
        content = {key: getattr(self, key) for key in keys} | {
            "target": target.format.name,
            "positive": None if target.positive is None else target.labels[target.positive],
            "model": self.model.name,
            "rows_without_target": len(self.unlabelled),
            "test_scores": self.evaluation.to_dict()["scores"] if self.rows["test"] else None,
            "leaderboard": self.leaderboard,
            "findings": self.findings,
            "diagnosis": self.diagnosis,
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
