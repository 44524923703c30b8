"""Scoring candidates on folds: the engine of cross-validation, searches, curves and selection."""

import contextlib
import functools
import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.utils import indexable

from tenfold.core import params as rules
from tenfold.core.arrays import Array
from tenfold.core.checks import draw_seed, is_dask
from tenfold.core.errors import InputError
from tenfold.core.stored import check_indices
from tenfold.core.warning import warn
from tenfold.native.blas import serial_blas
from tenfold.native.threads import thread_count, thread_limit
from tenfold.remote.connection import active_client
from tenfold.selection.branches import Branch, Candidate, arrange, divide
from tenfold.selection.folds import Data, Split, ends_in_own, map_unless_brief, numbered
from tenfold.selection.scorers import SCORING, own_score, scorers_for, takes_weights
from tenfold.selection.trials import Job, Outcome, run_trial

ESTIMATOR = rules.Rule(lambda x: hasattr(x, "fit"), "an estimator with a `fit` method")
ERROR_SCORE = rules.one_of("raise") | rules.instance(Real, "a number")
_UNITS_PER_THREAD = 4


class Validation:
    """An estimator, its data and its folds."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        groups: Any,
        cv: Any,
        params: dict[str, Any] | None,
        n_jobs: int | None,
    ) -> None:
        ESTIMATOR.check("estimator", estimator, "cross-validation")
        rules.N_JOBS.check("n_jobs", n_jobs, "cross-validation")
        if params and get_config()["enable_metadata_routing"]:
            raise ValueError(
                "Tenfold does not route metadata. Set enable_metadata_routing=False, and address "
                "a pipeline's fit parameters as <step>__<name>."
            )
        _refuse_collections(X, y, groups, *(params or {}).values())
        check_indices(X)
        self.estimator, self.n_jobs = estimator, n_jobs
        X, y, groups = indexable(X, y, groups)
        X, y = (np.asarray(each) if _only_converts(each) else each for each in (X, y))
        self.data = Data(X, y, params or {})
        splitter = check_cv(cv, y, classifier=is_classifier(estimator))
        self.folds = numbered(splitter.split(X, y, groups), self.data.shape[0])
        if not self.folds:
            raise ValueError("cv gave no folds. If it is a generator, it may have been used up.")

    def score(
        self,
        candidates: Sequence[Candidate],
        scoring: Any,
        error_score: float | str,
        *,
        splits: Sequence[Split] | None = None,
        train: bool = False,
        keep_models: bool = False,
        weigh_scores: bool = False,
    ) -> list[list[Outcome]]:
        """Each candidate's outcome on each of the `splits`, which by default are the folds."""
        SCORING.check("scoring", scoring, "cross-validation")
        ERROR_SCORE.check("error_score", error_score, "cross-validation")
        scorers = scorers_for(scoring)
        roots = arrange(self.estimator, candidates, list(self.data.params))
        branches = [branch for root in roots for branch in root.walk()]
        last_steps = [branch.blueprint.estimator for branch in branches if not branch.children]
        if own_score in scorers.values() and not all(hasattr(s, "score") for s in last_steps):
            raise TypeError("The estimator has no `score` method, so `scoring` must be given.")
        splits = splits or [Split(*fold) for fold in self.folds]
        if any(branch.blueprint.unseeded for branch in branches):
            seed = draw_seed(None)
            splits = [s._replace(seed=(seed + i) % 2**32) for i, s in enumerate(splits)]
        job = Job(
            self.data,
            scorers,
            self._weighted(scorers) if weigh_scores else set(),
            scores_train=train,
            keeps_models=keep_models,
            raises=error_score == "raise",
            step_names=[name for name, _ in getattr(self.estimator, "steps", [])],
            # Another library's estimator may have threads of its own.
            threaded=self.n_jobs is not None or all(map(ends_in_own, last_steps)),
            config=get_config(),
        )
        if self._crew is not None:
            return _run_on(self._crew, job, splits, roots, self.n_jobs)
        with thread_limit(self.n_jobs), serial_blas if job.threaded else contextlib.nullcontext():
            return _run(job, splits, roots)

    @functools.cached_property
    def _crew(self) -> Any:
        """The active Dask client's workers, which keep the data and the folds while this lives."""
        if (client := active_client()) is None:
            return None
        from tenfold.remote.crew import Crew

        return Crew(client, [self.data, *(rows for fold in self.folds for rows in fold)])

    def _weighted(self, scorers: dict[str, Any]) -> set[str]:
        if self.data.params.get("sample_weight") is None:
            return set()
        able = {name for name, scorer in scorers.items() if takes_weights(scorer, self.estimator)}
        for name in scorers.keys() - able:
            message = f"The scorer {name!r} takes no sample_weight, so only the fits are weighted."
            warn(message)
        return able


