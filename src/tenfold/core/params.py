"""Rules for an estimator's parameters, each with the words for what it allows."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    allows: Callable[[Any], bool]
    wording: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda x: self.allows(x) or other.allows(x), f"{self.wording} or {other.wording}"
        )

    def check(self, name: str, value: object, owner: str) -> None:
        if not self.allows(value):
            raise ValueError(
                f"The {name!r} parameter of {owner} must be {self.wording}; got {value!r}."
            )


def integer(low: int, high: float = math.inf) -> Rule:
    bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    return Rule(lambda x: isinstance(x, Integral) and low <= int(x) <= high, f"an integer {bounds}")


def number(low: float, high: float = math.inf, ends: str = "[)") -> Rule:
    """A number in an interval, whose `ends` are written as in mathematics."""

    def allows(x: Any) -> bool:
        if not isinstance(x, Real):
            return False
        value = float(x)
        return (
            low < value < high or (value == low and "[" in ends) or (value == high and "]" in ends)
        )

    return Rule(allows, f"a number in {ends[0]}{low:g}, {high:g}{ends[1]}")


def one_of(*options: object) -> Rule:
    wording = ", ".join(map(repr, options))
    return Rule(
        lambda x: (x is None or np.isscalar(x)) and x in options,
        wording if len(options) == 1 else f"one of {wording}",
    )


def only(*options: object) -> Rule:
    """For a parameter of scikit-learn's whose other values Tenfold does not implement."""
    rule = one_of(*options)
    return Rule(rule.allows, f"{rule.wording} (Tenfold supports nothing else)")


def list_of(rule: Rule) -> Rule:
    return Rule(
        lambda x: np.ndim(x) == 1 and len(x) > 0 and all(map(rule.allows, x)),
        f"a list in which each is {rule.wording}",
    )


def instance(kind: type | tuple[type, ...], wording: str) -> Rule:
    return Rule(lambda x: isinstance(x, kind), wording)


NONE = one_of(None)
FLAG = instance((bool, np.bool_), "True or False")
POSITIVE = number(0, ends="()")
NON_NEGATIVE = number(0)
SHARE = number(0, 1, "(]")
ARRAY = Rule(lambda x: np.ndim(x) == 1, "a list or an array")
SEED = NONE | integer(0, 2**32 - 1) | instance(np.random.RandomState, "a RandomState")
N_JOBS = NONE | Rule(lambda x: isinstance(x, Integral) and x != 0, "a non-zero integer")
CV = (
    NONE
    | integer(2)
    | Rule(
        lambda x: not isinstance(x, str) and (hasattr(x, "split") or hasattr(x, "__iter__")),
        "a splitter, or pairs of training and test rows",
    )
)
CLASS_WEIGHT = one_of(None, "balanced") | instance(dict, "a dict of class to weight")


def check_params(estimator: object, rules: Mapping[str, Rule]) -> None:
    for name, rule in rules.items():
        rule.check(name, getattr(estimator, name), type(estimator).__name__)
