"""What a fitted estimator works out from its state to predict quickly, and does not save."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")

_kept: WeakKeyDictionary[Any, tuple[tuple[Any, ...], Any]] = WeakKeyDictionary()


def derived(owner: Any, make: Callable[..., T], *state: Any) -> T:
    """`make(*state)`, kept while the owner lives and until it asks with other objects."""
    sources, value = _kept.get(owner, ((), None))
    if len(sources) != len(state) or any(map(operator.is_not, sources, state)):
        value = make(*state)
        _kept[owner] = state, value
    return value
