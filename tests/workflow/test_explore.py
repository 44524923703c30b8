import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

import tenfold
from tenfold import InputError, explore


def frame(X):
    return pd.DataFrame(X).add_prefix("x")


@pytest.mark.parametrize(("n_rows", "count"), [(45, 3), (400, 2), (900, 7), (8000, 4)])
def test_separate_groups_are_found_whatever_the_units(n_rows, count):
    X, truth = make_blobs(n_rows, 6, centers=count, random_state=1)
    X[0] *= 50
    result = explore(frame(X * [1e-4, 1, 1, 1e6, 1, 1] + 1e3))
    assert result.is_real
    assert len(result.profiles) == count
    assert adjusted_rand_score(truth[1:], result.clusters[1:]) > 0.9


@pytest.mark.parametrize("shape", [(60, 3), (300, 2), (100, 200), (3000, 5)])
@pytest.mark.parametrize("cloud", ["normal", "uniform", "skewed", "counts", "labels"])
def test_a_single_cloud_has_no_clusters(cloud, shape, rng):
    X = {
        "normal": rng.normal(size=shape) @ rng.normal(size=(shape[1], shape[1])),
        "uniform": rng.random(shape),
        "skewed": rng.lognormal(size=shape),
        "counts": rng.integers(3, size=shape),
        "labels": rng.choice(list("abc"), shape),
    }[cloud]
    result = explore(frame(X))
    assert "no real cluster structure" in result.headline
    assert set(result.clusters) == {1}


def test_clusters_that_are_asked_for_are_made_and_judged(rng):
    result = explore(frame(rng.normal(size=(500, 3))), clusters=4)
    assert [profile.rows for profile in result.profiles] == sorted(np.bincount(result.clusters))[
        :0:-1
    ]
    assert len(result.profiles) == 4
    assert not result.is_real


def test_components_are_those_of_the_standardised_table(rng):
    X = rng.random((200, 4)) @ rng.normal(size=(4, 4)) * [1, 10, 100, 1000]
    got = explore(frame(X)).model.transform(frame(X))
    expected = PCA(got.shape[1]).fit_transform((X - X.mean(axis=0)) / X.std(axis=0))
    np.testing.assert_allclose(abs(got), abs(expected), atol=1e-6)


def test_the_run_holds_the_rows_a_model_and_a_page(rng, tmp_path):
    big = np.arange(300) < 100
    rows = pd.DataFrame(
        {
            "id": [f"r{i}" for i in range(300)],
            "<b>size</b>": rng.normal(10 + 8 * big).round(1),
            "sort": np.where(big, "<i>oak</i>", "ash"),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=300), "D"),
        }
    )
    result = explore(rows, out=tmp_path)
    written = pd.read_csv(tmp_path / "clusters.csv")
    assert list(written)[:6] == [*rows, "cluster", "component_1"]
    np.testing.assert_array_equal(written["cluster"], 1 + big)
    np.testing.assert_array_equal(tenfold.load(tmp_path / "model.tenfold").predict(rows), 1 + big)
    assert str(result.profiles[1].traits[0]) == "sort is <i>oak</i> in 100% (others: 0%)"
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 3
    assert "&lt;b&gt;size" in page
    assert "<i>" not in page
    with pytest.raises(InputError, match="no target"):
        tenfold.evaluate(tmp_path, rows)


def test_penguins_cluster_by_species(public_data):
    result = explore(public_data / "penguins.csv", drop="species")
    species = pd.read_csv(public_data / "penguins.csv")["species"]
    assert adjusted_rand_score(species, result.clusters) > 0.9


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1.5, 2, 3], {}, "3 rows"),
        ([1.5, 2, 3] * 5, {"clusters": 16}, "there are 15 rows"),
        ([1.5, 2, 3] * 5, {"clusters": 4}, "only 3 different"),
        ([7] * 20, {}, "no column to compare"),
    ],
)
def test_what_cannot_be_explored_is_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        explore({"x": values}, **options)
