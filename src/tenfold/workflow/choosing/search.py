"""Trying the portfolio's candidates in turn, while the budget lasts."""

import itertools
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.native.compiling import running_time
from tenfold.native.threads import stopping_when
from tenfold.remote.failures import ClusterError
from tenfold.selection.folds import Fold
from tenfold.workflow.choosing import costs
from tenfold.workflow.choosing.blend import Judge, average, greedy_weights
from tenfold.workflow.choosing.budget import Budget
from tenfold.workflow.choosing.candidates import Candidate, Setting
from tenfold.workflow.choosing.folds import EncodedFolds
from tenfold.workflow.choosing.portfolio import Entry, variations
from tenfold.workflow.choosing.trials import Trial, cross_validate
from tenfold.workflow.options import Progress
from tenfold.workflow.rows import LabelledRows

# The refit sees more rows than a fold, and runs more rounds.
REFIT_GROWTH = 1.15
_MOST_VARIATIONS = 40
_ENCODING_SHARE = 0.12
# Shares are of at least this many seconds: less time means fewer candidates, not feebler.
_SHORTEST_WHOLE = 4.0
_CELLS_PER_SECOND = 8e4
# A candidate is not begun with less than these parts of its share of the time, and of its path.
_LEAST_SHARE, _LEAST_PATH = 0.4, 0.5

# An entry, and whether it is required.
Turn = tuple[Entry, bool]


