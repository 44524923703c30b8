"""Which learner is measured, and on which rows, so that the work stays a small part of a run."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.selection.folds import Fold
from tenfold.workflow.choosing import costs
from tenfold.workflow.choosing.candidates import Candidate, forest
from tenfold.workflow.choosing.choose import Choice
from tenfold.workflow.choosing.portfolio import Entry
from tenfold.workflow.choosing.shape import Shape
from tenfold.workflow.choosing.trials import Trial
from tenfold.workflow.rows import LabelledRows

# The curve, the remedies and the explanation come to this many fits and encodings of each fold.
_FITS, _ENCODINGS, _FIT_OVERHEAD = 6, 2, 2e-3
_MOST_FOLDS, _SHRINK = 5, 0.75
_ENOUGH_VALIDATION_ROWS, _MOST_VALIDATION_ROWS, _FEWEST_TRAINING_ROWS = 2000, 8000, 300
_FEWEST_TREES, _FEWEST_ROUNDS, _HIGHEST_RATE = 25, 20, 0.2
# Loss is taken to fall as rows to this power, wherever that cannot be measured.
_LEARNING_POWER = -0.4
# A stand-in must promise a loss below this share of the heaviest member's, on the rows affordable.
_LOYALTY = 0.8
_FAIR_SHARE, _FAIR_ROWS = 0.3, 3000
# A learner that gets too few rows yields to one that gets this many times as many.
_OUTREACH = 2.0
# Their fits and predictions compare every pair of rows.
PAIRWISE = ("svm", "knn", "density")


def seconds_for(shape: Shape) -> float:
    """What the diagnosis and the explanation may take together, on two cores."""
    size = shape.n_rows * max(1, shape.tree_width / 100, shape.n_outputs / 5)
    beyond = max(shape.n_rows - 16_000, 0) / 250_000
    return 0.2 + 0.5 * min(size / 4000, 1) + 2.5 * beyond**0.8


def is_fair(share: float, n_rows: int) -> bool:
    """Whether a learner shows its merit on so many rows, which are this share of the table's."""
    return share >= _FAIR_SHARE or n_rows >= _FAIR_ROWS


class Subject(NamedTuple):
    """A trial's learner at its chosen settings, perhaps with fewer trees."""

    trial: Trial
    params: dict[str, Any]
    cost: float  # of a fit on all the rows
    name: str

    @classmethod
    def of(cls, trial: Trial, allowed: float) -> Self:
        """Trees are given up as far as is needed to cost no more than is `allowed`."""
        learner, params = trial.candidate.learner, dict(trial.params)
        cost = trial.candidate.costs[trial.step]
        wanted, kept = min(allowed / cost, 1), 1.0
        if trial.entry.family == "forest":
            kept = min(max(wanted, _FEWEST_TREES / learner.n_estimators), 1)
            params["n_estimators"] = round(learner.n_estimators * kept)
        elif trial.entry.family == "boosting" and "max_iter" in params:
            # Fewer rounds at a higher rate go as far.
            rate, rounds = learner.learning_rate, params["max_iter"]
            kept = min(max(wanted, _FEWEST_ROUNDS / rounds, rate / _HIGHEST_RATE), 1)
            params |= {"max_iter": round(rounds * kept), "learning_rate": rate / kept}
        return cls(trial, params, cost * kept, trial.name + " (with fewer trees)" * (kept < 1))


@dataclass(frozen=True)
class Study:
    subject: Subject
    rows: LabelledRows
    shape: Shape
    # Training rows are in an order in which any first so many are a fair smaller table.
    folds: list[Fold]
    row_share: float  # of the folds' own training rows, the share that is used
    is_stand_in: bool

    @classmethod
    def of(cls, choice: Choice, rows: LabelledRows, seed: int) -> "Study":
        shape, heaviest = choice.search.setting.shape, choice.winner.members[0][0]
        folds, allowed = _folds(choice, rows, seed), seconds_for(shape)
        n_fits = sum(len(train) for train, _ in enough(folds)) / shape.n_rows

        def planned(trial: Trial) -> tuple[Study, float]:
            encoding = _ENCODINGS * costs.encoding(shape, trial.candidate.style)
            subject = Subject.of(trial, (allowed / n_fits - encoding) / _FITS)
            cost = _FITS * (subject.cost + _FIT_OVERHEAD) + encoding
            used, share, excess = afford(
                folds, shape, cost, allowed, trial.candidate, trial.entry.family
            )
            return cls(subject, rows, shape, used, share, trial is not heaviest), excess

        def promise(plan: tuple[Study, float]) -> float:
            (study, excess), trial = plan, plan[0].subject.trial
            loss = choice.search.judge.loss(trial.predictions) * study.row_share**_LEARNING_POWER
            return loss * excess**0.5 * (1 if study.is_stand_in else _LOYALTY)

        # A learner that moves pictures about cannot do without any of their pixels.
        trials = [
            t for t in choice.search.scored if not getattr(t.candidate.learner, "augmenter", None)
        ]
        best = min((planned(trial) for trial in trials), key=promise, default=None)
        if best and is_fair(best[0].row_share, best[0].n_training_rows):
            return best[0]
        spare, _ = planned(_spare_trial(choice))
        return best[0] if best and best[0].row_share * _OUTREACH > spare.row_share else spare

    @property
    def tested(self) -> Array:
        return np.concatenate([test for _, test in self.folds])

    @property
    def n_training_rows(self) -> int:
        return round(float(np.mean([len(train) for train, _ in self.folds])))

    @property
    def name(self) -> str:
        fewer = f", on {self.n_training_rows:,} of the rows" * (self.row_share < 1)
        return self.subject.name + fewer + ", as a stand-in" * self.is_stand_in


