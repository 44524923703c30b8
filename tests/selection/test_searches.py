import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn import config_context
from sklearn import model_selection as theirs
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, max_error
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder
from sklearn.svm import SVC

import tenfold
from tenfold.selection import engine

ALPHAS = [10, 0.1, 300.0, 0.1, 0]


@pytest.fixture
def data(rng):
    X = rng.normal(size=(120, 5)) * [1, 2, 3, 1, 1]
    return X, X[:, 0] + np.sin(X[:, 1]) - X[:, 3] / 2 + rng.normal(size=120)


def assert_as_lone_fits(model, grid, X, y, fit=None, atol=1e-5, **options):
    """scikit-learn's search fits each candidate alone."""
    options = {"cv": 3, "return_train_score": True} | options
    got, expected = (
        library.GridSearchCV(model, grid, **options).fit(X, y, **fit or {})
        for library in (tenfold, theirs)
    )
    assert list(got.cv_results_) == list(expected.cv_results_)
    for key, column in expected.cv_results_.items():
        if key.startswith("param_"):
            assert got.cv_results_[key].tolist() == column.tolist()
        elif key.startswith(("split", "mean_te", "std_te")):
            np.testing.assert_allclose(got.cv_results_[key], column, atol=atol, err_msg=key)
    if options.get("refit", True):
        assert got.best_params_ == expected.best_params_
    return got, expected


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_a_weighted_ridge_grid(container, data, rng):
    X, y = container(data[0]), data[1]
    grid = {"alpha": ALPHAS, "fit_intercept": [True, False]}
    fit = {"sample_weight": rng.random(120), "groups": np.arange(120) % 7}
    got, expected = assert_as_lone_fits(tenfold.Ridge(), grid, X, y, fit, cv=theirs.GroupKFold(3))
    np.testing.assert_array_equal(
        *(each.cv_results_["rank_test_score"] for each in (got, expected))
    )
    np.testing.assert_array_equal(got.predict(X), expected.predict(X))
    assert got.score(X, y) == expected.score(X, y)


def test_steps_are_replaced_skipped_and_given_parameters(data, rng):
    model = Pipeline([("scale", tenfold.StandardScaler()), ("reduce", PCA()), ("last", Ridge())])
    grid = [
        {"scale": ["passthrough", tenfold.MinMaxScaler()], "reduce__n_components": [2, 4]},
        {"reduce": [None], "last": [tenfold.Ridge(), Ridge()], "last__alpha": ALPHAS},
    ]
    fit = {"last__sample_weight": rng.random(120)}
    scoring = {"r2": "r2", "worst": make_scorer(max_error, greater_is_better=False)}
    assert_as_lone_fits(model, grid, *data, fit, scoring=scoring, refit="worst")


class Counted(TransformerMixin, BaseEstimator):
    fits = 0

    def __init__(self, power=1):
        self.power = power

    def fit(self, X, y=None):
        Counted.fits += 1
        self.fitted_ = True
        return self

    def transform(self, X):
        return X**self.power


def test_a_shared_step_and_a_path_run_once_in_each_fold(data, monkeypatch):
    posed, pose = [], tenfold.Ridge._pose
    monkeypatch.setattr(tenfold.Ridge, "_pose", lambda *a: posed.append(1) or pose(*a))
    monkeypatch.setattr(Counted, "fits", 0)
    grid = {"counted__power": [1, 2], "ridge__alpha": ALPHAS}
    model = make_pipeline(Counted(), tenfold.Ridge())
    tenfold.GridSearchCV(model, grid, refit=False, n_jobs=1).fit(*data)
    assert Counted.fits == len(posed) == 2 * 5


def double_in_place(X):
    X *= 2
    return X


def test_a_step_that_overwrites_its_input_does_not_reach_other_candidates(data):
    model = make_pipeline(tenfold.StandardScaler(), FunctionTransformer(double_in_place), Ridge(50))
    grid = {"functiontransformer__validate": [True, False], "ridge__copy_X": [False, True]}
    got = tenfold.GridSearchCV(model, grid, return_train_score=True).fit(*data).cv_results_
    alone = theirs.cross_validate(model, *data, return_train_score=True)
    for side in ("train", "test"):
        np.testing.assert_allclose(got[f"mean_{side}_score"], alone[f"{side}_score"].mean())


