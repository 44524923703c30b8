"""`tenfold fit` beside default LightGBM: python -m benchmarks.accuracy FOLDER [TABLE...]

FOLDER holds the tables and a datasets.json that gives each one's file, target, task, columns to
drop and options for pandas. A quarter of the rows is the test, and both see only the rest.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics


def tables(folder, names):
    """Each table's entry, its rows that have a target, and which of those are the test."""
    for entry in json.loads(Path(folder, "datasets.json").read_text()):
        if not names or entry["name"] in names:
            frame = pd.read_csv(Path(folder, entry["file"]), **entry["pandas_read_csv"])
            frame = frame.drop(columns=entry["drop"]).dropna(subset=entry["target"])
            yield entry, frame, np.random.default_rng(0).permutation(len(frame)) < len(frame) // 4


def error(task, truth, predicted, classes):
    if task == "regression":
        return metrics.root_mean_squared_error(truth, predicted)
    if task == "binary":
        return 1 - metrics.roc_auc_score(truth == classes[1], predicted[:, 1])
    return metrics.log_loss(truth, predicted, labels=classes)


def timed(*arguments):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "tenfold", *map(str, arguments)], check=True, capture_output=True
    )
    return time.perf_counter() - start


def with_tenfold(train, test, entry, classes):
    """Through the command line and its files, as a user would."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train.to_csv(folder / "train.csv", index=False)
        test.drop(columns=entry["target"]).to_csv(folder / "test.csv", index=False)
        fitting = timed(
            "fit",
            folder / "train.csv",
            "--target",
            entry["target"],
            "--holdout",
            0,
            "--out",
            folder / "run",
        )
        predicting = timed("predict", folder / "run", folder / "test.csv", "-o", folder / "out.csv")
        out = pd.read_csv(folder / "out.csv")
        winner = json.loads((folder / "run" / "result.json").read_text())["model"]
    columns = "prediction" if classes is None else [f"probability_{label}" for label in classes]
    return out[columns].to_numpy(), fitting, predicting, winner


def with_lightgbm(frame, is_test, entry):
    X = frame.drop(columns=entry["target"])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number").columns, "category"))
    X.columns = [f"x{i}" for i in range(X.shape[1])]
    regression = entry["task"] == "regression"
    model = (lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier)(verbose=-1)
    model.fit(X[~is_test], frame[entry["target"]][~is_test])
    return model.predict(X[is_test]) if regression else model.predict_proba(X[is_test])


def main(folder, *names):
    print("| Table | Rows | Tenfold | LightGBM | Ratio | Winner | `fit`, s | `predict`, s |")
    print("|---|--:|--:|--:|--:|---|--:|--:|")
    ratios = []
    for entry, frame, is_test in tables(folder, names):
        task, y = entry["task"], frame[entry["target"]]
        classes = None if task == "regression" else np.unique(y[~is_test])
        predicted, fitting, predicting, winner = with_tenfold(
            frame[~is_test], frame[is_test], entry, classes
        )
        ours = error(task, y[is_test], predicted, classes)
        theirs = error(task, y[is_test], with_lightgbm(frame, is_test, entry), classes)
        ratios.append(ours / theirs)
        print(
            f"| {entry['name']} | {len(frame):,} | {ours:,.5g} | {theirs:,.5g} | {ratios[-1]:.3f} "
            f"| {winner} | {fitting:.1f} | {predicting:.1f} |"
        )
    print(f"\nGeometric mean of the ratios: {np.exp(np.mean(np.log(ratios))):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
