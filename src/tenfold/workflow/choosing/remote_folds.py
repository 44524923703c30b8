"""The folds' paths, computed on a cluster and remembered, so that they can be computed early."""

import dataclasses
import itertools
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tenfold.core.paths import Step
from tenfold.remote.crew import Crew, Errand
from tenfold.remote.failures import WorkerLostError
from tenfold.selection.folds import Fold
from tenfold.workflow.choosing.candidates import Candidate
from tenfold.workflow.choosing.folds import EncodedFolds
from tenfold.workflow.choosing.walks import Route, Stretch, Walks
from tenfold.workflow.column_encoders import Style
from tenfold.workflow.rows import LabelledRows

# A task takes steps until their estimated cost comes to this.
_LEAST_COST = 0.04


@dataclass(eq=False)
class _Path:
    route: Route
    spans: list[range]
    worker: str | None = None
    errands: dict[int, Errand] = field(default_factory=dict)  # by the place of the span
    stretches: dict[int, Stretch] = field(default_factory=dict)
    n_readers: int = 0

    def cancel(self) -> None:
        while self.errands:
            self.errands.popitem()[1].cancel()


@dataclass(eq=False)
class Tour:
    """All that has been asked of one candidate."""

    candidate: Candidate
    number: int
    rank: int = 0  # 0 for the candidate that the search is waiting for, and then its guesses
    paths: dict[Route, _Path] = field(default_factory=dict)
    guesser: threading.Thread | None = None  # that walks it ahead of the search
    is_over: bool = False

    @property
    def is_computed(self) -> bool:
        return self.guesser is not None and not self.guesser.is_alive()


