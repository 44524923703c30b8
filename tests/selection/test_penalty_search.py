import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import GroupKFold

from tenfold import LassoCV, LogisticRegressionCV, Ridge, RidgeCV

ALPHAS = [0.03, 1.0, 30.0]


def table(rng, n, d, *n_targets):
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) + 2
    return X, X[:, :4] @ rng.normal(size=(4, *n_targets)) + rng.normal(size=(n, *n_targets))


@pytest.mark.parametrize("units", [0, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(25, 5), (12, 30)])
def test_leave_one_out_equals_refitting_without_each_row(shape, fit_intercept, units, rng):
    X, y = table(rng, *shape)
    X *= np.logspace(-units, units, shape[1])
    weight, rows = rng.integers(0, 4, len(y)).astype(float), np.arange(len(y))
    model = RidgeCV(ALPHAS, fit_intercept=fit_intercept, scoring="r2", store_cv_results=True)
    for row, predictions in enumerate(model.fit(X, y, weight).cv_results_):
        rest = X[rows != row], y[rows != row], weight[rows != row]
        fits = [Ridge(alpha, fit_intercept=fit_intercept).fit(*rest) for alpha in ALPHAS]
        np.testing.assert_allclose(predictions, [f.predict(X[[row]])[0] for f in fits], rtol=1e-4)


@pytest.mark.parametrize("shape", [(80, 6), (20, 50), (80, 6, 3)])
@pytest.mark.parametrize(
    "params",
    [
        {"store_cv_results": True},
        {"alpha_per_target": True},
        {"scoring": "neg_mean_absolute_error"},
        {"scoring": "explained_variance"},
        {"cv": 4},
    ],
)
def test_ridge_agrees_with_scikit_learn(shape, params, rng):
    X, y = table(rng, *shape)
    weight = rng.random(len(y))
    ours = RidgeCV(ALPHAS, **params).fit(X, y, weight)
    theirs = linear_model.RidgeCV(ALPHAS, **params).fit(X, y, weight)
    for name in ("alpha_", "best_score_", "coef_", "intercept_", "cv_results_"):
        if hasattr(theirs, name):
            np.testing.assert_allclose(
                getattr(ours, name), getattr(theirs, name), 1e-6, strict=True
            )


@pytest.mark.parametrize("shape", [(3000, 100), (100, 3000)])
def test_ridge_is_the_same_on_sparse_rows(shape, rng):
    X, y = table(rng, *shape)
    X, weight = X * (rng.random(shape) < 0.1), rng.random(len(y))
    dense, stored = (RidgeCV().fit(data, y, weight) for data in (X, sparse.csr_array(X)))
    assert stored.best_score_ == pytest.approx(dense.best_score_)
    np.testing.assert_allclose(stored.coef_, dense.coef_, atol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(120, 8), (60, 600)])
def test_lasso_agrees_with_scikit_learn(shape, container, rng):
    X, y = table(rng, *shape)
    weight, params = rng.random(len(y)), {"alphas": 8, "eps": 0.05, "tol": 1e-9, "max_iter": 50_000}
    ours = LassoCV(**params).fit(container(X), y, weight)
    theirs = linear_model.LassoCV(**params).fit(X, y, weight)
    for name in ("alphas_", "alpha_", "mse_path_", "coef_", "intercept_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5)


def test_groups_reach_the_splitter(rng):
    (X, y), groups = table(rng, 60, 5), np.arange(60) % 6
    splits = list(GroupKFold(3).split(X, y, groups))
    np.testing.assert_array_equal(
        LassoCV(cv=GroupKFold(3)).fit(X, y, groups=groups).mse_path_,
        LassoCV(cv=splits).fit(X, y).mse_path_,
    )


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"refit": False, "class_weight": "balanced"},
        {"l1_ratios": [0.3, 1], "solver": "saga"},
        {"l1_ratios": [0], "use_legacy_attributes": False, "fit_intercept": False},
    ],
)
def test_logistic_agrees_with_scikit_learn(n_classes, params, rng):
    X, scores = table(rng, 120, 4, n_classes)
    X, y = X - 2, (scores - scores.mean(axis=0)).argmax(axis=1)
    params = params | {"Cs": [1, 0.1, 3], "cv": 3, "scoring": "neg_log_loss", "tol": 1e-8}
    ours = LogisticRegressionCV(**params).fit(X, y)
    theirs = linear_model.LogisticRegressionCV(max_iter=20_000, **params).fit(X, y)
    np.testing.assert_allclose(ours.C_, theirs.C_, strict=True)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-4)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    mine, expected = ((m.scores_, m.coefs_paths_) for m in (ours, theirs))
    if isinstance(ours.scores_, dict):
        assert list(ours.scores_) == list(theirs.scores_)
        mine, expected = ([by_class[1] for by_class in pair] for pair in (mine, expected))
    np.testing.assert_allclose(mine[0], expected[0], atol=1e-3)
    assert mine[1].shape == expected[1].shape


@pytest.mark.parametrize("cls", [RidgeCV, LassoCV, LogisticRegressionCV])
def test_folds_may_be_masks(cls, rng):
    X, y = table(rng, 60, 5)
    y, held = (y > np.median(y)).astype(int), np.arange(60) % 3 == 0
    by_mask = cls(cv=[(~held, held)]).fit(X, y)
    by_number = cls(cv=[(np.flatnonzero(~held), np.flatnonzero(held))]).fit(X, y)
    np.testing.assert_array_equal(by_mask.coef_, by_number.coef_)
