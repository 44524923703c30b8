"""A network's parameters as plain matrices."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.memory import refuse_too_large
from tenfold.learners.neural.batch_norm import EPSILON


class Weights(NamedTuple):
    coefs: list[Array]
    intercepts: list[Array]
    norms: list[Array]  # for each hidden layer: scale, shift, running mean and running variance

    def folded(self) -> list[tuple[Array, Array]]:
        """Each layer's weights and biases, with its normalisation by running statistics in them."""
        layers = list(zip(self.coefs, self.intercepts, strict=True))
        for index, (scale, shift, mean, variance) in enumerate(self.norms):
            (coef, intercept), factor = layers[index], scale / np.sqrt(variance + EPSILON)
            layers[index] = coef * factor, (intercept - mean) * factor + shift
        return layers


def starting_weights(
    widths: list[int], activation: str, normalises: bool, dtype: Any, seed: int
) -> Weights:
    """Uniform within ± √(6 / (inputs + outputs)), so that signals keep their size (Glorot)."""
    n_weights = sum(n_in * n_out for n_in, n_out in pairwise(widths))
    refuse_too_large(16 * n_weights, "This network", "Use narrower layers.")
    rng, start = np.random.default_rng(seed), Weights([], [], [])
    for n_in, n_out in pairwise(widths):
        bound = np.sqrt((2 if activation == "logistic" else 6) / (n_in + n_out))
        start.coefs.append(rng.uniform(-bound, bound, (n_in, n_out)).astype(dtype))
        start.intercepts.append(rng.uniform(-bound, bound, n_out).astype(dtype))
    for width in widths[1:-1] if normalises else ():
        start.norms.append(np.array([[1], [0], [0], [1]], dtype).repeat(width, axis=1))
    return start
