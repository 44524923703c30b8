"""What searches share: scoring the candidates, choosing one, and acting as it."""

import copy
import sys
from collections.abc import Callable, Iterable
from numbers import Integral
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from tenfold.core import params as rules
from tenfold.core.checks import check_fitted, refuse_dask
from tenfold.core.wording import counted, listing
from tenfold.native.threads import thread_limit
from tenfold.selection.branches import Candidate
from tenfold.selection.engine import ERROR_SCORE, ESTIMATOR, Validation, tabulate
from tenfold.selection.scorers import ONE_SCORING, SCORING, scorers_for
from tenfold.selection.search_results import metric_names, summarise


def _of_best(name: str) -> Callable[..., Any]:
    """A method that calls the refitted estimator's, and exists only if that does."""

    def is_available(search: "BaseSearch") -> bool:
        search._require_refit(name)
        return hasattr(getattr(search, "best_estimator_", search.estimator), name)

    def method(self: "BaseSearch", X: Any) -> Any:
        return getattr(self._best(name), name)(X)

    method.__name__, method.__doc__ = name, f"`{name}` of the best estimator."
    return available_if(is_available)(method)


def _attribute_of_best(name: str) -> property:
    return property(lambda self: getattr(self._best(name), name), doc="The best estimator's.")


class BaseSearch(MetaEstimatorMixin, BaseEstimator):
    _rules: ClassVar[dict[str, rules.Rule]] = {
        "estimator": ESTIMATOR,
        "scoring": SCORING,
        "n_jobs": rules.N_JOBS,
        "refit": rules.FLAG
        | rules.Rule(lambda x: isinstance(x, str) or callable(x), "a scorer's name or a callable"),
        "cv": rules.CV,
        "verbose": rules.integer(0),
        "pre_dispatch": rules.NONE | rules.instance((Integral, str), "an integer or a string"),
        "error_score": ERROR_SCORE,
        "return_train_score": rules.FLAG,
    }
    estimator: Any
    scoring: Any
    n_jobs: int | None
    refit: Any
    cv: Any
    verbose: int
    error_score: float | str
    return_train_score: bool

    def _candidates(self) -> Iterable[Candidate]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every fold, then fit the best on all rows.

        `groups` goes to the splitter, and the other `params` to the estimator's `fit`, split with
        the rows where they have an entry for each. `sample_weight` also weighs the scores.
        """
        rules.check_params(self, self._rules)
        if not ONE_SCORING.allows(self.scoring):
            self._check_refit(list(self.scoring))
        candidates, groups = list(self._candidates()), params.pop("groups", None)
        if not candidates:
            raise ValueError("There are no candidates to search.")
        refuse_dask(self, X)
        validation = Validation(self.estimator, X, y, groups, self.cv, params, self.n_jobs)
        self.n_splits_ = len(validation.folds)
        if self.verbose:
            sizes = counted(len(candidates), "candidate"), counted(self.n_splits_, "fold")
            print("Scoring {} on {}".format(*sizes), file=sys.stderr)
        outcomes = validation.score(
            candidates,
            self.scoring,
            self.error_score,
            train=self.return_train_score,
            weigh_scores=True,
        )
        table = tabulate(outcomes, self.error_score)
        self.cv_results_ = summarise(candidates, table)
        self.multimetric_ = not ONE_SCORING.allows(self.scoring) or metric_names(table) != ["score"]
        if self.multimetric_:
            self._check_refit(metric_names(table))
        if self.refit or not self.multimetric_:
            self._choose(candidates)
        if self.refit:
            self._refit(validation)
        return self

    def _check_refit(self, names: list[str]) -> None:
        if self.refit and not callable(self.refit) and self.refit not in names:
            raise ValueError(
                f"With several scorers, refit must name one of {listing(names)}, or be a callable "
                f"or False; got {self.refit!r}."
            )

    def _choose(self, candidates: list[Candidate]) -> None:
        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
            if not isinstance(self.best_index_, int | np.integer):
                raise TypeError(f"refit must return an integer; got {self.best_index_!r}.")
            if not 0 <= self.best_index_ < len(candidates):
                raise IndexError(f"refit returned {self.best_index_}, which is out of range.")
        else:
            metric = self.refit if self.multimetric_ else "score"
            self.best_index_ = self.cv_results_[f"rank_test_{metric}"].argmin()
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = candidates[self.best_index_]

    def _refit(self, validation: Validation) -> None:
        data, start = validation.data, perf_counter()
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        with thread_limit(self.n_jobs):
            best.fit(data.X, data.y, **data.params)
        self.best_estimator_, self.refit_time_ = best, perf_counter() - start

    def _require_refit(self, name: str) -> None:
        if not self.refit:
            raise AttributeError(
                f"{name} needs the best estimator, but refit=False. Fit one with `best_params_`."
            )

    def _best(self, name: str) -> Any:
        self._require_refit(name)
        check_fitted(self, "best_estimator_")
        return self.best_estimator_

    @property
    def scorer_(self) -> Any:
        """The scorer, or a dict of several."""
        check_fitted(self, "cv_results_")
        scorers = scorers_for(self.scoring)
        return scorers["score"] if ONE_SCORING.allows(self.scoring) else scorers

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """The best estimator's score, by the scorer that chose it."""
        best, scorer = self._best("score"), self.scorer_
        if self.multimetric_ and not isinstance(self.refit, str):
            raise ValueError("With several scorers, score needs refit to name one of them.")
        score = (scorer[self.refit] if isinstance(scorer, dict) else scorer)(best, X, y, **params)
        return score[self.refit] if isinstance(score, dict) else score

    predict = _of_best("predict")
    predict_proba = _of_best("predict_proba")
    predict_log_proba = _of_best("predict_log_proba")
    decision_function = _of_best("decision_function")
    score_samples = _of_best("score_samples")
    transform = _of_best("transform")
    inverse_transform = _of_best("inverse_transform")
    classes_ = _attribute_of_best("classes_")
    n_features_in_ = _attribute_of_best("n_features_in_")
    feature_names_in_ = _attribute_of_best("feature_names_in_")

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), copy.deepcopy(get_tags(self.estimator))
        tags.estimator_type, tags.input_tags = inner.estimator_type, inner.input_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        tags.target_tags, tags.transformer_tags = inner.target_tags, inner.transformer_tags
        return tags
