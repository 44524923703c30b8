"""`tenfold demo`, `fit`, `predict` and `evaluate`."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tenfold import api
from tenfold.cli import STARTED, terminal
from tenfold.cli.runs import run_into_folder
from tenfold.cli.summary import show
from tenfold.core import outputs
from tenfold.core.errors import InputError
from tenfold.core.findings import first_of_each_kind
from tenfold.core.wording import counted, figure
from tenfold.remote.connection import connected
from tenfold.table import write
from tenfold.table.files import paths_in
from tenfold.table.options import ReadOptions
from tenfold.table.read import column_names
from tenfold.workflow.predicting import answered
from tenfold.workflow.scoring import METRICS

_MOST_READINGS = 3


def fit(data: Any, out: Path | None, force: bool, as_json: bool, options: dict[str, Any]) -> None:
    show(run_into_folder(api.fit, data, out, force, options | {"started": STARTED}), as_json)


def demo(out: Path | None, force: bool, as_json: bool) -> None:
    from sklearn.datasets import load_breast_cancer

    cancer = load_breast_cancer()
    columns = dict(zip(cancer.feature_names.tolist(), cancer.data.T.tolist(), strict=True))
    rows = columns | {"diagnosis": cancer.target_names[cancer.target].tolist()}
    terminal.note(
        "The Wisconsin breast-cancer table: 569 tumours, each with 30 measurements of its cells "
        "(Wolberg, Street and Mangasarian, 1995)."
    )
    result = run_into_folder(api.fit, rows, out, force, {"target": "diagnosis"}, "demo")
    show(result, as_json)
    if not as_json:
        terminal.say("For a table of your own:")
        terminal.say_command("tenfold fit data.csv --target COLUMN")


def predict(
    model_file: Path,
    data: list[str],
    output: Path | None,
    force: bool,
    scheduler: str | None,
    given: dict[str, Any],
) -> None:
    model, options, inputs = (
        api.load_model(model_file),
        ReadOptions(**given),
        paths_in([data, given.get("join")]),
    )
    if output is not None:
        write.check_suffix(output)
        outputs.check_output(output, force or _holds_predictions(output), [model_file, *inputs])
    n_rows, noted, watch = 0, Counter[tuple[str, ...]](), model.drift_watch()

    def batches() -> Iterator[write.Rows]:
        nonlocal n_rows
        told: set[str] = set()
        for rows, notes in answered(model, data, options, client):
            if (reading := " ".join(notes.reading)) not in told and len(told) < _MOST_READINGS:
                told.add(reading)
                terminal.note(reading)
            for finding in first_of_each_kind(notes.findings, noted):
                terminal.note(finding.message)
            watch.add(notes.drift)
            if notes.n_rows:
                yield rows
            n_rows += notes.n_rows
            progress(f"Predicted {counted(n_rows, 'row')}", None)

    with (
        connected(scheduler) as client,
        terminal.progress()
        if output is not None
        else contextlib.nullcontext(lambda *_: None) as progress,
    ):
        write.write_rows(batches(), output)
    for finding in watch.findings():
        terminal.note(finding.message)
    terminal.note(f"Predicted {counted(n_rows, 'row')}{f', in {output}' if output else ''}.")


def _holds_predictions(path: Path) -> bool:
    """Whether a file is empty or the output of an earlier `predict`, which can be made again."""
    try:
        names = (
            column_names(path)
            if path.is_file() and path.stat().st_size
            else ["prediction", "upper"]
        )
    except InputError:
        return False
    return any(
        first in names and names[-1].startswith(last)
        for first, last in (("prediction", ("upper", "probability_")), ("cluster", "component_"))
    )


def evaluate(model_file: Path, data: list[str], as_json: bool, given: dict[str, Any]) -> None:
    evaluation = api.evaluate(model_file, data, **given)
    if as_json:
        print(json.dumps(evaluation.to_dict(), indent=2))
        return
    for sentence in evaluation.reading:
        terminal.note(sentence)
    terminal.say(evaluation.headline(), "bold")
    if evaluation.decision:
        terminal.say(evaluation.decision)
    if evaluation.coverage is not None:
        terminal.say(f"The 90% ranges hold the true value for {evaluation.coverage:.1%} of them.")
    terminal.say()
    rows = [(METRICS[name].title, *map(figure, pair)) for name, pair in evaluation.scores.items()]
    terminal.say_table(("Metric", "Model", "Baseline"), rows, right=(1, 2))
    terminal.say_findings("Findings", evaluation.findings)
