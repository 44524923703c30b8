"""Which columns matter and how, and where the model does worst."""

from tenfold.workflow.choosing.choose import Choice
from tenfold.workflow.diagnosing.records import Insights
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.target import Target


def explain(choice: Choice, rows: LabelledRows, target: Target, seed: int) -> Insights:
    return Insights()
