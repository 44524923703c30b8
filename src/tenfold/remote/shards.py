"""Shards held by a cluster's workers.

A lost shard is made again from its source: first what it was derived from, then itself, and then
every call that may have changed it. So an algorithm never sees that a worker has died.
"""

import copy
import functools
import itertools
import operator
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle
import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.shards import Each, R, S, Shards
from tenfold.native.threads import stop_if_abandoned
from tenfold.remote.holder import LOADED, Call, Key, Reader
from tenfold.remote.holdings import MOST_ATTEMPTS, Holdings, Home, keep_dying


def load(
    client: Any, sources: Sequence[Any], read: Reader
) -> tuple["RemoteShards[Any]", list[Any]]:
    """Read each source on a worker, and leave its shards there.

    A source is a value or a `dask.delayed`. `read(value)` yields pairs of a shard and a summary of
    it, and must do so alike every time. Returns the shards and the summaries.
    """
    holdings = Holdings(client, sources, read)
    found = holdings.load()
    summaries = {(s, place): each for s in sorted(found) for place, each in enumerate(found[s])}
    return RemoteShards(_Family(holdings, list(summaries))), list(summaries.values())


class _Family:
    """What loaded shards have in common with all that are derived from them."""

    def __init__(self, holdings: Holdings, keys: list[Key]) -> None:
        self.holdings, self.keys = holdings, keys
        self.numbers, self.turn = itertools.count(LOADED + 1), threading.Lock()
        self.unwanted: list[int] = []


class RemoteShards(Shards[S]):
    def __init__(
        self,
        family: _Family,
        parent: "RemoteShards[Any] | None" = None,
        making: Call | None = None,
        changing: bool = False,
    ) -> None:
        self._family, self._parent, self._changing = family, parent, changing
        self._number = making.into if making else LOADED
        self._history = [making] if making else []
        self._made_at: dict[int, Home] = {}
        if making:
            weakref.finalize(self, family.unwanted.append, self._number)

    def __len__(self) -> int:
        return len(self._family.keys)

    def map(self, function: Callable[..., R], *arguments: Any, each: Each = None) -> list[R]:
        return self._run(self._call("map", function, arguments, each))

    def sum(self, function: Callable[..., R], *arguments: Any, each: Each = None) -> R:
        """Each worker adds up its own, so the rounding depends on where the shards are."""
        return functools.reduce(
            operator.add, self._run(self._call("sum", function, arguments, each))
        )

    def tally(
        self, function: Callable[..., None], shape: tuple[int, ...], *arguments: Any
    ) -> Array:
        first, *others = self._run(
            self._call("tally", function, arguments, None)._replace(shape=shape)
        )
        # A worker in this very process would hand over its own memory.
        return functools.reduce(operator.iadd, others, first.copy())

    def keep(
        self, function: Callable[..., R], *arguments: Any, each: Each = None, changing: bool = False
    ) -> Shards[R]:
        assert not self._changing, "what it was made from could not be brought back"
        making = self._call("keep", function, arguments, each)
        making = making._replace(into=next(self._family.numbers))
        kept: RemoteShards[R] = RemoteShards(self._family, self, making, changing)
        kept._run(None)
        return kept

    def only(self, places: Sequence[int]) -> "RemoteShards[S]":
        """Some of the shards that `load` gave."""
        assert self._parent is None
        family = copy.copy(self._family)
        family.keys = [family.keys[place] for place in places]
        return RemoteShards(family)

    def _call(self, kind: str, function: Any, arguments: Any, each: Each) -> Call:
        by_key = None if each is None else dict(zip(self._family.keys, each, strict=True))
        pickled = cloudpickle.dumps((function, arguments, np.geterr()))
        return Call(self._number, pickled, by_key, kind)

    def _run(self, call: Call | None) -> list[Any]:
        """Bring every shard up to date, and get its answer to the call."""
        stop_if_abandoned()
        family, holdings = self._family, self._family.holdings
        answers: dict[Key, Any] = {}
        waiting = family.keys
        with family.turn:
            for _ in range(MOST_ATTEMPTS):
                holdings.load()
                shares: dict[Home, list[Key]] = defaultdict(list)
                for key in waiting:
                    shares[holdings.home_of[key[0]]].append(key)
                unwanted = [family.unwanted.pop() for _ in range(len(family.unwanted))]
                requests = {
                    home: cloudpickle.dumps((unwanted, self._orders(call, home, keys)))
                    for home, keys in shares.items()
                }
                for home, answer in holdings.ask(requests).items():
                    answers |= answer if isinstance(answer, dict) else {shares[home][0]: answer}
                    self._note_made(home, shares.pop(home))
                if not (waiting := sorted(itertools.chain(*shares.values()))):
                    break
            else:
                raise keep_dying()
            if self._changing and call:
                self._history.append(call._replace(kind="repeat"))
        return [answers[key] for key in sorted(answers)]

    def _orders(self, call: Call | None, home: Home, keys: list[Key]) -> list[Any]:
        """The calls that make those of the shards that are not at this home, and then `call`."""
        orders = []
        absent = [key for key in keys if self._made_at.get(key[0]) is not home]
        if self._parent is not None and absent:
            orders = self._parent._orders(None, home, absent)
            orders += [_order(past, absent) for past in self._history]
        return [*orders, _order(call, keys)] if call else orders

    def _note_made(self, home: Home, keys: list[Key]) -> None:
        if self._parent is not None:
            self._made_at |= {source: home for source, _ in keys}
            self._parent._note_made(home, keys)


def _order(call: Call, keys: list[Key]) -> tuple[Call, list[Key]]:
    each = call.each and {key: call.each[key] for key in keys}
    return call._replace(each=each), keys