def _refuse_collections(*given: Any) -> None:
    if any(map(is_dask, given)):
        raise InputError(
            "Cross-validation cannot take Dask arrays or frames, as each fold needs its rows in "
            "one process. Call .compute() on as many rows as fit in memory; an active Dask client "
            "then shares out the folds and the candidates."
        )


def _only_converts(data: Any) -> bool:
    return hasattr(data, "__array__") and not hasattr(data, "shape")


def _run(job: Job, splits: Sequence[Split], roots: list[Branch]) -> list[list[Outcome]]:
    units = [(split, root) for split in splits for root in roots]
    # A few units with many final steps each are shared out more evenly from within.
    widths = [sum(not branch.children for branch in root.walk()) for root in roots]
    from_within = min(widths) >= max(len(units), 2 * thread_count())
    results = map_unless_brief(
        lambda unit: run_trial(job, *unit),
        units,
        job.data.shape if job.threaded and not from_within else None,
    )
    return _by_candidate(units, roots, results)


def _run_on(
    crew: Any, job: Job, splits: Sequence[Split], roots: list[Branch], n_jobs: int | None
) -> list[list[Outcome]]:
    crew.muster()
    # A shared step is worth repeating if workers would otherwise have nothing to do.
    n_parts = math.ceil(_UNITS_PER_THREAD * crew.n_threads / (len(splits) * len(roots)))
    roots = [part for root in roots for part in divide(root, n_parts)]
    units = [(split, root) for split in splits for root in roots]
    results = crew.map(functools.partial(_run_unit, job, n_jobs), units)
    return _by_candidate(units, roots, [outcome for each in results for outcome in each])


def _run_unit(job: Job, n_jobs: int | None, unit: tuple[Split, Branch]) -> list[Outcome]:
    with thread_limit(n_jobs if n_jobs is None else min(n_jobs, thread_count())):
        return run_trial(job, *unit)


def _by_candidate(
    units: list[tuple[Split, Branch]], roots: list[Branch], results: list[Outcome]
) -> list[list[Outcome]]:
    outcomes: list[list[Outcome]] = [[] for root in roots for _ in root.candidates]
    indices = [index for _, root in units for index in root.candidates]
    for index, outcome in zip(indices, results, strict=True):
        outcomes[index].append(outcome)
    return outcomes


def tabulate(outcomes: list[list[Outcome]], error_score: float | str) -> dict[str, Array]:
    """Times and scores, each of shape (n_candidates, n_splits). Failures are reported here."""
    flat = [outcome for row in outcomes for outcome in row]
    errors = [outcome.error for outcome in flat if outcome.error]
    keys = dict.fromkeys(key for outcome in flat for key in outcome.scores)
    if errors and not keys:
        errors[0].add_note(f"All the {len(flat)} fits failed. This was the first error.")
        raise errors[0]
    if errors:
        message = f"{len(errors)} of {len(flat)} fits failed and score {error_score}: {errors[0]}"
        warn(message, FitFailedWarning)
    columns = {name: [getattr(each, name) for each in flat] for name in ("fit_time", "score_time")}
    columns |= {key: [each.scores.get(key, error_score) for each in flat] for key in keys}
    table = {key: np.array(column) for key, column in columns.items()}
    for key, column in table.items():
        if column.ndim != 1 or column.dtype.kind not in "fiub":
            raise ValueError(f"A scorer must return a number; {key} is {columns[key][0]!r}.")
    return {key: column.reshape(len(outcomes), -1) for key, column in table.items()}
