"""Getting a search's models from a learner's path, where they are those of lone fits."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import is_classifier
from sklearn.utils import Tags, get_tags

from tenfold.core.arrays import Array
from tenfold.core.labels import encode_labels
from tenfold.core.paths import offers, runs_to_convergence, was_cut_short
from tenfold.metrics import accuracy_score, r2_score

# Nearer to 0 or 1 than this, probabilities may tie where the log odds do not.
_SATURATED = 1e-9


def path_method(learner: Any, n_rows: int, *, needs_models: bool) -> str | None:
    """The learner's best way to share work, of those that give what `fit` would."""
    matches_fit = getattr(learner, "path_matches_fit", None)
    if (matches_fit and not matches_fit(n_rows)) or not runs_to_convergence(learner):
        return None
    methods = ["fit_path"] if needs_models else ["predict_path", "fit_path"]
    return next((each for each in methods if offers(learner, each, learner.path_parameter)), None)


def models_along(
    learner: Any, method: str, X: Any, y: Any, weight: Any, scored: list[Any], values: list[Any]
) -> Iterator[Any]:
    """For each value, a model that can predict the `scored` tables; None if it needs a lone fit."""
    if method == "fit_path":
        for model in learner.fit_path(X, y, weight, values):
            yield None if was_cut_short(model) else model
        return
    classes = encode_labels(np.ravel(y))[0] if is_classifier(learner) else None
    paths = [learner.predict_path(X, y, weight, table, values) for table in scored]
    for steps in zip(*paths, strict=True):
        known = {id(table): step.predictions for table, step in zip(scored, steps, strict=True)}
        yield _Predicted(learner, known, classes)


def as_array(data: Any) -> Any:
    """A frame of plain numbers or a series as an array, which is quicker to check many times."""
    if not hasattr(data, "to_numpy"):
        return data
    kinds = set(data.dtypes) if hasattr(data, "columns") else set()
    if all(str(kind).lower().startswith(("float", "int", "uint")) for kind in kinds):
        return data.to_numpy()
    return data


class _Predicted:
    """Stands in for a fitted model before a scorer, knowing only its predictions."""

    def __init__(self, learner: Any, known: dict[int, Array], classes: Array | None) -> None:
        self._learner, self._known, self.classes_ = learner, known, classes

    def predict(self, X: Any) -> Array:
        known = self._known[id(X)]
        return known if self.classes_ is None else self.classes_.take(known.argmax(axis=1))

    def score(self, X: Any, y: Any, **weights: Any) -> float:
        metric: Any = r2_score if self.classes_ is None else accuracy_score
        return metric(y, self.predict(X), **weights)

    def __getattr__(self, name: str) -> Any:
        """The methods that it has only if the learner does."""
        if name not in ("predict_proba", "decision_function") or not hasattr(self._learner, name):
            raise AttributeError(name)

        def respond(X: Any) -> Array:
            known = self._known[id(X)]
            if name == "predict_proba":
                return known
            if known.shape[1] != 2 or known.min() < _SATURATED:
                raise LookupError("The decisions cannot be told from the probabilities.")
            return logit(known[:, 1])

        respond.__name__ = name
        return respond

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._learner)