def test_a_users_scorer_gets_rows_that_no_other_has_overwritten(data):
    model = make_pipeline(FunctionTransformer(double_in_place), tenfold.Ridge())
    options = {"scoring": lambda model, X, y: model.score(X, y), "return_train_score": False}
    assert_as_lone_fits(model, {"ridge__alpha": ALPHAS}, *data, refit=False, **options)


@pytest.mark.filterwarnings("ignore")
def test_training_scores_see_what_transform_gives(data):
    model = make_pipeline(TargetEncoder(cv=theirs.KFold(3)), tenfold.Ridge())
    assert_as_lone_fits(model, {"ridge__alpha": [1, 9]}, data[0].round(), data[1])


def test_a_users_scorer_sees_the_whole_pipeline_and_the_raw_rows(data):
    def scorer(model, X, y):
        return {"fit": model.score(X, y) + X["a"].mean(), "size": -abs(model[-1].coef_).sum()}

    X, model = pd.DataFrame(data[0], columns=[*"abcde"]), make_pipeline(PCA(3), tenfold.Ridge())
    grid = {"ridge__alpha": ALPHAS}
    got, expected = assert_as_lone_fits(model, grid, X, data[1], scoring=scorer, refit="size")
    assert got.score(X, data[1]) == expected.score(X, data[1])


@pytest.mark.filterwarnings("ignore")
def test_a_warm_start_is_not_used_where_the_stopping_point_matters(data):
    grid = {"C": [0.01, 1, 100], "max_iter": [1, 100], "tol": [1e-4, 0.5]}
    X, y = data[0], data[1] > 0
    assert_as_lone_fits(
        tenfold.LogisticRegression(), grid, X, y, scoring="neg_log_loss", refit=False
    )


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_boosting_rounds_with_and_without_early_stopping(n_classes, data):
    X, y = data
    grid = {"max_iter": [25, 2, 8], "early_stopping": [True, "auto"]}
    settings = {"random_state": 0, "n_iter_no_change": 1, "subsample": 0.8, "min_samples_leaf": 5}
    model, scoring = tenfold.HistGradientBoostingRegressor(**settings), None
    if n_classes:
        model = tenfold.HistGradientBoostingClassifier(**settings)
        y = np.digitize(y, [-1, 1][: n_classes - 1])
        scoring = ["accuracy", "neg_log_loss", "balanced_accuracy", "average_precision"]
    assert_as_lone_fits(model, grid, X, y, scoring=scoring, refit=False)


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet", "LinearSVC", "SVC", "SVR"])
def test_a_warm_path_agrees_to_the_solvers_tolerance(name, data):
    model, (X, y) = getattr(tenfold, name)(), data
    y, scoring = (y > 0, "roc_auc") if name.endswith("C") else (y, None)
    grid = {model.path_parameter: [1, 0.01, 0.1, 10]}
    assert_as_lone_fits(model, grid, X, y, scoring=scoring, refit=False, atol=3e-3)


class Shifted(tenfold.Ridge):
    def fit(self, X, y):
        return super().fit(X, y + 1)


def test_a_subclass_is_fitted_by_its_own_method(data):
    assert_as_lone_fits(Shifted(), {"alpha": ALPHAS}, *data)


def test_unseeded_models_follow_the_global_seed_at_any_thread_count(data, monkeypatch):
    monkeypatch.setattr(engine, "draw_seed", lambda _: 7)
    model = tenfold.RandomForestRegressor(5)
    search = tenfold.GridSearchCV(model, {"max_depth": [2, 4]}, n_jobs=3).fit(*data)
    for depth, score in zip([2, 4], search.cv_results_["mean_test_score"], strict=True):
        alone = tenfold.cross_val_score(model.set_params(max_depth=depth), *data, n_jobs=1)
        assert score == alone.mean()


@pytest.mark.filterwarnings("ignore")
def test_a_failing_candidate_leaves_the_rest_of_its_path(data):
    X, y, grid = data[0], data[1] > 0, {"C": [1, -1, "big", 0.1, 0]}
    with pytest.warns(FitFailedWarning, match="9 of 15 fits failed"):
        got, _ = assert_as_lone_fits(tenfold.LogisticRegression(), grid, X, y)
    assert got.cv_results_["rank_test_score"][[1, 2, 4]].tolist() == [3, 3, 3]
    with pytest.raises(ValueError, match="'C' parameter"):
        tenfold.GridSearchCV(tenfold.LogisticRegression(), grid, error_score="raise").fit(X, y)
    grid = {"pca__n_components": [2, 9], "ridge__alpha": [1, -1, 3]}
    assert_as_lone_fits(make_pipeline(PCA(), tenfold.Ridge()), grid, *data, error_score=-5)


