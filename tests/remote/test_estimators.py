"""Estimators on Dask collections give what they give in memory, or are refused by name."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import tenfold as tf
from tenfold.core.shards import Partitioned, Shards
from tests.estimators import CLASSES, quick

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
holdings = pytest.importorskip("tenfold.remote.holdings")

SIZES = (700, 0, 1, 1500, 799)
NAMES = list("abcdef")
METHODS = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "predict_joint_log_proba",
    "decision_function",
    "transform",
    "score_samples",
)
MODELS = [
    tf.LinearRegression(),
    tf.Ridge(30),
    tf.Lasso(0.2),
    tf.ElasticNet(0.2),
    tf.TransformedTargetRegressor(tf.Lasso(0.05), transformer=tf.StandardScaler()),
    tf.LogisticRegression(),
    tf.LogisticRegression(C=0.01, l1_ratio=0.7),
    tf.GaussianNB(),
    tf.MultinomialNB(),
    tf.BernoulliNB(binarize=20),
    tf.CategoricalNB(),
    tf.KMeans(5, random_state=0),
    tf.KMeans(5, init="random", n_init=2, random_state=0),
    tf.PCA(4, whiten=True),
    tf.StandardScaler(),
    tf.MinMaxScaler(),
    tf.MeanNormalizer(),
    tf.AsinhScaler(),
]
BOOSTERS = {tf.HistGradientBoostingClassifier, tf.HistGradientBoostingRegressor}
REFUSED = [cls for cls in CLASSES if cls not in BOOSTERS | set(map(type, MODELS))]


def table(model=None, width=6, n_rows=3000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, width)) * np.linspace(0.5, 3, width) + 20
    y = (X - 20) @ rng.normal(size=width) + 2 * rng.normal(size=n_rows)
    return X, np.digitize(y, [-1, 1]) if model is not None and is_classifier(model) else y


def weights_for(model, n_rows=3000):
    if isinstance(model, tf.PCA | tf.AsinhScaler):
        return {}
    return {"sample_weight": np.random.default_rng(1).integers(0, 4, n_rows) / 2}


def uneven(X):
    """With an empty partition, one of a single row, and a cut through the columns."""
    return da.from_array(X, (SIZES, 4))


def frame(X, **columns):
    return dd.from_pandas(pd.DataFrame(X, columns=NAMES).assign(**columns), npartitions=4)


def never_computed(shape):
    def fail():
        raise AssertionError("The data was computed.")

    return da.from_delayed(dask.delayed(fail)(), shape, float)


def assert_same_fit(found, expected, tolerance=1e-8):
    found, expected = (getattr(each, "regressor_", each) for each in (found, expected))
    for name, value in vars(expected).items():
        if name.endswith("_") and name not in ("dual_gap_", "solver_", "n_iter_"):
            other = getattr(found, name)
            if isinstance(value, list):
                other, value = np.hstack(other), np.hstack(value)
            assert np.shape(other) == np.shape(value), name
            assert np.asarray(other).dtype == np.asarray(value).dtype, name
            assert_allclose(other, value, tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_fit_on_workers_is_the_fit_in_memory(client, model):
    (X, y), weights = table(model), weights_for(model)
    lazy = {name: da.from_array(value, 1100) for name, value in weights.items()}
    before = holdings.traffic.round_trips
    found = clone(model).fit(uneven(X), da.from_array(y, 500), **lazy)
    assert holdings.traffic.round_trips > before
    assert_same_fit(found, clone(model).fit(X, y, **weights))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_answers_are_lazy_and_right(model):
    (X, y), weights = table(model), weights_for(model)
    model = clone(model).fit(X, y)
    for name in filter(lambda name: hasattr(model, name), METHODS):
        method = getattr(model, name)
        assert isinstance(method(never_computed((9, 6))), da.Array)
        lazy, expected = method(uneven(X)), method(X)
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        assert_allclose(lazy.compute(), expected, atol=1e-10)
    if hasattr(model, "inverse_transform"):
        back = model.inverse_transform(model.transform(uneven(X)))
        assert_allclose(back.compute(), model.inverse_transform(model.transform(X)))
    if hasattr(model, "score"):
        score = model.score(uneven(X), da.from_array(y, 500), **weights)
        assert score == pytest.approx(model.score(X, y, **weights), rel=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_float32_frames_with_no_client(model):
    X, y = table(model)
    X = X.astype(np.float32)
    found = clone(model).fit(frame(X), pd.Series(y))
    assert found.feature_names_in_.tolist() == NAMES
    assert_same_fit(found, clone(model).fit(X, y), 1e-4)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_partitioned_matrix_and_its_infinities(model):
    X, y = table(model)
    matrix = Partitioned(Shards([X[:1000], X[1000:]]), [1000, 2000], 6, X.dtype)
    assert_same_fit(clone(model).fit(matrix, y), clone(model).fit(X, y))
    X[2000, 3] = np.inf
    with pytest.raises(ValueError, match="contains infinity"):
        clone(model).fit(matrix, y)


@pytest.mark.parametrize("model", [MODELS[i] for i in (1, 5, 6, 7, 11, 13)], ids=repr)
def test_nan_on_a_worker_is_the_usual_error(client, model):
    X, y = table(model)
    X[2000, 3] = np.nan
    with pytest.raises(ValueError, match="Input X contains NaN"):
        clone(model).fit(uneven(X), y)


@pytest.mark.parametrize("model", [tf.LinearRegression(), tf.PCA(svd_solver="full")], ids=repr)
def test_nearly_collinear_columns_keep_their_digits(client, model):
    X, y = table()
    X[:, 1] = X[:, 0] + 1e-7 * X[:, 1]
    centred = X - X.mean(axis=0)
    model = clone(model).fit(da.from_array(X, (40, 6)), y)
    singular = model.singular_values_ if isinstance(model, tf.PCA) else model.singular_
    assert_allclose(singular, np.linalg.svd(centred, compute_uv=False), rtol=1e-6)
    if isinstance(model, tf.LinearRegression):
        assert_allclose(model.coef_, np.linalg.lstsq(centred, y - y.mean())[0], rtol=1e-5)


def test_collinear_columns_get_the_shortest_coefficients():
    X, y = table()
    X[:, 1], X[:, 2] = 2 * X[:, 0], 7
    model = tf.LinearRegression().fit(uneven(X), y)
    assert model.rank_ == 4
    assert_allclose(model.coef_, np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ y, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        tf.LinearRegression(),
        tf.Ridge(),
        tf.Lasso(0.5, tol=1e-12),
        tf.LogisticRegression(tol=1e-9, max_iter=500),
        tf.LogisticRegression(l1_ratio=0.5, tol=1e-9, max_iter=500),
        tf.PCA(20),
    ],
    ids=repr,
)
def test_more_columns_than_rows(model):
    X, y = table(model, width=150, n_rows=40)
    found = clone(model).fit(da.from_array(X, (15, 150)), y)
    assert_same_fit(found, clone(model).fit(X, y), 1e-5)


def test_too_many_columns_for_a_square_matrix_are_refused():
    with pytest.raises(tf.InputError, match="partitions of 1,000,000 columns"):
        tf.Ridge().fit(da.ones((2, 10**6), chunks=(1, -1)), [0, 1])


@pytest.mark.parametrize(("n_rows", "width"), [(3000, 300), (40_000, 128)])
def test_pca_by_passes_over_the_rows(client, n_rows, width):
    X = table(width=width, n_rows=n_rows)[0]
    X[:, :2] *= [30, 20]
    model = tf.PCA(2, iterated_power=1 if width == 300 else 4, random_state=0)
    assert_same_fit(clone(model).fit(da.from_array(X, (n_rows // 3, -1))), model.fit(X))


def test_k_means_from_given_centres(client):
    X = table()[0]
    # The last centre starts with no rows.
    start = np.vstack([X[:3], np.full(6, 1000)])
    expected = tf.KMeans(4, init=start).fit(X)
    model = tf.KMeans(4, init=start)
    assert_array_equal(model.fit_predict(uneven(X)).compute(), expected.labels_)
    assert_same_fit(model, expected)
    model = tf.KMeans(3, init=lambda rows, count, random_state: rows[-count:], n_init=1)
    assert_same_fit(clone(model).fit(uneven(X)), model.fit(X))


def test_chunks_of_unknown_size(client):
    X, y = table()
    rows, targets, kept = uneven(X), da.from_array(y, (SIZES,)), X[:, 0] > 20
    found = tf.Ridge().fit(rows[rows[:, 0] > 20], targets[rows[:, 0] > 20])
    assert_same_fit(found, tf.Ridge().fit(X[kept], y[kept]))
    assert_allclose(found.predict(rows[rows[:, 0] > 20]).compute(), found.predict(X[kept]))


@pytest.mark.parametrize("model", [tf.GaussianNB(), tf.StandardScaler()], ids=repr)
def test_partial_fit_adds_collections_up(model):
    X, y = table(model)
    found, classes = clone(model), {"classes": [0, 1, 2]} if is_classifier(model) else {}
    for rows in (slice(1000), slice(1000, None)):
        found.partial_fit(frame(X[rows]), y[rows], **classes)
    assert_same_fit(found, clone(model).fit(X, y), 1e-7)
    with pytest.raises(ValueError, match="feature names"):
        found.partial_fit(frame(X)[NAMES[::-1]], y)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipeline_on_a_frame(client, output):
    X, y = table(tf.LogisticRegression())
    labels = np.array(["low", "middle", "high"], object)[y]
    data, whole = frame(X, y=labels), pd.DataFrame(X, columns=NAMES)
    pipeline = make_pipeline(tf.StandardScaler(), tf.PCA(4), tf.LogisticRegression())
    expected = clone(pipeline.set_output(transform=output)).fit(whole, labels)
    pipeline.fit(data[NAMES], data.y)
    assert_array_equal(pipeline.predict(data[NAMES]).compute(), expected.predict(whole))
    assert pipeline.score(data[NAMES], data.y) == expected.score(whole, labels)
    reduced = pipeline[:2].transform(data[NAMES])
    assert isinstance(reduced, dd.DataFrame if output == "pandas" else da.Array)
    assert_allclose(reduced.compute(), expected[:2].transform(whole), atol=1e-9)


def mixed_anew(part):
    return part.sample(frac=1, random_state=np.random.default_rng())


@pytest.mark.parametrize("method", ["p2p", "tasks", "anew"])
def test_rows_of_one_shuffled_frame_stay_together(client, method):
    X, slopes = table()[0], np.arange(6.0)
    data = frame(X, y=X @ slopes, key=np.arange(len(X)) % 50)
    if method == "anew":
        data = data.map_partitions(mixed_anew)
    else:
        data = data.shuffle("key", shuffle_method=method)
    assert_allclose(tf.LinearRegression().fit(data[NAMES], data.y).coef_, slopes, atol=1e-9)
    # `.values` fuses a partition's own random function into each array, so that it runs twice.
    if method != "anew":
        arrays = data[NAMES].values, data.y.values
        assert_allclose(tf.LinearRegression().fit(*arrays).coef_, slopes, atol=1e-9)
    pipeline = make_pipeline(tf.StandardScaler(), tf.LinearRegression()).fit(data[NAMES], data.y)
    assert pipeline.score(data[NAMES], data.y) == pytest.approx(1)


@pytest.mark.parametrize(
    "model",
    [
        tf.KMeans(8, random_state=0),
        tf.LogisticRegression(),
        tf.LogisticRegression(l1_ratio=1, C=0.1),
    ],
    ids=repr,
)
def test_a_killed_worker_does_not_change_the_fit(client, kill_worker, monkeypatch, model):
    X, y = table(model)
    start = holdings.traffic.round_trips
    clone(model).fit(uneven(X), y)
    now, ask, killed = holdings.traffic.round_trips, holdings.Holdings.ask, []
    fatal = now + (now - start) * 2 // 3

    def ask_the_dead(self, requests):
        if holdings.traffic.round_trips == fatal:
            killed.append(next(iter(requests)).address)
            kill_worker(killed[0])
        return ask(self, requests)

    monkeypatch.setattr(holdings.Holdings, "ask", ask_the_dead)
    assert_same_fit(clone(model).fit(uneven(X), y), clone(model).fit(X, y))
    assert killed[0] not in client.nthreads()


@pytest.mark.parametrize(
    "model",
    [tf.LogisticRegression(), tf.LogisticRegression(l1_ratio=1), tf.KMeans(3, random_state=0)],
    ids=repr,
)
def test_a_row_travels_once_at_most(client, model):
    X, y = table(model, n_rows=100_000)
    traffic = holdings.traffic
    before = traffic.bytes_sent + traffic.bytes_received
    clone(model).fit(da.from_array(X, (25_000, 6)), y)
    assert traffic.bytes_sent + traffic.bytes_received - before < 2 * y.nbytes


def test_unusable_collections_are_explained():
    X, y = table()
    data = frame(X, town="Oslo", y=y)
    with pytest.raises(tf.InputError, match="Ridge needs numbers.*'town'"):
        tf.Ridge().fit(data[["a", "town"]], y)
    with pytest.raises(tf.InputError, match="must have rows and columns"):
        tf.Ridge().fit(data.a, y)
    with pytest.raises(tf.InputError, match="no rows"):
        tf.StandardScaler().fit(data[data.a < 0][NAMES])
    for targets in (data.y.repartition(npartitions=2), data.y[data.y > 0]):
        with pytest.raises(tf.InputError, match="same rows in each partition"):
            tf.Ridge().fit(data[NAMES], targets)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        tf.Ridge().fit(data[NAMES], y[1:])
    with pytest.raises(NotFittedError):
        tf.Ridge().predict(data[NAMES])
    with pytest.raises(ValueError, match="feature names"):
        tf.Ridge().fit(data[NAMES], y).predict(data[NAMES[::-1]])
    with pytest.raises(tf.InputError, match="SVR cannot work on a Dask"):
        tf.TransformedTargetRegressor(tf.SVR()).fit(never_computed((9, 6)), y[:9])


@pytest.mark.parametrize("cls", REFUSED)
def test_every_other_estimator_is_refused_by_name(cls, rng):
    X, y, model = rng.random((40, 4)), np.arange(40) % 2, quick(cls)
    array = never_computed(X.shape)
    refusal = f"{cls.__name__} cannot work on a Dask"
    for lazy in (array, dd.from_dask_array(array, columns=NAMES[:4])):
        for name in ("fit", "partial_fit", "fit_predict", "fit_transform"):
            if hasattr(model, name):
                takes_classes = name == "partial_fit" and is_classifier(model)
                more = {"classes": [0, 1]} if takes_classes else {}
                with pytest.raises(tf.InputError, match=refusal):
                    getattr(clone(model), name)(lazy, y, **more)
        # A search hands new rows to its best estimator.
        if hasattr(model.fit(X, y), "best_estimator_"):
            continue
        for name in filter(lambda name: hasattr(model, name), (*METHODS, "kneighbors", "score")):
            with pytest.raises(tf.InputError, match=refusal):
                getattr(model, name)(lazy, *[y] * (name == "score"))
