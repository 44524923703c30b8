"""One library on one case, in a process of its own. `benchmarks.learners` starts it."""

import gc
import json
import sys
import threading
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import psutil

from benchmarks.case import HELD_OUT_ROWS
from benchmarks.cases import CASES

_REPEATS, _ENOUGH_SECONDS = 5, 2
_WARM_UP_ROWS = 1000


def prepare(case, library, X, y):
    """The work to time, as a function of the number of rows; and one that judges its result."""
    from sklearn.metrics import log_loss, root_mean_squared_error

    held, n_rows = slice(-HELD_OUT_ROWS, None), X.shape[0] - HELD_OUT_ROWS
    X_held = X[held]
    if case.container == "pandas":
        import pandas as pd

        X, X_held = (pd.DataFrame(part).add_prefix("x") for part in (X[:n_rows], X_held))

    def error(model):
        if case.quality:
            return case.quality(model, X_held, y[held])
        if y.dtype.kind == "f":
            return root_mean_squared_error(y[held], model.predict(X_held))
        if case.by_error_rate:
            return np.mean(model.predict(X_held) != y[held])
        return log_loss(y[held], model.predict_proba(X_held))

    def first(n):
        # Slicing a sparse matrix copies it, which must not be timed.
        return (X_all, y[:n]) if n == n_rows else (X[:n], y[:n])

    X_all = X[:n_rows]
    if case.work:
        return lambda n=n_rows: case.work(case.make(library), *first(n)), error
    if case.job == "metric":
        metric = case.make(library)
        return lambda n=n_rows: metric(y[:n], X[:n, 0]), float
    if case.job == "transform":
        return (
            lambda n=n_rows: case.make(library).fit_transform(first(n)[0]),
            lambda out: abs(out[:100]).mean(),
        )
    if case.job == "fit":
        return (
            lambda n=n_rows: [case.make(library).fit(*first(n)) for _ in range(case.calls)][-1],
            error,
        )
    model = case.make(library).fit(*first(case.fit_rows or n_rows))
    predict = getattr(model, "predict_proba", None) or model.predict
    if case.job == "predict":
        return lambda n=n_rows: predict(first(n)[0]), lambda _: error(model)
    rows = [X[row : row + 1] for row in range(case.calls)]
    return lambda n=n_rows: [predict(row) for row in rows[:n]], lambda _: error(model)


def memory_of(work):
    """The result, and the process's resident megabytes before the work and at its peak."""
    process, finished = psutil.Process(), threading.Event()
    gc.collect()
    seen = [process.memory_info().rss]

    def watch():
        while not finished.wait(0.001):
            seen.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = work()
        seen.append(process.memory_info().rss)
    finally:
        finished.set()
        watcher.join()
    return result, seen[0] / 1e6, max(seen) / 1e6


def best_time(work):
    times = []
    while len(times) < _REPEATS and sum(times) < _ENOUGH_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main(name, library, folder):
    warnings.simplefilter("ignore")
    case = next(case for case in CASES if case.name == name)
    X, y = joblib.load(Path(folder, "data"))
    work, judge = prepare(case, library, X, y)
    work(min(_WARM_UP_ROWS, len(y) - HELD_OUT_ROWS))
    result, before, peak = memory_of(work)
    quality = float(judge(result))
    del result
    print(
        json.dumps(
            {"seconds": best_time(work), "added": peak - before, "peak": peak, "quality": quality}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
