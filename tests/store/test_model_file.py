import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import feature_selection, linear_model, model_selection
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import tenfold
from tenfold.store import model_file


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(300), rng.integers(5, size=300)])
    model = tenfold.HistGradientBoostingRegressor(max_iter=3, categorical_features=[1])
    path = tmp_path_factory.mktemp("store") / "model.tenfold"
    tenfold.save(model.fit(X, X[:, 0] + X[:, 1] % 2), path)
    return path, X


def forge(path, change):
    """A changed copy with a checksum that matches."""
    with safetensors.safe_open(path, "np") as file:
        metadata, arrays = file.metadata(), safetensors.numpy.load_file(path)
    description = json.loads(metadata["model"])
    arrays = {name: array.copy() for name, array in arrays.items()}
    change(description, arrays, metadata)
    metadata["model"] = json.dumps(description)
    metadata["checksum"] = model_file._checksum(metadata["model"], arrays)
    safetensors.numpy.save_file(arrays, path.with_name("forged"), metadata)
    return path.with_name("forged")


def test_a_pipeline_with_names_labels_and_odd_parameters(tmp_path, rng):
    X, y = pd.DataFrame(rng.random((50, 2)), columns=["a", "é"]), rng.choice(["x", "y"], 50)
    learner = tenfold.LogisticRegression(
        C=np.inf, class_weight={"x": 2}, random_state=np.random.RandomState(1)
    )
    pipeline = make_pipeline(tenfold.MinMaxScaler((-1, 1)), learner).fit(X, y)
    tenfold.save(pipeline, tmp_path / "model")
    loaded = tenfold.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), pipeline.predict_proba(X))
    assert loaded.predict(X).tolist() == pipeline.predict(X).tolist()
    assert (loaded[0].feature_range, loaded[1].C) == ((-1, 1), np.inf)


@given(st.data())
def test_a_cut_or_changed_file_is_refused(saved, data):
    content = bytearray(saved[0].read_bytes())
    position = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[position:]
    else:
        content[position] ^= data.draw(st.sampled_from([1, 4, 64, 128]))
    (damaged := saved[0].with_name("damaged")).write_bytes(content)
    with pytest.raises(tenfold.InputError, match="damaged|newer"):
        tenfold.load(damaged)


def test_a_newer_file_says_so(saved):
    with pytest.raises(tenfold.InputError, match="newer Tenfold"):
        tenfold.load(forge(saved[0], lambda d, a, metadata: metadata.update(format_version="2")))


def test_a_file_cannot_name_any_other_class(saved):
    with pytest.raises(tenfold.InputError, match="Popen"):
        tenfold.load(forge(saved[0], lambda d, a, m: d.update({"class": "Popen"})))


@pytest.mark.parametrize(
    ("field", "node", "value"),
    [
        ("step", 0, 10**6),
        ("step", 1, -1),
        ("step", 0, 2),
        ("probe", 0, 4),
        ("probe", 0, -5),
        ("threshold", 0, 99),
        ("threshold", -1, 0),
    ],
)
def test_indices_are_checked_before_use(saved, field, node, value):
    def change(description, arrays, _):
        nodes = description["state"]["_trees"]["state"]["nodes"]
        arrays[nodes["fields"][nodes["names"].index(field)]["name"]][node] = value

    with pytest.raises(tenfold.InputError, match="trees are not well formed"):
        tenfold.load(forge(saved[0], change))


def test_trees_cannot_write_past_the_outputs(saved):
    def change(description, arrays, _):
        arrays[description["state"]["_trees"]["state"]["outputs"]["name"]][0] = 7

    with pytest.raises(ValueError, match="do not match"):
        tenfold.load(forge(saved[0], change)).predict(saved[1])


def test_a_failed_save_leaves_the_earlier_file(saved, tmp_path, monkeypatch):
    (path := tmp_path / "model").write_text("earlier")
    with pytest.raises(tenfold.InputError, match="sklearn"):
        tenfold.save(linear_model.Ridge().fit([[1], [2]], [1, 2]), path)
    with pytest.raises(NotFittedError):
        tenfold.save(tenfold.Ridge(), path)

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        tenfold.save(tenfold.load(saved[0]), path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("model", "earlier")]


