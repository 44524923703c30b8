"""Q-learning and Sarsa on the cliff. Needs the extra `rl`; writes cliff.png.

Q-learning finds the shortest path, along the edge, and keeps falling while it explores. Sarsa
allows for its own random steps: it takes a longer way, and earns more while it learns.
"""

import gymnasium
import matplotlib.pyplot as plt
import numpy as np

from tenfold import QLearning, Sarsa

WINDOW = 100


def walk(agent, env):
    """The states of one episode without exploration."""
    path, ended = [env.reset()[0]], False
    while not ended and len(path) < 100:
        state, _, ended, _, _ = env.step(agent.predict(path[-1]))
        path.append(state)
    return np.array(path)


env = gymnasium.make("CliffWalking-v1")
figure, (board, curves) = plt.subplots(2, figsize=(8, 7), layout="constrained")
for kind, offset in ((QLearning, 0.06), (Sarsa, -0.06)):
    agent = kind(n_steps=50_000, initial_epsilon=0.1, random_state=0).fit(env)
    row, column = np.divmod(walk(agent, env), 12)
    label = f"{kind.__name__}, {len(row) - 1} steps"
    print(f"{label}; mean return of the last 500 episodes {agent.returns_[-500:].mean():.0f}")
    board.plot(column + offset, row, marker="o", label=label)
    means = np.convolve(agent.returns_, np.ones(WINDOW) / WINDOW, "valid")
    curves.plot(np.arange(len(means)) + WINDOW, means, label=kind.__name__)

board.fill_between([0.5, 10.5], 2.5, 3.5, color="0.8")
for column, word in ((0, "start"), (5.5, "the cliff"), (11, "goal")):
    board.text(column, 3.3, word, ha="center")
board.set(title="The learnt paths", xlim=(-0.5, 11.5), ylim=(3.5, -0.5), xticks=[], yticks=[])
curves.set(title="While exploring", xlabel="Episode", ylabel=f"Mean return of {WINDOW} episodes")
curves.legend()
figure.legend(handles=board.lines, loc="outside upper center", ncols=2)
figure.savefig("cliff.png")
