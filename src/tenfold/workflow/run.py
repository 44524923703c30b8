"""The textbook workflow: split, cross-validate, refit, and test once."""

from dataclasses import replace
from typing import Any

from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.wording import counted
from tenfold.native.compiling import running_time
from tenfold.table.files import names_in
from tenfold.table.sharded import ShardedTable
from tenfold.table.types import Table
from tenfold.workflow.choosing.choose import Choice, choose_model
from tenfold.workflow.choosing.portfolio import check_families
from tenfold.workflow.diagnosing.diagnosis import diagnose, seconds_needed
from tenfold.workflow.diagnosing.insights import explain
from tenfold.workflow.guard.checks import guard_columns, second_opinions
from tenfold.workflow.large import for_searching
from tenfold.workflow.model import Model
from tenfold.workflow.options import FitOptions, Progress
from tenfold.workflow.partition import partition
from tenfold.workflow.recipe import Recipe
from tenfold.workflow.result import Result
from tenfold.workflow.rows import LabelledRows
from tenfold.workflow.sample import Sample
from tenfold.workflow.scoring import choose_metric
from tenfold.workflow.testing import assess_out_of_fold, evaluate_on


def run(data: Any, options: FitOptions, progress: Progress, elapsed: float) -> Result:
    """`elapsed` is how much of --time has gone already."""
    started = running_time() - elapsed
    check_families(options)
    progress("Reading the table", 0)
    whole = parts = partition(data, options)
    sample = None
    if isinstance(whole.training, ShardedTable):
        sample = Sample.of(whole.training, whole.roles, whole.classification, options.sample)
        # Passes over the whole table take as long as they must, so --time is for the rest.
        parts, started = replace(whole, training=sample.table), running_time()
    features, findings = guard_columns(parts, options)
    test_rows = whole.test_rows(features, options)
    recipe = Recipe(parts, features, options)
    target, rows = recipe.labelled(parts.training, options.positive)
    rows = rows if sample is None else sample.weighed(rows)
    metric, metric_reason = choose_metric(target, rows, options)

    n_test = 0 if test_rows is None else len(test_rows)
    # k counts test rows, so out of fold the same share of the rows is picked.
    picked_share = options.k and options.k / (n_test or len(rows.y))
    deadline = None
    if options.time is not None:
        n_to_predict = 0 if sample else n_test + len(parts.unlabelled)
        deadline = started + options.time - _time_to_finish(rows, n_to_predict)
    asked = options if sample is None else for_searching(sample.table, options)
    choice = choose_model(rows, metric, target.positive, picked_share, asked, deadline, progress)
    final = choice
    if sample is not None:
        progress(f"Training on all {len(sample.whole):,} rows", 0.87)
        final = replace(choice, predictor=sample.refit(choice, recipe, target, sample.whole))
        findings.append(sample.finding(choice, final.predictor))
    model = recipe.model(final, target, rows, metric.name)
    progress("Diagnosing", 0.9)
    findings += second_opinions(parts, rows, metric, target.positive, options)
    diagnosis = diagnose(choice, rows, options.seed)
    insights = explain(choice, rows, target, options.seed)

    progress("Scoring", 0.95)
    if test_rows is None:
        evaluation = assess_out_of_fold(
            model, choice.outcome, rows.take(choice.search.tested), options.seed
        )
    else:
        evaluation = evaluate_on(model, test_rows, options.seed)
        if options.test is not None:
            findings += [*test_rows.findings, *whole.overlaps(test_rows)]
        if options.refit_all:
            progress("Refitting on all rows", 0.97)
            model, finding = _refitted(recipe, sample, test_rows, choice, model)
            findings.append(finding)

    n_test = 0 if test_rows is None else evaluation.n_rows
    tested = (
        f"{counted(n_test, 'row')} to test on, {parts.words}" if n_test else "no rows to test on"
    )
    folds, validated = counted(len(choice.search.folds.folds), "fold"), len(choice.search.tested)
    folds += f" that hold {validated:,} of them" if validated < len(rows.y) else ""
    if sample is not None:
        folds = f"{counted(len(choice.search.folds.folds), 'fold')} of a sample of {len(rows.y):,}"
    n_train = len(whole.training)
    return Result(
        model=model,
        source=parts.training.source,
        task_reason=parts.task_reason,
        metric_reason=metric_reason,
        split=f"{n_train:,} rows to train on, validated in {folds}; {tested}",
        rows={"train": n_train, "test": n_test},
        leaderboard=choice.leaderboard,
        evaluation=evaluation,
        diagnosis=diagnosis,
        insights=insights,
        options=options,
        findings=[*parts.findings, *findings, *choice.findings, *evaluation.findings],
        reading=parts.training.reading,
        kinds={name: column.format.kind for name, column in parts.training.columns.items()},
        unlabelled=parts.unlabelled,
        seed=options.seed,
        files=names_in(data),
    )


def _refitted(
    recipe: Recipe, sample: Sample | None, test_rows: Table, choice: Choice, tested: Model
) -> tuple[Model, Finding]:
    try:
        if sample is None:
            model = recipe.refit_with(test_rows, choice, tested)
        else:
            everything = sample.whole.together_with(recipe.learnable(test_rows))
            model = replace(
                tested, predictor=sample.refit(choice, recipe, tested.target, everything)
            )
    except InputError as error:
        message = f"The saved model is the tested one, as --refit-all could not be done. {error}"
        return tested, Finding("refit_all", [], "noted", message)
    message = (
        f"The saved model was trained again on all {model.n_rows:,} rows. The scores are those of "
        "the model before that."
    )
    return model, Finding("refit_all", [], "adjusted", message)


def _time_to_finish(rows: LabelledRows, n_rows_to_predict: int) -> float:
    """The seconds that --time keeps back for the second opinions, the test and the files."""
    per_row = 2e-5 + 2e-7 * len(rows.features.columns)
    return 0.8 + seconds_needed(rows) + n_rows_to_predict * per_row
