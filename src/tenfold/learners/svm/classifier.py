"""SVC."""

import itertools
import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.calibration import fit_sigmoid
from tenfold.core.checks import check_fitted, check_target, check_weights, draw_seed
from tenfold.core.folds import deal_folds
from tenfold.core.labels import class_factors, encode_classes
from tenfold.learners.base import Classifier
from tenfold.learners.linear.base import refuse_one_class
from tenfold.learners.svm.base import BaseSVM
from tenfold.learners.svm.dual import NotSeparableError, Problem, Solution
from tenfold.learners.svm.probabilities import couple, votes_of
from tenfold.learners.svm.training_rows import TrainingRows
from tenfold.native.blas import serial_blas
from tenfold.native.threads import parallel_map, thread_count, thread_limit

_USUAL_SIGMOID = 3.0, 0.0
_FEWEST_CACHES = 8
_ROWS_PER_CLASS_FOR_THREADS = 150


class _Task(NamedTuple):
    rows: TrainingRows
    codes: Array
    weight: Array  # the rows' own, without their classes'
    folds: list[tuple[Array, Array]]  # as masks, for calibration
    n_caches: int  # how many pairs may hold a share of the cache at once
    kept: dict[tuple[int, int], TrainingRows]  # each pair's rows, while all their caches fit


class _Machine(NamedTuple):
    members: Array
    solution: Solution
    sigmoid: tuple[float, float] | None


