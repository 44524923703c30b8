import itertools

import gymnasium
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from tenfold import value_iteration


@pytest.mark.parametrize("gamma", [0, 0.5, 0.99])
def test_no_policy_is_better(gamma, rng):
    chances, rewards = rng.dirichlet(np.full(4, 0.3), (4, 3)), rng.normal(size=(4, 3, 4))
    expected, states = (chances * rewards).sum(axis=2), np.arange(4)
    worth = {
        policy: np.linalg.solve(
            np.eye(4) - gamma * chances[states, policy], expected[states, policy]
        )
        for policy in itertools.product(range(3), repeat=4)
    }
    best = np.max(list(worth.values()), axis=0)
    for given in (rewards, expected):
        plan = value_iteration(chances, given, gamma=gamma)
        np.testing.assert_allclose(plan.values, best, atol=1.1e-8, rtol=0)
        np.testing.assert_allclose(worth[tuple(plan.policy)], best)


def test_known_values_of_the_cliff_and_the_lake():
    cliff = gymnasium.make("CliffWalking-v1")
    assert value_iteration(cliff, gamma=1).values[36] == -13
    assert value_iteration(cliff.unwrapped.P).values[36] == pytest.approx(-(1 - 0.99**13) / 0.01)
    lake = gymnasium.make("FrozenLake-v1")
    assert value_iteration(lake, gamma=1, tol=0).values[0] == pytest.approx(14 / 17)


def test_values_that_never_settle_are_reported():
    with pytest.warns(ConvergenceWarning, match="Lower gamma"):
        assert value_iteration([[[1]]], [[1]], gamma=1, max_iter=50).values == [50]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((gymnasium.make("MountainCar-v0"),), "needs a known model"),
        ((gymnasium.make("FrozenLake-v1"), 0.9), "gamma="),
        ((np.ones((1, 1, 1)),), "needs a known model"),
        ((np.ones((2, 3, 3)), np.ones((2, 3))), "n_states, n_actions, n_states"),
        ((np.ones((1, 2, 1)), np.ones(2)), "rewards must have shape"),
        ((np.ones((2, 1, 2)), np.ones((2, 1))), "add up to 2"),
        (([[[np.nan]]], [[0]]), "negative or NaN"),
        (([[[1]]], [[np.inf]]), "finite"),
        (({0: {0: [(1, 1, 0, False)]}},), "not one of 0 to 0"),
        (({0: {0: [(1, 0)]}},), "must list"),
        (({},), "must list"),
    ],
)
def test_a_bad_model_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        value_iteration(*arguments)
