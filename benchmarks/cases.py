"""The cases, as data. Those marked `extra` try other shapes, types and containers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks import data
from benchmarks.contenders import booster, exact_tree, named, same_name

HELD_OUT_ROWS = 20_000
ACCELERATED = ("scikit-learn", "sklearnex")
BOOSTERS = ("scikit-learn", "xgboost", "lightgbm", "chimeraboost")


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


def on_table(name, shape, make, peers, *, data_options=None, **options):
    n_rows, n_columns, *n_classes = shape
    size = f"{n_rows:,} × {n_columns:,}" + "".join(f", {n} classes" for n in n_classes if n > 2)
    rows = partial(data.table, n_rows + HELD_OUT_ROWS, n_columns, *n_classes, **data_options or {})
    return Case(name, size, rows, make, peers, **options)


least_squares, ridge = same_name("LinearRegression"), same_name("Ridge")
logistic = same_name("LogisticRegression")
forest = same_name("RandomForestClassifier", n_jobs=-1, random_state=0)
regression_forest = same_name("RandomForestRegressor", n_jobs=-1, random_state=0)
small_forest = same_name("RandomForestClassifier", n_estimators=10, n_jobs=-1, random_state=0)
adaboost = same_name("AdaBoostClassifier", n_estimators=100, random_state=0)
predictors = (*BOOSTERS, "daal4py")
extra = partial(on_table, extra=True)

CASES = [
    on_table("least squares", (400_000, 250), least_squares, ACCELERATED),
    on_table("ridge", (400_000, 250), ridge, ACCELERATED),
    on_table("logistic, 2 classes", (500_000, 100, 2), logistic, ACCELERATED),
    on_table("logistic, 10 classes", (80_000, 100, 10), logistic, ACCELERATED),
    on_table("boosting", (300_000, 40, 2), booster(), BOOSTERS),
    on_table("boosting, 10 small fits", (2_000, 20, 2), booster(), BOOSTERS, calls=10),
    on_table(
        "boosting, predict",
        (1_000_000, 40, 2),
        booster(),
        predictors,
        job="predict",
        fit_rows=50_000,
    ),
    Case(
        "ROC AUC",
        "5,000,000",
        partial(data.scores, 5_000_000 + HELD_OUT_ROWS),
        lambda library: named(library, "roc_auc_score"),
        ACCELERATED,
        job="metric",
    ),
    on_table("boosting, 7 classes", (20_000, 20, 7), booster(50), BOOSTERS),
    on_table(
        "boosting, categories",
        (60_000, 20, 2),
        booster(categorical=list(range(12, 20))),
        BOOSTERS,
        data_options={"n_categorical": 8},
    ),
    on_table(
        "boosting, one row at a time",
        (20_000, 40, 2),
        booster(),
        predictors,
        job="one row",
        calls=4000,
    ),
    on_table(
        "standard scaler",
        (1_000_000, 50),
        same_name("StandardScaler"),
        ("scikit-learn",),
        job="transform",
    ),
    on_table(
        "exact tree",
        (100_000, 20, 2),
        exact_tree(12),
        ("scikit-learn", "xgboost"),
        by_error_rate=True,
    ),
    on_table("forest, classify", (30_000, 30, 2), forest, ACCELERATED, by_error_rate=True),
    on_table("forest, regress", (15_000, 30), regression_forest, ACCELERATED),
    on_table(
        "forest, predict",
        (200_000, 30, 2),
        forest,
        ACCELERATED,
        job="predict",
        fit_rows=30_000,
        by_error_rate=True,
    ),
    on_table("AdaBoost", (10_000, 20, 2), adaboost, ("scikit-learn",), by_error_rate=True),
    extra("forest, wide", (3_000, 2_000, 2), forest, ACCELERATED, by_error_rate=True),
    extra(
        "forest, tall, 10 trees", (2_000_000, 6, 2), small_forest, ACCELERATED, by_error_rate=True
    ),
    extra("forest, many classes", (10_000, 16, 26), forest, ACCELERATED, by_error_rate=True),
    extra("forest, 10 tiny fits", (300, 10, 3), forest, ACCELERATED, calls=10, by_error_rate=True),
    extra("least squares, pandas", (150_000, 60), least_squares, ACCELERATED, container="pandas"),
    extra("ridge, float32", (250_000, 130), ridge, ACCELERATED, data_options={"dtype": "float32"}),
    extra("ridge, 100 small fits", (700, 15), ridge, ACCELERATED, calls=100),
    extra("logistic, pandas", (40_000, 25, 4), logistic, ACCELERATED, container="pandas"),
    extra(
        "logistic, float32",
        (150_000, 300, 2),
        logistic,
        ACCELERATED,
        data_options={"dtype": "float32"},
    ),
    extra("boosting, pandas", (70_000, 13, 2), booster(), BOOSTERS, container="pandas"),
    extra("boosting, wide", (8_000, 400, 2), booster(), BOOSTERS),
    extra(
        "boosting, predict float32",
        (150_000, 90, 3),
        booster(),
        predictors,
        job="predict",
        fit_rows=20_000,
        data_options={"dtype": "float32"},
    ),
]
