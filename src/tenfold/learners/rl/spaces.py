"""From Gymnasium's spaces to the rows and columns of a table."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError

# Some environments write "unbounded" as the largest float32.
_UNBOUNDED = 1e30


class Grid(NamedTuple):
    """Each number of an observation lies in one of `counts` equal cells from `low` to `high`.

    The arrays have an observation's shape. If `binned`, a number beyond either end falls in the
    outer cell; otherwise it must be a whole number that has a cell of its own.
    """

    low: Array
    high: Array
    counts: Array
    binned: bool

    @property
    def n_states(self) -> int:
        return math.prod(self.counts.ravel().tolist())

    def states(self, observations: ArrayLike) -> Array:
        """The number of the cell that holds an observation, or each of many."""
        values = np.asarray(observations, dtype=np.float64)
        n_leading = values.ndim - self.low.ndim
        if values.shape[n_leading:] != self.low.shape:
            raise InputError(
                f"Expected one observation of shape {self.low.shape} or an array of them; "
                f"got shape {values.shape}."
            )
        if self.binned:
            valid = ~np.isnan(values)
            cells = (values - self.low) * self.counts / (self.high - self.low)
            cells = np.minimum(np.maximum(cells, 0), self.counts - 1)
        else:
            cells = values - self.low
            valid = (cells >= 0) & (cells < self.counts) & (cells == np.floor(cells))
        if not valid.all():
            raise InputError(f"An observation holds {values[~valid][0]:g}, outside its space.")
        digits = cells.astype(np.intp).reshape(-1, self.counts.size).T
        numbers = np.ravel_multi_index(tuple(digits), tuple(self.counts.flat))
        return np.reshape(numbers, values.shape[:n_leading])

    def numbering(self) -> Callable[[Any], int]:
        """`states` for one observation at a time, which remembers the discrete ones."""

        def state(observation: Any) -> int:
            return self.states(observation).item()

        remembered = functools.cache(state)

        def discrete_state(observation: Any) -> int:
            try:
                return remembered(observation)
            except TypeError:
                return state(observation)

        return state if self.binned else discrete_state


def actions_of(env: Any) -> range:
    if not all(hasattr(env, name) for name in ("observation_space", "action_space", "step")):
        raise InputError(
            f"Expected an environment, such as gymnasium.make('Taxi-v4'); got {type(env).__name__}."
            " Gymnasium comes with: pip install 'tenfold[rl]'"
        )
    from gymnasium.spaces import Discrete

    space = env.action_space
    if not isinstance(space, Discrete):
        raise InputError(
            f"A table needs one environment with Discrete actions; got {space}. "
            "gymnasium.wrappers.DiscretizeAction turns continuous actions into a few choices."
        )
    return range(int(space.start), int(space.start + space.n))


def grid_of(space: Any, n_bins: ArrayLike, bounds: Any) -> Grid:
    from gymnasium.spaces import Box, Discrete, MultiDiscrete, Tuple

    if isinstance(space, Box):
        return _binned_grid(space, n_bins, bounds)
    first: Any
    counts: Any
    if isinstance(space, Discrete):
        first, counts = space.start, space.n
    elif isinstance(space, MultiDiscrete):
        first, counts = space.start, space.nvec
    elif isinstance(space, Tuple) and {type(part) for part in space.spaces} == {Discrete}:
        first, counts = ([getattr(part, name) for part in space.spaces] for name in ("start", "n"))
    else:
        raise InputError(
            f"A table cannot hold observations from {space}. Use Discrete, MultiDiscrete, a Tuple "
            "of Discrete or a bounded Box; gymnasium.wrappers.TransformObservation converts them."
        )
    low = np.array(first, np.float64)
    return Grid(low, np.array(low + counts), np.array(counts, np.int64), binned=False)


def _binned_grid(box: Any, n_bins: ArrayLike, bounds: Any) -> Grid:
    ends = (box.low, box.high) if bounds is None else bounds
    low, high = (_per_number(end, box.shape, "Each end of bounds") for end in ends)
    counts = _per_number(n_bins, box.shape, "n_bins")
    open_ended = ~(np.maximum(abs(low), abs(high)) < _UNBOUNDED)
    if open_ended.any():
        raise InputError(
            f"The observations are unbounded at positions {np.flatnonzero(open_ended).tolist()}, "
            "so they cannot be binned. Pass bounds=(low, high), each with a finite limit for every "
            "position; values beyond them fall in the outer bins."
        )
    if (low > high).any():
        raise InputError(f"bounds must be (low, high), with no low above its high; got {bounds}.")
    if box.dtype.kind != "f":
        high = high + 1
        counts = np.minimum(counts, np.ceil(high - low))
    constant = low == high
    return Grid(low, np.array(high + constant), np.where(constant, 1, counts).astype(int), True)


def _per_number(value: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    if np.shape(value) not in ((), shape):
        raise InputError(
            f"{name} must be one number, or have the observations' shape {shape}; got {value!r}."
        )
    return np.full(shape, value, np.float64)
