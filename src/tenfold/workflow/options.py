"""The options of `fit`. Each is documented with its flag in docs/command-line.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tenfold.core import params
from tenfold.core.errors import InputError
from tenfold.table.options import ReadOptions

_RULES = {
    "task": params.one_of(None, "classification", "regression"),
    "k": params.NONE | params.integer(1),
    "holdout": params.NONE | params.number(0, 1),
    "folds": params.NONE | params.integer(2),
    "seed": params.integer(0, 2**32 - 1),
    "threads": params.NONE | params.integer(1),
}


@dataclass(frozen=True, kw_only=True)
class FitOptions(ReadOptions):
    target: str
    task: str | None = None
    metric: str | None = None
    k: int | None = None
    positive: Any = None
    holdout: float | None = None
    test: Any = None
    refit_all: bool = False
    folds: int | None = None
    group: str | None = None
    time_column: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    weight: str | None = None
    models: Sequence[str] | None = None
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "target", str(self.target))
        for name in ("drop", "keep"):
            names = getattr(self, name)
            object.__setattr__(
                self, name, [names] if isinstance(names, str) else list(map(str, names))
            )
        if isinstance(self.models, str):
            object.__setattr__(self, "models", self.models.replace(",", " ").split())
        for name, rule in _RULES.items():
            if not rule.allows(value := getattr(self, name)):
                wording = rule.wording.removeprefix("None or ").replace("None, ", "")
                raise InputError(f"--{name} must be {wording}, not {value!r}.")
        if self.test is not None and self.holdout is not None:
            raise InputError("--test and --holdout both choose the test rows. Give only one.")
        if (self.metric == "precision_at_k") != (self.k is not None):
            raise InputError(
                "--metric precision_at_k and --k, the number of rows to pick, go together."
            )
