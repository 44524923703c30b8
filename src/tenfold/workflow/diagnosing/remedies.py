"""Each of the textbook's remedies, with the change in the loss that it brings."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.selection.path_search import best_on_path
from tenfold.workflow.choosing import candidates, costs
from tenfold.workflow.choosing.candidates import Candidate
from tenfold.workflow.choosing.choose import Choice
from tenfold.workflow.choosing.folds import EncodedFolds
from tenfold.workflow.diagnosing.comparing import Change, Panel
from tenfold.workflow.diagnosing.experiments import Experiments, Run
from tenfold.workflow.diagnosing.records import Remedy
from tenfold.workflow.diagnosing.study import Study, afford, is_fair, seconds_for
from tenfold.workflow.probe import quick_booster

_CURVED, _FLEXIBLE = ("spline", "polynomial"), ("boosting", "mlp", "forest", "svm")
# Of the time for the whole diagnosis, what a model that the search has not scored may take.
_PROBE_SHARE = 0.25
_TOO_DEAR = 4.0


class Tried(NamedTuple):
    remedy: Remedy
    # What it promises for the chosen model, which need not be what it was measured on.
    promise: Change | None = None
    action: str = ""  # what the user can do about it


class _Rival(NamedTuple):
    description: str
    family: str
    rows: Array
    losses: Array


def try_remedies(choice: Choice, experiments: Experiments) -> list[Tried]:
    study = experiments.study
    panel, own = Panel.of(study.rows, choice.search.tested), np.zeros(len(study.rows.y))
    own[choice.search.tested] = panel.judge.row_losses(choice.winner.predictions)

    return [
        _more_rows(experiments),
        _fewer_features(experiments, own[study.tested]),
        _penalty(experiments, own[study.tested], "stronger", "variance"),
        _penalty(experiments, own[study.tested], "weaker", "bias"),
        _against("polynomial or spline features", _curved(choice, study, panel), study, own),
        _against("a more flexible family", _flexible(choice, study, panel), study, own),
        _untried("further columns", "bias", "it takes columns that the model was not given"),
    ]


def _measured(name: str, treats: str, change: Change, what: str, action: str) -> Tried:
    share, low, high, _ = change
    reading = "helps" if high < 0 else "hurts" if low > 0 else "makes no clear difference"
    message = f"{what} {reading}: the loss changes by {share:+.1%} ({low:+.1%} to {high:+.1%})."
    return Tried(Remedy(name, treats, share, [low, high], message), change, action)


def _untried(name: str, treats: str, reason: str) -> Tried:
    return Tried(Remedy(name, treats, None, None, f"Not tried: {reason}."))


def _more_rows(experiments: Experiments) -> Tried:
    full, half, *_ = *experiments.by_rows, None
    if full is None or half is None:
        return _untried("more rows", "variance", "half of the rows are too few to learn from")
    change = experiments.panel.change(half.losses, full.losses)
    what = f"Going from {half.point.rows:,} rows to {full.point.rows:,}"
    study = experiments.study
    action = "Choose on more rows with --sample" if study.rows.is_sample else "Collect more rows"
    tried = _measured("more rows", "variance", change, what, action)
    # A curve that ends short of the model's own rows is steeper there than the model's.
    return tried._replace(promise=Change(*np.multiply(change, study.row_share**0.5)))


def _varied(
    name: str, treats: str, experiments: Experiments, own: Array, run: Run | None, *words: str
) -> Tried:
    """`own` are the chosen model's losses. A gain promises no more than it improves on those."""
    if run is None or (full := experiments.by_rows[0]) is None:
        return _untried(name, treats, "the learner cannot be fitted that way on these rows")
    change = experiments.panel.change(full.losses, run.losses)
    promise = max(change, experiments.panel.change(own, run.losses))
    remedy, _, action = _measured(name, treats, change, *words)
    if change.high < 0 <= promise.share:
        remedy = replace(remedy, message=f"{remedy.message} Even so, the chosen model does better.")
    return Tried(remedy, promise, action)


def _fewer_features(experiments: Experiments, own: Array) -> Tried:
    run, full = experiments.screened, experiments.by_rows[0]
    if experiments.study.shape.n_columns == 1:
        return _untried("fewer features", "variance", "there is only one column")
    counts = f"{run.n_features:,} of {full.n_features:,}" if run and full else ""
    what = f"Keeping only the features most related to the target, {counts},"
    action = "Leave out the columns that matter least with --drop, or try --models lasso"
    return _varied("fewer features", "variance", experiments, own, run, what, action)


