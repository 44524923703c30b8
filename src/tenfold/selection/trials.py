"""The unit of cross-validation's work: one branch of the candidates, tried on one split."""

import copy
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

from sklearn import config_context
from sklearn.pipeline import Pipeline

from tenfold.core.paths import is_own
from tenfold.native.threads import stop_if_abandoned
from tenfold.selection.along_path import as_array, models_along, path_method
from tenfold.selection.branches import Branch, within
from tenfold.selection.folds import Data, Split, map_unless_brief, take_rows
from tenfold.selection.scorers import Scorer, sees_only_responses


@dataclass
class Job:
    """What all of a run's trials have in common."""

    data: Data
    scorers: dict[str, Scorer]
    weighted: set[str]  # the scorers that are given `sample_weight`
    scores_train: bool
    keeps_models: bool
    raises: bool
    step_names: list[str]
    threaded: bool
    config: dict[str, Any]  # scikit-learn's, which other threads and processes do not inherit

    def __post_init__(self) -> None:
        # Otherwise it is enough to show the scorers the last step, and its input.
        self.needs_whole = self.keeps_models or not all(
            map(sees_only_responses, self.scorers.values())
        )


@dataclass
class Outcome:
    """One candidate on one split. Time spent on shared work is divided among its candidates."""

    scores: dict[str, Any] = field(default_factory=dict)  # by "test_<name>" and "train_<name>"
    fit_time: float = 0.0
    score_time: float = 0.0
    error: Exception | None = None
    model: Any = None


class _Side(NamedTuple):
    """Rows to score on."""

    X: Any
    y: Any
    weight: Any


class _Inputs(NamedTuple):
    """What reaches a step, after the `fitted` steps before it."""

    X: Any
    y: Any
    sides: dict[str, _Side]
    fitted: dict[str, Any]

    def copied(self) -> "_Inputs":
        sides = {name: side._replace(X=copy.deepcopy(side.X)) for name, side in self.sides.items()}
        return self._replace(X=copy.deepcopy(self.X), sides=sides)


def run_trial(job: Job, split: Split, branch: Branch) -> list[Outcome]:
    """An outcome for each of the branch's candidates. Arguments and result can be pickled."""
    data, sides = job.data, {}
    X, y = data.features(split.train, split, branch.is_pairwise), take_rows(data.y, split.train)
    weight = data.params["sample_weight"] if job.weighted else None
    X_test = data.features(split.test, split, branch.is_pairwise)
    sides["test"] = _Side(X_test, take_rows(data.y, split.test), data.part(weight, split.test))
    if job.scores_train:
        sides["train"] = _Side(X, y, data.part(weight, split.train))
    params = {name: data.part(value, split.train) for name, value in data.params.items()}
    return _Trial(job, params, split.seed).run(branch, _Inputs(X, y, sides, {}), is_shared=False)


