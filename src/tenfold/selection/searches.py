"""GridSearchCV and RandomizedSearchCV."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from tenfold.core import params as rules
from tenfold.selection.branches import Candidate
from tenfold.selection.search_base import BaseSearch

_SPACE = rules.instance((Mapping, list, tuple), "a dict, or a list of dicts")


class GridSearchCV(BaseSearch):
    """Score every combination of parameters by cross-validation, and refit the best.

    Candidates share work. A pipeline's first steps are fitted once in each fold for all that agree
    on them, and a learner's path serves all values of its parameter. The scores are those of
    fitting each candidate alone, to the solver's tolerance. An estimator without a `random_state`
    gets one seed for each fold, from NumPy's global generator, and the same for all candidates.

    Parameters
    ----------
    estimator : any estimator or Pipeline
    param_grid : dict of name to values, or a list of them
    scoring, cv, n_jobs, error_score, return_train_score
        As in `cross_validate`.
    refit : bool, str or callable, default=True
        With several scorers, the name of the one that decides. A callable takes `cv_results_` and
        returns the best candidate's index.
    verbose : int, default=0
    pre_dispatch
        A hint, with no effect.

    Attributes
    ----------
    cv_results_ : dict of columns, with a row for each candidate
        The time of shared work is divided among the candidates that share it.
    best_estimator_, best_params_, best_score_, best_index_
    scorer_, multimetric_, n_splits_, refit_time_
    """

    _rules: ClassVar = BaseSearch._rules | {"param_grid": _SPACE}

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.refit = refit
        self.cv = cv
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.error_score = error_score
        self.return_train_score = return_train_score

    def _candidates(self) -> Iterable[Candidate]:
        return ParameterGrid(self.param_grid)


class RandomizedSearchCV(BaseSearch):
    """`GridSearchCV` over `n_iter` candidates that are drawn at random.

    `param_distributions` gives each parameter a list, or a distribution with an `rvs` method. If
    all are lists, no candidate is drawn twice.
    """

    _rules: ClassVar = BaseSearch._rules | {
        "param_distributions": _SPACE,
        "n_iter": rules.integer(1),
        "random_state": rules.SEED,
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.estimator = estimator
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.refit = refit
        self.cv = cv
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.random_state = random_state
        self.error_score = error_score
        self.return_train_score = return_train_score

    def _candidates(self) -> Iterable[Candidate]:
        space = self.param_distributions
        return ParameterSampler(space, self.n_iter, random_state=self.random_state)
