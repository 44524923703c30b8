"""The commands' arguments. Everything heavy is imported late, so that --help is instant."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from tenfold import __version__
from tenfold.core.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _text(metavar: str, help_: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=help_, show_default=False)


Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        help="A CSV, Excel, Parquet or JSON Lines file, or - for standard input. "
        "Several, a glob or a folder are stacked.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model.tenfold, or its folder.")]
Out = Annotated[Path | None, _text("DIR", "The run's folder. Default: a new one under runs/.")]
Force = Annotated[bool, Option("--force", help="Replace what is there already.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of the summary.")]
Drop = Annotated[list[str] | None, _text("COLUMN", "Leave a column out. Repeats.")]
Keep = Annotated[list[str] | None, _text("COLUMN", "Use a column that would be left out. Repeats.")]
Seed = Annotated[int | None, _text("N", "Default: 0.")]
Threads = Annotated[int | None, _text("N", "Default: the cores that the process may use.")]
Scheduler = Annotated[
    str | None,
    _text("ADDRESS", "Work on the Dask cluster there; 'local' starts one. Default: none."),
]
Kind = Annotated[
    list[str] | None,
    _text("COLUMN=KIND", "Read a column as number, category, date or text. Repeats."),
]


def _reading(
    join: Annotated[
        list[str] | None, _text("FILE", "Bring in another table's columns. Repeats.")
    ] = None,
    on: Annotated[
        list[str] | None, _text("COLUMN", "The key of a --join; HERE=THERE if its names differ.")
    ] = None,
    sheet: Annotated[
        str | None, _text("NAME", "The sheet, by name or from 1. Default: the first with a table.")
    ] = None,
    separator: Annotated[str | None, _text("CHAR", "The separator, or 'tab'.")] = None,
    encoding: Annotated[str | None, _text("NAME", "The text's encoding, such as cp1251.")] = None,
    header_row: Annotated[int | None, _text("N", "The header's line, from 1; 0 for none.")] = None,
    footer_rows: Annotated[int | None, _text("N", "How many lines of notes end the file.")] = None,
    decimal: Annotated[str | None, _text(".|,", "The decimal mark of cells such as 1,234.")] = None,
    date_order: Annotated[
        str | None, _text("dmy|mdy|ymd", "The order of dates such as 01/02/2024.")
    ] = None,
    case: Annotated[
        str | None, _text("keep|fold", "Whether labels can differ by case alone.")
    ] = None,
    blank: Annotated[
        list[str] | None, _text("TEXT", "Another spelling of a blank. Repeats.")
    ] = None,
    not_blank: Annotated[
        list[str] | None, _text("TEXT", "A label that only looks blank. Repeats.")
    ] = None,
) -> None:
    """The options of every command that reads a table."""


def _reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Register a command, with the reading options in place of its **options."""
    own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    shared = inspect.signature(_reading).parameters.values()
    command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    command.__annotations__ |= _reading.__annotations__
    return app.command(command.__name__.removesuffix("_table"))(command)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, as the Python functions take them."""
    given = {name: value for name, value in options.items() if value is not None}
    if "kind" in given:
        if wrong := [text for text in given["kind"] if "=" not in text]:
            raise InputError(f"--kind takes COLUMN=KIND, such as zip=category, not {wrong[0]!r}.")
        given["kind"] = {
            name: kind.lower() for name, _, kind in (text.rpartition("=") for text in given["kind"])
        }
    return given


def _run_options(arguments: dict[str, Any]) -> dict[str, Any]:
    own = ("data", "out", "force", "as_json", "reading")
    options = _given({k: v for k, v in arguments.items() if k not in own} | arguments["reading"])
    if options.get("threads", 0) > 0:
        # Polars sizes its own pool as it is imported.
        os.environ["POLARS_MAX_THREADS"] = str(options["threads"])
    return options


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tenfold {__version__}")
        raise typer.Exit


@app.callback()
def tenfold(
    _: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """From a table to a tested model. Start with `tenfold demo`."""


@app.command()
def demo(out: Out = None, force: Force = False, as_json: Json = False) -> None:
    """Fit the breast-cancer table that scikit-learn ships."""
    from tenfold.cli import learning

    learning.demo(out, force, as_json)


@app.command()
def warm() -> None:
    """Compile everything now, for a container image or a CI job."""
    from tenfold.cli import warming

    warming.warm()


@_reads_tables
def inspect_table(
    data: Data,
    output: Annotated[
        Path | None,
        _text("FILE", "Write the cleaned table: .csv, .parquet or .xlsx.", "-o", "--output"),
    ] = None,
    force: Force = False,
    as_json: Json = False,
    kind: Kind = None,
    **options: Any,
) -> None:
    """Show how a table is read, and what looks wrong in it."""
    from tenfold.cli import inspecting

    inspecting.inspect(data, output, force, as_json, _given(options | {"kind": kind}))


@_reads_tables
def fit(
    data: Data,
    target: Annotated[str, _text("COLUMN", "The column to predict.", "--target")],
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
    task: Annotated[
        str | None, _text("TASK", "classification or regression. Default: inferred.", "--task")
    ] = None,
    metric: Annotated[
        str | None,
        _text(
            "NAME",
            "roc_auc, average_precision, log_loss, accuracy, f1, precision, recall, "
            "precision_at_k, rmse, mse, mae or r2. Default: by the target.",
        ),
    ] = None,
    k: Annotated[int | None, _text("N", "How many test rows precision_at_k picks.", "--k")] = None,
    positive: Annotated[
        str | None, _text("LABEL", "The class to detect. Default: yes, true or 1, else the rarer.")
    ] = None,
    min_recall: Annotated[
        float | None, _text("SHARE", "Find at least this share of that class, as in screening.")
    ] = None,
    min_precision: Annotated[
        float | None, _text("SHARE", "Be right about at least this share of the flagged rows.")
    ] = None,
    holdout: Annotated[
        float | None, _text("SHARE", "The share of the rows to test on. Default: 0.2.")
    ] = None,
    test: Annotated[str | None, _text("FILE", "Test on these rows instead.")] = None,
    refit_all: Annotated[
        bool, Option("--refit-all", help="After the test, train on its rows too.")
    ] = False,
    folds: Annotated[
        int | None, _text("K", "Default: ten on small tables, fewer on large ones.")
    ] = None,
    group: Annotated[
        str | None, _text("COLUMN", "Keep each group on one side of every split.")
    ] = None,
    time_column: Annotated[str | None, _text("COLUMN", "Always test on later rows.")] = None,
    drop: Drop = None,
    keep: Keep = None,
    weight: Annotated[str | None, _text("COLUMN", "The rows' weights.")] = None,
    models: Annotated[
        str | None,
        _text(
            "LIST",
            "From linear, lasso, descent, polynomial, spline, tree, forest, adaboost, boosting, "
            "svm, knn, bayes, density, mlp. Default: a portfolio of most.",
        ),
    ] = None,
    simple: Annotated[
        bool,
        Option("--simple", help="The simplest single model that is about as good as the best."),
    ] = False,
    time: Annotated[
        float | None,
        _text("SECONDS", "A budget for the whole command. Default: by the table's size."),
    ] = None,
    image: Annotated[
        str | None, _text("HxW", "The columns are the pixels of pictures this size, such as 28x28.")
    ] = None,
    flip: Annotated[
        str | None, _text("WAY", "Pictures may be flipped: horizontal, vertical or both.")
    ] = None,
    seed: Seed = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    sample: Annotated[
        int | None,
        _text("ROWS", "Leave the table on the cluster, and choose the model on this many rows."),
    ] = None,
    kind: Kind = None,
    **reading: Any,
) -> None:
    """Choose, train and test a model, and write it with a report."""
    options = _run_options(locals())
    from tenfold.cli import learning

    learning.fit(data, out, force, as_json, options)


@_reads_tables
def explore(
    data: Data,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
    clusters: Annotated[
        int | None, _text("K", "How many to make. Default: as many as are real.")
    ] = None,
    drop: Drop = None,
    keep: Keep = None,
    seed: Seed = None,
    threads: Threads = None,
    kind: Kind = None,
    **reading: Any,
) -> None:
    """Find the clusters and the principal components of a table with no target."""
    options = _run_options(locals())
    from tenfold.cli import exploring

    exploring.explore(data, out, force, as_json, options)


@_reads_tables
def predict(
    model: ModelFile,
    data: Data,
    output: Annotated[
        Path | None,
        _text(
            "FILE",
            "A .csv, .parquet or .xlsx file. Default: CSV on standard output.",
            "-o",
            "--output",
        ),
    ] = None,
    force: Force = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Write each row with the model's prediction for it."""
    from tenfold.cli import learning

    learning.predict(model, data, output, force, scheduler, _given(options))


@_reads_tables
def evaluate(
    model: ModelFile, data: Data, as_json: Json = False, scheduler: Scheduler = None, **options: Any
) -> None:
    """Score a model on rows whose target is known."""
    from tenfold.cli import learning

    learning.evaluate(model, data, as_json, _given(options | {"scheduler": scheduler}))