class Memo:
    """Any thread may read paths. Only those that may `recover` go on when a worker is lost."""

    def __init__(self, client: Any, rows: LabelledRows, folds: list[Fold]) -> None:
        bare = dataclasses.replace(rows.features, cells={}, place=str, findings=[], joins=[])
        self.walks = Walks(dataclasses.replace(rows, features=bare), folds)
        self.crew, self._lock = Crew(client, [self.walks]), threading.RLock()
        self._tours: dict[bytes, Tour] = {}
        self._over: set[int] = set()
        self._encoded: set[tuple[str, Style, int]] = set()  # by worker, style and fold

    def key(self, candidate: Candidate) -> bytes:
        return self.crew.pack(type(candidate), candidate)

    def find(self, candidate: Candidate) -> Tour | None:
        return self._tours.get(self.key(candidate))

    def plan(self, candidates: list[Candidate]) -> list[Tour]:
        """The candidates that are wanted now, the most urgent first. Other work is cancelled."""
        with self._lock:
            earlier, self._tours = self._tours, {}
            numbers = itertools.count(len(self._over) + len(earlier))
            tours = []
            for rank, candidate in enumerate(candidates):
                if (key := self.key(candidate)) not in self._tours:
                    tour = earlier.pop(key) if key in earlier else Tour(candidate, next(numbers))
                    self._tours[key] = tour
                    self._tours[key].rank = rank
                tours.append(self._tours[key])
            for tour in earlier.values():
                tour.is_over = True
                self._over.add(tour.number)
                for path in tour.paths.values():
                    path.cancel()
            return tours

    def read(self, tour: Tour, fold: int, values: list, recover: bool) -> Iterator[Stretch]:
        """The work begins at once, and what is not yet read is cancelled with the iterator."""
        stretches = self._read(tour, Route(tour.number, fold, tuple(values)), recover)
        next(stretches)
        return stretches

    def _read(self, tour: Tour, route: Route, recover: bool) -> Iterator[Any]:
        with self._lock:
            path = tour.paths.setdefault(route, _Path(route, _spans(tour.candidate, route.values)))
            path.n_readers += 1
        try:
            with self._lock:
                self._ask(tour, path, 0)
            yield None
            for place, span in enumerate(path.spans):
                yield (stretch := self._await(tour, path, place, recover))
                if len(stretch.steps) < len(span):
                    return
        finally:
            # Garbage may be collected in any thread, which must not then wait for the lock.
            if not tour.is_over:
                with self._lock:
                    path.n_readers -= 1
                    if not path.n_readers:
                        path.cancel()

    def _await(self, tour: Tour, path: _Path, place: int, recover: bool) -> Stretch:
        while True:
            with self._lock:
                if place in path.stretches:
                    return path.stretches[place]
                # The folds walk together, so the others will be asked for the same.
                for other in list(tour.paths.values()):
                    if other.n_readers and other.route.values == path.route.values:
                        self._ask(tour, other, place)
                errand = path.errands[place]
            self.crew.wait([errand])
            try:
                self._take(path, place, errand)
            except WorkerLostError:
                if not recover:
                    raise
                self.crew.muster()

    def _take(self, path: _Path, place: int, errand: Errand) -> None:
        with self._lock:
            if path.errands.get(place) is errand:
                reply = self.crew.open(path.errands.pop(place))
                if reply.error is not None:
                    raise reply.error
                path.stretches[place] = reply.value

    def _ask(self, tour: Tour, path: _Path, place: int) -> None:
        if tour.is_over:
            raise InterruptedError
        if place in path.stretches:
            return
        if not (threads := self.crew.threads):
            raise WorkerLostError
        if path.worker is None or path.worker not in threads:
            path.cancel()
            path.worker = self._worker_for(tour, path.route.fold, threads)
        # A lone thread is given the next stretch too, so that it need not wait to be asked.
        n_asked = 2 if threads[path.worker] == 1 else 1
        for later, span in list(enumerate(path.spans))[place : place + n_asked]:
            if later not in path.errands and later not in path.stretches:
                request = self.crew.pack(
                    Walks.advance, self.walks, tour.candidate, path.route, span, self._over
                )
                priority = -tour.number - later / len(path.spans) - 1000 * tour.rank
                path.errands[later] = self.crew.send(request, path.worker, priority)

    def _worker_for(self, tour: Tour, fold: int, threads: dict[str, int]) -> str:
        """Apart from the candidate's other folds, on a free thread, and with the fold encoded."""
        style = tour.candidate.style
        own = Counter(path.worker for path in tour.paths.values())
        paths = [path for each in self._tours.values() for path in each.paths.values()]
        busy = Counter(path.worker for path in paths if path.errands)
        worker = min(
            threads,
            key=lambda at: (
                own[at] // threads[at],
                busy[at] >= threads[at],
                (at, style, fold) not in self._encoded,
                busy[at] / threads[at],
            ),
        )
        self._encoded.add((worker, style, fold))
        return worker


def _spans(candidate: Candidate, values: tuple[Any, ...]) -> list[range]:
    edges, before = [0], 0.0
    for step in range(len(values) - 1):
        if candidate.cost_up_to(step) - before >= _LEAST_COST:
            edges.append(step + 1)
            before = candidate.cost_up_to(step)
    return list(map(range, edges, [*edges[1:], len(values)]))


class _Size(NamedTuple):
    nbytes: int


class RemoteFolds(EncodedFolds):
    """Reads the `tour`'s paths. It counts encodings as kept just as if they were made here."""

    tour: Tour

    def __init__(self, memo: Memo, folds: list[Fold], recovers: bool) -> None:
        super().__init__(memo.walks.rows, folds)
        self._memo, self._recovers = memo, recovers
        self.worked = 0.0  # the workers' seconds for the tour's steps that have been read

    def path(self, candidate: Candidate, index: int, values: list) -> Iterator[Step]:
        stretches = self._memo.read(self.tour, index, values, self._recovers)
        return self._unpacked(stretches, self.kept[candidate.style], index)

    def _unpacked(
        self, stretches: Iterator[Stretch], kept: dict[int, Any], index: int
    ) -> Iterator[Step]:
        for stretch in stretches:
            kept.setdefault(index, _Size(stretch.nbytes))
            for step, seconds in stretch.steps:
                self.worked += seconds
                yield step
            if stretch.failure is not None:
                raise RuntimeError(stretch.failure)
