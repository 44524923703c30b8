"""The search on a cluster: the folds run side by side, and so do guesses at the next candidates.

Each candidate is sized by how those before it fared, so the search itself stays in order. Guesses
only compute early what it may come to ask for, and so cannot change its result. With --time no run
repeats anyway, and a guess is taken as it is.
"""

import contextlib
import copy
import dataclasses
import functools
import itertools
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tenfold.core.arrays import Array
from tenfold.native.compiling import running_time
from tenfold.native.threads import stopping_when, thread_count, thread_limit
from tenfold.workflow.choosing import costs
from tenfold.workflow.choosing.candidates import Candidate
from tenfold.workflow.choosing.folds import EncodedFolds
from tenfold.workflow.choosing.portfolio import Entry
from tenfold.workflow.choosing.refit import Sharing
from tenfold.workflow.choosing.remote_folds import Memo, RemoteFolds, Tour
from tenfold.workflow.choosing.search import REFIT_GROWTH, Search, Turn
from tenfold.workflow.choosing.trials import SCOUTS, Trial, cross_validate
from tenfold.workflow.choosing.walks import Walks
from tenfold.workflow.column_encoders import Style
from tenfold.workflow.rows import LabelledRows

# The share of its path's cost that a candidate usually takes.
_USUAL_SHARE = 0.6
_MOST_GUESSES = 32

Guess = tuple[Entry, Candidate]


