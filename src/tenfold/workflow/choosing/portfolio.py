"""The candidates, in the order in which they are tried. docs/search.md says how it was chosen."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.errors import InputError
from tenfold.core.wording import suggestion
from tenfold.workflow.choosing import candidates
from tenfold.workflow.choosing.candidates import Candidate, Setting
from tenfold.workflow.choosing.shape import Shape
from tenfold.workflow.options import FitOptions

# From the easiest to explain to the hardest.
FAMILIES = (
    *("lasso", "linear", "descent", "tree", "bayes", "spline", "polynomial"),
    *("knn", "density", "adaboost", "forest", "boosting", "svm", "mlp"),
)
_IN_PARTS = ("linear", "lasso", "spline", "polynomial", "bayes", "boosting")
_NEEDS: dict[str, Callable[[Shape], bool]] = {
    "": lambda shape: True,
    "classes": lambda shape: shape.n_classes > 0,
    "curves": lambda shape: shape.n_amounts > 0,
    "pairs": lambda shape: shape.n_amounts > 1,
    "skew": lambda shape: shape.is_skewed,
}


class Entry(NamedTuple):
    name: str
    family: str
    share: float  # the most of the search's time that it may take; 0 if only tried when asked for
    needs: str
    settings: dict[str, Any]

    def candidate(self, at: Setting) -> Candidate | None:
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
    name: str, needs: str, layers: int, width: int, rate: float, decay: float, **more: Any
) -> Entry:
    settings = {"layers": layers, "width": width, "learning_rate_init": rate, "decay": decay}
    return Entry(f"network{name}", "mlp", 0.2, needs, settings | {"activation": "silu"} | more)


ENTRIES = {
    "linear": _entry("linear model", "linear", 0.07),
    "pilot": _boosting("first pass", 0.12, "", 24, 15, 0.5, 1.0, pilot=True, max_thresholds=32),
    "splines": _entry("splines", "spline", 0.06, "curves", expansion="spline", soft=True),
    "knn": _entry("nearest neighbours", "knn", 0.04),
    "steps": _network(" on steps", "curves", 3, 128, 0.008, 0.07, steps=True),
    "crossed": _boosting(
        "crossed features", 0.22, "pairs", 32, 10, 0.4, 2.0, crosses=True, max_thresholds=16
    ),
    "poisson": _boosting(
        "Poisson loss", 0.2, "skew", 32, 10, 0.4, 0.0, loss="poisson", max_thresholds=32
    ),
    "small": _boosting("small trees", 0.16, "", 9, 5, 0.3, 1.0, labels="one-hot", subsample=1.0),
    "effects": _boosting(
        "label effects", 0.2, "", 16, 10, 0.3, 5.0, labels="effects", max_thresholds=32
    ),
    "extra": _entry("extra trees", "forest", 0.14, stem="ExtraTrees", features=0.5),
    "network": _network("", "", 3, 128, 0.006, 0.04),
    "svm": _entry("SVM", "svm", 0.12, narrowness=1.0),
    "lasso": _entry("lasso", "lasso", 0.04),
    "large": _boosting("large trees", 0.22, "", 80, 5, 0.3, 3.0),
    "smooth": _boosting("smooth", 0.2, "", 24, 5, 0.5, 3.0, max_thresholds=2),
    "cautious": _boosting("cautious", 0.16, "", 16, 20, 0.2, 30.0, labels="one-hot", subsample=1.0),
    "wide_svm": _entry("SVM, wide kernel", "svm", 0.1, narrowness=0.2),
    "naive": _entry("naive Bayes", "bayes", 0, "classes", kind="naive"),
    "quadratic": _entry("quadratic discriminant", "bayes", 0.02, "classes", kind="quadratic"),
    "relu": _network(
        ", ReLU", "curves", 2, 256, 0.004, 0.15, steps=True, activation="relu", dropout=0.1
    ),
    "narrow_svm": _entry("SVM, narrow kernel", "svm", 0.1, narrowness=4.0),
    "forest": _entry("random forest", "forest", 0.12, stem="RandomForest", features="sqrt"),
    "log": _entry(
        "splines, log target", "spline", 0.04, "skew", expansion="spline", soft=True, log=True
    ),
    "products": _entry(
        "products of features", "polynomial", 0.05, expansion="polynomial", soft=True
    ),
    "discriminant": _entry("linear discriminant", "bayes", 0.02, "classes", kind="linear"),
    "tree": _entry("decision tree", "tree", 0),
    "adaboost": _entry("AdaBoost", "adaboost", 0, "classes"),
    "parzen": _entry("Parzen windows", "density", 0, "classes"),
    "descent": _entry("gradient descent", "descent", 0),
}
# What goes first on each kind of table. The rest follow in the order above.
_OPENINGS = {
    "small": "linear pilot svm splines lasso extra wide_svm quadratic",
    "classes": "linear knn network svm steps pilot extra",
    "long": "linear pilot crossed effects large steps",
    "labels": "linear pilot splines small effects steps poisson crossed cautious",
    "numbers": "linear pilot splines knn steps crossed poisson extra network",
}


def _kind(shape: Shape) -> str:
    if shape.n_rows < 1000:
        return "small"
    if shape.n_outputs > 5:
        return "classes"
    if shape.n_rows > 100_000:
        return "long"
    return "labels" if 4 * shape.n_categories >= shape.n_columns else "numbers"


def check_families(options: FitOptions, in_parts: bool = False) -> None:
    """`in_parts` is whether the table stays on a cluster."""
    for name in options.models or ():
        if name not in FAMILIES:
            raise InputError(f"--models has no {name!r}. {suggestion(name, FAMILIES)}")
        if in_parts and name not in _IN_PARTS:
            raise InputError(
                f"--models {name} needs all its rows in one process, and this table stays on the "
                f"cluster. Choose from {', '.join(_IN_PARTS)}."
            )
    if in_parts and options.image is not None:
        raise InputError(
            "--image trains a network (mlp), which needs all its rows in one process, and this "
            "table stays on the cluster. Leave --image out, or use fewer rows."
        )


def _learns_in_parts(entry: Entry) -> bool:
    return entry.family in _IN_PARTS and entry.settings.get("kind", "naive") == "naive"


def entries_for(shape: Shape, families: list[str], simple: bool, pictures: bool) -> list[Entry]:
    """With `families`, the first of each goes first."""
    lead = ("network",) * pictures
    order = dict.fromkeys((*lead, *_OPENINGS[_kind(shape)].split(), *ENTRIES))
    suited = [entry for entry in map(ENTRIES.__getitem__, order) if _NEEDS[entry.needs](shape)]
    if shape.is_sample:
        suited = list(filter(_learns_in_parts, suited))
    if pictures:
        # An augmenter needs the pixels alone.
        suited = [entry for entry in suited if not entry.settings.get("steps")]
    if not families:
        simplest = ["linear", "lasso", *["tree"] * (not shape.is_sample)]
        leads = simplest if simple else ["linear", "mlp"] if pictures else []
    else:
        leads, suited = families, [entry for entry in suited if entry.family in families]
    firsts = []
    for family in dict.fromkeys(leads):
        own = [entry for entry in suited if entry.family == family]
        # The discriminants are too dear to insist on where columns are many.
        own.sort(key=lambda entry: entry.settings.get("kind") != "naive" and family == "bayes")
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
    """For time left over: random neighbours of the boosters and networks that have helped."""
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
    "decay": (0, 1),
}
