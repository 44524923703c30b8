"""Running functions on a cluster's workers, each of which is given the data once.

Dask drops spare copies of scattered data, and cannot restore the last one. So each worker keeps
its own copy, and one that is new, or was started again, is supplied from here.
"""

import asyncio
import concurrent.futures
import contextlib
import io
import itertools
import pickle
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import cloudpickle
import distributed
import numpy as np

from tenfold.core.errors import InputError
from tenfold.native.threads import stop_if_abandoned
from tenfold.remote.connection import check_workers, wait_for_worker
from tenfold.remote.errands import Reply, Supplies, run_errand
from tenfold.remote.failures import ClusterError, WorkerLostError, scheduler_lost
from tenfold.remote.holdings import MOST_ATTEMPTS, keep_dying

T = TypeVar("T")
R = TypeVar("R")

_LOOK_SECONDS = 0.05
# A task costs some milliseconds, so brief items go in batches of about this long.
_BATCH_SECONDS = 0.2


@dataclass(eq=False)
class Errand:
    reply: concurrent.futures.Future[bytes | None]
    home: Any  # the future of its worker's supplies, if only that worker may run it

    @property
    def is_settled(self) -> bool:
        return self.reply.done() or (self.home is not None and self.home.status != "finished")

    def cancel(self) -> None:
        """If it is running, it stops at its next `stop_if_abandoned`."""
        self.reply.cancel()


