"""LogisticRegressionCV."""

import itertools
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array, read_only
from tenfold.core.checks import check_weights
from tenfold.core.shards import take
from tenfold.learners.linear.logistic import LogisticModel, LogisticRegression
from tenfold.learners.linear.penalised import PenalisedLoss
from tenfold.native.blas import serial_blas
from tenfold.native.threads import thread_limit
from tenfold.selection.folds import Fold, map_linear_folds, take_rows
from tenfold.selection.penalty_search import folds_of, weighted_score
from tenfold.selection.scorers import ONE_SCORING, Scorer, scorers_for


class _Trial(NamedTuple):
    terms: Array  # the coefficients, and the intercept as the last column
    score: float
    n_iter: int
    converged: bool


class LogisticRegressionCV(LogisticModel):
    """`LogisticRegression`, with the C and the L1 ratio that score best in cross-validation.

    Parameters
    ----------
    Cs : int or list of floats, default=10
        The values to try, or how many to take from 1e-4 to 1e4.
    l1_ratios : list of floats from 0 to 1, default=(0,)
    cv : int, splitter, list of splits or None, default=None
        None is five stratified folds.
    scoring : str or callable, default="accuracy"
    refit : bool, default=True
        Whether to fit on all rows at the end. If not, the folds' best models are averaged.
    use_legacy_attributes : bool, default=True
        Whether to repeat the results for each class, with the axes in scikit-learn's older order.

    The others are as for `LogisticRegression`.

    Attributes
    ----------
    classes_, coef_, intercept_ : as for `LogisticRegression`
    Cs_, l1_ratios_ : the values that were tried
    C_, l1_ratio_ : the chosen ones
    scores_, n_iter_ : arrays of shape (n_folds, n_l1_ratios, n_Cs)
    coefs_paths_ : the same, with two more axes for `coef_` and `intercept_` side by side
    """

    _rules: ClassVar = LogisticModel._rules | {
        "Cs": params.integer(1) | params.list_of(params.number(0, ends="(]")),
        "l1_ratios": params.one_of("warn", None) | params.list_of(params.number(0, 1, "[]")),
        "cv": params.CV,
        "scoring": ONE_SCORING,
        "refit": params.FLAG,
        "use_legacy_attributes": params.FLAG | params.one_of("warn"),
    }

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = "warn",
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = "warn",
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: dict | str | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool | str = "warn",
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from X, dense or sparse, and the labels y. `groups` is for the splitter."""
        params.check_params(self, self._rules)
        count = isinstance(self.Cs, Integral)
        self.Cs_ = np.logspace(-4, 4, self.Cs) if count else np.array(self.Cs, np.float64)
        ratios = self.l1_ratios if np.ndim(self.l1_ratios) else [None]
        self.l1_ratios_ = np.array(list(dict.fromkeys(map(self._l1_share, ratios))))
        with thread_limit(self.n_jobs), serial_blas:
            whole = self._pose(X, y, sample_weight)
            weight = check_weights(sample_weight, len(whole.y))
            folds = folds_of(self.cv, whole.X, self._labels(whole.y), groups, classifier=True)
            paths = map_linear_folds(lambda fold: self._walk(whole, weight, fold), folds, whole.X)
            terms, scores, n_iter, converged = (
                np.array(field).reshape(len(folds), len(self.l1_ratios_), -1, *np.shape(field[0]))
                for field in zip(*itertools.chain(*paths), strict=True)
            )
            if not (self._choose(whole, terms, scores) and converged.all()):
                self._warn_of_no_convergence()
        terms = terms if self.fit_intercept else terms[..., :-1]
        self._keep_results(terms.astype(whole.X.dtype), scores, n_iter)
        return self

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The score that `scoring` names."""
        return weighted_score(self._scorer(), self, X, y, sample_weight)

    def _scorer(self) -> Scorer:
        return scorers_for("accuracy" if self.scoring in ("warn", None) else self.scoring)["score"]

    def _labels(self, codes: Array) -> Array:
        return self.classes_[codes.astype(np.intp)]

    def _walk(self, whole: PenalisedLoss, weight: Array | None, fold: Fold) -> list[_Trial]:
        """One fold's fit for each ratio and C. Each starts from that of the next smaller C."""
        (train, test), scorer = fold, self._scorer()
        X, fit_weight = take_rows(whole.X, train), take(whole.weight, train)
        X = read_only(X) if isinstance(X, np.ndarray) else X
        fit_weight = check_weights(fit_weight, X.shape[0])
        objective = PenalisedLoss(whole.loss, X, whole.y[train], fit_weight, self.fit_intercept)
        held = take_rows(whole.X, test), self._labels(whole.y[test]), take(weight, test)
        model, trials = LogisticRegression(), []
        model.classes_, model.n_features_in_ = self.classes_, self.n_features_in_
        for share in self.l1_ratios_:
            point, by_C = objective.start(), {}
            for C in np.unique(self.Cs_):
                point, n_iter, converged = self._minimise(objective, C, share, point)
                model._keep(objective, point)
                terms = np.column_stack(objective.from_point(point))
                by_C[C] = _Trial(terms, weighted_score(scorer, model, *held), n_iter, converged)
            trials += [by_C[C] for C in self.Cs_]
        return trials

    def _choose(self, whole: PenalisedLoss, terms: Array, scores: Array) -> bool:
        """Set the chosen values and the model. Returns whether that converged."""
        scores = np.where(np.isnan(scores), -np.inf, scores)
        judged = scores.sum(axis=0, keepdims=True) if self.refit else scores
        best = judged.reshape(len(judged), -1).argmax(axis=1)
        ratio, C = np.unravel_index(best, scores.shape[1:])
        self.C_: Any = float(self.Cs_[C].mean())
        self.l1_ratio_: Any = float(self.l1_ratios_[ratio].mean())
        mean = terms[np.arange(len(terms)), ratio, C].mean(axis=0)
        point, converged = whole.to_point(mean[:, :-1], mean[:, -1]), True
        if self.refit:
            point, _, converged = self._minimise(whole, self.C_, self.l1_ratio_, point)
        self._keep(whole, point)
        return converged

    def _keep_results(self, terms: Array, scores: Array, n_iter: Array) -> None:
        self.coefs_paths_: Any = terms
        self.scores_: Any = scores
        self.n_iter_ = n_iter
        if not self.use_legacy_attributes:
            return

        def reordered(results: Array) -> Array:
            has_ratios = np.ndim(self.l1_ratios) and self.penalty not in ("l1", "l2")
            return results.swapaxes(1, 2) if has_ratios else results[:, 0]

        labels = self.classes_.tolist()[-len(self.coef_) :]
        self.C_, self.l1_ratio_ = (np.full(len(labels), x) for x in (self.C_, self.l1_ratio_))
        self.coefs_paths_ = {label: reordered(terms[..., k, :]) for k, label in enumerate(labels)}
        self.scores_, self.n_iter_ = (
            dict.fromkeys(labels, reordered(scores)),
            reordered(n_iter)[None],
        )