def _penalty(experiments: Experiments, own: Array, word: str, treats: str) -> Tried:
    name, (changes, run) = f"a {word} penalty", experiments.penalties[word]
    if not changes:
        return _untried(name, treats, f"the learner has no {word} setting")
    settings = " and ".join(f"{key.split('__')[-1]}={value:g}" for key, value in changes.items())
    action = f"Search for longer with --time, or fit the learner from Python with {settings}"
    return _varied(name, treats, experiments, own, run, f"Setting {settings}", action)


def _against(name: str, rivals: list[_Rival] | str, study: Study, own: Array) -> Tried:
    """The best of the rivals, in place of the chosen model. A string says why there are none."""
    if isinstance(rivals, str):
        return _untried(name, "bias", rivals)
    changes = [Panel.of(study.rows, r.rows).change(own[r.rows], r.losses) for r in rivals]
    change, rival = min(zip(changes, rivals, strict=True), key=lambda pair: pair[0].share)
    what = f"Replacing the model by {rival.description}"
    return _measured(name, "bias", change, what, f"Try --models {rival.family}")


def _searched(choice: Choice, panel: Panel, families: tuple[str, ...]) -> list[_Rival]:
    """The search's own trials of these families, but for one that is the whole model."""
    alone = choice.winner.members[0][0] if len(choice.winner.members) == 1 else None
    return [
        _Rival(
            f"the search's {trial.name!r}",
            trial.entry.family,
            choice.search.tested,
            panel.judge.row_losses(trial.predictions),
        )
        for trial in choice.search.scored
        if trial.entry.family in families and trial is not alone
    ]


def _curved(choice: Choice, study: Study, panel: Panel) -> list[_Rival] | str:
    if rivals := _searched(choice, panel, _CURVED):
        return rivals
    own_family, at = choice.winner.members[0][0].entry.family, choice.search.setting
    suited = [f for f in _CURVED[0 if at.shape.n_amounts else 1 :] if f != own_family]
    # Both kinds are worth their time only where the model may well be too rigid.
    for family in suited[: 1 if own_family in _FLEXIBLE else 2]:
        candidate = candidates.linear(at._replace(augmenter=None), family, soft=True)
        values = candidate.path[: 5 if at.shape.n_classes else None : 2]
        cost = sum(candidate.costs[: len(values)])
        rivals += _probed(
            study, f"a linear model on {family} features", family, candidate, values, cost
        )
    return rivals or "it cannot be fitted quickly on a table of this shape"


def _flexible(choice: Choice, study: Study, panel: Panel) -> list[_Rival] | str:
    if rivals := _searched(choice, panel, _FLEXIBLE):
        return rivals
    if choice.winner.members[0][0].entry.family == "boosting":
        return "boosting is already as flexible as any family"
    candidate, rounds = quick_booster(study.rows, choice.search.setting.seed)
    values = [rounds // 6, rounds // 3, rounds, 2 * rounds]
    cost = candidate.costs[0] / candidate.path[0] * values[-1]
    rivals = _probed(study, "boosted trees", "boosting", candidate, values, cost)
    return rivals or "it cannot be fitted quickly on a table of this shape"


def _probed(
    study: Study, description: str, family: str, candidate: Candidate, values: list, cost: float
) -> list[_Rival]:
    """The candidate at the best of a few values; or nothing, if it is too dear or fails."""
    cost += costs.encoding(study.shape, candidate.style)
    allowed = _PROBE_SHARE * seconds_for(study.shape)
    folds, share, excess = afford(study.folds, study.shape, cost, allowed, candidate, family)
    share, n_rows = share * study.row_share, len(folds[0][0])
    if excess > _TOO_DEAR or not is_fair(share, n_rows):
        return []
    encoded, tested = EncodedFolds(study.rows, folds), np.concatenate([test for _, test in folds])
    encoded.make_room(candidate.style)
    judge = Panel.of(study.rows, tested).judge
    paths = [encoded.path(candidate, index, values) for index in range(len(folds))]
    try:
        shape = n_rows, study.shape.n_columns
        _, best = best_on_path(paths, lambda p: judge.loss(judge.calibrated(p)), shape)
    except ValueError:
        return []
    description += f", trained on {n_rows:,} of the rows," * (share < 1)
    return [
        _Rival(description, family, tested, judge.row_losses(judge.calibrated(best.predictions)))
    ]
