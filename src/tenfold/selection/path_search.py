"""Choosing a point on a learner's path, with all folds advancing together."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.paths import Step
from tenfold.selection.folds import map_folds

_PATIENCE = 2
# A step must lower the loss by this share of it to count as progress.
_LEAST_PROGRESS = 2e-3
# One that raises it by this share is clearly past the best.
_CLEAR_RISE = 0.02


def best_on_path(
    paths: Sequence[Iterator[Step]],
    loss: Callable[[Array], float],
    shape: Sequence[int],
    allows: Callable[[int], bool] = lambda _: True,
) -> tuple[int, Step]:
    """The place and the step whose predictions, joined over the folds, have the least loss.

    One setting serves all folds, so no fold gets to stop at the point that suits its own rows.
    The walk ends once it has stopped making progress, or at a place that is not allowed.
    """
    best, best_loss, stalled = None, np.inf, 0
    for place in itertools.count():
        if stalled >= _PATIENCE or (place and not allows(place)):
            break
        steps = [s for s in map_folds(lambda path: next(path, None), paths, shape) if s is not None]
        if not steps:
            break
        params = next((step.params for step in steps if step.params), {})
        step = Step(params, np.concatenate([step.predictions for step in steps]))
        step_loss = loss(step.predictions)
        is_past = place > 1 and step_loss > best_loss * (1 + _CLEAR_RISE)
        stalled = 0 if step_loss < best_loss * (1 - _LEAST_PROGRESS) else stalled + 1 + is_past
        if best is None or step_loss < best_loss:
            best, best_loss = (place, step), step_loss
    assert best is not None
    return best