class Crew:
    """The `shared` values go to each worker once. Wherever a call holds one, it means that copy."""

    def __init__(self, client: Any, shared: Sequence[Any]) -> None:
        self.client, self._shared, self._token = client, list(shared), uuid.uuid4().hex
        self.threads: dict[str, int] = {}  # of each supplied worker
        self._places = {id(value): place for place, value in enumerate(shared)}
        self._homes: dict[str, Any] = {}
        self._setbacks = 0  # since the last reply
        self._warned: dict[Any, Any] = {}

    @property
    def n_threads(self) -> int:
        return sum(self.threads.values())

    def muster(self) -> None:
        """Forget the workers that are lost, and supply those that are new."""
        try:
            while not self._muster():
                self._note_setback()
        except InterruptedError:
            raise
        except InputError as error:
            raise ClusterError(str(error)) from None
        except OSError as error:
            raise scheduler_lost() from error

    def _muster(self) -> bool:
        if not (present := self.client.nthreads()):
            wait_for_worker(self.client)
            present = self.client.nthreads()
        homes = {a: f for a, f in self._homes.items() if a in present and f.status == "finished"}
        is_smaller, self._homes = len(homes) < len(self._homes), homes
        if is_smaller:
            self._note_setback()
        if new := [address for address in present if address not in homes]:
            check_workers(self.client)
            self._homes = homes | self._supply(new)
        self.threads = {address: present[address] for address in self._homes}
        return bool(self._homes)

    def _note_setback(self) -> None:
        self._setbacks += 1
        if self._setbacks > MOST_ATTEMPTS:
            raise keep_dying()

    def _supply(self, addresses: list[str]) -> dict[str, Any]:
        """The data is sent to one of them, and passes from worker to worker."""
        client, filters = self.client, []
        for each in warnings.filters:
            with contextlib.suppress(TypeError):
                filters.append(_pickled(each, {}))
        pickled = _pickled((self._shared, np.geterr(), filters), {})
        try:
            [parcel] = client.scatter([pickled], workers=addresses, hash=False, timeout=2)
        except (OSError, KeyError):
            return {}
        homes = {
            at: client.submit(Supplies, self._token, parcel, actor=True, workers=[at], pure=False)
            for at in addresses
        }
        while pending := [at for at, home in homes.items() if home.status == "pending"]:
            stop_if_abandoned()
            time.sleep(_LOOK_SECONDS / 10)
            for address in set(pending) - client.nthreads().keys():
                del homes[address]
        for home in homes.values():
            error = home.exception() if home.status == "error" else None
            if isinstance(error, ImportError | AttributeError):
                raise InputError(
                    f"A worker cannot read the data: {error}. Install the same packages on it."
                )
        return {at: home for at, home in homes.items() if home.status == "finished"}

    def pack(self, function: Callable[..., Any], *arguments: Any) -> bytes:
        return _pickled((function, arguments), self._places)

    def send(self, request: bytes, worker: str | None = None, priority: float = 0) -> Errand:
        """Start a call that `pack` has made, on that worker or else wherever Dask likes."""
        home = self._homes.get(worker or "")
        future = self.client.submit(
            run_errand,
            self._token,
            request,
            key=f"tenfold-{uuid.uuid4().hex}",
            workers=None if home is None else [worker],
            priority=priority,
        )
        loop = self.client.loop.asyncio_loop
        return Errand(asyncio.run_coroutine_threadsafe(_fetch(future), loop), home)

    def wait(
        self, errands: Collection[Errand], is_enough: Callable[[], bool] = lambda: False
    ) -> list[Errand]:
        """Those that are settled, as soon as any is."""
        while not (settled := [each for each in errands if each.is_settled]) and not is_enough():
            stop_if_abandoned()
            replies = [errand.reply for errand in errands]
            concurrent.futures.wait(replies, _LOOK_SECONDS, concurrent.futures.FIRST_COMPLETED)
        return settled

    def open(self, errand: Errand) -> Reply:
        """A settled errand's reply. After `WorkerLostError`, `muster` and send it again."""
        errand.cancel()
        try:
            pickled = errand.reply.result()
        except distributed.KilledWorker:
            raise ClusterError(str(keep_dying())) from None
        except concurrent.futures.CancelledError:
            pickled = None
        if pickled is None:
            raise WorkerLostError
        self._setbacks = 0
        return pickle.loads(pickled)

    def map(
        self,
        function: Callable[[T], Any],
        items: Sequence[T],
        is_dropped: Callable[[T], bool] = lambda _: False,
    ) -> list[Any]:
        """`function` of each item, with its warnings and its error raised here.

        It gives None for an item that `is_dropped` before it is done.
        """
        self.muster()
        results: dict[int, Any] = {}
        waiting, seconds = deque(range(len(items))), 0.0
        running: dict[Errand, list[int]] = {}

        def is_enough() -> bool:
            undone = itertools.chain(*running.values(), waiting)
            return all(is_dropped(items[index]) for index in undone)

        try:
            while not is_enough():
                # Each thread has a second batch at hand, and batches shrink towards the end.
                while waiting and len(running) < 2 * self.n_threads:
                    size = _BATCH_SECONDS * len(results) / seconds if results else 1
                    size = max(1, int(min(size, len(waiting) / (2 * self.n_threads))))
                    batch = [waiting.popleft() for _ in range(size)]
                    request = self.pack(_each, function, [items[index] for index in batch])
                    running[self.send(request)] = batch
                for errand in self.wait(running, is_enough):
                    batch = running.pop(errand)
                    try:
                        reply = self.open(errand)
                    except WorkerLostError:
                        waiting.extendleft(batch)
                        self.muster()
                        continue
                    results.update(zip(batch, self._value_of(reply), strict=True))
                    seconds += reply.seconds
        finally:
            for errand in running:
                errand.cancel()
        return [results.get(index) for index in range(len(items))]

    def _value_of(self, reply: Reply) -> Any:
        for warning, file, line in reply.warned:
            warnings.warn_explicit(warning, type(warning), file, line, registry=self._warned)
        if reply.error is not None:
            raise reply.error
        return reply.value

    def close(self) -> None:
        """Free the workers' copies."""
        self._homes, self.threads = {}, {}


def _each(function: Callable[[T], R], items: list[T]) -> list[R]:
    return [function(item) for item in items]


async def _fetch(future: Any) -> bytes | None:
    # Dask fetches several results in one task, and cancelling that would stall all later ones.
    fetching = asyncio.ensure_future(future)
    fetching.add_done_callback(lambda task: task.cancelled() or task.exception())
    try:
        return await asyncio.shield(fetching)
    finally:
        future.release()


def _pickled(value: Any, places: dict[int, int]) -> bytes:
    file = io.BytesIO()
    try:
        (_Packer(file, places) if places else cloudpickle.Pickler(file)).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise TypeError(
            f"The work cannot be sent to the Dask workers: {error}. Use an estimator, a scorer and "
            "data that can be pickled, or close the Dask client to work in this process."
        ) from error
    return file.getvalue()


class _Packer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, places: dict[int, int]) -> None:
        super().__init__(file)
        self._places = places

    def persistent_id(self, value: Any) -> int | None:
        return self._places.get(id(value))
