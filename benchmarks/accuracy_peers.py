"""One peer on one table: PEER FOLDER TARGET TASK. It may run in an environment of its own."""

import sys
from pathlib import Path

import pandas as pd


def lightgbm(train, test, target, task, folder):
    """With its defaults."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    X = pd.concat([train.drop(columns=target), test])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number").columns, "category"))
    X.columns = [f"x{i}" for i in range(X.shape[1])]
    known, new = X[: len(train)], X[len(train) :]
    if task == "regression":
        return LGBMRegressor(verbose=-1).fit(known, train[target]).predict(new)
    model = LGBMClassifier(verbose=-1).fit(known, train[target])
    return pd.DataFrame(model.predict_proba(new), columns=model.classes_)


def autogluon(train, test, target, task, folder):
    """At its best quality, for 60 seconds."""
    from autogluon.tabular import TabularPredictor

    metric = {"regression": "rmse", "binary": "roc_auc", "multiclass": "log_loss"}[task]
    model = TabularPredictor(target, task, metric, path=str(folder / "autogluon"))
    model.fit(
        train,
        presets="best_quality",
        time_limit=60,
        dynamic_stacking=False,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    return model.predict(test) if task == "regression" else model.predict_proba(test)


def main(peer, name, target, task):
    folder = Path(name)
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    run = {"lightgbm": lightgbm, "autogluon": autogluon}[peer]
    answers = run(train, test, target, task, folder)
    if task == "regression":
        answers = pd.DataFrame({"prediction": answers})
    else:
        answers = answers.add_prefix("probability_")
    answers.to_csv(folder / f"{peer}.csv", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
