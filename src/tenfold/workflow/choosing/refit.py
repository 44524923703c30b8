"""Training the winner's members on all the rows that they may see."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from tenfold.core.calibration import Calibration
from tenfold.core.errors import InputError
from tenfold.native.threads import stopping_when
from tenfold.selection.folds import map_folds
from tenfold.workflow.choosing.candidates import Candidate
from tenfold.workflow.choosing.folds import takes_weights
from tenfold.workflow.choosing.search import REFIT_GROWTH
from tenfold.workflow.choosing.trials import Trial
from tenfold.workflow.choosing.winner import Winner
from tenfold.workflow.encoding import TableEncoder
from tenfold.workflow.predictor import Member, Predictor
from tenfold.workflow.rows import LabelledRows


class _Order(NamedTuple):
    name: str
    candidate: Candidate
    params: dict[str, Any]
    is_needed: bool


# Trains each order elsewhere, given how, and a test for those that are no longer wanted.
Sharing = Callable[[Callable[..., Any], list[_Order], Callable[[_Order], bool]], list[Any]]


def refit(
    winner: Winner,
    rows: LabelledRows,
    is_late: Callable[[], bool] | None = None,
    sharing: Sharing | None = None,
) -> Predictor:
    """A member that fails is left out. Once it `is_late`, so are all but the heaviest."""
    heaviest = winner.members[0][0]

    def is_dropped(order: _Order) -> bool:
        return not order.is_needed and is_late is not None and is_late()

    def train_here(order: _Order) -> tuple[TableEncoder, Any] | str:
        with stopping_when(None if order.is_needed else is_late):
            return _train(rows, order)

    # The slowest go first, so that the threads finish together.
    in_turn = sorted(
        winner.members, key=lambda m: (m[0] is not heaviest, -m[0].candidate.costs[m[0].step])
    )
    orders = [_Order(t.name, t.candidate, _params(t), t is heaviest) for t, _ in in_turn]
    with warnings.catch_warnings(action="ignore"):
        if sharing is None:
            fits = map_folds(train_here, orders, (len(rows.y), len(rows.features.columns)))
        else:
            fits = sharing(_train, orders, is_dropped)
    failures = [fit for fit in fits if isinstance(fit, str)]
    done = sorted(
        ((*m, *fit) for m, fit in zip(in_turn, fits, strict=True) if isinstance(fit, tuple)),
        key=lambda m: -m[1],
    )
    if not done:
        raise InputError(f"Training on all the rows failed. Try other --models. {min(failures)}")
    total = sum(weight for _, weight, *_ in done)
    encoders = {trial.candidate.style: encoder for trial, _, encoder, _ in done}
    members = [
        Member(
            t.name, weight / total, list(encoders).index(t.candidate.style), learner, t.calibration
        )
        for t, weight, _, learner in done
    ]
    calibration = winner.calibration if len(done) > 1 else Calibration()
    return Predictor(list(encoders.values()), members, calibration, rows.n_classes, len(rows.y))


def _params(trial: Trial) -> dict[str, Any]:
    if trial.entry.family == "boosting" and trial.params:
        # More rows support more rounds.
        return trial.params | {"max_iter": round(trial.params["max_iter"] * REFIT_GROWTH)}
    return trial.params


def _train(rows: LabelledRows, order: _Order) -> tuple[TableEncoder, Any] | str:
    """The encoder and the learner, or why there are none."""
    try:
        encoder, encoded = rows.learn_encoding(order.candidate.style)
        learner = order.candidate.learner_for(encoded).set_params(**order.params)
        weights = {"sample_weight": rows.weight} if takes_weights(learner) else {}
        return encoder, learner.fit(encoded.X, rows.y, **weights)
    except Exception as error:
        return f"{order.name}: {error}"
