"""Agents that learn a table of action values by temporal differences."""

import math
import random
from collections import defaultdict
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from tenfold.core import params
from tenfold.core.checks import check_fitted, draw_seed
from tenfold.core.errors import InputError
from tenfold.core.memory import refuse_too_large
from tenfold.learners.rl.spaces import Grid, actions_of, grid_of
from tenfold.native.threads import stop_if_abandoned

_PROBABILITY = params.number(0, 1, "[]")
_PAIR = params.Rule(
    lambda x: (isinstance(x, tuple | list) or np.ndim(x) > 0) and len(x) == 2, "a pair (low, high)"
)
_FEWER_STATES = "Lower n_bins, or give the agent fewer numbers to observe."
# No memory holds this many states, and their count may not even fit a float.
_HOPELESS = 2**80


class _Agent(BaseEstimator):
    _rules: ClassVar = {
        "n_steps": params.integer(1),
        "gamma": _PROBABILITY,
        "learning_rate": params.SHARE,
        "initial_epsilon": _PROBABILITY,
        "epsilon": _PROBABILITY,
        "n_bins": params.integer(1, 2**31) | params.list_of(params.integer(1, 2**31)),
        "bounds": params.NONE | _PAIR,
        "random_state": params.SEED,
    }

    def __init__(
        self,
        n_steps: int = 300_000,
        *,
        gamma: float = 0.99,
        learning_rate: float = 0.5,
        initial_epsilon: float = 1.0,
        epsilon: float = 0.1,
        n_bins: ArrayLike = 20,
        bounds: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_steps = n_steps
        self.gamma = gamma
        self.learning_rate = learning_rate
        self.initial_epsilon = initial_epsilon
        self.epsilon = epsilon
        self.n_bins = n_bins
        self.bounds = bounds
        self.random_state = random_state

    def fit(self, env: Any) -> Self:
        """Learn from scratch by acting in a Gymnasium environment, which is reset and seeded."""
        params.check_params(self, self._rules)
        actions = actions_of(env)
        grid = grid_of(env.observation_space, self.n_bins, self.bounds)
        n_bytes = 8 * min(grid.n_states, _HOPELESS) * len(actions)
        refuse_too_large(n_bytes, "The table of action values", _FEWER_STATES)
        visited, returns, lengths = self._learn(env, grid.numbering(), actions)
        self.q_table_ = np.zeros((grid.n_states, len(actions)))
        self.q_table_[list(visited)] = list(visited.values())
        self.actions_ = np.array(actions)
        self.returns_, self.episode_lengths_ = np.array(returns), np.array(lengths, np.int64)
        self._low, self._high, self._counts, self._binned = grid
        return self

    def predict(self, states: ArrayLike) -> Any:
        """The best action for each observation; for a single one, an int to give to `env.step`."""
        check_fitted(self, "q_table_")
        rows = Grid(self._low, self._high, self._counts, self._binned).states(states)
        best = self.actions_[self.q_table_[rows].argmax(axis=-1)]
        return best if rows.ndim else int(best)

    def _learn(
        self, env: Any, state_of: Callable[[Any], int], actions: range
    ) -> tuple[dict[int, list[float]], list[float], list[int]]:
        """The action values of the states met, and each finished episode's return and length."""
        # A step touches a few numbers, which lists reach several times sooner than arrays.
        table: dict[int, list[float]] = defaultdict(lambda: [0.0] * len(actions))
        rng = random.Random(draw_seed(self.random_state))
        seed: int | None = rng.getrandbits(31)
        returns, lengths, step = [], [], 0
        while step < self.n_steps:
            values = table[state_of(env.reset(seed=seed)[0])]
            action = self._choose(values, step, rng)
            seed, first_step, total, ended = None, step, 0.0, False
            while not ended and step < self.n_steps:
                stop_if_abandoned()
                observation, reward, terminated, truncated, _ = env.step(actions[action])
                target = reward = _finite(reward)
                # After a time limit the future still counts; only a terminal state has none.
                if not terminated:
                    next_values = table[state_of(observation)]
                    next_action = self._choose(next_values, step, rng)
                    target += self.gamma * self._future(next_values, next_action)
                rate = self.learning_rate * (1 - step / self.n_steps)
                values[action] += rate * (target - values[action])
                step, total, ended = step + 1, total + reward, terminated or truncated
                if not ended:
                    values, action = next_values, next_action
            if ended:
                returns.append(total)
                lengths.append(step - first_step)
        return table, returns, lengths

    def _choose(self, values: list[float], step: int, rng: random.Random) -> int:
        """An ε-greedy action. Ties are drawn too, or a blank table would explore one way only."""
        remaining = max(0.0, 1 - 2 * step / self.n_steps)
        if rng.random() < self.epsilon + (self.initial_epsilon - self.epsilon) * remaining:
            return rng.randrange(len(values))
        best = max(values)
        if values.count(best) == 1:
            return values.index(best)
        return rng.choice([action for action, value in enumerate(values) if value == best])

    def _future(self, values: list[float], action: int) -> float:
        """The worth of the next state, whose action values these are, where `action` is chosen."""
        raise NotImplementedError


def _finite(reward: Any) -> float:
    if not math.isfinite(reward):
        raise InputError(f"The environment gave a reward of {reward}; rewards must be finite.")
    return float(reward)


class QLearning(_Agent):
    """Q(s, a) += α (r + γ max Q(s', ·) - Q(s, a)): the best policy's values, however it explores.

    Actions must be Discrete. Observations may be Discrete, MultiDiscrete, a Tuple of Discrete, or a
    bounded Box, which is binned. The table starts at zero. A time limit is not a terminal state.

    Parameters
    ----------
    n_steps : int, default=300_000
        How many actions to take in all, over as many episodes as that makes.
    gamma : float, default=0.99
        The discount γ.
    learning_rate : float, default=0.5
        The first α. It falls in a straight line to zero, which averages out chance.
    initial_epsilon, epsilon : float, default=1.0 and 0.1
        The chance of a random action goes in a straight line from the first to the second in half
        of the steps, and stays there.
    n_bins : int, or one for each number observed, default=20
        Into how many equal bins to cut a Box.
    bounds : (low, high), default=None
        Limits to bin between, in place of a Box's own. Values beyond them fall in the outer bins.
    random_state : int or RandomState, default=None
        Seeds the agent and the environment.

    Attributes
    ----------
    q_table_ : array of shape (n_states, n_actions)
        With several numbers in an observation, the last one's cell varies fastest down the rows.
    actions_ : array of shape (n_actions,)
    returns_, episode_lengths_ : arrays of shape (n_episodes,)
        The undiscounted reward and the steps of each finished episode, exploration included.
    """

    def _future(self, values: list[float], action: int) -> float:
        return max(values)


class Sarsa(_Agent):
    """Q(s, a) += α (r + γ Q(s', a') - Q(s, a)), where a' is the action that it takes next.

    These are the values of the policy that it follows, random actions included, so it keeps away
    from places where one would be costly. Parameters and attributes are those of `QLearning`.
    """

    def _future(self, values: list[float], action: int) -> float:
        return values[action]
