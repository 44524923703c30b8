import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics

from tenfold.metrics import adjusted_rand_score, silhouette_samples, silhouette_score


def test_silhouettes_by_hand():
    scores = silhouette_samples([[0], [10], [2]], ["a", "b", "a"])
    np.testing.assert_allclose(scores, [(10 - 2) / 10, 0, (8 - 2) / 8])
    assert silhouette_score(np.zeros((4, 1)), [0, 0, 1, 1]) == 0


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "chebyshev"])
def test_silhouettes_are_scikit_learns(metric, rng):
    X, labels = rng.normal(size=(700, 5)), rng.integers(-1, 6, 700)
    X[3], labels[5] = 0, 99
    expected = metrics.silhouette_samples(X, labels, metric=metric)
    np.testing.assert_allclose(silhouette_samples(X, labels, metric=metric), expected, atol=1e-9)


@pytest.mark.parametrize("sample", [{}, {"sample_size": 80, "random_state": 3}])
def test_every_form_of_the_rows_gives_the_same_silhouette(sample, rng):
    X, labels = rng.integers(9, size=(300, 4)).astype(float), rng.integers(4, size=300)
    expected = pytest.approx(metrics.silhouette_score(X, labels, **sample))
    for rows in (X + 1.7e9, np.float32(X), sparse.csr_array(X)):
        assert silhouette_score(rows, labels, **sample) == expected
    assert silhouette_score(cdist(X, X), labels, metric="precomputed", **sample) == expected
    assert silhouette_score(X, labels, metric="minkowski", p=2, **sample) == expected


@pytest.mark.parametrize(
    ("labels", "metric", "message"),
    [
        ([0, 0, 0], "l2", "at least 2 clusters"),
        ([0, 1, 2], "l2", "fewer clusters than rows"),
        ([0, 1], "l2", "3 rows, but labels has 2"),
        ([0, 1, 1], "precomputed", "zeros on the diagonal"),
        ([0, 1, 1], "crow", "'metric' parameter"),
    ],
)
def test_a_silhouette_refuses_bad_input(labels, metric, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score(np.eye(3), labels, metric=metric)


@pytest.mark.parametrize(("n_rows", "k"), [(1, 1), (5, 1), (40, 3), (900, 700), (300_000, 2)])
def test_the_adjusted_rand_score_is_scikit_learns(n_rows, k, rng):
    a = rng.integers(k, size=n_rows)
    b = np.where(rng.random(n_rows) < 0.5, a, rng.integers(k, size=n_rows))
    assert adjusted_rand_score(a, b) == pytest.approx(metrics.adjusted_rand_score(a, b), abs=1e-12)
    assert adjusted_rand_score(a, (-a).astype(str)) == 1


def test_the_adjusted_rand_score_by_hand():
    assert adjusted_rand_score([0, 0, 1, 1], [0, 1, 0, 1]) == -0.5
    with pytest.raises(ValueError, match="2 rows"):
        adjusted_rand_score([0, 1], [0])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("n_clusters", [2, 30, 200])
def test_silhouettes_of_many_rows(metric, n_clusters, rng):
    X, labels = rng.normal(size=(2500, 5)), (n_clusters * rng.random(2500) ** 3).astype(int)
    np.testing.assert_allclose(
        silhouette_samples(X, labels, metric=metric),
        metrics.silhouette_samples(X, labels, metric=metric),
        atol=1e-9,
    )
