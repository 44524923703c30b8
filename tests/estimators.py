"""Every public estimator, for the tests that hold for all of them."""

import inspect

from sklearn.base import BaseEstimator

import tenfold

# They learn from an environment, and not from rows.
AGENTS = [tenfold.QLearning, tenfold.Sarsa]
CLASSES = [
    value
    for value in (getattr(tenfold, name) for name in tenfold.__all__)
    if isinstance(value, type) and issubclass(value, BaseEstimator) and value not in AGENTS
]
# By a part of the class's name.
QUICK_SETTINGS = {
    "Boosting": {"max_iter": 15, "min_samples_leaf": 5},
    "MLP": {"hidden_layer_sizes": (20,), "max_iter": 40, "learning_rate_init": 0.02},
    "Quadratic": {"reg_param": 0.01},
    "SelectKBest": {"k": 2},
}


def quick(cls):
    """An instance that fits quickly, and alike every time."""
    name, parameters = cls.__name__, inspect.signature(cls).parameters
    wanted = {
        "random_state": 0,
        "n_estimators": 10,
        "param_grid": {"alpha": [0.1, 1]},
        "param_distributions": {"alpha": [0.1, 1]},
    }
    if "estimator" in parameters and parameters["estimator"].default is not None:
        wanted |= {"estimator": tenfold.Ridge(), "cv": 2, "n_iter": 2}
    for part, settings in QUICK_SETTINGS.items():
        wanted |= settings if part in name else {}
    return cls(**{key: value for key, value in wanted.items() if key in parameters})


def answer(model, X):
    if type(model).__name__ == "AgglomerativeClustering":
        return model.labels_[: len(X)]
    if type(model).__name__ == "NearestNeighbors":
        return model.kneighbors(X)[0]
    method = next(
        m
        for m in ("predict_proba", "decision_function", "transform", "predict", "score_samples")
        if hasattr(model, m)
    )
    return getattr(model, method)(X)
