"""What `fit` and `demo` print: the verdict first, then the evidence, then the files."""

from collections import Counter

from tenfold.cli import terminal
from tenfold.cli.runs import say_files
from tenfold.core.wording import counted, excerpt, figure
from tenfold.workflow.result import Result
from tenfold.workflow.scoring import METRICS

_LEADERS_SHOWN, _COLUMNS_SHOWN = 5, 5
_LABEL_WIDTH = 11


def show(result: Result, as_json: bool) -> None:
    if as_json:
        print(result.to_json())
        return
    terminal.say(result.headline, "bold")
    terminal.say(result.plain_words)
    _say_labelled(
        ("Model", result.model.name),
        ("Decision", result.evaluation.decision),
        ("Ranges", result.range_words),
        ("Diagnosis", result.diagnosis.message),
        ("Next", result.diagnosis.advice),
        ("Relies on", _leading_columns(result)),
    )
    terminal.say_findings("Findings", result.findings)
    _say_setup(result)
    _say_leaders(result)
    say_files(result, list(map(str, result.options.join)))


def _say_labelled(*lines: tuple[str, str]) -> None:
    terminal.say()
    for label, text in lines:
        if text:
            terminal.say(text, indent=label.ljust(_LABEL_WIDTH))


def _leading_columns(result: Result) -> str:
    """Those whose importance exceeds its standard error."""
    names = [e.column for e in result.insights.effects if e.importance > e.error]
    return ", ".join(map(excerpt, names[:_COLUMNS_SHOWN]))


def _say_setup(result: Result) -> None:
    metric = METRICS[result.metric]
    better = "higher" if metric.higher_is_better else "lower"
    kinds = Counter(result.kinds[name] for name in result.model.columns)
    features = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    _say_labelled(
        *(("Table", sentence) for sentence in result.reading),
        ("Task", f"{result.task_in_words} ({result.task_reason})"),
        ("Metric", f"{metric.title}; {better} is better ({result.metric_reason})"),
        ("Rows", result.split),
        ("Features", f"{counted(kinds.total(), 'column')}: {features}"),
    )


def _say_leaders(result: Result) -> None:
    shown = [
        each
        for place, each in enumerate(result.leaderboard)
        if (place < _LEADERS_SHOWN and each.status == "scored") or each.weight
    ]
    rows = [
        (each.model, figure(each.cv_score), f"{each.seconds:.1f}", each.remark) for each in shown
    ]
    terminal.say()
    title = METRICS[result.metric].title
    terminal.say_table(("Cross-validated", title, "Seconds", ""), rows, right=(1, 2))
    failed = [each for each in result.leaderboard if each.status == "failed"]
    for each in failed:
        terminal.say(f"{each.model} {each.remark}", indent="  ")
    if n_more := len(result.leaderboard) - len(shown) - len(failed):
        terminal.say(f"and {n_more} more, which the report lists", indent="  ")
