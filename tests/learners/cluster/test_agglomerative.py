import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn import cluster

import tenfold
from tenfold import AgglomerativeClustering
from tenfold.core import memory

LINKAGES = ["ward", "single", "complete", "average"]


def tree(X, linkage, metric="euclidean"):
    return AgglomerativeClustering(linkage=linkage, metric=metric).fit(X).linkage_matrix_


@pytest.mark.parametrize("shape", [(2, 1), (9, 2), (700, 1), (1300, 6), (150, 600)])
@pytest.mark.parametrize("linkage", LINKAGES)
def test_the_tree_is_scipys(linkage, shape, rng):
    X = rng.normal(size=shape) + 6 * rng.integers(3, size=(shape[0], 1))
    np.testing.assert_allclose(tree(X, linkage), hierarchy.linkage(X, linkage), rtol=1e-8)


@pytest.mark.parametrize("metric", ["cityblock", "cosine", "sqeuclidean", "chebyshev"])
@pytest.mark.parametrize("linkage", ["single", "average"])
def test_other_metrics_and_precomputed_distances(linkage, metric, rng):
    X = rng.normal(size=(300, 5))
    expected = hierarchy.linkage(X, linkage, metric)
    np.testing.assert_allclose(tree(X, linkage, metric), expected)
    np.testing.assert_allclose(tree(cdist(X, X, metric), linkage, "precomputed"), expected)


@pytest.mark.parametrize(
    "cut", [{"n_clusters": 7}, {"n_clusters": None, "distance_threshold": 0.6}]
)
@pytest.mark.parametrize("linkage", LINKAGES)
def test_labels_are_scikit_learns(linkage, cut, rng):
    X = rng.normal(size=(200, 3))
    ours = AgglomerativeClustering(linkage=linkage, **cut).fit(X)
    theirs = cluster.AgglomerativeClustering(linkage=linkage, **cut).fit(X)
    assert ours.n_clusters_ == theirs.n_clusters_
    assert len(set(zip(ours.labels_, theirs.labels_, strict=True))) == ours.n_clusters_
    np.testing.assert_array_equal(ours.children_, np.sort(theirs.children_, axis=1))
    if linkage != "single":
        np.testing.assert_array_equal(ours.labels_, theirs.labels_)


def between(A, B, linkage):
    if linkage == "ward":
        return np.linalg.norm(A.mean(0) - B.mean(0)) * np.sqrt(2 / (1 / len(A) + 1 / len(B)))
    return {"single": np.min, "complete": np.max, "average": np.mean}[linkage](cdist(A, B))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("linkage", LINKAGES)
def test_with_ties_every_merge_is_still_a_cheapest_one(linkage, seed):
    X = np.random.default_rng(seed).integers(seed + 1, size=(24, 2)).astype(float)
    clusters = {row: X[row : row + 1] for row in range(len(X))}
    for node, (a, b, height, size) in enumerate(tree(X, linkage), len(X)):
        pairs = [(A, B) for i, A in clusters.items() for j, B in clusters.items() if i < j]
        assert height == pytest.approx(min(between(*pair, linkage) for pair in pairs), abs=1e-12)
        assert height == pytest.approx(between(clusters[a], clusters[b], linkage), abs=1e-12)
        clusters[node] = np.vstack([clusters.pop(a), clusters.pop(b)])
        assert size == len(clusters[node])


@pytest.mark.parametrize("linkage", LINKAGES)
def test_the_tree_depends_on_neither_origin_nor_threads(linkage, rng):
    X = rng.integers(12, size=(2000, 3)).astype(float)
    with tenfold.thread_limit(1):
        expected = tree(X, linkage)
    with tenfold.thread_limit(3):
        np.testing.assert_array_equal(tree(X + 1.7e9, linkage), expected)
    assert hierarchy.is_valid_linkage(expected)


@pytest.mark.parametrize("linkage", ["ward", "single"])
def test_rows_that_all_want_the_same_partner(linkage, rng):
    X = np.diag(1 + rng.random(200))
    np.testing.assert_allclose(tree(X, linkage), hierarchy.linkage(X, linkage))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_single_linkage_of_copies(metric, rng):
    X = rng.normal(size=(60, 3))[rng.integers(60, size=900)]
    expected = hierarchy.linkage(X, "single", metric.replace("manhattan", "cityblock"))
    np.testing.assert_allclose(tree(X, "single", metric)[:, 2], expected[:, 2])


def test_a_linkage_that_would_not_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    with pytest.raises(ValueError, match=r"Average linkage of 500,000 rows .* 1\.0 TB .*'ward'"):
        tree(np.zeros((500_000, 1)), "average")


@pytest.mark.parametrize(
    ("settings", "scale", "message"),
    [
        ({"n_clusters": 7}, 1, "more clusters than rows"),
        ({"distance_threshold": 1}, 1, "one of n_clusters and"),
        ({"metric": "l1"}, 1, "needs Euclidean"),
        ({"metric": "precomputed", "linkage": "single"}, 1, "must be square"),
        ({"metric": "cosine", "linkage": "single"}, 0, "row of zeros"),
        ({"metric": "correlation", "linkage": "single"}, 0, "not finite"),
        ({}, 1e200, "overflow"),
        ({}, np.nan, "NaN"),
    ],
)
def test_bad_input_is_refused(settings, scale, message, rng):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**settings).fit(scale * rng.normal(size=(6, 2)))