class SpreadSearch(Search):
    folds: RemoteFolds

    def __init__(self, client: Any, rows: LabelledRows, *others: Any) -> None:
        super().__init__(rows, *others)
        self._memo = Memo(client, rows, self.folds.folds)
        self.folds = RemoteFolds(self._memo, self.folds.folds, recovers=True)
        self._guessers: list[threading.Thread] = []
        self._guessed: dict[str, Candidate] = {}  # by the name of the entry

    def run(self, *arguments: Any, **named: Any) -> None:
        # The guesses go on between trials, and so must the silence.
        with warnings.catch_warnings(action="ignore"), thread_limit(1):
            try:
                super().run(*arguments, **named)
            finally:
                self._memo.plan([])
                for thread in self._guessers:
                    thread.join()
                self._guessers.clear()

    @contextlib.contextmanager
    def refitting(self, trials: list[Trial]) -> Iterator[Sharing | None]:
        try:
            yield self._sharing(trials)
        finally:
            self._memo.crew.close()

    def _sized(self, entry: Entry, required: bool) -> Candidate | None:
        if self.budget.deadline is not None and entry.name in self._guessed:
            return self._guessed[entry.name]
        return super()._sized(entry, required)

    def _prepare(self, trial: Trial, later: Iterable[Turn], rival: Array | None) -> None:
        self._guessed.pop(trial.entry.name, None)
        self.folds.worked = 0.0
        self._memo.crew.muster()
        guesses = self._guesses((trial.entry, trial.candidate), later)
        self._guessed = {entry.name: candidate for entry, candidate in guesses}
        self.folds.tour, *tours = self._memo.plan([trial.candidate, *self._guessed.values()])
        for (entry, _), tour in zip(guesses, tours, strict=True):
            if tour.guesser is None:
                tour.guesser = threading.Thread(target=self._run_ahead, args=(entry, tour, rival))
                self._guessers.append(tour.guesser)
                tour.guesser.start()

    def _run_ahead(self, entry: Entry, tour: Tour, rival: Array | None) -> None:
        folds = RemoteFolds(self._memo, self.folds.folds, recovers=False)
        folds.tour = tour
        # The search meets any error itself, if it comes to this candidate.
        with contextlib.suppress(Exception), thread_limit(1), stopping_when(lambda: tour.is_over):
            trial = Trial(entry, tour.candidate)
            cross_validate(trial, folds, self.judge, rival, lambda _: True)

    def _guesses(self, present: Guess, later: Iterable[Turn]) -> list[Guess]:
        """As many as there are free threads for, and one more to fill the gaps if it is sure."""
        n_folds, is_timed = len(self.folds.folds), self.budget.deadline is not None
        n_free = self._memo.crew.n_threads // (n_folds if is_timed else min(n_folds, SCOUTS)) - 1
        n_free = min(max(n_free, 0), _MOST_GUESSES)
        later, again = itertools.tee(later)
        guesses, earlier = [], set(self._guessed)
        likely, fills_gaps = self._foresee(present, later, _USUAL_SHARE), not is_timed
        while (n_free > 0 or fills_gaps or earlier) and (guess := next(likely, None)):
            entry, candidate = guess
            earlier.discard(entry.name)
            tour = self._memo.find(candidate)
            if tour is None and n_free <= 0:
                if not fills_gaps:
                    continue
                fills_gaps, dearest = False, self._foresee(present, again, 1)
                twin = next((each for other, each in dearest if other is entry), None)
                if twin is None or self._memo.key(twin) != self._memo.key(candidate):
                    continue
            guesses.append(guess)
            n_free -= tour is None or not tour.is_computed
            fills_gaps &= n_free >= 0
        return guesses

    def _foresee(self, present: Guess, later: Iterator[Turn], share: float) -> Iterator[Guess]:
        """The candidates to come, if each takes this share of its path and joins the blend."""
        future = copy.copy(self)
        future.trials, future.budget = list(self.trials), dataclasses.replace(self.budget)
        future.folds = folds = _Foreseen(self.folds)  # type: ignore[assignment]

        def suppose(entry: Entry, candidate: Candidate) -> None:
            last = len(candidate.path) - 1
            cost = candidate.cost_up_to(last) * self._n_fits + candidate.costs[last] * REFIT_GROWTH
            n_encodings = 1 + len(self.folds.folds) * (not folds.holds(candidate.style))
            encoding = costs.encoding(self.setting.shape, candidate.style) * n_encodings
            future.budget.spent += share * cost + encoding
            future.trials.append(Trial(entry, candidate, "stopped"))
            folds.styles.add(candidate.style)

        suppose(*present)
        for entry, required in later:
            if candidate := future._sized(entry, required):
                # Boosters are sized by how far the first of them had to go.
                is_blind = entry.family == "boosting" and self.setting.travel is None
                supposed = future.trials[len(self.trials) :]
                if not (is_blind and any(each.entry.family == "boosting" for each in supposed)):
                    yield entry, candidate
                suppose(entry, candidate)

    @property
    def _reserve(self) -> float:
        if self.budget.deadline is None:
            return super()._reserve
        seconds = [t.refit_seconds for t, w in zip(self.scored, self.weights, strict=True) if w]
        return max([*seconds, sum(seconds) / max(len(self._memo.crew.threads), 1)])

    def _timing(self, start: float) -> tuple[float, float]:
        at_once = max(1, min(self._memo.crew.n_threads, len(self.folds.folds)))
        return max(running_time() - start, self.folds.worked / at_once), self.folds.worked

    def _is_computed(self) -> bool:
        return self.folds.tour.is_computed

    def _sharing(self, trials: list[Trial]) -> Sharing | None:
        """The workers train them, if they would be quicker than this process."""
        crew, fits = self._memo.crew, [trial.candidate.costs[trial.step] for trial in trials]
        if not crew.threads or self.budget.interrupted():
            return None
        there = max(max(fits) / max(crew.threads.values()), sum(fits) / crew.n_threads)
        if there >= sum(fits) / thread_count():
            return None
        return lambda train, orders, is_dropped: crew.map(
            functools.partial(_with_rows, train, self._memo.walks), orders, is_dropped
        )


def _with_rows(train: Callable[..., Any], walks: Walks, order: Any) -> Any:
    return train(walks.rows, order)


class _Foreseen:
    """The encodings that will be held once some more styles have been tried."""

    def __init__(self, folds: EncodedFolds) -> None:
        self._folds = folds
        self.styles: set[Style] = set()

    def holds(self, style: Style) -> bool:
        return style in self.styles or self._folds.holds(style)
