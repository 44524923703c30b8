"""How far a score might move on other rows."""

import dataclasses

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.threads import parallel_map
from tenfold.workflow.scoring import OF_LABELS, Metric, Outcome
from tenfold.workflow.threshold import wilson

_Z = 1.959964
_RESAMPLES, _FEWEST_RESAMPLES, _RESAMPLED_CELLS = 500, 100, 1e6


def _confusion_cells(outcome: Outcome) -> Outcome:
    """One row for each pair of a true and a chosen class, weighted by its count."""
    pairs = outcome.truth * outcome.predicted.shape[1] + outcome.chosen
    _, rows, counts = np.unique(pairs, return_index=True, return_counts=True)
    return dataclasses.replace(outcome.take(rows), weight=counts)


def interval(
    metric: Metric, outcome: Outcome, groups: Array | None, seed: int
) -> list[float] | None:
    """A 95% interval for the score, by resampling the rows, or whole groups of them."""
    score, n_rows = metric.score(outcome), len(outcome.truth)
    if score is None:
        return None
    units = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    # One group alone shows nothing of how groups vary, and its rows are all that there is to go by.
    units = units if units.max() > 0 else np.arange(n_rows)
    n_units = int(units.max()) + 1
    is_by_cells = metric.name in OF_LABELS and outcome.weight is None and n_units == n_rows
    sample = _confusion_cells(outcome) if is_by_cells else outcome

    def resampled(index: int) -> float | None:
        rng = np.random.default_rng([seed, 2, index])
        if is_by_cells and sample.weight is not None:
            counts = rng.multinomial(n_rows, sample.weight / n_rows)
            return metric.score(dataclasses.replace(sample, weight=counts).take(counts > 0))
        counts = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
        return metric.score(sample.take(np.repeat(np.arange(n_rows), counts[units])))

    affordable = _RESAMPLED_CELLS / sample.predicted.size
    n_resamples = int(np.clip(affordable, _FEWEST_RESAMPLES, _RESAMPLES))
    spread = parallel_map if len(sample.truth) > 5000 else map
    scores = [each for each in spread(resampled, range(n_resamples)) if each is not None]
    if n_resamples == _RESAMPLES:
        low, high = np.quantile(scores, [0.025, 0.975]).tolist()
    else:
        low, high = score - _Z * float(np.std(scores)), score + _Z * float(np.std(scores))
    if metric.higher_is_better and metric.name != "r2":
        if high - low < 1e-12:
            # A flawless sample has only flawless resamples, so Wilson's interval takes over.
            rarest = np.bincount(outcome.truth)
            n = n_units if metric.name == "accuracy" else rarest[rarest > 0].min()
            low, high = float(wilson(score, n, -_Z)), float(wilson(score, n, _Z))
        low, high = max(low, 0.0), min(high, 1.0)
    elif not metric.higher_is_better:
        low = max(low, 0.0)
    return [min(low, score), max(high, score)]
