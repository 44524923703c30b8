"""The parameters that the two networks share, and the rules for them."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from tenfold.core import params
from tenfold.learners.neural.activations import ACTIVATIONS

_UNIT = params.number(0, 1)


@dataclass(eq=False, repr=False)
class Settings(BaseEstimator):
    _: KW_ONLY
    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: Any = None
    tol: float = 1e-4
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    dropout: float = 0.0
    batch_norm: bool = False
    weight_decay: float = 0.0
    average: bool = False
    monitor: str = "score"
    augmenter: Any = None

    _rules: ClassVar[dict[str, params.Rule]] = {
        "hidden_layer_sizes": params.integer(1)
        | params.Rule(
            lambda x: np.ndim(x) == 1 and all(map(params.integer(1).allows, x)), "a list of them"
        ),
        "activation": params.one_of(*ACTIVATIONS),
        "solver": params.one_of("adam", "sgd", "lbfgs"),
        "alpha": params.NON_NEGATIVE,
        "batch_size": params.one_of("auto") | params.integer(1),
        "learning_rate": params.one_of("constant", "invscaling", "adaptive", "cosine"),
        "learning_rate_init": params.POSITIVE,
        "power_t": params.NON_NEGATIVE,
        "max_iter": params.integer(1),
        "random_state": params.SEED,
        "tol": params.NON_NEGATIVE,
        "verbose": params.integer(0),
        "momentum": params.number(0, 1, "[]"),
        "epsilon": params.POSITIVE,
        "n_iter_no_change": params.integer(1) | params.one_of(math.inf),
        "max_fun": params.integer(1),
        "weight_decay": params.NON_NEGATIVE,
        "monitor": params.one_of("score", "loss"),
        "augmenter": params.NONE
        | params.Rule(lambda x: hasattr(x, "augment"), "an ImageAugmenter"),
        **dict.fromkeys(("validation_fraction", "beta_1", "beta_2", "dropout"), _UNIT),
        **dict.fromkeys(
            (
                "shuffle",
                "warm_start",
                "nesterovs_momentum",
                "early_stopping",
                "batch_norm",
                "average",
            ),
            params.FLAG,
        ),
    }