def _spare_trial(choice: Choice) -> Trial:
    """Extra trees, which are quick however many the columns and the classes."""
    entry = Entry("extra trees", "forest", 0, "", {"stem": "ExtraTrees", "features": "sqrt"})
    candidate = forest(choice.search.setting._replace(seconds=0.0), **entry.settings)
    return Trial(entry, candidate, params={"min_samples_leaf": 2}, step=-1)


def afford(
    folds: list[Fold], shape: Shape, cost: float, allowed: float, candidate: Candidate, family: str
) -> tuple[list[Fold], float, float]:
    """The folds that are affordable, for work that has this `cost` on all the rows.

    Spare folds go first, then training rows, then further folds. Also returns the share of the
    training rows that is kept, and by what factor the work is still too dear, or else 1.
    """
    needed, sizes = enough(folds), np.array([len(train) for train, _ in folds])
    fixed, power = 0.0, 1.5 if family in PAIRWISE else 0.8
    if family == "boosting":
        # The search through each leaf's bins costs the same, however few the rows.
        whole, empty = (
            costs.boosting_round(shape, candidate.style, candidate.learner.max_leaf_nodes, share)
            for share in (1, 0)
        )
        fixed, power = empty / whole, 1.0

    def spent(share: float) -> Array:
        return cost * np.cumsum(fixed + (1 - fixed) * (share * sizes / shape.n_rows) ** power)

    share, last = 1.0, len(needed) - 1
    while spent(share)[last] > allowed and share * _SHRINK * sizes.max() >= _FEWEST_TRAINING_ROWS:
        share *= _SHRINK
    count = max(int(np.count_nonzero(spent(share) <= allowed)), min(2, len(needed)))
    kept = [(train[: max(round(share * len(train)), 2)], test) for train, test in folds[:count]]
    return kept, share, max(float(spent(share)[last]) / allowed, 1)


def enough(folds: list[Fold], n_rows: int = _ENOUGH_VALIDATION_ROWS) -> list[Fold]:
    """The fewest that validate on so many rows."""
    held = np.cumsum([len(test) for _, test in folds])
    return folds[: np.count_nonzero(held < n_rows) + 1]


def _folds(choice: Choice, rows: LabelledRows, seed: int) -> list[Fold]:
    """The search's, or fewer and larger ones. They test only rows that the search tested."""
    folds = choice.search.folds.folds
    if len(folds) > _MOST_FOLDS:
        fewer = rows.splitter.folds(_MOST_FOLDS - 1)[::-1]
        fewer = [(train, np.intersect1d(test, choice.search.tested)) for train, test in fewer]
        folds = [fold for fold in fewer if len(fold[1])] or folds
    turn = _turns(rows, np.random.default_rng([seed, 11]))
    return [
        (train[np.argsort(turn[train])], test[:: len(test) // _MOST_VALIDATION_ROWS + 1])
        for train, test in folds
    ]


def _turns(rows: LabelledRows, rng: np.random.Generator) -> Array:
    """When each row joins a growing table: the latest first, by groups, or classes in step."""
    splitter, n_rows = rows.splitter, len(rows.y)
    if splitter.times is not None:
        return -splitter.times
    if splitter.groups is not None:
        return rng.random(splitter.groups.max() + 1)[splitter.groups]
    turns = rng.random(n_rows)
    if rows.n_classes:
        order, counts = np.argsort(rows.y + turns), np.bincount(rows.y)
        classes = rows.y[order]
        turns[order] = (np.arange(n_rows) - (counts.cumsum() - counts)[classes]) / counts[classes]
    return turns
