"""The bias-variance decomposition of any estimator's loss."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags, indexable

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import draw_seed
from tenfold.selection.folds import Data, Split, map_for, take_rows

_RULES = {
    "loss": params.one_of(None, "squared_error", "zero_one"),
    "train_size": params.integer(1) | params.number(0, 0.5, "()"),
    "n_rounds": params.integer(1),
}


class Decomposition(NamedTuple):
    loss: float  # on new rows, averaged over training sets
    bias: float  # squared; it includes the noise if `noise` is None
    variance: float
    noise: float | None
    train_size: int  # the rows that each model learnt from


def bias_variance(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    loss: str | None = None,
    truth: ArrayLike | None = None,
    train_size: float = 0.4,
    n_rounds: int = 25,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Decomposition:
    """Split an estimator's expected loss into bias and variance.

    Each round fits two models, f and g, on disjoint random sets of rows, and scores the rest.
    They are independent draws, which bootstrap samples are not, so for a loss L

        variance = E L(f(x), g(x)) / 2        bias = E L(f(x), y) - variance

    are unbiased for any estimator, at that number of rows. For squared error these are the usual
    terms, and for 0-1 loss those of Kohavi and Wolpert (1996). A bias near 0 can come out negative.

    Parameters
    ----------
    loss : "squared_error" or "zero_one". By default the second for a classifier.
    truth : each row's target without its noise. Data alone cannot tell noise from bias, so without
        it `bias` holds both. With it, bias is measured against `truth`, and noise is L(truth, y).
        The three then add up to the loss for squared error, on average, but not for 0-1 loss.
    train_size : the rows for each model: a number, or a share below 0.5
    n_rounds : the number of pairs of models
    """
    for name, value in {"loss": loss, "train_size": train_size, "n_rounds": n_rounds}.items():
        _RULES[name].check(name, value, "bias_variance")
    X, y = indexable(X, y)
    squared = loss == "squared_error" or (loss is None and not is_classifier(estimator))
    observed = _targets(y, "y", squared)
    aim = observed if truth is None else _targets(truth, "truth", squared)
    if aim.shape != observed.shape:
        raise ValueError(f"truth must have the shape of y, {observed.shape}, not {aim.shape}.")
    n_rows, data, seed = len(observed), Data(X, y, {}), draw_seed(random_state)
    size = int(train_size if isinstance(train_size, Integral) else train_size * n_rows)
    if not 0 < 2 * size < n_rows:
        raise ValueError(
            f"Two training sets of {size} rows and a test set cannot be drawn from {n_rows} rows. "
            "Change train_size, or give more rows."
        )

    def distance(a: Array, b: Array) -> float:
        return float(np.mean((a - b) ** 2 if squared else a != b))

    def one_round(index: int) -> Array:
        rng = np.random.default_rng([seed, index])
        *trains, test = np.split(rng.permutation(n_rows), [size, 2 * size])
        splits = [Split(train, test, seed=int(rng.integers(2**31))) for train in trains]
        f, g = (_predictions(estimator, data, split).reshape(aim[test].shape) for split in splits)
        pairs = [(f, observed[test]), (g, observed[test]), (f, aim[test]), (g, aim[test]), (f, g)]
        return np.array([distance(*pair) for pair in pairs]) / 2

    halves = np.mean(map_for(estimator, n_jobs, one_round, range(n_rounds), data.shape), axis=0)
    total, against_aim, variance = float(halves[:2].sum()), halves[2:4].sum(), float(halves[4])
    noise = None if truth is None else distance(aim, observed)
    return Decomposition(total, float(against_aim - variance), variance, noise, size)


def _targets(values: Any, name: str, as_numbers: bool) -> Array:
    if values is None:
        raise ValueError("bias_variance needs y, the target of each row.")
    if not as_numbers:
        return np.asarray(values)
    try:
        numbers = np.asarray(values, np.float64)
    except ValueError:
        message = f"Squared error needs numbers in {name}. For labels, use loss='zero_one'."
        raise ValueError(message) from None
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} holds a blank or infinite value. Leave such rows out.")
    return numbers


def _predictions(estimator: Any, data: Data, split: Split) -> Array:
    """An estimator with no seed gets a new one for each fit, so its own luck counts as variance."""
    model, is_pairwise = clone(estimator), get_tags(estimator).input_tags.pairwise
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, split.seed))
    model.fit(data.features(split.train, split, is_pairwise), take_rows(data.y, split.train))
    return np.asarray(model.predict(data.features(split.test, split, is_pairwise)))