class Search:
    def __init__(
        self, rows: LabelledRows, folds: list[Fold], setting: Setting, budget: Budget, loss: str
    ) -> None:
        self.folds, self.budget = EncodedFolds(rows, folds), budget
        self.setting = setting._replace(
            loss=loss, fewest_rows=min(len(train) for train, _ in folds)
        )
        self.tested = np.concatenate([test for _, test in folds])
        self.judge = Judge(rows.y, rows.weight, loss, rows.splitter.groups).take(self.tested)
        self.trials: list[Trial] = []
        self.weights = np.empty(0)  # of the scored trials, in the best blend so far
        # How many fits on all the rows a cross-validation comes to.
        self._n_fits = sum(len(train) for train, _ in folds) / len(rows.y)

    @property
    def scored(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.status == "scored"]

    @property
    def blended(self) -> Array:
        return average(self.weights, [trial.predictions for trial in self.scored])

    def run(self, entries: list[Entry], n_required: int, races: bool, progress: Progress) -> None:
        """The first `n_required` entries are begun whatever they are expected to cost."""
        budget = self.budget
        more: Iterator[Entry] = iter(())
        if budget.deadline is not None:
            more = itertools.islice(variations(self._useful, self.setting.seed), _MOST_VARIATIONS)
        n_required = max(n_required, budget.deadline is None)
        in_order = enumerate(itertools.chain(entries, more))
        [turns] = itertools.tee(((entry, place < n_required) for place, entry in in_order), 1)
        for position, (entry, required) in enumerate(turns):
            if budget.interrupted() and self.scored:
                break
            if candidate := self._sized(entry, required):
                done = 1 - budget.left / budget.total if budget.total else 1
                progress(f"Cross-validating {entry.name}", min(max(done, 0), 1))
                # Variations follow from the blend, so none is drawn before the portfolio is over.
                n_known = len(entries) - position - 1 if position < len(entries) else None
                later = itertools.islice(itertools.tee(turns)[1], n_known)
                self._try(entry, candidate, races and bool(self.scored), later=later)
        # However short the time, there must be a model.
        failed = {trial.entry.name for trial in self.trials if trial.status == "failed"}
        for entry in (entry for entry in entries if entry.name not in failed):
            if not self.scored and (candidate := self._sized(entry, required=True)):
                brief = candidate if candidate.is_cumulative else candidate.shortened(1)
                self._try(entry, brief, races=False, must_finish=True)
        if not self.scored:
            reasons = " ".join(f"{trial.name}: {trial.reason}" for trial in self.trials[:3])
            raise InputError(f"Every candidate failed. Try other --models. {reasons}")

    def refitting(self, trials: list[Trial]) -> AbstractContextManager[Any]:
        """Gives `refit` its way of `sharing` out these trials, if there is one."""
        return nullcontext()

    def _useful(self) -> list[Entry]:
        return [t.entry for t, weight in zip(self.scored, self.weights, strict=True) if weight]

    @property
    def _reserve(self) -> float:
        """The time to refit the present blend."""
        return sum(t.refit_seconds for t, w in zip(self.scored, self.weights, strict=True) if w)

    def _share_of(self, entry: Entry) -> float:
        shape = self.setting.shape
        if entry.family not in ("boosting", "mlp") or entry.settings.get("pilot"):
            return entry.share
        # Where time is short for the table, one finished model beats several half-trained ones.
        cells = shape.n_rows * (shape.tree_width + 12) * shape.n_outputs**0.5
        pressure = cells / _CELLS_PER_SECOND / (self.budget.total or 1)
        return min(entry.share * float(np.clip(pressure, 1, 3.5)), 0.8)

    def _sized(self, entry: Entry, required: bool) -> Candidate | None:
        """The entry's candidate, sized to its share of the time; None if that cannot be done."""
        budget, per_second = (
            self.budget,
            1 / self.budget.pace(entry.family) / (self._n_fits + REFIT_GROWTH),
        )
        whole, spare = max(budget.total, _SHORTEST_WHOLE), budget.left - self._reserve
        share = self._share_of(entry) * whole
        if not required and spare <= _LEAST_SHARE * entry.share * whole:
            return None
        # As the cost of one fit on all the rows.
        allowed = per_second * (share if required else min(share, spare))
        setting = self.setting._replace(seed=(self.setting.seed + len(self.trials)) % 2**32)
        if (candidate := entry.candidate(setting._replace(seconds=allowed))) is None:
            return None
        if not self.folds.holds(candidate.style):
            # Later entries may use this encoding too, so it is not all taken from this one.
            encoding = costs.encoding(setting.shape, candidate.style)
            ample = allowed + min(encoding, _ENCODING_SHARE * whole * per_second)
            allowed = max((ample if required else min(ample, per_second * spare)) - encoding, 0)
            if (candidate := entry.candidate(setting._replace(seconds=allowed))) is None:
                return None
        if required and budget.deadline is None:
            return candidate
        path = candidate.path
        n_steps = sum(candidate.cost_up_to(step) <= allowed for step in range(len(path)))
        if not required and n_steps < len(path) * (1 if candidate.is_cumulative else _LEAST_PATH):
            return None
        return candidate.shortened(max(n_steps, 1))

    def _try(
        self,
        entry: Entry,
        candidate: Candidate,
        races: bool,
        must_finish: bool = False,
        later: Iterable[Turn] = (),
    ) -> None:
        trial, budget, start, reserve = (
            Trial(entry, candidate),
            self.budget,
            running_time(),
            self._reserve,
        )
        encoding = costs.encoding(self.setting.shape, candidate.style)
        overhead = 0 if self.folds.holds(candidate.style) else encoding * len(self.folds.folds)

        def may_go_on(cost: float) -> bool:
            # The first model must be more than the strongest penalty.
            if budget.deadline is None or not (self.scored or candidate.is_cumulative):
                return True
            taken, worked = self._timing(start)
            growth = (cost + overhead) / (trial.cost + overhead)
            wait = 0 if self._is_computed() else taken * (growth - 1)
            refit = worked * growth * REFIT_GROWTH / self._n_fits
            return wait + refit < budget.left - reserve and not budget.interrupted()

        # The user's interruption waits for a first model, but the clock does not.
        def must_stop() -> bool:
            return budget.is_over(reserve) and (bool(self.scored) or not budget.interrupted())

        try:
            with (
                stopping_when(None if must_finish else must_stop),
                warnings.catch_warnings(action="ignore"),
            ):
                rival = self.blended if races else None
                self._prepare(trial, later, rival)
                cross_validate(trial, self.folds, self.judge, rival, may_go_on)
        except InterruptedError:
            trial.status = "unfinished"
        except ClusterError:
            raise
        except Exception as error:
            trial.status, trial.reason = "failed", str(error) or type(error).__name__
            # How far the other folds got is a matter of timing, which must not steer the search.
            trial.cost = candidate.costs[0] * self._n_fits
            self.folds.forget(candidate.style)
        (trial.seconds, worked), cost = self._timing(start), trial.cost + overhead
        budget.charge(entry.family, cost, trial.seconds)
        self.trials.append(trial)
        if trial.status == "scored":
            refit = candidate.costs[trial.step] * REFIT_GROWTH + encoding
            trial.refit_seconds = budget.seconds_for(refit, worked * refit / cost)
            self.weights = greedy_weights(self.judge, [each.predictions for each in self.scored])
            self._learn_travel(trial)

    def _prepare(self, trial: Trial, later: Iterable[Turn], rival: Array | None) -> None:
        """A cluster begins on the `later` entries too."""

    def _timing(self, start: float) -> tuple[float, float]:
        """The present trial's seconds so far: as waited for, and at the pace of a refit."""
        taken = running_time() - start
        return taken, taken

    def _is_computed(self) -> bool:
        """Whether the present trial's steps need no waiting for."""
        return False

    def _learn_travel(self, trial: Trial) -> None:
        learner: Any = trial.candidate.learner
        if trial.entry.family == "boosting" and self.setting.travel is None:
            was_cut_short = trial.step == len(trial.candidate.path) - 1
            travel = (
                learner.learning_rate * trial.params.get("max_iter", 1) * (1 + 2 * was_cut_short)
            )
            self.setting = self.setting._replace(
                travel=travel * (learner.max_leaf_nodes / 32) ** 0.6
            )
