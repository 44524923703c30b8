"""Which worker holds which sources' shards; reaching them, and finding homes for lost ones."""

import contextlib
import copy
import hashlib
import pickle
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask
import distributed

from tenfold.core.errors import InputError
from tenfold.remote.connection import check_workers, go_direct, wait_for_worker
from tenfold.remote.holder import Holder, Reader, hand_over

_LOOK_SECONDS = 1.0
# A nanny restarts its worker in about this time, which keeps the shares even.
_RESTART_SECONDS = 5
MOST_ATTEMPTS = 5


@dataclass
class Traffic:
    """What has passed between this process and the workers, once the data was there."""

    round_trips: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0


traffic = Traffic()


@dataclass(eq=False)
class Home:
    address: str
    future: Any
    actor: Any


class Holdings:
    """Dask decides where each source is computed, and its shards then stay there."""

    def __init__(self, client: Any, sources: Sequence[Any], read: Reader) -> None:
        self.client, self.sources, self.read = client, sources, read
        self.token, self.n_workers = uuid.uuid4().hex, 0
        self.homes: dict[str, Home] = {}
        self.home_of: dict[int, Home] = {}
        self._digests: dict[int, bytes] = {}

    def load(self) -> dict[int, list[Any]]:
        """Place the sources that have no home. Returns what `read` says of their shards."""
        found: dict[int, list[Any]] = {}
        attempts = 0
        while homeless := [at for at in range(len(self.sources)) if at not in self.home_of]:
            if (attempts := attempts + 1) > MOST_ATTEMPTS:
                raise keep_dying()
            self._open_homes()
            for index, placed in zip(homeless, self._compute(homeless), strict=True):
                if placed is not None and placed[0] in self.homes:
                    self._check_unchanged(index, placed[1])
                    self.home_of[index], found[index] = self.homes[placed[0]], placed[1]
        return found

    def _compute(self, indices: list[int]) -> list[Any]:
        task = dask.delayed(hand_over, pure=False, traverse=False)
        tasks = [task(self.sources[index], self.read, index, self.token) for index in indices]
        try:
            return self.client.gather(self.client.compute(tasks))
        except distributed.KilledWorker:
            raise keep_dying() from None

    def _check_unchanged(self, source: int, summaries: list[Any]) -> None:
        digest = hashlib.sha256(pickle.dumps(summaries)).digest()
        if self._digests.setdefault(source, digest) != digest:
            raise InputError(
                "A worker was lost, and its partitions came out differently when they were read "
                "again. Write the table to Parquet, and fit on those files."
            )

    def _open_homes(self) -> None:
        client = self.client
        if self.n_workers:
            with contextlib.suppress(TimeoutError):
                client.wait_for_workers(self.n_workers, timeout=_RESTART_SECONDS)
        wait_for_worker(client)
        present = client.nthreads()
        self.n_workers = len(present)
        for home in [home for home in self.homes.values() if self._is_gone(home, present)]:
            self._lose(home)
        if new := [address for address in present if address not in self.homes]:
            check_workers(client)
            go_direct(client, new[0])
        futures = [
            client.submit(Holder, self.token, actor=True, workers=[address], pure=False)
            for address in new
        ]
        for address, future in zip(new, futures, strict=True):
            home = Home(address, future, None)
            with contextlib.suppress(ConnectionError):
                actor = self._await(future, home)
                # An actor speaks through the client that is current when it is made.
                with client.as_current():
                    home.actor = copy.copy(actor)
                self.homes[address] = home

    def ask(self, requests: dict[Home, bytes]) -> dict[Home, Any]:
        """The answers of the workers that lived to give one. The others' sources are homeless."""
        pending = {}
        for home, request in requests.items():
            with contextlib.suppress(RuntimeError):  # Dask knows that it is lost.
                pending[home] = home.actor.answer(request)
        replies = {}
        for home, future in pending.items():
            with contextlib.suppress(ConnectionError):
                replies[home] = self._await(future, home)
        traffic.round_trips += 1
        traffic.bytes_sent += sum(map(len, requests.values()))
        traffic.bytes_received += sum(memoryview(reply).nbytes for reply in replies.values())
        for home in requests.keys() - replies.keys():
            self._lose(home)
        answers = {}
        for home, reply in replies.items():
            answers[home], error = (
                pickle.loads(reply) if isinstance(reply, bytes) else (reply, None)
            )
            if error is not None:
                raise error
        return answers

    def _await(self, future: Any, home: Home) -> Any:
        """Raises `ConnectionError` if the worker is lost, which Dask may never do."""
        while True:
            try:
                return future.result(timeout=_LOOK_SECONDS)
            except TimeoutError:
                if self._is_gone(home, self.client.nthreads()):
                    raise ConnectionError from None
            # A worker that is closing refuses calls with a RuntimeError.
            except (OSError, RuntimeError, distributed.KilledWorker):
                raise ConnectionError from None

    @staticmethod
    def _is_gone(home: Home, present: dict[str, int]) -> bool:
        return home.address not in present or home.future.status not in ("pending", "finished")

    def _lose(self, home: Home) -> None:
        self.homes.pop(home.address, None)
        self.home_of = {source: at for source, at in self.home_of.items() if at is not home}


def keep_dying() -> InputError:
    return InputError(
        "Workers keep being lost on this work, most often for lack of memory; their logs say why. "
        "Give each worker more memory, or use smaller partitions."
    )
