"""The candidates, in the order in which they are tried. docs/search.md says how it was chosen."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.errors import InputError
from tenfold.core.wording import suggestion
from tenfold.workflow.choosing import candidates
from tenfold.workflow.choosing.candidates import Candidate, Setting
from tenfold.workflow.choosing.shape import Shape

# From the easiest to explain to the hardest.
FAMILIES = (
    *("lasso", "linear", "descent", "tree", "bayes", "spline", "polynomial"),
    *("knn", "density", "adaboost", "forest", "boosting", "svm", "mlp"),
)
_NEEDS: dict[str, Callable[[Shape], bool]] = {
    "": lambda shape: True,
    "classes": lambda shape: shape.n_classes > 0,
    "curves": lambda shape: shape.n_amounts > 0,
    "pairs": lambda shape: shape.n_amounts > 1,
    "labels": lambda shape: shape.n_categories > 0,
    "skew": lambda shape: shape.is_skewed,
}


class Entry(NamedTuple):
    name: str
    family: str
    share: float  # the most of the search's time that it may take; 0 if only tried when asked for
    needs: str
    settings: dict[str, Any]

    def candidate(self, at: Setting) -> Candidate:
        build = getattr(candidates, self.family, candidates.linear)
        return build(at, **self.settings)


def _entry(name: str, family: str, share: float, needs: str = "", **settings: Any) -> Entry:
    return Entry(name, family, share, needs, settings)


def _boosting(
    name: str,
    share: float,
    needs: str,
    leaves: int,
    smallest_leaf: int,
    features: float,
    l2: float,
    **more: Any,
) -> Entry:
    settings = {
        "leaves": leaves,
        "smallest_leaf": smallest_leaf,
        "max_features": features,
        "l2_regularization": l2,
        "subsample": 0.8,
    }
    return Entry(f"boosting, {name}", "boosting", share, needs, settings | more)


def _network(
    name: str,
    share: float,
    needs: str,
    layers: int,
    width: int,
    rate: float,
    dropout: float,
    decay: float,
    **more: Any,
) -> Entry:
    settings = {
        "layers": layers,
        "width": width,
        "learning_rate_init": rate,
        "dropout": dropout,
        "weight_decay": decay,
    }
    return Entry(f"network{name}", "mlp", share, needs, settings | more)


PORTFOLIO = (
    _entry("linear model", "linear", 0.06),
    _boosting("first pass", 0.15, "", 24, 15, 0.5, 1.0, pilot=True, max_thresholds=32),
    _entry("linear model on splines", "spline", 0.08, "curves", expansion="spline", soft=True),
    _network("", 0.2, "", 3, 128, 0.004, 0.1, 0.05),
    _boosting("crossed features", 0.2, "pairs", 32, 10, 0.4, 2.0, crosses=True, max_thresholds=16),
    _boosting("small trees", 0.15, "", 8, 10, 0.3, 1.0, labels="one-hot"),
    _entry("SVM", "svm", 0.15, narrowness=1.0),
    _boosting("Poisson loss", 0.2, "skew", 32, 10, 0.4, 0.0, loss="poisson", max_thresholds=32),
    _entry("splines, log target", "spline", 0.05, "skew", expansion="spline", soft=True, log=True),
    _entry("extra trees", "forest", 0.12, stem="ExtraTrees", features=0.5),
    _boosting(
        "target statistics", 0.2, "labels", 20, 10, 0.3, 5.0, labels="effects", max_thresholds=8
    ),
    _boosting("smooth", 0.2, "", 24, 5, 0.5, 3.0, max_thresholds=2),
    _network(" on steps", 0.2, "curves", 2, 128, 0.003, 0.15, 0.1, steps=True),
    _boosting("large trees", 0.25, "", 80, 5, 0.3, 3.0),
    _entry("nearest neighbours", "knn", 0.05),
    _entry("SVM, wide kernel", "svm", 0.12, narrowness=0.2),
    _entry("SVM, narrow kernel", "svm", 0.12, narrowness=4.0),
    _network(", wide", 0.25, "", 2, 256, 0.003, 0.3, 0.2, activation="relu"),
    _network(", smooth", 0.2, "", 3, 128, 0.006, 0.0, 0.1, activation="silu"),
    _entry("lasso", "lasso", 0.06),
    _entry("random forest", "forest", 0.12, stem="RandomForest", features="sqrt"),
    _entry("linear model on products", "polynomial", 0.08, expansion="polynomial", soft=True),
    _entry("linear discriminant", "bayes", 0.03, "classes", kind="linear"),
    _entry("quadratic discriminant", "bayes", 0.03, "classes", kind="quadratic"),
    _entry("naive Bayes", "bayes", 0, "classes", kind="naive"),
    _entry("decision tree", "tree", 0),
    _entry("AdaBoost", "adaboost", 0, "classes"),
    _entry("Parzen windows", "density", 0, "classes"),
    _entry("gradient descent", "descent", 0),
)


def check_families(asked: Sequence[str] | None) -> None:
    for name in asked or ():
        if name not in FAMILIES:
            raise InputError(f"--models has no {name!r}. {suggestion(name, FAMILIES)}")


def entries_for(shape: Shape, families: list[str], simple: bool, pictures: bool) -> list[Entry]:
    """With `families`, the first of each goes first."""
    suited = [entry for entry in PORTFOLIO if _NEEDS[entry.needs](shape)]
    if not families:
        leads = ["linear", "lasso", "tree"] if simple else ["linear", "mlp"] if pictures else []
    else:
        leads, suited = families, [entry for entry in suited if entry.family in families]
    firsts = []
    for family in dict.fromkeys(leads):
        own = [entry for entry in suited if entry.family == family]
        if not own:
            lack = (
                "a column of numbers"
                if family == "spline"
                else "classes, and this target is an amount"
            )
            raise InputError(f"--models {family} needs {lack}. Try boosting.")
        least = 0.7 if pictures and family == "mlp" else 0.5 / len(leads)
        firsts.append(own[0]._replace(share=max(own[0].share, least)))
    named = {entry.name for entry in firsts}
    rest = [
        e._replace(share=e.share or 0.05)
        for e in suited
        if e.name not in named and (e.share or families)
    ]
    return firsts + rest


def variations(useful: Callable[[], list[Entry]], seed: int) -> Iterator[Entry]:
    """For time that is left over: random neighbours of the boosters and networks that have helped."""
    rng = np.random.default_rng([seed, 3])
    for number in itertools.count(1):
        parents = [entry for entry in useful() if entry.family in ("boosting", "mlp")]
        if not parents:
            return
        parent = parents[rng.integers(len(parents))]
        settings = {name: value for name, value in parent.settings.items() if name != "pilot"}
        for name in sorted(settings.keys() & _RANGES.keys()):
            value = np.clip(settings[name] * rng.lognormal(0, 0.5), *_RANGES[name])
            settings[name] = (
                round(value) if isinstance(settings[name], int) else float(f"{value:.2g}")
            )
        name = f"{parent.name.split(', variant')[0]}, variant {number}"
        yield parent._replace(name=name, settings=settings)


_RANGES = {
    "leaves": (4, 200),
    "smallest_leaf": (2, 100),
    "max_features": (0.1, 1),
    "l2_regularization": (0, 50),
    "max_thresholds": (1, 255),
    "learning_rate_init": (0.0005, 0.01),
    "dropout": (0, 0.5),
    "weight_decay": (0, 1),
}
