"""A search's `cv_results_`: one entry for each candidate under every key."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.selection.branches import Candidate


def summarise(candidates: list[Candidate], table: dict[str, Array]) -> dict[str, Any]:
    """From times and scores of shape (n_candidates, n_splits)."""
    results: dict[str, Any] = {}
    for key in ("fit_time", "score_time"):
        results |= _mean_and_spread(key, table[key])
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        results[f"param_{name}"] = _parameter_column(name, candidates)
    results["params"] = candidates
    for metric in metric_names(table):
        for key in (f"test_{metric}", f"train_{metric}"):
            if key not in table:
                continue
            scores = table[key].astype(np.float64)
            results |= {f"split{i}_{key}": column for i, column in enumerate(scores.T)}
            results |= _mean_and_spread(key, scores)
            if key.startswith("test_"):
                results[f"rank_{key}"] = ranks(results[f"mean_{key}"])
    return results


def metric_names(table: dict[str, Array]) -> list[str]:
    return [key.removeprefix("test_") for key in table if key.startswith("test_")]


def ranks(scores: Array) -> Array:
    """1 for the highest. Ties share the better rank, and NaN comes last."""
    return (np.searchsorted(np.sort(-scores), -scores) + 1).astype(np.int32)


def _mean_and_spread(key: str, values: Array) -> dict[str, Array]:
    with np.errstate(invalid="ignore"):
        return {f"mean_{key}": values.mean(axis=1), f"std_{key}": values.std(axis=1)}


def _parameter_column(name: str, candidates: Sequence[Candidate]) -> Array:
    """Masked where a candidate does not set the parameter."""
    given = {index: each[name] for index, each in enumerate(candidates) if name in each}
    numeric = all(isinstance(value, int | float | np.number | np.bool_) for value in given.values())
    values = np.zeros(len(candidates), np.array([*given.values()]).dtype if numeric else object)
    for index, value in given.items():
        values[index] = value
    return np.ma.MaskedArray(values, [name not in each for each in candidates])