@pytest.fixture
def reopened(tmp_path):
    def save_and_load(value):
        tenfold.save(value, tmp_path / "value")
        return tenfold.load(tmp_path / "value")

    return save_and_load


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(3, shuffle=True, random_state=1),
        model_selection.StratifiedKFold(2),
        model_selection.GroupKFold(3),
        model_selection.StratifiedGroupKFold(2),
        model_selection.ShuffleSplit(2, test_size=0.3, random_state=2),
        model_selection.StratifiedShuffleSplit(2, test_size=4, random_state=2),
        model_selection.GroupShuffleSplit(2, random_state=2),
        model_selection.TimeSeriesSplit(2, gap=1),
        model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.LeaveOneOut(),
        model_selection.LeavePOut(2),
        model_selection.LeaveOneGroupOut(),
        model_selection.LeavePGroupsOut(2),
        model_selection.PredefinedSplit([-1, 0, 1] * 4),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_splits_as_before(splitter, reopened):
    rows = np.zeros((12, 1)), np.arange(12) % 2, np.arange(12) // 3
    np.testing.assert_equal(list(reopened(splitter).split(*rows)), list(splitter.split(*rows)))


def test_what_a_search_keeps(reopened):
    choices = np.fromiter([(1, 2), (3, 4), None], object)
    state = {
        "range": range(2, 20, 3),
        "estimator": make_pipeline(tenfold.StandardScaler(), tenfold.Ridge(alpha=3)),
        "choices": np.ma.MaskedArray(choices, [False, False, True]),
        "pairs": choices[:2],
        "numbers": np.ma.MaskedArray([1.5, 2.5], [True, False]),
        "words": np.array([["a", "bc"], ["d", ""]]),
        "mixed": np.array([["a", 1], [None, 2.5]], object),
    }
    loaded = reopened(state)
    assert loaded["range"] == range(2, 20, 3)
    assert loaded["estimator"][1].get_params() == state["estimator"][1].get_params()
    for name in list(state)[2:]:
        assert (type(loaded[name]), loaded[name].dtype) == (type(state[name]), state[name].dtype)
        assert (loaded[name].shape, loaded[name].tolist()) == (
            state[name].shape,
            state[name].tolist(),
        )


@pytest.mark.parametrize(
    "frozen", [stats.loguniform(1e-3, 10), stats.randint(1, 9), stats.expon(scale=4)]
)
def test_a_distribution_draws_as_before(frozen, reopened):
    assert (
        reopened(frozen).rvs(5, random_state=0).tolist() == frozen.rvs(5, random_state=0).tolist()
    )


def test_score_functions_are_saved_as_ours(reopened):
    saved = [tenfold.f_regression, feature_selection.mutual_info_classif]
    assert reopened(saved) == [tenfold.f_regression, tenfold.mutual_info_classif]
    seeded = reopened(partial(feature_selection.mutual_info_classif, random_state=3))
    assert (seeded.func, seeded.keywords) == (tenfold.mutual_info_classif, {"random_state": 3})


def test_other_functions_and_distributions_are_refused(reopened):
    def f_classif(X, y):
        return X[0]

    table = stats.rv_discrete(name="randint", values=([1, 2], [0.5, 0.5]))
    for value in (f_classif, feature_selection.chi2, table(), sparse.eye_array(2, format="coo")):
        with pytest.raises(tenfold.InputError, match="cannot hold"):
            reopened([value])


@pytest.mark.parametrize(
    ("value", "name"), [(tenfold.f_classif, "save"), (stats.norm(), "describe")]
)
def test_a_file_cannot_name_any_other_function(value, name, tmp_path):
    tenfold.save([value], tmp_path / "value")
    with pytest.raises(tenfold.InputError, match=name):
        tenfold.load(forge(tmp_path / "value", lambda d, a, m: d[0].update(name=name)))


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array])
def test_a_sparse_matrix_keeps_its_kind(kind, reopened):
    loaded = reopened(kind(np.float32([[0, 2, 0], [0, 0, 0]])))
    assert (type(loaded), loaded.dtype) == (kind, np.float32)
    assert loaded.toarray().tolist() == [[0, 2, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("part", "at", "value"), [(1, 0, 3), (1, 0, -1), (2, 0, 1), (2, 1, 9), (2, 3, 0), (2, 3, 4)]
)
def test_a_sparse_matrix_is_checked_on_loading(part, at, value, tmp_path):
    def change(description, arrays, _):
        arrays[description["parts"][part]["name"]][at] = value

    tenfold.save(sparse.csr_array(np.eye(3)), tmp_path / "value")
    with pytest.raises(tenfold.InputError, match="not well formed"):
        tenfold.load(forge(tmp_path / "value", change))


def test_labels_in_the_other_byte_order(tmp_path):
    X, y = np.arange(6.0)[:, None], np.array([1, 1, 1, 2, 2, 2], ">i4")
    tenfold.save(tenfold.LogisticRegression().fit(X, y), tmp_path / "model")
    assert tenfold.load(tmp_path / "model").predict(X).tolist() == y.tolist()
