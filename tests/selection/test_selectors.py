import numpy as np
import pandas as pd
import pytest
from sklearn import feature_selection, linear_model
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import tenfold
from tenfold import SelectFromModel, SelectKBest


@pytest.fixture
def data(rng):
    X = pd.DataFrame(rng.random((300, 8)), columns=list("abcdefgh"))
    return X, np.digitize(3 * X.b - 2 * X.e + 0.3 * rng.normal(size=300), [0, 1])


@pytest.mark.parametrize("k", [0, 2, 5, "all"])
@pytest.mark.parametrize("name", ["f_classif", "f_regression", "chi2"])
def test_k_best_is_scikit_learns(name, k, data):
    score = getattr(feature_selection, name)
    ours, theirs = SelectKBest(score, k=k), feature_selection.SelectKBest(score, k=k)
    np.testing.assert_array_equal(ours.fit(*data).get_support(), theirs.fit(*data).get_support())
    np.testing.assert_allclose([ours.scores_, ours.pvalues_], [theirs.scores_, theirs.pvalues_])


def test_ties_nan_and_a_function_of_ones_own():
    model = SelectKBest(lambda X, y: np.array([2, 1, 1, np.nan]), k=2).fit(np.eye(4))
    assert (model.get_support(indices=True).tolist(), model.pvalues_) == ([0, 2], None)
    with pytest.warns(UserWarning, match="greater than n_features"):
        assert model.set_params(k=9).fit(np.eye(4)).get_support().all()
    with pytest.raises(ValueError, match="5 scores"):
        model.fit(np.eye(5))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threshold": "median", "norm_order": 2},
        {"threshold": "0.2 * mean", "norm_order": np.inf},
        {"threshold": -np.inf, "max_features": 3},
        {"threshold": 0.01, "max_features": lambda X: X.shape[1] // 2},
        {"importance_getter": lambda model: -model.coef_},
    ],
)
@pytest.mark.parametrize(
    "model",
    [linear_model.Lasso(0.002), linear_model.ElasticNet(0.002), linear_model.LogisticRegression()],
)
def test_from_model_is_scikit_learns(model, options, data):
    ours = SelectFromModel(model, **options).fit(*data)
    theirs = feature_selection.SelectFromModel(model, **options).fit(*data)
    assert ours.threshold_ == pytest.approx(theirs.threshold_)
    np.testing.assert_array_equal(ours.transform(data[0]), theirs.transform(data[0]))


def test_a_model_that_is_fitted_already(data):
    X, y = data[0].to_numpy(), data[1]
    selector = SelectFromModel(tenfold.Ridge().fit(X, y), prefit=True)
    np.testing.assert_array_equal(selector.transform(X), X[:, [1, 4]])
    assert selector.fit(X, X[:, 0]).get_support(indices=True).tolist() == [1, 4]
    with pytest.raises(NotFittedError, match="prefit"):
        SelectFromModel(tenfold.Ridge(), prefit=True).fit(X, y)


def test_partial_fit_goes_on_with_the_same_model(data):
    selector = SelectFromModel(linear_model.SGDRegressor()).partial_fit(*data).partial_fit(*data)
    assert selector.estimator_.t_ == 601
    assert not hasattr(SelectFromModel(tenfold.Ridge()), "partial_fit")


def test_importances_inside_a_pipeline(data):
    pipeline = make_pipeline(tenfold.StandardScaler(), tenfold.Ridge())
    selector = SelectFromModel(pipeline, importance_getter="named_steps.ridge.coef_").fit(*data)
    assert selector.get_feature_names_out().tolist() == ["b", "e"]
    with pytest.raises(ValueError, match="importance_getter"):
        SelectFromModel(pipeline).fit_transform(*data)


@pytest.mark.parametrize(
    "selector",
    [
        SelectKBest(feature_selection.mutual_info_classif, k=2),
        SelectFromModel(tenfold.LogisticRegression()),
    ],
)
def test_a_saved_selector_keeps_its_names_and_output(selector, data, tmp_path):
    tenfold.save(selector.set_output(transform="pandas").fit(*data), tmp_path / "model")
    out = tenfold.load(tmp_path / "model").transform(data[0])
    pd.testing.assert_frame_equal(out, data[0][["b", "e"]])
