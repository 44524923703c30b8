"""The best policy of a decision process whose model is known."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.errors import InputError
from tenfold.core.warning import warn

_SUM_TOLERANCE = 1e-5
_ROUNDING = 4 * np.finfo(np.float64).eps


class Plan(NamedTuple):
    """The best action of each state, its value, the value of every action, and the sweeps made."""

    policy: Array
    values: Array
    q_table: Array
    n_iter: int


def value_iteration(
    model: Any,
    rewards: ArrayLike | None = None,
    *,
    gamma: float = 0.99,
    tol: float = 1e-8,
    max_iter: int = 100_000,
) -> Plan:
    """Repeat V(s) = maxₐ Σ P(s' | s, a) (r + γ V(s')) until it settles. Time limits play no part.

    Parameters
    ----------
    model : environment, dict or array
        An environment whose `P[s][a]` lists (probability, next state, reward, terminated), as in
        Gymnasium's toy text, or that `P` itself; the wrappers around it are not seen. Or an array
        P(s' | s, a) of shape (n_states, n_actions, n_states), in which a terminal state is one
        that leads to itself for no reward.
    rewards : array of shape (n_states, n_actions[, n_states])
        Only with an array of probabilities.
    gamma : float, default=0.99
        The discount γ. At 1, a policy may never finish where waiting costs nothing.
    tol : float, default=1e-8
        The largest error in a value; at γ = 1, the largest change in the last sweep.
    max_iter : int, default=100_000

    Returns
    -------
    Plan, with `policy`, `values`, `q_table` and `n_iter`
    """
    params.number(0, 1, "[]").check("gamma", gamma, "value_iteration")
    params.NON_NEGATIVE.check("tol", tol, "value_iteration")
    params.integer(1).check("max_iter", max_iter, "value_iteration")
    onward, reward = _from_outcomes(model) if rewards is None else _from_arrays(model, rewards)
    if not np.isfinite(reward).all():
        raise InputError("The model's rewards must be finite.")
    # Each sweep shrinks the error by γ, so what remains is at most γ / (1 - γ) times its change.
    error_per_change = gamma / (1 - gamma) if gamma < 1 else 1
    values = np.zeros(len(reward))
    for sweep in range(1, max_iter + 1):
        q_table = reward + gamma * (onward @ values).reshape(reward.shape)
        previous, values = values, q_table.max(axis=1)
        change = abs(values - previous).max()
        if change * error_per_change <= tol or change <= _ROUNDING * abs(values).max():
            return Plan(q_table.argmax(axis=1), values, q_table, sweep)
    warn(
        f"The values still changed by {change:.3g} after {max_iter} sweeps. "
        "Lower gamma, or raise max_iter.",
        ConvergenceWarning,
    )
    return Plan(q_table.argmax(axis=1), values, q_table, max_iter)


def _from_arrays(model: ArrayLike, rewards: ArrayLike) -> tuple[Matrix, Array]:
    """The chance of going on from each state and action to each state, and the expected rewards."""
    if hasattr(model, "step") or isinstance(model, Mapping):
        raise InputError("An environment has its own rewards. Give the discount as gamma=...")
    chances, reward = np.asarray(model, np.float64), np.asarray(rewards, np.float64)
    shape = chances.shape
    if len(shape) != 3 or shape[0] != shape[2] or not chances.size:
        raise InputError(
            f"The probabilities must have shape (n_states, n_actions, n_states); got {shape}."
        )
    if reward.shape not in (shape[:2], shape):
        raise InputError(f"rewards must have shape {shape[:2]} or {shape}; got {reward.shape}.")
    _check_chances(chances, chances.sum(axis=2))
    expected = reward if reward.ndim == 2 else np.einsum("san,san->sa", chances, reward)
    return chances.reshape(-1, shape[0]), expected


def _from_outcomes(model: Any) -> tuple[Matrix, Array]:
    """As `_from_arrays`. An outcome that ends the episode gives its reward and goes on nowhere."""
    outcomes, shape = _listed_outcomes(model)
    pair, chance, next_state, reward, terminated = outcomes.T
    if not np.isin(next_state, np.arange(shape[0])).all():
        raise InputError(f"P leads to a state that is not one of 0 to {shape[0] - 1}.")
    pair, n_pairs = pair.astype(np.intp), shape[0] * shape[1]
    _check_chances(chance, np.bincount(pair, chance, n_pairs).reshape(shape))
    entries = chance * (terminated == 0), (pair, next_state.astype(np.intp))
    expected = np.bincount(pair, chance * reward, n_pairs).reshape(shape)
    return csr_array(entries, shape=(n_pairs, shape[0])), expected


def _listed_outcomes(model: Any) -> tuple[Array, tuple[int, int]]:
    """A row for each outcome in P, led by the number of its state and action; and their counts."""
    env = getattr(model, "unwrapped", model)
    P = model if isinstance(model, Mapping) else getattr(env, "P", None)
    if P is None:
        raise InputError(
            "value_iteration needs a known model: an environment with a table P, or arrays of "
            "probabilities and rewards. QLearning and Sarsa learn without one."
        )
    try:
        n_states, n_actions = len(P), max(len(P[state]) for state in range(len(P)))
        rows = [
            (pair, chance, next_state, reward, terminated)
            for pair, (state, action) in enumerate(np.ndindex(n_states, n_actions))
            for chance, next_state, reward, terminated in P[state][action]
        ]
        return np.array(rows, np.float64).reshape(-1, 5), (n_states, n_actions)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            "P[state][action] must list (probability, next state, reward, terminated) for every "
            "state and action, each numbered from 0."
        ) from error


def _check_chances(chances: Array, totals: Array) -> None:
    if not chances.size or not chances.min() >= 0:
        raise InputError("The model needs probabilities, none of them negative or NaN.")
    wrong = np.argwhere(abs(totals - 1) > _SUM_TOLERANCE)
    if len(wrong):
        state, action = wrong[0]
        raise InputError(
            f"The probabilities of state {state} and action {action} add up to "
            f"{totals[state, action]:g}; they must add up to 1."
        )
