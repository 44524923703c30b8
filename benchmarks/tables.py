"""A folder of tables, with a datasets.json that gives each one's file, target, task, columns to
drop and options for pandas. A quarter of the rows is the test."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics


def tables(folder, names, seed=0):
    """Each table's entry, its rows that have a target, and which of those are the test."""
    for entry in json.loads(Path(folder, "datasets.json").read_text()):
        if not names or entry["name"] in names:
            frame = pd.read_csv(Path(folder, entry["file"]), **entry["pandas_read_csv"])
            frame = frame.drop(columns=entry["drop"]).dropna(subset=entry["target"])
            order = np.random.default_rng(seed).permutation(len(frame))
            yield entry, frame, order < len(frame) // 4


def error(task, truth, predicted, classes):
    """RMSE, 1 - ROC AUC, or log loss."""
    if task == "regression":
        return metrics.root_mean_squared_error(truth, predicted)
    if task == "binary":
        return 1 - metrics.roc_auc_score(truth == classes[1], predicted[:, 1])
    return metrics.log_loss(truth, predicted, labels=classes)