def _has_probabilities(model: "SVC") -> bool:
    if not model._calibrates:
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@dataclass(eq=False, repr=False, kw_only=True)
class SVC(Classifier, BaseSVM):
    """The support vector machine: minimises ‖w‖² / 2 + C Σ weight max(1 - y (w·φ(x) + b), 0).

    It solves the Lagrangian dual: maximise Σ α - ½ ΣΣ αᵢ αⱼ yᵢ yⱼ k(xᵢ, xⱼ), with Σ α y = 0 and
    0 ≤ α ≤ C weight. More than two classes get a machine for each pair, and a vote.

    Parameters
    ----------
    C : float, default=1.0
        The price of slack. `np.inf` is the hard margin, an error if the classes overlap.
    kernel : "linear", "poly", "rbf", "sigmoid", "precomputed" or a function, default="rbf"
        x·z, (γ x·z + coef0)^degree, exp(-γ ‖x - z‖²) or tanh(γ x·z + coef0).
    degree : int, default=3
    gamma : "scale", "auto" or float, default="scale"
        "scale" is 1 / (n_features X.var()), and "auto" is 1 / n_features.
    coef0 : float, default=0.0
    probability : bool, default is False
        Whether to fit a sigmoid to each pair's cross-validated scores, for `predict_proba`.
    cv : int, splitter or list of (train, test), default=5
        The folds for that. A number gives shuffled folds, with the classes in proportion. None
        fits nothing, and takes 3 × the score as the log odds, for a caller that calibrates them.
    tol : float, default=1e-3
        By how much the optimality conditions may be broken.
    cache_size : float, default=200
        The most megabytes of kernel values to keep.
    class_weight : dict, "balanced" or None, default=None
    max_iter : int, default=-1
        The most pairwise steps for each machine, or -1 for no limit.
    decision_function_shape : "ovr" or "ovo", default="ovr"
    break_ties : bool, default=False
        Whether scores settle a tied vote, which otherwise goes to the first class.
    random_state : the seed of the folds
    shrinking, verbose
        Hints, with no effect.

    Attributes
    ----------
    support_, support_vectors_, n_support_ : the rows with α > 0, class by class
    dual_coef_ : array of shape (n_classes - 1, n_support), α y against each other class
    intercept_ : array of shape (n_pairs,)
    coef_ : array of shape (n_pairs, n_features), for the linear kernel
    slack_ : array of shape (n_rows,), or with more classes (n_classes - 1, n_rows)
        max(1 - y f(x), 0) for each training row; 0 for a row of weight 0.
    margin_ : float, or one for each pair: 1 / ‖w‖, from the boundary to either side of the street
    duality_gap_ : float, or one for each pair: a bound on the objective's distance from its minimum
    classes_, class_weight_, probA_, probB_, n_iter_, fit_status_, shape_fit_
    """

    C: float = 1.0
    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    probability: bool | str = "deprecated"
    tol: float = 1e-3
    cache_size: float = 200
    class_weight: dict | str | None = None
    verbose: bool | int = False
    max_iter: int = -1
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    random_state: Any = None
    cv: Any = 5

    _rules: ClassVar = BaseSVM._rules | {
        "C": params.number(0, ends="(]"),
        "probability": params.FLAG | params.one_of("deprecated"),
        "class_weight": params.CLASS_WEIGHT,
        "decision_function_shape": params.one_of("ovr", "ovo"),
        "break_ties": params.FLAG,
        "random_state": params.SEED,
        "cv": params.CV,
    }

    def decision_function(self, X: ArrayLike) -> Array:
        """The score of `classes_[1]`. With more classes, each pair's or each class's."""
        scores = self._scores(X)
        if len(self.classes_) == 2:
            return scores[:, 0]
        return scores if self.decision_function_shape == "ovo" else self._ranking(scores)

    def predict(self, X: ArrayLike) -> Array:
        """The class that wins most pairs."""
        scores, n_classes = self._scores(X), len(self.classes_)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if n_classes == 2:
            return self.classes_.take(scores[:, 0] >= 0)
        ranking = self._ranking(scores) if self.break_ties else votes_of(scores, n_classes)[0]
        return self.classes_.take(ranking.argmax(axis=1))

    @available_if(_has_probabilities)
    def predict_proba(self, X: ArrayLike) -> Array:
        """Calibrated probabilities. Near the boundary the likeliest may differ from `predict`."""
        check_fitted(self, "probA_")
        if not len(self.probA_):
            raise ValueError("This SVC was fitted without probability=True. Fit it again.")
        scores = self._scores(X) * self._sign
        return couple(-(self.probA_ * scores + self.probB_), len(self.classes_))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    @property
    def _calibrates(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    @property
    def _sign(self) -> int:
        """A machine scores its first class, but two classes are shown by the second's score."""
        return -1 if len(self.classes_) == 2 else 1

    def _ranking(self, scores: Array) -> Array:
        """The votes, with the scores squeezed in so that they can only break ties."""
        votes, sums = votes_of(scores, len(self.classes_))
        return votes + sums / (3 * (abs(sums) + 1))

    def _combine(self, parts: list[Array]) -> Array:
        if len(parts) == 1:
            return parts[0]
        pairs = itertools.combinations(range(len(parts)), 2)
        return np.array([parts[i][:, j - 1] + parts[j][:, i] for i, j in pairs]).T

    def _pose(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> _Task:
        rows = self._training_rows(X)
        n_rows = rows.X.shape[0]
        self.classes_, codes = encode_classes(check_target(self, y, n_rows, numeric=False))
        weight = check_weights(sample_weight, n_rows)
        weight = np.ones(n_rows) if weight is None else weight
        self.class_weight_ = class_factors(self.class_weight, self.classes_, codes, None)
        totals = np.bincount(codes, weight) * self.class_weight_
        refuse_one_class(self, self.classes_)
        if not totals.all():
            raise ValueError(
                f"Every row of the class {self.classes_.tolist()[totals.argmin()]!r} has a weight "
                "of 0. Leave those rows out, or give them weight."
            )
        folds = self._folds(rows.X, codes) if self._calibrates and self.cv is not None else []
        largest_pair = 8 * np.sort(np.bincount(codes))[-2:].sum() ** 2
        n_caches = max(int(rows.cache_bytes / largest_pair), _FEWEST_CACHES)
        return _Task(rows, codes, weight, folds, min(n_caches, math.comb(len(totals), 2)), {})

    def _folds(self, X: Any, codes: Array) -> list[tuple[Array, Array]]:
        if isinstance(self.cv, Integral):
            rng = np.random.default_rng(draw_seed(self.random_state))
            fold_of = deal_folds(len(codes), int(self.cv), rng, codes)
            return [(fold_of != fold, fold_of == fold) for fold in range(self.cv)]
        rows = np.arange(len(codes))
        folds = self.cv.split(X, codes) if hasattr(self.cv, "split") else self.cv
        return [(np.isin(rows, rows[train]), np.isin(rows, rows[test])) for train, test in folds]

    def _solve(self, task: _Task) -> Self:
        n_classes, n_rows = len(self.classes_), len(task.codes)
        pairs = list(itertools.combinations(range(n_classes), 2))
        worthwhile = task.n_caches if n_rows >= _ROWS_PER_CLASS_FOR_THREADS * n_classes else 1
        threads = min(thread_count(), worthwhile) if len(pairs) > 1 else None
        with serial_blas, thread_limit(threads):
            machines = parallel_map(lambda pair: self._train(task, *pair), pairs)
        coef, slack = np.zeros((2, n_classes - 1, n_rows))
        for (first, second), (members, solution, _) in zip(pairs, machines, strict=True):
            opponent = np.where(task.codes[members] == first, second - 1, first)
            coef[opponent, members], slack[opponent, members] = solution.coef, solution.slack
        support = np.flatnonzero(coef.any(axis=0))
        support = support[np.argsort(task.codes[support], kind="stable")]
        solutions = [machine.solution for machine in machines]
        self.dual_coef_ = self._sign * coef.take(support, axis=1)
        self.intercept_ = self._sign * np.array([solution.intercept for solution in solutions])
        self.slack_ = slack[0] if n_classes == 2 else slack
        self.n_support_ = np.bincount(task.codes[support], minlength=n_classes).astype(np.int32)
        self.n_iter_ = np.array([solution.n_steps for solution in solutions])
        sigmoids = [machine.sigmoid for machine in machines if machine.sigmoid]
        self.probA_, self.probB_ = -np.reshape(sigmoids, (-1, 2)).T.copy()
        self._keep(task.rows, support, solutions)
        return self

    def _train(self, task: _Task, first: int, second: int) -> _Machine:
        """The machine that scores the first class against the second."""
        weight = task.weight * self.class_weight_[task.codes]
        members = np.flatnonzero(((task.codes == first) | (task.codes == second)) & (weight > 0))
        is_first, bound = task.codes[members] == first, self.C * weight[members]
        rows = task.kept.get((first, second)) or task.rows.take(members, 1 / task.n_caches)
        if task.n_caches == math.comb(len(self.classes_), 2):
            task.kept[first, second] = rows

        def solve(bound: Array) -> Solution:
            low, high = np.where(is_first, 0, -bound), np.where(is_first, bound, 0)
            try:
                return rows.solve(Problem(np.where(is_first, 1.0, -1.0), low, high))
            except NotSeparableError as error:
                a, b = self.classes_[[first, second]].tolist()
                raise ValueError(
                    f"C=inf asks for a hard margin, but the classes {a!r} and {b!r} cannot be "
                    f"separated under this kernel, unless by a margin below {error.args[0]:.2g}, "
                    "too thin to compute. Use a finite C, or scale the columns."
                ) from None

        solution = solve(bound)
        if not self._calibrates:
            return _Machine(members, solution, None)
        if self.cv is None:
            return _Machine(members, solution, _USUAL_SIGMOID)
        # A row whose bound is 0 is held out, and is scored on the way.
        held_out = np.full(len(members), np.nan)
        for train, test in task.folds:
            if test[members].any() and len(set(is_first[train[members]])) == 2:
                scores = solve(np.where(train[members], bound, 0)).scores
                held_out[test[members]] = scores[test[members]]
        scored = ~np.isnan(held_out)
        if len(set(is_first[scored])) < 2:
            # A class has too few rows to hold any out.
            held_out, scored = solution.scores, np.ones(len(members), bool)
        own = task.weight[members[scored]]
        return _Machine(members, solution, fit_sigmoid(held_out[scored], is_first[scored], own))
