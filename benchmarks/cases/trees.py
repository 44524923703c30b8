"""Boosting, trees and forests."""

from benchmarks.case import ACCELERATED, extra, on_table
from benchmarks.contenders import booster, exact_tree, same_name

BOOSTERS = ("scikit-learn", "xgboost", "lightgbm", "chimeraboost")

forest = same_name("RandomForestClassifier", n_jobs=-1, random_state=0)
regression_forest = same_name("RandomForestRegressor", n_jobs=-1, random_state=0)
small_forest = same_name("RandomForestClassifier", n_estimators=10, n_jobs=-1, random_state=0)
adaboost = same_name("AdaBoostClassifier", n_estimators=100, random_state=0)
predictors = (*BOOSTERS, "daal4py")

CASES = [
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
