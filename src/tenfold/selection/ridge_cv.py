"""RidgeCV."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.shards import take
from tenfold.learners.linear.least_squares import LeastSquares
from tenfold.learners.linear.regression import PENALTIES, Ridge, SquaredErrorRegressor
from tenfold.native.blas import serial_blas
from tenfold.selection.folds import Fold, map_linear_folds, take_rows
from tenfold.selection.penalty_search import folds_of, weighted_score
from tenfold.selection.scorers import ONE_SCORING, scorers_for


class RidgeCV(MultiOutputMixin, SquaredErrorRegressor):
    """`Ridge`, with the alpha that scores best in cross-validation.

    By default each row is left out in turn, in closed form: its error is its residual in the fit
    on all rows, divided by 1 - h, where h is its diagonal entry of X(XᵀX + αI)⁻¹Xᵀ.

    Parameters
    ----------
    alphas : list of floats, default=(0.1, 1.0, 10.0)
    fit_intercept : bool, default=True
    scoring : str, callable or None, default=None
        None is minus the mean squared error for leave-one-out, and R² for other folds.
    cv : int, splitter, list of splits or None, default=None
        None is leave-one-out.
    store_cv_results : bool, default=False
        Whether to keep `cv_results_`. Only for leave-one-out.
    alpha_per_target : bool, default=False
        Whether each target chooses its own penalty. Only for leave-one-out.
    gcv_mode
        A hint; the method follows from the shape of X.

    Attributes
    ----------
    alpha_, best_score_ : a number, or one for each target
    coef_, intercept_ : those of the fit on all rows
    cv_results_ : array of shape (n_rows, n_alphas) or (n_rows, n_targets, n_alphas)
        The weighted squared errors or, with `scoring`, the predictions.
    """

    _rules: ClassVar = {
        "alphas": params.NON_NEGATIVE | PENALTIES,
        "fit_intercept": params.FLAG,
        "scoring": ONE_SCORING,
        "cv": params.CV,
        "gcv_mode": params.one_of(None, "auto", "svd", "eigen"),
        "store_cv_results": params.FLAG,
        "alpha_per_target": params.FLAG,
    }

    def __init__(
        self,
        alphas: ArrayLike = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from X, dense or sparse, and y of one or more columns. `groups` is for `cv`."""
        matrix, Y, weight, flat = self._check(X, y, sample_weight)
        problem = LeastSquares(matrix, Y, weight, self.fit_intercept, tol=1e-8)
        alphas = np.ravel(self.alphas).astype(np.float64)
        with serial_blas:
            if self.cv is None:
                scores = self._leave_one_out(problem, alphas, flat)
            else:
                scores = self._cross_validate(problem, alphas, groups)[None]
            best = np.where(np.isnan(scores), -np.inf, scores).argmax(axis=1)
            chosen, best_scores = alphas[best], scores[np.arange(len(best)), best]
            self._keep(*problem.solve_each(chosen)[:2], matrix.dtype, flat)
        self.alpha_ = chosen if len(best) > 1 else float(chosen[0])
        self.best_score_ = best_scores if len(best) > 1 else float(best_scores[0])
        if Y.shape[1] == 1:
            self.coef_ = self.coef_.ravel()
        return self

    def _leave_one_out(self, problem: LeastSquares, alphas: Array, flat: bool) -> Array:
        """The scores of each penalty: one row of them, or one for each target."""
        if not alphas.all():
            raise ValueError("Leave-one-out needs alphas above 0. Drop the 0, or give folds as cv.")
        if len(problem.Y) < 2:
            raise ValueError("Leave-one-out needs at least 2 rows; got n_samples=1.")
        Y, each_block = problem.Y, problem.spectrum.leave_one_out
        if self.scoring is not None:
            results = Y[:, :, None] - np.concatenate(each_block(alphas, lambda errors, _: errors))
            targets = range(Y.shape[1]) if self.alpha_per_target or flat else [slice(None)]
            scores = np.array(
                [self._score(results[:, t], Y[:, t], problem.weight) for t in targets]
            )
        else:
            if self.store_cv_results:
                results = np.concatenate(each_block(alphas, _weighted_squares))
            else:
                results = np.array(each_block(alphas, lambda *b: _weighted_squares(*b).sum(axis=0)))
            scores = -results.sum(axis=0) / len(Y)
            scores = scores if self.alpha_per_target else scores.mean(axis=0, keepdims=True)
        if self.store_cv_results:
            self.cv_results_ = results[:, 0] if flat else results
        return scores

    def _score(self, predictions: Array, y: Array, weight: Array | None) -> list[float]:
        scorer, each = scorers_for(self.scoring)["score"], np.moveaxis(predictions, -1, 0)
        return [weighted_score(scorer, _Echo(), predicted, y, weight) for predicted in each]

    def _cross_validate(self, problem: LeastSquares, alphas: Array, groups: Any) -> Array:
        if self.store_cv_results or self.alpha_per_target:
            raise ValueError("store_cv_results and alpha_per_target need cv=None.")
        X, y = problem.X, problem.Y[:, 0] if problem.Y.shape[1] == 1 else problem.Y
        scorer, ridge = scorers_for(self.scoring)["score"], Ridge(fit_intercept=self.fit_intercept)

        def scores(fold: Fold) -> list[float]:
            train, test = (
                (take_rows(X, rows), y[rows], take(problem.weight, rows)) for rows in fold
            )
            models = ridge.fit_path(*train, alphas.tolist())
            return [weighted_score(scorer, model, *test) for model in models]

        return np.mean(map_linear_folds(scores, folds_of(self.cv, X, y, groups), X), axis=0)


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made."""

    def predict(self, predictions: Array) -> Array:
        return predictions


def _weighted_squares(errors: Array, weight: Array | None) -> Array:
    return errors**2 if weight is None else errors**2 * weight[:, None, None]
