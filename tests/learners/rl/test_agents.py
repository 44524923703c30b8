import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from sklearn.exceptions import NotFittedError

import tenfold
from tenfold import QLearning, Sarsa, value_iteration

ONE = spaces.Discrete(1)


class Guess(gymnasium.Env):
    """Shows random observations, and pays `pay(observation, action)`; an episode is one step."""

    def __init__(self, observations=ONE, actions=ONE, pay=lambda *_: 1, terminates=True):
        self.observation_space, self.action_space = observations, actions
        self.pay, self.terminates = pay, terminates

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        return self.shown, self.pay(self.shown, action), self.terminates, True, {}


def exact_return(env, policy):
    """A policy's expected return within the time limit."""
    P, values = env.unwrapped.P, np.zeros(len(policy))
    for _ in range(env.spec.max_episode_steps or 100):
        values = [
            sum(p * (r + (0 if ends else values[to])) for p, to, r, ends in P[state][action])
            for state, action in enumerate(policy)
        ]
    return env.unwrapped.initial_state_distrib @ values


def return_of(agent, env):
    return exact_return(env, agent.fit(env).predict(range(env.observation_space.n)))


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Taxi-v4"])
def test_the_defaults_come_close_to_planning(name):
    env = gymnasium.make(name)
    best = exact_return(env, value_iteration(env).policy)
    assert return_of(QLearning(random_state=0), env) >= 0.95 * best > 0


def test_q_learning_walks_the_edge_and_sarsa_keeps_away():
    env = gymnasium.make("CliffWalking-v1")
    bold, careful = QLearning(random_state=0), Sarsa(50_000, initial_epsilon=0.1, random_state=0)
    assert return_of(bold, env) == -13
    assert return_of(careful, env) in (-15, -17)
    assert careful.returns_[-500:].mean() > bold.returns_[-500:].mean() + 10
    np.testing.assert_allclose(bold.q_table_[36], value_iteration(env).q_table[36])


@pytest.mark.parametrize("cls", [QLearning, Sarsa])
@pytest.mark.parametrize(("terminates", "value"), [(True, 1), (False, 1 / (1 - 0.9))])
def test_a_time_limit_is_not_a_terminal_state(cls, terminates, value):
    agent = cls(2000, gamma=0.9).fit(Guess(terminates=terminates))
    np.testing.assert_allclose(agent.q_table_, [[value]])
    assert agent.returns_.tolist() == agent.episode_lengths_.tolist() == [1] * 2000


@pytest.mark.parametrize(("cls", "future"), [(QLearning, 2), (Sarsa, 1.6)])
def test_sarsa_values_the_policy_that_it_follows(cls, future):
    # With ε = 0.4 the paying action is taken 80% of the time: 0.8 / (1 - γ) in all.
    env = Guess(actions=spaces.Discrete(2), pay=lambda _, action: action, terminates=False)
    agent = cls(10_000, gamma=0.5, epsilon=0.4, learning_rate=0.05, random_state=0).fit(env)
    np.testing.assert_allclose(agent.q_table_, [[future / 2, 1 + future / 2]], atol=0.07)


@pytest.mark.parametrize(
    ("space", "settings", "n_states"),
    [
        (spaces.Discrete(5, start=-2), {}, 5),
        (spaces.MultiDiscrete([[2, 3], [1, 2]], start=[[0, -1], [4, 0]]), {}, 12),
        (spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2, start=-1)]), {}, 6),
        (spaces.Box(-1, 1, ()), {}, 20),
        (spaces.Box(-1, 3, (2,)), {"n_bins": [4, 8]}, 32),
        (spaces.Box(-1, 2, (2,), int), {}, 16),
        (spaces.Box(np.float32([-1, 2]), np.float32([1, 2])), {}, 20),
        (spaces.Box(-np.inf, np.inf, (2,)), {"n_bins": 2, "bounds": (-0.1, [0.1, 0.1])}, 4),
    ],
)
def test_each_kind_of_observation_is_learnt_and_saved(space, settings, n_states, tmp_path):
    def right(observation):
        return 7 + int(np.sum(np.greater(observation, 0)) % 2)

    env = Guess(space, spaces.Discrete(2, start=7), lambda shown, action: action == right(shown))
    tenfold.save(QLearning(1500, random_state=0, **settings).fit(env), tmp_path / "agent")
    agent, shown = tenfold.load(tmp_path / "agent"), [space.sample() for _ in range(100)]
    assert agent.q_table_.shape == (n_states, 2)
    assert agent.predict(shown).tolist() == [right(x) for x in shown]
    assert type(agent.predict(shown[0])) is int


def test_a_seed_fixes_the_agent_and_the_environment():
    env = gymnasium.make("Blackjack-v1")
    first, again, other = (Sarsa(500, random_state=seed).fit(env).q_table_ for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()


def test_a_saved_agent_acts_without_gymnasium(tmp_path):
    agent = Sarsa(500, random_state=0).fit(gymnasium.make("MountainCar-v0"))
    tenfold.save(agent, tmp_path / "agent")
    script = (
        "import sys; sys.modules['gymnasium'] = None; import tenfold; tenfold.value_iteration;"
        "print(tenfold.load('agent').predict([-0.5, 0.001]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert int(printed) == agent.predict([-0.5, 0.001])


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (gymnasium.make("CartPole-v1"), {}, r"unbounded at positions \[1, 3\].*bounds="),
        (gymnasium.make("CartPole-v1"), {"bounds": ([0, 0], 1)}, r"shape \(4,\)"),
        (gymnasium.make("CartPole-v1"), {"bounds": (1, 0)}, "no low above its high"),
        (gymnasium.make("Pendulum-v1"), {}, "Discrete actions"),
        (Guess(spaces.Dict(a=ONE)), {}, "cannot hold observations from Dict"),
        (Guess(spaces.Box(0, 255, (84, 84), np.uint8)), {}, "Lower n_bins"),
        (Guess(pay=lambda *_: np.nan), {}, "rewards must be finite"),
        ("Taxi-v4", {}, "gymnasium.make"),
        *((Guess(), {name: object()}, f"'{name}' parameter") for name in Sarsa().get_params()),
    ],
)
def test_what_cannot_be_learnt_is_refused(env, settings, message):
    with pytest.raises(ValueError, match=message):
        QLearning(**settings).fit(env)


def test_predict_refuses_what_is_no_observation():
    with pytest.raises(NotFittedError):
        QLearning().predict(0)
    agent = QLearning(10).fit(Guess(spaces.Discrete(3)))
    for state in (-1, 3, 0.5, np.nan):
        with pytest.raises(ValueError, match="outside its space"):
            agent.predict([0, state])
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        QLearning(10).fit(Guess(spaces.Box(0, 1, (2,)))).predict([0.5])
