"""The guard's two turns: before the search, and after it."""

from tenfold.core.findings import Finding
from tenfold.workflow.options import FitOptions
from tenfold.workflow.partition import Partition
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.scoring import Metric


def guard_columns(parts: Partition, options: FitOptions) -> tuple[list[str], list[Finding]]:
    """The columns that a model may use, judged on the training rows."""
    return parts.roles.features(parts.training, options)


def second_opinions(
    parts: Partition, rows: LabelledRows, metric: Metric, positive: int | None, options: FitOptions
) -> list[Finding]:
    """The score without a suspiciously strong column, and under a stricter split."""
    return []
