"""What SGDRegressor and SGDClassifier share."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import draw_seed, refuse_non_finite
from tenfold.core.errors import InputError
from tenfold.core.folds import hold_out
from tenfold.core.row_losses import ROW_LOSSES
from tenfold.core.shards import take
from tenfold.core.steps import Epoch, Plateau, Schedule, descend
from tenfold.core.warning import warn
from tenfold.learners.linear.descent.by_rows import RowDescent, Rule
from tenfold.learners.linear.descent.problem import BLOWN_UP, RULES, penalty_of, round_down
from tenfold.learners.linear.rows import FlatRows
from tenfold.native.blas import serial_blas
from tenfold.native.threads import parallel_map

# Every row moves the intercept but few move a sparse column, so it is slowed to match.
_SPARSE_INTERCEPT_RATE = 0.01
_LOWEST_ADAPTIVE_RATE = 1e-6


class Task(NamedTuple):
    X: Matrix
    target: Callable[[int], Array]  # of each output
    weight: Array | None
    n_outputs: int = 1
    strata: Array | None = None
    # An output's weights for learning, if they differ from those for validation.
    output_weight: Callable[[int], Array | None] | None = None


class _Outcome(NamedTuple):
    answer: Array
    step: float
    n_iter: int
    converged: bool
    blown_up: bool


class StochasticDescent(BaseEstimator):
    _rules: ClassVar[dict[str, params.Rule]] = RULES | {
        "verbose": params.integer(0),
        "epsilon": params.NON_NEGATIVE,
        "learning_rate": params.only("constant", "optimal", "invscaling", "adaptive"),
        "eta0": params.POSITIVE,
        "early_stopping": params.FLAG,
        "validation_fraction": params.number(0, 1, "()"),
        "warm_start": params.FLAG,
        "average": params.FLAG | params.integer(0),
    }
    loss: str
    alpha: float
    fit_intercept: bool
    max_iter: int
    tol: float | None
    shuffle: bool
    epsilon: float
    random_state: Any
    learning_rate: str
    eta0: float
    power_t: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    warm_start: bool
    average: bool | int
    coef_: Array
    intercept_: Array

    def _validation_loss(self, y: Array, scores: Array, weight: Array | None) -> float:
        raise NotImplementedError

    def _fit(self, task: Task, coef_init: Any, intercept_init: Any) -> None:
        if self.warm_start and hasattr(self, "coef_"):
            coef_init = self.coef_ if coef_init is None else coef_init
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        points = _as_points(task, coef_init, intercept_init)
        if self._run(task, points, points, 1.0, self.max_iter) or self.tol is None:
            self._warn_if_too_slow(task)
        else:
            self._warn(f"did not converge in max_iter={self.max_iter} epochs. Raise max_iter.")

    def _partial_fit(self, task: Task) -> None:
        if self.early_stopping:
            raise ValueError("early_stopping should be False with partial_fit.")
        means = _as_points(task, getattr(self, "coef_", None), getattr(self, "intercept_", None))
        latest = getattr(self, "_latest", None)
        points = means if latest is None else _as_points(task, latest[:, :-1], latest[:, -1])
        self._run(task, points, means, float(getattr(self, "t_", 1.0)), 1)

    def _run(self, task: Task, points: Array, means: Array, step: float, max_iter: int) -> bool:
        rows, rule = FlatRows.of(task.X), self._rule(task.X)
        seed = draw_seed(self.random_state)
        split = self._split(task, seed)

        def learn(output: int) -> _Outcome:
            descent = RowDescent(rule, points[output], means[output], step)
            with np.errstate(over="ignore", invalid="ignore"):
                return self._descend(descent, task, output, rows, split, seed, max_iter)

        with serial_blas:
            outcomes = parallel_map(learn, range(task.n_outputs))
        with np.errstate(over="ignore"):
            answers = np.array([outcome.answer for outcome in outcomes], task.X.dtype)
        if not np.isfinite(answers).all():
            refuse_non_finite(task.X, answers)
            raise InputError(f"{type(self).__name__} {self._divergence(task)}")
        if any(outcome.blown_up for outcome in outcomes):
            self._warn(self._divergence(task))
        self.coef_, self.intercept_ = answers[:, :-1].copy(), answers[:, -1].copy()
        self._latest = points if self.average else None
        self.n_iter_ = max(outcome.n_iter for outcome in outcomes)
        self.t_ = max(outcome.step for outcome in outcomes)
        return all(outcome.converged for outcome in outcomes)

    def _descend(
        self,
        descent: RowDescent,
        task: Task,
        output: int,
        rows: FlatRows,
        split: tuple[Array, Array] | None,
        seed: int,
        max_iter: int,
    ) -> _Outcome:
        y, losses = task.target(output), []
        weight = task.output_weight(output) if task.output_weight else task.weight
        order = np.arange(len(y)) if split is None else split[0].copy()
        held = None if split is None else (task.X[split[1]], split[1])

        def epoch(schedule: Schedule) -> Epoch:
            loss = descent.epoch(rows, y, weight, order, schedule, seed if self.shuffle else None)
            losses.append(loss)
            refuse_non_finite(task.X, loss)
            if held is None:
                return Epoch(loss)
            scores = held[0] @ descent.point[:-1] + descent.point[-1]
            refuse_non_finite(held[0], scores)
            return Epoch(self._validation_loss(y[held[1]], scores, take(task.weight, held[1])))

        curve, converged = descend(epoch, self._schedule(), self._plateau(), max_iter)
        blown_up = not losses[-1] <= BLOWN_UP * (1 + max(y.max(), -y.min()) ** 2)
        return _Outcome(descent.answer, descent.step, len(curve), converged, blown_up)

    def _rule(self, X: Matrix) -> Rule:
        intercept_rate = 1.0 if isinstance(X, np.ndarray) else _SPARSE_INTERCEPT_RATE
        return Rule(
            ROW_LOSSES[self.loss],
            float(self.epsilon),
            *penalty_of(self)[:2],
            intercept_rate if self.fit_intercept else 0.0,
            float(self.average) or math.inf,
        )

    def _schedule(self) -> Schedule:
        if self.learning_rate != "optimal":
            power = self.power_t if self.learning_rate == "invscaling" else 0
            return Schedule(float(self.eta0), float(power))
        if self.alpha == 0:
            raise ValueError("alpha must be > 0, since learning_rate='optimal' divides by it.")
        # Bottou's choice: the first rate is alpha ** -1/4, the expected size of a slope.
        return Schedule(1 / float(self.alpha), 1.0, float(self.alpha) ** -0.75 - 1)

    def _plateau(self) -> Plateau | None:
        lowest = _LOWEST_ADAPTIVE_RATE if self.learning_rate == "adaptive" else math.inf
        return None if self.tol is None else Plateau(self.tol, self.n_iter_no_change, lowest)

    def _split(self, task: Task, seed: int) -> tuple[Array, Array] | None:
        if not self.early_stopping:
            return None
        rng = np.random.default_rng(seed)
        kept, held = hold_out(task.X.shape[0], self.validation_fraction, rng, task.strata)
        if not len(kept) or not len(held) or not (task.weight is None or task.weight[held].any()):
            raise ValueError(
                f"validation_fraction={self.validation_fraction} leaves no rows to learn from, or "
                "none with weight to validate on. Change it, or set early_stopping=False."
            )
        return kept, held

    def _safe_rate(self, task: Task) -> float:
        """A rate at which no step overshoots its own row, for a loss whose curvature is up to 2."""
        ones = np.ones(task.X.shape[1])
        lengths = 1 + FlatRows.of(task.X).squared_lengths(task.X.shape, ones, 0 * ones)
        return round_down(0.5 / (lengths if task.weight is None else lengths * task.weight).max())

    def _divergence(self, task: Task) -> str:
        return (
            "diverged: the learning rate is too large for these columns. Scale them with "
            f"StandardScaler, or use learning_rate='adaptive' and eta0={self._safe_rate(task):g}."
        )

    def _warn_if_too_slow(self, task: Task) -> None:
        reach = self.eta0 * self.t_
        if self.learning_rate != "optimal" and reach < 0.1 and reach < self._safe_rate(task):
            self._warn(
                f"did not converge: eta0={self.eta0:g} is too small to move the model. "
                f"Try eta0={self._safe_rate(task):g}."
            )

    def _warn(self, message: str) -> None:
        warn(f"{type(self).__name__} {message}", ConvergenceWarning)


def _as_points(task: Task, coef: Any, intercept: Any) -> Array:
    """A row for each output: its slopes and its intercept, which are 0 if not given."""
    points = np.zeros((task.n_outputs, task.X.shape[1] + 1))
    for name, given, place in (
        ("coef_init", coef, points[:, :-1]),
        ("intercept_init", intercept, points[:, -1]),
    ):
        if given is not None:
            values = np.asarray(given, np.float64)
            if values.squeeze().shape != place.squeeze().shape or not np.isfinite(values).all():
                raise ValueError(
                    f"Provided {name} does not match the data: it must be finite and of shape "
                    f"{place.shape}, and has shape {values.shape}."
                )
            place[:] = values.reshape(place.shape)
    return points
