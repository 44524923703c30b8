"""Training the measured learner again: on fewer rows, on fewer features, with other penalties."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.selection.folds import map_folds
from tenfold.workflow.diagnosing.comparing import Panel
from tenfold.workflow.diagnosing.lesson import Lesson
from tenfold.workflow.diagnosing.records import CurvePoint
from tenfold.workflow.diagnosing.study import Study, Subject

_SHARES = (1.0, 0.5, 0.25, 0.125)
_FEWEST_CURVE_ROWS, _SCORED_TRAINING_ROWS = 12, 1500
_BEYOND_CHANCE = 4.0
# What a setting is multiplied by for a stronger penalty, and divided by for a weaker.
_STRONGER = {
    **{"alpha": 10, "C": 0.1, "weight_decay": 8, "l2_regularization": 10},
    **{"min_samples_leaf": 3, "max_leaf_nodes": 1 / 3, "n_estimators": 1 / 2, "n_neighbors": 2},
    **{"bandwidth": 1.5, "var_smoothing": 4, "shrinkage": 4, "reg_param": 4},
}
# Where the penalty is not the setting that the search chose.
_PENALTIES = {"boosting": ("l2_regularization", "min_samples_leaf"), "mlp": ("weight_decay",)}
_LIMITS = {"shrinkage": (0, 1), "reg_param": (0, 1), "max_leaf_nodes": (2, np.inf)}


class Run(NamedTuple):
    """What one way of training gave, over all the study's folds."""

    losses: Array  # of the rows `study.tested`
    point: CurvePoint
    n_features: int


class _Answers(NamedTuple):
    tested: Array
    own: Array  # for some of the rows that it learnt from
    own_rows: Array
    n_rows: int
    n_features: int


class Experiments:
    """A run is None where the learner fails, as k neighbours do on fewer than k rows."""

    def __init__(self, study: Study) -> None:
        self.study, self.panel = study, Panel.of(study.rows, study.tested)
        penalties = [penalised(study.subject, power) for power in (1, -1)]
        shares = [s for s in _SHARES if s == 1 or s * study.n_training_rows >= _FEWEST_CURVE_ROWS]
        ways: list[dict[str, Any]] = [{"share": share} for share in shares]
        ways += [{"changes": changes} if changes else {} for changes in penalties]
        ways.append({"screened": True} if study.shape.n_columns > 1 else {})
        self._lessons = self._map(self._prepare, list(range(len(study.folds))))
        jobs = [(way, index) for way in ways if way for index in range(len(study.folds))]
        answers = iter(self._map(lambda job: self._answers(job[1], **job[0]), jobs))
        runs = [self._run([next(answers) for _ in study.folds]) if way else None for way in ways]
        *self.by_rows, stronger, weaker, self.screened = runs
        self.penalties = {"stronger": (penalties[0], stronger), "weaker": (penalties[1], weaker)}

    def _map(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        return map_folds(function, items, (self.study.n_training_rows, self.study.shape.n_columns))

    def _prepare(self, index: int, n_rows: int | None = None) -> tuple[Lesson, Array]:
        train, test = self.study.folds[index]
        lesson = Lesson.of(self.study, (train[:n_rows], test))
        return lesson, lesson.encoder.encode(self.study.rows.features.take(test))

    def _answers(
        self, index: int, share: float = 1, changes: Any = None, screened: bool = False
    ) -> _Answers | None:
        (lesson, X_test), train = self._lessons[index], self.study.folds[index][0]
        n_rows = max(round(share * len(train)), 1)
        if share < 1 and self.study.shape.n_many_labelled:
            # Target statistics must not draw on the rows that are withheld.
            lesson, X_test = self._prepare(index, n_rows)
        lesson = lesson.first(n_rows)
        if screened:
            kept = _most_relevant(lesson.relevance())
            lesson, X_test = lesson.only(kept), X_test[:, kept]
        on_curve = not (changes or screened)
        own = np.arange(
            0, n_rows * on_curve, n_rows * len(self._lessons) // _SCORED_TRAINING_ROWS + 1
        )
        try:
            answer = lesson.teach(self.study.subject, **changes or {})
            found = answer(np.concatenate([X_test, lesson.train.X[own]]))
        except ValueError:
            return None
        return _Answers(
            found[: len(X_test)], found[len(X_test) :], train[own], n_rows, X_test.shape[1]
        )

    def _run(self, folds: list[_Answers | None]) -> Run | None:
        if any(fold is None for fold in folds):
            return None
        tested, own, own_rows, n_rows, n_features = zip(*filter(None, folds), strict=True)
        panel, predictions, learnt = self.panel, np.concatenate(tested), np.concatenate(own_rows)
        calibration = panel.judge.calibration(predictions)
        losses, training_loss = panel.judge.row_losses(calibration.apply(predictions)), np.nan
        if len(learnt):
            judge = Panel.of(self.study.rows, learnt).judge
            training_loss = judge.loss(calibration.apply(np.concatenate(own)))
        size = round(float(np.mean(n_rows)))
        point = CurvePoint(size, training_loss, panel.mean(losses), panel.error(losses))
        return Run(losses, point, round(float(np.mean(n_features))))


def _most_relevant(relevance: Array) -> Array:
    """The features that are related to the target beyond chance: at least one, and at most half."""
    count = max(min(np.count_nonzero(relevance > _BEYOND_CHANCE), len(relevance) // 2), 1)
    return np.sort(np.argsort(-relevance, kind="stable")[:count])


def penalised(subject: Subject, power: int) -> dict[str, Any]:
    """The settings that change for a stronger penalty, at power 1, or a weaker, at -1."""
    trial, changes = subject.trial, {}
    names = _PENALTIES.get(trial.entry.family) or [key.split("__")[-1] for key in trial.params]
    for key, value in (trial.candidate.learner.get_params() | subject.params).items():
        if (name := key.split("__")[-1]) in names and name in _STRONGER:
            new = float(np.clip(value * _STRONGER[name] ** power, *_LIMITS.get(name, (0, np.inf))))
            is_count = name.startswith(("n_", "min_", "max_"))
            changes[key] = (max(round(new), 1) if is_count else float(f"{new:.2g}"), value)
    return {key: new for key, (new, old) in changes.items() if new != old}
