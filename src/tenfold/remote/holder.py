"""A worker's side of remote shards: the Dask actor that holds them, and answers calls on them."""

import functools
import pickle
import threading
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import cloudpickle
import distributed
import numpy as np
import psutil

from tenfold.core.arrays import Array
from tenfold.core.shards import Totals
from tenfold.native.threads import parallel_map
from tenfold.remote.connection import as_worker
from tenfold.remote.stowing import Stowage

# A shard is known by its source, and by its place among the shards that were read from that.
Key = tuple[int, int]
Reader = Callable[[Any], Iterable[tuple[Any, Any]]]
LOADED = 0

_holders: weakref.WeakValueDictionary[tuple[str, str], "Holder"] = weakref.WeakValueDictionary()


class Call(NamedTuple):
    shards: int  # the number of the shards that it is for
    pickled: bytes  # the function, its arguments, and NumPy's error settings
    each: Any  # a further argument by key, or None
    kind: str  # "map", "sum", "tally", "keep", or "repeat" for one whose answers are not wanted
    into: int = LOADED  # the number of the shards that "keep" makes
    shape: tuple[int, ...] | None = None  # of a tally's total


class Holder:
    def __init__(self, token: str) -> None:
        worker = distributed.get_worker()
        limit = worker.memory_manager.memory_limit or psutil.virtual_memory().total
        self.stowage = Stowage(limit, worker.local_directory)
        self.n_threads = worker.state.nthreads
        self.held: dict[int, dict[Key, Any]] = {LOADED: {}}
        self.totals = Totals()
        _holders[token, worker.address] = self

    def answer(self, request: bytes) -> bytes | Array:
        """An error is part of the answer, so any that Dask raises means that the worker is lost.

        A tally's total goes as it is, which Dask sends without a copy.
        """
        try:
            unwanted, orders = pickle.loads(request)
            for number in unwanted:
                self.held.pop(number, None)
            with as_worker(self.n_threads):
                answers = [self._carry_out(call, keys) for call, keys in orders]
            if orders[-1][0].kind == "tally":
                return self.totals.finish()
            return cloudpickle.dumps((answers[-1], None))
        except Exception as error:
            return cloudpickle.dumps((None, error))

    def _carry_out(self, call: Call, keys: list[Key]) -> dict[Key, Any]:
        """The answers by key. A sum stands under the first."""
        function, arguments, on_errors = pickle.loads(call.pickled)
        shards, answers, adding = self.held[call.shards], {}, threading.Lock()
        if call.shape is not None:
            self.totals.begin(call.shape)
            function = functools.partial(self.totals.add, function)

        def work(key: Key) -> None:
            own = () if call.each is None else (call.each[key],)
            with np.errstate(**on_errors):
                answer = function(shards[key], *own, *arguments)
                if call.kind == "keep":
                    self.held.setdefault(call.into, {})[key] = self.stowage.stow(answer)
                elif call.kind == "map":
                    answers[key] = answer
                elif call.kind == "sum":
                    with adding:
                        answers[keys[0]] = answers[keys[0]] + answer if answers else answer
            self.stowage.relieve()

        parallel_map(work, keys)
        return answers


def hand_over(value: Any, read: Reader, source: int, token: str) -> tuple[str, list[Any]] | None:
    """A Dask task: gives the shards that `read` makes of a source to this worker's holder.

    Returns the worker and what `read` says of each shard, or None on a worker that is new.
    """
    address = distributed.get_worker().address
    if (holder := _holders.get((token, address))) is None:
        return None
    summaries = []
    with as_worker(1):
        for place, (shard, summary) in enumerate(read(value)):
            holder.held[LOADED][source, place] = holder.stowage.stow(shard)
            summaries.append(summary)
    return address, summaries
