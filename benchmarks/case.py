"""What a case is. Those marked `extra` try other shapes, types and containers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks import data

HELD_OUT_ROWS = 20_000
ACCELERATED = ("scikit-learn", "sklearnex")


@dataclass(frozen=True)
class Case:
    name: str
    size: str
    data: Callable  # gives X and y, with HELD_OUT_ROWS more rows than the job uses
    make: Callable  # gives a library's estimator, or its metric
    peers: tuple[str, ...]
    job: str = "fit"  # or "predict", "one row", "transform" or "metric"
    calls: int = 1
    fit_rows: int | None = None  # for a job that predicts
    container: str = "array"  # or "pandas"
    extra: bool = False
    by_error_rate: bool = False  # for a classifier whose probabilities are not its point
    # For a job of another kind: work(estimator, X, y), and quality(its result, X_held, y_held),
    # which is positive, and better when lower.
    work: Callable | None = None
    quality: Callable | None = None


def on_table(name, shape, make, peers, *, source=data.table, data_options=None, **options):
    n_rows, n_columns, *n_classes = shape
    size = f"{n_rows:,} × {n_columns:,}" + "".join(f", {n} classes" for n in n_classes if n > 2)
    rows = partial(source, n_rows + HELD_OUT_ROWS, n_columns, *n_classes, **data_options or {})
    return Case(name, size, rows, make, peers, **options)


extra = partial(on_table, extra=True)
