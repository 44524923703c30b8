"""Training the winner's members on all the rows that they may see."""

import warnings
from collections.abc import Callable
from typing import Any

from tenfold.core.calibration import Calibration
from tenfold.core.errors import InputError
from tenfold.native.threads import stopping_when
from tenfold.selection.folds import map_folds
from tenfold.workflow.choosing.folds import takes_weights
from tenfold.workflow.choosing.search import REFIT_GROWTH
from tenfold.workflow.choosing.trials import Trial
from tenfold.workflow.choosing.winner import Winner
from tenfold.workflow.encoding import TableEncoder
from tenfold.workflow.predictor import Member, Predictor
from tenfold.workflow.rows import LabelledRows


def refit(
    winner: Winner, rows: LabelledRows, is_late: Callable[[], bool] | None = None
) -> Predictor:
    """A member that fails is left out. Once it `is_late`, so are all but the heaviest."""
    heaviest = winner.members[0][0]
    failures: list[str] = []

    def train(trial: Trial) -> tuple[TableEncoder, Any] | None:
        params = dict(trial.params)
        if trial.entry.family == "boosting" and params:
            # More rows support more rounds.
            params["max_iter"] = round(params["max_iter"] * REFIT_GROWTH)
        try:
            with stopping_when(None if trial is heaviest else is_late):
                encoder, encoded = rows.learn_encoding(trial.candidate.style)
                learner = trial.candidate.learner_for(encoded).set_params(**params)
                weights = {"sample_weight": rows.weight} if takes_weights(learner) else {}
                return encoder, learner.fit(encoded.X, rows.y, **weights)
        except Exception as error:
            failures.append(f"{trial.name}: {error}")
            return None

    # The slowest go first, so that the threads finish together.
    order = sorted(
        winner.members, key=lambda m: (m[0] is not heaviest, -m[0].candidate.costs[m[0].step])
    )
    with warnings.catch_warnings(action="ignore"):
        shape = len(rows.y), len(rows.features.columns)
        fits = map_folds(train, [trial for trial, _ in order], shape)
    done = sorted(
        ((*m, *fit) for m, fit in zip(order, fits, strict=True) if fit), key=lambda m: -m[1]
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
