import numpy as np
import pytest
from sklearn import neighbors

import tenfold
from tenfold.learners.neighbors import base


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])
@pytest.mark.parametrize("outputs", [(), (2,)])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("KNeighborsClassifier", {}),
        ("KNeighborsRegressor", {}),
        ("RadiusNeighborsClassifier", {"radius": 0.7, "outlier_label": "most_frequent"}),
    ],
)
def test_answers_are_scikit_learns(name, settings, outputs, weights, rng):
    X, y = rng.normal(size=(200, 3)), rng.integers(3, size=(150, *outputs))
    ours, theirs = (
        getattr(library, name)(weights=weights, **settings).fit(X[:150], y)
        for library in (tenfold, neighbors)
    )
    for method in {"predict", "predict_proba"} & set(dir(theirs)):
        for rows in (X[140:], None):
            np.testing.assert_allclose(getattr(ours, method)(rows), getattr(theirs, method)(rows))


@pytest.mark.parametrize("cls", [tenfold.KNeighborsClassifier, tenfold.KNeighborsRegressor])
def test_tuning_k_costs_one_search_for_each_scored_table(cls, rng, monkeypatch):
    X, y, values = rng.normal(size=(120, 3)), rng.integers(2, size=120), [1, 9, 4]
    lone = [tenfold.cross_val_score(cls(k), X, y, cv=3).mean() for k in values]
    searches, nearest = [], base.nearest
    monkeypatch.setattr(base, "nearest", lambda *args: searches.append(args[2]) or nearest(*args))
    grid = tenfold.GridSearchCV(cls(), {"n_neighbors": values}, cv=3).fit(X, y)
    np.testing.assert_allclose(grid.cv_results_["mean_test_score"], lone)
    assert searches == [9] * 3
    tenfold.validation_curve(cls(), X, y, param_name="n_neighbors", param_range=values, cv=3)
    assert searches == [9] * (3 + 6)
