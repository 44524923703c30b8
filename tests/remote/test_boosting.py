import itertools
import os
import signal

import numpy as np
import pandas as pd
import pytest

import tenfold
from tenfold import HistGradientBoostingClassifier as Classifier
from tenfold import HistGradientBoostingRegressor as Regressor
from tenfold.core.shards import Partitioned, Shards
from tenfold.learners.trees import edges
from tenfold.learners.trees.boosting import binned, exploring

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")
from tenfold.remote import holdings  # noqa: E402

SIZES = (1, 1100, 3, 1396, 500)
N = sum(SIZES)


@pytest.fixture
def X(rng):
    X = rng.normal(size=(N, 7))
    X[:, 6] = np.sort(3 * rng.integers(0, 12, N))
    X[rng.random(N) < 0.1, 1] = np.nan
    return X


@pytest.fixture
def y(X, rng):
    signal = np.sin(2 * X[:, 0]) + np.nan_to_num(X[:, 1]) * X[:, 2] + np.sin(X[:, 6])
    return np.exp((signal + rng.normal(0, 0.3, N)) / 3)


def in_blocks(X):
    blocks = np.split(X, np.cumsum(SIZES)[:-1])
    return Partitioned(Shards(blocks), SIZES, X.shape[1], X.dtype)


def assert_same(model, truth):
    assert len(truth._trees.nodes) > 2 * len(truth._trees)
    for part in ("nodes", "values", "roots", "category_sets"):
        np.testing.assert_array_equal(getattr(model._trees, part), getattr(truth._trees, part))
    np.testing.assert_array_equal(model.feature_importances_, truth.feature_importances_)
    np.testing.assert_allclose(model.train_score_, truth.train_score_, rtol=1e-12)
    np.testing.assert_allclose(model.validation_score_, truth.validation_score_, rtol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"max_leaf_nodes": 2},
        {"max_depth": 3, "l1_regularization": 1, "min_split_gain": 0.1},
        {"max_leaf_nodes": None, "min_samples_leaf": 2, "max_iter": 2},
        {"subsample": 0.6, "max_features": 0.5, "max_thresholds": 8},
        {"loss": "poisson", "categorical_features": [6]},
        {"loss": "gamma", "early_stopping": True, "validation_fraction": None},
        {"loss": "absolute_error", "subsample": 0.5, "early_stopping": True},
        {"loss": "quantile", "quantile": 0.8},
        {"early_stopping": True, "validation_fraction": 0.8, "learning_rate": 1, "max_iter": 50},
    ],
)
def test_partitions_give_the_trees_of_the_whole(X, y, rng, params, weighted):
    weight = 0.1 * rng.integers(0, 4, N) if weighted else None
    params = {"max_iter": 6, "random_state": 0} | params
    truth = Regressor(**params).fit(X, y, weight)
    assert_same(Regressor(**params).fit(in_blocks(X), y, weight), truth)


def test_short_trips_and_sampled_edges_change_nothing(X, y, monkeypatch):
    monkeypatch.setattr(edges, "_SAMPLE_ROWS", 500)
    truth = Regressor(max_iter=4, random_state=0).fit(X, y)
    monkeypatch.setattr(edges, "_DRAWS_AT_ONCE", 700)
    monkeypatch.setattr(exploring, "_TRIP_LEAVES", 2)
    assert_same(Regressor(max_iter=4, random_state=0).fit(in_blocks(X), y), truth)


def test_weights_that_add_up_to_one_give_the_same_units(X, y, rng):
    for _ in range(10):
        weight = rng.dirichlet(np.ones(N))
        truth = Regressor(max_iter=1).fit(X, y, weight)
        assert_same(Regressor(max_iter=1).fit(in_blocks(X), y, weight), truth)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_dask_arrays_are_fitted_and_predicted_on_the_workers(client, X, y, rng, n_classes):
    labels, weight = np.array(list("abc"))[(y * 3).astype(int) % n_classes], rng.random(N)
    params = {"max_iter": 5, "early_stopping": True, "class_weight": "balanced", "random_state": 0}
    truth = Classifier(**params).fit(X, labels, weight)
    lazy = da.from_array(X, chunks=(SIZES, 4))
    model = Classifier(**params).fit(lazy, da.from_array(labels, chunks=700), weight)
    assert_same(model, truth)
    for name in ("predict", "predict_proba", "decision_function"):
        np.testing.assert_array_equal(getattr(model, name)(lazy).compute(), getattr(truth, name)(X))


