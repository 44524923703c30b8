"""Arranging candidates as a tree, in which those that begin alike share their first steps."""

import copy
import functools
import math
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from tenfold.core.paths import is_own, offers

Candidate = dict[str, Any]

_PLAIN = (type(None), bool, int, float, str)


class Blueprint:
    """An unfitted estimator, of which each fold makes its own."""

    def __init__(self, name: str, template: Any, params: Candidate) -> None:
        self.name = name  # in its pipeline, or "" for a whole estimator
        self.prefix = f"{name}__" if name else ""
        self.estimator = clone(template)
        if params:
            self.estimator.set_params(**clone(params, safe=False))
        settings = self.estimator.get_params()
        self.unseeded = [
            key
            for key, value in settings.items()
            if value is None and key.rpartition("__")[2] == "random_state"
        ]
        self._is_plain = is_own(template) and all(isinstance(v, _PLAIN) for v in settings.values())

    def make(self, seed: int) -> Any:
        """A copy whose unseeded parts are seeded, so that no draw depends on the order of work."""
        seeds = {key: zlib.crc32((self.prefix + key).encode(), seed) for key in self.unseeded}
        if not self._is_plain:
            model = clone(self.estimator)
            return model.set_params(**seeds) if seeds else model
        # Cloning takes as long as a small fit.
        model = copy.copy(self.estimator)
        vars(model).update(seeds)
        return model


@dataclass
class Branch:
    """A transformer and what follows it, or a final step.

    A final step with `values` stands for one candidate at each of those points on its path.
    """

    blueprint: Blueprint
    candidates: list[int]  # in the order of the children, or of the values
    children: list["Branch"] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)

    def walk(self) -> Iterator["Branch"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @functools.cached_property
    def is_pairwise(self) -> bool:
        tags = getattr(self.blueprint.estimator, "__sklearn_tags__", None)
        return tags is not None and bool(tags().input_tags.pairwise)


class _Step(NamedTuple):
    name: str
    template: Any
    params: Candidate

    @property
    def key(self) -> Hashable:
        """Equal for steps that are certainly the same."""
        settings = (
            (name, type(value), value if isinstance(value, _PLAIN) else id(value))
            for name, value in self.params.items()
        )
        return self.name, id(self.template), frozenset(settings)


def arrange(
    estimator: Any, candidates: Sequence[Candidate], fit_params: Sequence[str]
) -> list[Branch]:
    """The roots of the tree. `fit_params` are the names of what `fit` will be given."""
    chains = {
        index: _pipeline_steps(estimator, candidate, fit_params)
        or [_Step("", estimator, candidate)]
        for index, candidate in enumerate(candidates)
    }
    return _grow(chains, {})


def divide(branch: Branch, n_parts: int) -> list[Branch]:
    """About so many branches with its candidates between them, if it has that many final steps.

    A path stays whole, as its models may depend on where it starts.
    """
    if n_parts <= 1 or not branch.children:
        return [branch]
    each = math.ceil(n_parts / len(branch.children))
    children = [part for child in branch.children for part in divide(child, each)]
    groups = [children[start::n_parts] for start in range(min(n_parts, len(children)))]
    return [
        Branch(branch.blueprint, [index for child in group for index in child.candidates], group)
        for group in groups
    ]


def _pipeline_steps(estimator: Any, candidate: Candidate, fit_params: Sequence[str]) -> list[_Step]:
    """The steps that do something, or none if the estimator must be fitted as a whole."""
    if type(estimator) is not Pipeline or estimator.transform_input or estimator.verbose:
        return []
    templates = {name: candidate.get(name, step) for name, step in estimator.steps}
    if len(templates) < len(estimator.steps) or any(
        key.partition("__")[0] not in templates for key in (*candidate, *fit_params)
    ):
        return []
    steps = [_Step(name, step, within(f"{name}__", candidate)) for name, step in templates.items()]
    idle = [s.template is None or s.template == "passthrough" for s in steps]
    if idle[-1] or any(step.params for step, skip in zip(steps, idle, strict=True) if skip):
        return []
    return [step for step, skip in zip(steps, idle, strict=True) if not skip]


def within(prefix: str, params: dict[str, Any]) -> dict[str, Any]:
    """The parameters that are addressed to one step."""
    return {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}


def _grow(chains: dict[int, list[_Step]], blueprints: dict[Hashable, Blueprint]) -> list[Branch]:
    groups: dict[Hashable, list[int]] = defaultdict(list)
    heads: dict[Hashable, _Step] = {}
    values: dict[int, Any] = {}
    for index, (step, *rest) in chains.items():
        parameter = None if rest else _path_parameter(step)
        if parameter:
            values[index] = step.params[parameter]
            step = step._replace(params={k: v for k, v in step.params.items() if k != parameter})
        key: Hashable = (step.key, "shared" if rest else "path" if parameter else index)
        groups[key].append(index)
        heads[key] = step

    branches = []
    for key, members in groups.items():
        step = heads[key]
        if step.key not in blueprints:
            blueprints[step.key] = Blueprint(*step)
        branch = Branch(blueprints[step.key], members)
        if members[0] in values:
            members.sort(key=values.__getitem__, reverse=step.template.path_falls)
            branch.values = [values[index] for index in members]
        elif len(chains[members[0]]) > 1:
            branch.children = _grow({index: chains[index][1:] for index in members}, blueprints)
            branch.candidates = [index for child in branch.children for index in child.candidates]
        branches.append(branch)
    return branches


def _path_parameter(step: _Step) -> str | None:
    """The parameter of the step's path, if the candidate sets it to a number."""
    parameter = getattr(step.template, "path_parameter", "")
    if not any(offers(step.template, each, parameter) for each in ("fit_path", "predict_path")):
        return None
    value = step.params.get(parameter)
    return parameter if isinstance(value, Real) and value == value else None
