"""The options of `fit` and `explore`. Each is documented with its flag in docs/command-line.md."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tenfold.core import params
from tenfold.core.errors import InputError
from tenfold.table.options import ReadOptions

# Told what is being done, and what share of the whole run is done.
Progress = Callable[[str, float], None]

_RULES = {
    "task": params.one_of(None, "classification", "regression"),
    "k": params.NONE | params.integer(1),
    "min_recall": params.NONE | params.number(0, 1, "()"),
    "min_precision": params.NONE | params.number(0, 1, "()"),
    "holdout": params.NONE | params.number(0, 1),
    "folds": params.NONE | params.integer(2),
    "clusters": params.NONE | params.integer(1, 100),
    "time": params.NONE | params.POSITIVE,
    "flip": params.one_of(None, "horizontal", "vertical", "both"),
    "seed": params.integer(0, 2**32 - 1),
    "sample": params.NONE | params.integer(100),
    "threads": params.NONE | params.integer(1),
}


@dataclass(frozen=True, kw_only=True)
class RunOptions(ReadOptions):
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("drop", "keep"):
            names = [] if getattr(self, name) is None else getattr(self, name)
            listed = [names] if isinstance(names, str) else list(map(str, names))
            object.__setattr__(self, name, listed)
        for name, value in vars(self).items():
            if name in _RULES and not _RULES[name].allows(value):
                wording = _RULES[name].wording.removeprefix("None or ").replace("None, ", "")
                raise InputError(f"--{name.replace('_', '-')} must be {wording}, not {value!r}.")


@dataclass(frozen=True, kw_only=True)
class ExploreOptions(RunOptions):
    clusters: int | None = None


@dataclass(frozen=True, kw_only=True)
class FitOptions(RunOptions):
    target: str
    task: str | None = None
    metric: str | None = None
    k: int | None = None
    positive: Any = None
    min_recall: float | None = None
    min_precision: float | None = None
    holdout: float | None = None
    test: Any = None
    refit_all: bool = False
    folds: int | None = None
    group: str | None = None
    time_column: str | None = None
    weight: str | None = None
    models: Sequence[str] | None = None
    simple: bool = False
    time: float | None = None
    image: str | Sequence[int] | None = None
    flip: str | None = None
    scheduler: Any = None  # an address, "local", or a Dask client
    sample: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "target", str(self.target))
        if isinstance(self.models, str):
            object.__setattr__(self, "models", self.models.replace(",", " ").split())
        object.__setattr__(self, "models", [name.lower() for name in self.models or ()])
        if self.image is not None:
            object.__setattr__(self, "image", _image_shape(self.image))
        elif self.flip:
            raise InputError("--flip is for pictures. Give their size too, as in --image 28x28.")
        if self.sample is not None and self.scheduler is None:
            raise InputError(
                "--sample is for a table on a cluster. Add --scheduler local, or an address."
            )
        if self.test is not None and self.holdout is not None:
            raise InputError("--test and --holdout both choose the test rows. Give only one.")
        if (self.metric == "precision_at_k") != (self.k is not None):
            raise InputError(
                "--metric precision_at_k and --k, the number of rows to pick, go together."
            )

    @property
    def floors(self) -> dict[str, float]:
        asked = {"recall": self.min_recall, "precision": self.min_precision}
        return {name: float(floor) for name, floor in asked.items() if floor is not None}


def _image_shape(given: str | Sequence[int]) -> tuple[int, ...]:
    sizes = (
        re.split("[x×*, ]+", given.strip().lower()) if isinstance(given, str) else map(str, given)
    )
    shape = tuple(int(size) if size.isdecimal() else 0 for size in sizes)
    if len(shape) not in (2, 3) or not all(shape):
        raise InputError(f"--image takes HEIGHTxWIDTH, or HEIGHTxWIDTHxCHANNELS, not {given!r}.")
    return shape
