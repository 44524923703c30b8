"""A worker's side of the search: the folds' paths, each advanced a stretch at a time."""

import itertools
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

from tenfold.core.paths import Step
from tenfold.native.compiling import running_time
from tenfold.selection.folds import Fold
from tenfold.workflow.choosing.candidates import Candidate
from tenfold.workflow.choosing.folds import EncodedFolds
from tenfold.workflow.rows import LabelledRows


class Route(NamedTuple):
    """One fold's path through some of a candidate's values."""

    number: int  # of the candidate
    fold: int
    values: tuple[Any, ...]


class Stretch(NamedTuple):
    steps: list[tuple[Step, float]]  # each with its seconds
    failure: str | None  # why the next step could not be made
    nbytes: int  # of the encoded fold


class Walks:
    def __init__(self, rows: LabelledRows, folds: list[Fold]) -> None:
        self.rows, self._encoded, self._lock = rows, EncodedFolds(rows, folds), threading.Lock()
        # Each path that is waiting, with the number of its next step.
        self._paused: dict[Route, tuple[Iterator[Step], int]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Walks, (self.rows, self._encoded.folds)

    def advance(self, candidate: Candidate, route: Route, span: range, over: set[int]) -> Stretch:
        """The steps in the `span`. A path that is not here is walked again from its start.

        The candidates whose numbers are `over` are no longer wanted.
        """
        with self._lock:
            self._paused = {r: walk for r, walk in self._paused.items() if r.number not in over}
            path, place = self._paused.pop(route, (None, 0))
            self._encoded.make_room(candidate.style)
            if path is None or place > span.start:
                path, place = self._encoded.path(candidate, route.fold, list(route.values)), 0
            kept = self._encoded.kept[candidate.style]
        steps, failure, start = [], None, running_time()
        try:
            for step in itertools.islice(path, span.start - place, span.stop - place):
                steps.append((step, running_time() - start))
                start = running_time()
        except InterruptedError:
            raise
        except Exception as error:
            failure = str(error) or type(error).__name__
        if len(steps) == len(span) and span.stop < len(route.values):
            with self._lock:
                self._paused[route] = path, span.stop
        return Stretch(steps, failure, kept[route.fold].nbytes if route.fold in kept else 0)