def test_kernel_matrices_and_no_target(data):
    X, y = data
    assert_as_lone_fits(SVC(kernel="precomputed"), {"C": [0.01, 1]}, X @ X.T, y > 0)
    assert_as_lone_fits(KMeans(random_state=0), {"n_clusters": [2, 3]}, X, None)


def test_routed_metadata_is_refused(data):
    search = tenfold.GridSearchCV(tenfold.Ridge(), {"alpha": ALPHAS})
    with config_context(enable_metadata_routing=True), pytest.raises(ValueError, match="route"):
        search.fit(*data, sample_weight=np.ones(120))


def test_refit(data):
    def search(**options):
        return tenfold.GridSearchCV(tenfold.Ridge(), {"alpha": ALPHAS}, **options).fit(*data)

    assert search(refit=lambda results: 2).best_estimator_.alpha == 300
    assert not hasattr(search(refit=False), "predict")
    with pytest.raises(ValueError, match="refit must name"):
        search(scoring=["r2", "neg_mean_squared_error"])
    with pytest.raises(ValueError, match="Invalid parameter 'alfa'"):
        tenfold.GridSearchCV(tenfold.Ridge(), {"alfa": [1]}).fit(*data)


def test_a_random_search_draws_scikit_learns_candidates_and_is_saved(data, tmp_path):
    space, cv = {"alpha": stats.loguniform(0.1, 100)}, theirs.KFold(3)
    got, expected = (
        library.RandomizedSearchCV(tenfold.Ridge(), space, cv=cv, random_state=1).fit(*data)
        for library in (tenfold, theirs)
    )
    assert got.cv_results_["params"] == expected.cv_results_["params"]
    assert got.best_score_ == pytest.approx(expected.best_score_)
    tenfold.save(got, tmp_path / "search.tenfold")
    assert tenfold.load(tmp_path / "search.tenfold").score(*data) == got.score(*data)


def test_a_unit_of_work_can_be_pickled(data, monkeypatch):
    def elsewhere(*arguments, run=engine.run_trial):
        return pickle.loads(pickle.dumps(run(*pickle.loads(pickle.dumps(arguments)))))

    monkeypatch.setattr(engine, "run_trial", elsewhere)
    model = make_pipeline(tenfold.StandardScaler(), tenfold.LogisticRegression())
    grid, scoring = {"logisticregression__C": [0.1, 1]}, ["f1", "neg_log_loss"]
    assert_as_lone_fits(model, grid, data[0], data[1] > 0, scoring=scoring, refit=False)


@pytest.mark.parametrize("sizes", [[0.2, 0.5, 1.0], [40, 10]])
def test_curves(sizes, data, rng):
    common = {"cv": 3, "params": {"sample_weight": rng.random(120)}}
    for name, options in {
        "learning_curve": {"train_sizes": sizes, "shuffle": True, "random_state": 0},
        "validation_curve": {"param_name": "alpha", "param_range": sizes},
    }.items():
        got, expected = (
            getattr(library, name)(tenfold.Ridge(), *data, **common, **options)
            for library in (tenfold, theirs)
        )
        for ours, truth in zip(got, expected, strict=True):
            np.testing.assert_allclose(ours, truth)
    with pytest.raises(ValueError, match="from 1 to 96"):
        tenfold.learning_curve(tenfold.Ridge(), *data, train_sizes=[97])


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize(
    "options", [{}, {"tol": 0.01}, {"n_features_to_select": 3}, {"n_features_to_select": 0.3}]
)
def test_sequential_selection(direction, options, data):
    got, expected = (
        cls(tenfold.LinearRegression(), direction=direction, cv=3, **options).fit(*data)
        for cls in (tenfold.SequentialFeatureSelector, SequentialFeatureSelector)
    )
    np.testing.assert_array_equal(got.transform(data[0]), expected.transform(data[0]))
    assert got.n_features_to_select_ == expected.n_features_to_select_