@dataclass
class _Trial:
    job: Job
    params: dict[str, Any]
    seed: int

    def run(self, branch: Branch, inputs: _Inputs, *, is_shared: bool) -> list[Outcome]:
        with config_context(**self.job.config):
            if branch.values:
                return self._follow_path(branch, inputs)
            # Another library's step may write over its input.
            if is_shared and not is_own(branch.blueprint.estimator):
                inputs = inputs.copied()
            if branch.children:
                return self._share_transformer(branch, inputs, is_shared)
            return [self._fit_alone(branch, inputs, {})]

    def _share_transformer(self, branch: Branch, inputs: _Inputs, is_shared: bool) -> list[Outcome]:
        start = perf_counter()
        try:
            onward = self._transform(branch, inputs)
        except Exception as error:
            return [Outcome(error=self._caught(error)) for _ in branch.candidates]
        share = (perf_counter() - start) / len(branch.candidates)
        children = branch.children
        outcomes = map_unless_brief(
            lambda child: self.run(child, onward, is_shared=is_shared or len(children) > 1),
            children,
            self.job.data.shape if self.job.threaded else None,
        )
        for outcome in outcomes:
            outcome.fit_time += share
        return outcomes

    def _transform(self, branch: Branch, inputs: _Inputs) -> _Inputs:
        step = branch.blueprint.make(self.seed)
        params = within(branch.blueprint.prefix, self.params)
        X, sides = inputs.X, inputs.sides
        if "train" in sides and sides["train"].X is X and not is_own(step):
            X = copy.deepcopy(X)
        if hasattr(step, "fit_transform"):
            X = step.fit_transform(X, inputs.y, **params)
        else:
            X = step.fit(X, inputs.y, **params).transform(X)
        if not self.job.needs_whole:
            # Training rows too: a step may encode them otherwise while it learns from them.
            sides = {name: side._replace(X=step.transform(side.X)) for name, side in sides.items()}
        return _Inputs(X, inputs.y, sides, inputs.fitted | {branch.blueprint.name: step})

    def _fit_alone(self, branch: Branch, inputs: _Inputs, setting: dict[str, Any]) -> Outcome:
        stop_if_abandoned()
        start, model = perf_counter(), branch.blueprint.make(self.seed)
        if setting:
            model.set_params(**setting)
        try:
            model.fit(inputs.X, inputs.y, **within(branch.blueprint.prefix, self.params))
        except Exception as error:
            return Outcome(fit_time=perf_counter() - start, error=self._caught(error))
        return self._score(branch, model, inputs, start, forgiving=not self.job.raises)

    def _follow_path(self, branch: Branch, inputs: _Inputs) -> list[Outcome]:
        """Whatever the path cannot give is fitted alone, and the path goes on after it."""
        parameter = branch.blueprint.estimator.path_parameter
        values = list(dict.fromkeys(branch.values))
        plain = inputs if self.job.needs_whole else _as_arrays(inputs)
        found: dict[Any, Outcome] = {}
        models = None
        for position, value in enumerate(values):
            stop_if_abandoned()
            start, model = perf_counter(), None
            try:
                models = models or self._models(branch, plain, values[position:])
                model = next(models)
                if model is not None:
                    found[value] = self._score(branch, model, plain, start, forgiving=False)
            except Exception:
                models = None if model is None else models
            if value not in found:
                found[value] = self._fit_alone(branch, inputs, {parameter: value})
        outcomes = [found[value] for value in branch.values]
        return outcomes if len(values) == len(outcomes) else list(map(copy.copy, outcomes))

    def _models(self, branch: Branch, inputs: _Inputs, values: list[Any]) -> Iterator[Any]:
        learner = branch.blueprint.make(self.seed)
        params = within(branch.blueprint.prefix, self.params)
        weight = params.pop("sample_weight", None)
        method = path_method(learner, len(inputs.y), needs_models=self.job.needs_whole)
        if method is None or params or len(values) == 1:
            return iter([None] * len(values))
        scored = [side.X for side in inputs.sides.values()]
        return models_along(learner, method, inputs.X, inputs.y, weight, scored, values)

    def _score(
        self, branch: Branch, model: Any, inputs: _Inputs, start: float, *, forgiving: bool
    ) -> Outcome:
        job, fitted_at = self.job, perf_counter()
        if job.needs_whole and branch.blueprint.name:
            steps = inputs.fitted | {branch.blueprint.name: model}
            model = Pipeline([(name, steps.get(name, "passthrough")) for name in job.step_names])
        outcome = Outcome(fit_time=fitted_at - start, model=model if job.keeps_models else None)
        for side, (X, y, weight) in inputs.sides.items():
            if job.needs_whole and (inputs.fitted or branch.values):
                # Other candidates need these rows, which the steps or the scorer may write over.
                X = copy.deepcopy(X)
            rows = (X,) if y is None else (X, y)
            for name, scorer in job.scorers.items():
                weights = {"sample_weight": weight} if name in job.weighted else {}
                try:
                    value = scorer(model, *rows, **weights)
                except Exception as error:
                    if not forgiving:
                        raise
                    outcome.error = self._caught(error)
                    continue
                for key, score in value.items() if isinstance(value, dict) else [(name, value)]:
                    outcome.scores[f"{side}_{key}"] = score
            outcome.score_time = outcome.score_time or perf_counter() - fitted_at
        return outcome

    def _caught(self, error: Exception) -> Exception:
        if self.job.raises or isinstance(error, InterruptedError):
            raise error
        # Its frames would keep the fold's data alive.
        traceback.clear_frames(error.__traceback__)
        return error


def _as_arrays(inputs: _Inputs) -> _Inputs:
    sides = {name: _Side(*map(as_array, side)) for name, side in inputs.sides.items()}
    return inputs._replace(X=as_array(inputs.X), y=as_array(inputs.y), sides=sides)