@pytest.mark.parametrize("known", [False, True])
def test_frames_keep_their_categories(client, X, y, known):
    frame = pd.DataFrame(X[:, :6], columns=list("abcdef"))
    frame["kind"] = [None if value == 9 else f"k{value}" for value in X[:, 6]]
    lazy = dd.from_pandas(frame.assign(y=y), npartitions=5).astype({"kind": "category"})
    lazy = lazy.categorize() if known else lazy
    frame = frame.astype({"kind": "category"})
    truth = Regressor(max_iter=5).fit(frame, y)
    model = Regressor(max_iter=5).fit(lazy.drop(columns="y"), lazy["y"])
    assert_same(model, truth)
    assert len(model._trees.category_sets)
    assert model.feature_names_in_.tolist() == [*"abcdef", "kind"]
    predicted = model.predict(lazy.drop(columns="y")).compute()
    np.testing.assert_array_equal(predicted, truth.predict(frame))


@pytest.mark.parametrize("lazily", [False, True])
def test_early_stopping_watches_the_rows_given(client, X, y, lazily):
    params = {"learning_rate": 1, "n_iter_no_change": 2, "categorical_features": [6]}
    truth = Regressor(**params).fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2])
    X_val, y_val = (da.from_array(a[1::2], chunks=600) if lazily else a[1::2] for a in (X, y))
    model = Regressor(**params).fit(
        da.from_array(X[::2], chunks=400), y[::2], X_val=X_val, y_val=y_val
    )
    assert model.n_iter_ < 100
    assert_same(model, truth)


def test_workers_in_this_process_and_a_client_that_is_not_the_default(new_cluster, X, y):
    with (
        new_cluster(processes=False, protocol="inproc://", host=None) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        client.as_current(),
    ):
        found = Regressor(max_iter=5).fit(da.from_array(X, (700, -1)), y)
    assert_same(found, Regressor(max_iter=5).fit(X, y))


def test_a_tree_takes_a_trip_for_each_level(client, X, y):
    def trips(rounds):
        before = holdings.traffic.round_trips
        Regressor(max_iter=rounds, max_depth=4).fit(da.from_array(X, chunks=1000), y)
        return holdings.traffic.round_trips - before

    assert trips(4) - trips(1) <= 3 * 5


def test_a_worker_killed_inside_a_tree_changes_nothing(client, X, y, monkeypatch):
    params = {"max_iter": 6, "subsample": 0.7, "early_stopping": True, "random_state": 0}
    X, labels = np.tile(X, (8, 1)), np.tile((y * 3).astype(int) % 3, 8)
    ask, trips, killed = holdings.Holdings.ask, itertools.count(), []

    def ask_and_kill(self, requests):
        if next(trips) == 40:
            address = next(iter(requests)).address
            killed.append(client.run(os.getpid)[address])
            os.kill(killed[0], signal.SIGKILL)
        return ask(self, requests)

    monkeypatch.setattr(holdings.Holdings, "ask", ask_and_kill)
    model = Classifier(**params).fit(da.from_array(X, chunks=(6000, 7)), labels)
    assert killed
    assert_same(model, Classifier(**params).fit(X, labels))


def test_hessians_as_coarse_as_two_billion_rows_make_them(rng, monkeypatch):
    X = rng.normal(size=(40_000, 6))
    y = 3 * np.sin(2 * X[:, 0]) + 3 * X[:, 1] * X[:, 2] + rng.logistic(size=len(X)) > 4
    params = {"early_stopping": False, "random_state": 0}

    def loss(model):
        return tenfold.metrics.log_loss(y[N:], model.predict_proba(X[N:]))

    fine = Classifier(max_iter=50, **params).fit(X[:N], y[:N])
    # That leaves 2^12 units for the hessians of 3,000 rows.
    monkeypatch.setattr(binned, "_FEWEST_COUNT_BITS", 50)
    coarse = Classifier(max_iter=50, **params).fit(X[:N], y[:N])
    assert loss(fine) != loss(coarse) < 1.03 * loss(fine)
    assert_same(Classifier(max_iter=50, **params).fit(in_blocks(X[:N]), y[:N]), coarse)


@pytest.mark.parametrize(
    "name", ["DecisionTreeRegressor", "RandomForestRegressor", "ExtraTreesRegressor"]
)
def test_other_trees_refuse_by_name(X, y, name):
    model = getattr(tenfold, name)()
    frame = pd.DataFrame(X[:50]).rename(columns=str).astype({"6": "category"})
    for whole, lazy in [(X[:50], da.from_array(X[:50])), (frame, dd.from_pandas(frame, 2))]:
        with pytest.raises(tenfold.InputError, match=f"{name} cannot work on a Dask"):
            model.fit(lazy, y[:50])
        with pytest.raises(tenfold.InputError, match=f"{name} cannot work on a Dask"):
            model.fit(whole, y[:50]).predict(lazy)
