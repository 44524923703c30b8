"""From the scores of one machine for each pair of classes to votes and probabilities."""

import numpy as np
from scipy.special import expit

from tenfold.core.arrays import Array
from tenfold.native.jit import kernel

_LEAST_PROBABILITY = 1e-7
_BLOCK_CELLS = 1 << 20


def votes_of(scores: Array, n_classes: int) -> tuple[Array, Array]:
    """Each class's wins, and the sum of its scores. A positive score favours a pair's first."""
    if scores.shape[1] != n_classes * (n_classes - 1) // 2:
        raise ValueError(f"{scores.shape[1]} scores are not one for each pair of {n_classes}.")
    votes, sums = np.zeros((2, len(scores), n_classes))
    _vote(np.ascontiguousarray(scores, np.float64), votes, sums)
    return votes, sums


@kernel
def _vote(scores: Array, votes: Array, sums: Array) -> None:
    for row in range(len(scores)):
        pair = 0
        for first in range(votes.shape[1]):
            for second in range(first + 1, votes.shape[1]):
                score, pair = scores[row, pair], pair + 1
                votes[row, first if score > 0 else second] += 1
                sums[row, first] += score
                sums[row, second] -= score


def couple(log_odds: Array, n_classes: int) -> Array:
    """The p that best agrees with each pair's r = P(first | first or second).

    It minimises Σ (r[j, i] p[i] - r[i, j] p[j])² with Σ p = 1 (Wu, Lin and Weng, 2004).
    """
    pairwise = np.clip(expit(log_odds), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if n_classes == 2:
        return np.hstack([pairwise, 1 - pairwise])
    n_blocks = min(len(pairwise), 1 + len(pairwise) * n_classes**2 // _BLOCK_CELLS)
    return np.vstack([_couple(block, n_classes) for block in np.array_split(pairwise, n_blocks)])


def _couple(pairwise: Array, n_classes: int) -> Array:
    (first, second), each = np.triu_indices(n_classes, 1), np.arange(n_classes)
    r = np.zeros((len(pairwise), n_classes, n_classes))
    r[:, first, second], r[:, second, first] = pairwise, 1 - pairwise
    Q = -r * r.transpose(0, 2, 1)
    Q[:, each, each] = (r * r).sum(axis=1)
    # Adding a constant changes no minimiser with Σ p = 1, and makes Q invertible.
    p = np.maximum(np.linalg.solve(Q + 1, np.ones(n_classes)), 0)
    return p / p.sum(axis=1, keepdims=True)
