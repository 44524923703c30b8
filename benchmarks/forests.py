"""What binning costs a forest: python -m benchmarks.forests FOLDER [TABLE...]

The tables and the split are those of `benchmarks.accuracy`. Errors are means over seeds, since two
seeds of the same forest can differ by more than the libraries do.
"""

import sys

import numpy as np
from sklearn import ensemble

import tenfold
from benchmarks.tables import error, tables

_MOST_ROWS = 30_000


def main(folder, *names):
    print("| Table | Seeds | Tenfold | scikit-learn | Difference |\n|---|--:|--:|--:|--:|")
    for entry, frame, is_test in tables(folder, names):
        task, y = entry["task"], frame.pop(entry["target"]).to_numpy()
        for name in frame.select_dtypes(exclude="number"):
            frame[name] = frame[name].astype("category").cat.codes
        X, train = frame.to_numpy(float), np.flatnonzero(~is_test)
        train = train[:: 1 + len(train) // _MOST_ROWS]
        name = "RandomForest" + ("Regressor" if task == "regression" else "Classifier")
        seeds = range(int(np.clip(40_000 // len(train), 2, 30)))

        def error_of(model, task=task, X=X[is_test], y=y[is_test]):
            if task == "multiclass":
                # A forest's log loss hangs on its few probabilities of exactly 0.
                return np.mean(
                    np.sum((model.predict_proba(X) - (y[:, None] == model.classes_)) ** 2, axis=1)
                )
            predicted = model.predict(X) if task == "regression" else model.predict_proba(X)
            return error(task, y, predicted, getattr(model, "classes_", None))

        ours, theirs = (
            [
                error_of(getattr(library, name)(n_jobs=-1, random_state=s).fit(X[train], y[train]))
                for s in seeds
            ]
            for library in (tenfold, ensemble)
        )
        noise = np.sqrt((np.var(ours, ddof=1) + np.var(theirs, ddof=1)) / len(seeds)) / np.mean(
            theirs
        )
        print(
            f"| {entry['name']} | {len(seeds)} | {np.mean(ours):,.5g} | {np.mean(theirs):,.5g} "
            f"| {np.mean(ours) / np.mean(theirs) - 1:+.1%} ± {noise:.1%} |"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
