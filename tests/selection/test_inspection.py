import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import inspection
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

import tenfold


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_shuffling_costs_a_linear_model_twice_the_terms_variance(container, rng):
    X = rng.normal(size=(5000, 3))
    y, table = X @ [2, 1, 0], container(X.copy())
    model = tenfold.LinearRegression().fit(table, y)
    options = {
        "scoring": ["neg_mean_squared_error", "r2"],
        "random_state": 0,
        "sample_weight": rng.random(5000),
    }
    found = tenfold.permutation_importance(model, table, y, n_repeats=4, max_samples=0.9, **options)
    assert found["neg_mean_squared_error"].importances_mean == pytest.approx([8, 2, 0], abs=0.5)
    assert found["r2"].importances.shape == (3, 4)
    np.testing.assert_array_equal(table, X)


@pytest.mark.parametrize("model", [tenfold.Ridge(), tenfold.LogisticRegression(), SVC()])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_partial_dependence_is_scikit_learns(model, n_classes, rng):
    X, y = (
        np.column_stack([rng.normal(size=(80, 2)), rng.integers(3, size=80)]),
        np.arange(80) % n_classes,
    )
    options = {"features": [0, 2], "kind": "both", "grid_resolution": 5, "method": "brute"}
    ours, theirs = (
        library.partial_dependence(model.fit(X, y), X, **options)
        for library in (tenfold, inspection)
    )
    np.testing.assert_allclose(np.hstack(ours.grid_values), np.hstack(theirs.grid_values))
    for name in ("average", "individual"):
        np.testing.assert_allclose(ours[name], theirs[name])


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_both_work_on_the_model_of_a_fit(container, customers):
    model, rows = (
        tenfold.fit(customers, "value", drop="left", models="linear").model,
        container(customers),
    )
    plans = tenfold.partial_dependence(model, rows, "plan")
    assert plans.grid_values[0].tolist() == ["basic", "plus", "pro"]
    assert plans.average[0, 2] - plans.average[0, 0] == pytest.approx(40, abs=5)
    ages = tenfold.partial_dependence(model, rows, "age", custom_values={"age": [30, 40.5]})
    assert np.diff(ages.average[0]) == pytest.approx(21, abs=2)
    falls = tenfold.permutation_importance(
        model, rows, customers["value"], scoring="r2", random_state=0
    )
    assert customers.columns[falls.importances_mean.argmax()] == "age"
    with pytest.raises(ValueError, match="Did you mean 'age'"):
        tenfold.partial_dependence(model, rows, "agee")


def test_large_integers_and_long_labels_reach_the_model_as_they_are():
    codes = np.column_stack([np.arange(60) % 3, np.arange(60) % 2])
    ids, y = codes + 2**60, codes[:, 0]
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression()).fit(ids, y)
    falls = tenfold.permutation_importance(model, ids, y, random_state=0)
    assert falls.importances_mean[1] == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(
        tenfold.partial_dependence(model, ids, 0).average, [[0, 1, 2]], atol=1e-6
    )
    words = np.array(["a", "b", "long"])[codes]
    short = np.array([["a", "b"]])
    found = tenfold.partial_dependence(model.fit(words, y), short, 0, custom_values={0: ["long"]})
    assert found.average.item() == pytest.approx(2)
    line = LinearRegression().fit(codes, y)
    found = tenfold.partial_dependence(line, codes, 0, custom_values={0: [0.5]})
    assert found.average.item() == pytest.approx(0.5)


def test_other_forms_of_the_arguments(rng):
    X = rng.normal(size=(40, 3))
    y = X @ [2, 1, 0]
    model, options = tenfold.Ridge().fit(X, y), {"random_state": 0, "max_samples": 30}
    expected = tenfold.permutation_importance(model, X, y, **options).importances
    found = tenfold.permutation_importance(model, sparse.coo_matrix(X), y, **options)
    np.testing.assert_allclose(found.importances, expected)
    found = tenfold.permutation_importance(
        model, X, y, scoring=lambda model, X, y: {"r2": model.score(X, y), "none": 0}, **options
    )
    np.testing.assert_allclose(found["r2"].importances, expected)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        tenfold.permutation_importance(model, X, np.tile(y, 2), **options)
    pair = {"features": [(0, 1)], "grid_resolution": 3}
    np.testing.assert_allclose(
        tenfold.partial_dependence(model, X, **pair).average,
        inspection.partial_dependence(model, X, **pair).average,
    )
