"""One library on all the draws, in a process of its own. It prints a line of JSON for each."""

import json
import sys
import time
import warnings

import numpy as np
from sklearn.base import is_classifier, is_regressor

from benchmarks.sweep.draws import draws, rows_of

_LONG_SECONDS, _ENOUGH_SECONDS = 0.4, 0.04
_ANSWERS = ("predict", "transform", "score_samples", "kneighbors")
# These search the training rows for each row that they answer, so they answer only the new ones.
_SEARCHERS = ("Neighbors", "KernelDensity", "SVC", "SVR")


def seconds(work, compiles):
    """The best of some runs, after the first. A long first run stands, unless it may compile."""
    start = time.perf_counter()
    result, times = work(), []
    if (first := time.perf_counter() - start) > _LONG_SECONDS and not compiles:
        return result, first
    while sum(times) < _ENOUGH_SECONDS:
        del result
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(first, *times)


def measure(draw, library):
    subject, compiles = draw.subject, library == "tenfold"
    made = subject.make(library)
    X, y, X_new, y_new = rows_of(draw)
    if subject.kind != "estimator":
        return {"call": seconds(lambda: made(X, y), compiles)[1]}
    model, fit = seconds(lambda: made.fit(X, y), compiles)
    answer = next(getattr(model, name) for name in _ANSWERS if hasattr(model, name))
    searches = any(word in subject.name for word in _SEARCHERS) and subject.name != "LinearSVC"
    many, one = X_new[: draw.n_rows] if searches else X, X_new[:1]
    found = {"predict": seconds(lambda: answer(many), compiles)[1]}
    found["one row"] = seconds(lambda: answer(one), compiles)[1]
    if "Neighbors" in subject.name or subject.name == "KernelDensity":
        # Libraries build their index at different times, so a fit counts with its first answers.
        fit = seconds(lambda: getattr(made.fit(X, y), answer.__name__)(many), compiles)[1]
    if library == "pytorch" or is_classifier(model):
        found["error"] = float(np.mean(np.asarray(answer(X_new)) != y_new))
    elif is_regressor(model):
        found["error"] = float(np.sqrt(np.mean((answer(X_new) - y_new) ** 2)))
    return found | {"fit": fit}


def main(library, seed, *words):
    warnings.simplefilter("ignore")
    for draw in draws(int(seed)):
        takes_part = library in ("tenfold", "scikit-learn", "sklearnex", *draw.subject.more_peers)
        if takes_part and (not words or any(word in draw.label for word in words)):
            try:
                found = measure(draw, library)
            except Exception as error:
                found = {"failed": f"{type(error).__name__}: {error}"}
            print(json.dumps([draw.label, found]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
