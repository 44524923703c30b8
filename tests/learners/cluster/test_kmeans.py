import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning

from tenfold import KMeans
from tenfold.core.shards import Rows, Shards
from tenfold.learners.cluster.centres import DenseCentres
from tenfold.learners.cluster.screen import IN_DOUBT, Screen
from tenfold.learners.cluster.seeding import at_random, plus_plus
from tenfold.metrics import adjusted_rand_score


def blobs(rng, n_rows, n_clusters, width=5):
    truth = np.arange(n_rows) % n_clusters
    return 40 * rng.normal(size=(n_clusters, width))[truth] + rng.normal(
        size=(n_rows, width)
    ), truth


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("n_rows", "width", "k"),
    [(500, 1, 3), (900, 19, 21), (2000, 3, 530), (40_000, 14, 5), (3000, 35, 100)],
)
@pytest.mark.parametrize("tol", [0, 1e-2])
def test_rounds_are_scikit_learns(convert, n_rows, width, k, tol, rng):
    X, weight = rng.normal(size=(n_rows, width)), rng.random(n_rows)
    settings = {"init": X[:k], "tol": tol, "max_iter": 25}
    ours = KMeans(k, **settings).fit(convert(X), sample_weight=weight)
    theirs = cluster.KMeans(k, **settings).fit(X, sample_weight=weight)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert (ours.n_iter_, ours.inertia_) == (theirs.n_iter_, pytest.approx(theirs.inertia_))
    distances = cdist(X, ours.cluster_centers_)
    np.testing.assert_allclose(ours.transform(convert(X)), distances, atol=1e-6)
    np.testing.assert_array_equal(ours.predict(convert(X)), distances.argmin(axis=1))
    assert ours.score(convert(X), sample_weight=weight) == pytest.approx(-ours.inertia_)


@pytest.mark.parametrize(("dtype", "origin"), [(np.float64, 1.7e12), (np.float32, 1e5)])
def test_the_origin_does_not_matter(dtype, origin, rng):
    X = (blobs(rng, 3000, 6)[0] + origin).astype(dtype)
    far, near = (KMeans(6, random_state=0).fit(rows) for rows in (X, X - dtype(origin)))
    np.testing.assert_array_equal(far.labels_, near.labels_)
    assert far.inertia_ == pytest.approx(near.inertia_, rel=1e-4)
    assert far.cluster_centers_.dtype == dtype


@pytest.mark.parametrize("draw", ["normal", "standard_cauchy", "poisson"])
@pytest.mark.parametrize(("width", "k"), [(4, 1), (5, 70), (300, 9)])
def test_the_screen_is_right_wherever_it_is_sure(draw, width, k, rng):
    X = 1.7e9 + getattr(rng, draw)(size=(3001, width))
    centres = X[np.argsort(np.ptp(X, axis=1))[np.linspace(0, 3000, k).astype(int)]]
    label = Screen(Rows(X, 7, len(X), None, None)).nearest(centres)
    sure = label != IN_DOUBT
    np.testing.assert_array_equal(label[sure], cdist(X[7:], centres).argmin(axis=1)[sure])
    assert sure.mean() > 0.3


def test_plus_plus_finds_separate_clusters(rng):
    X, truth = blobs(rng, 120_000, 12)
    assert adjusted_rand_score(truth, KMeans(12, random_state=0).fit_predict(X)) == 1


@pytest.mark.parametrize("greedy", [True, False])
def test_first_centres_are_drawn_by_weight_across_shards(greedy, rng):
    X, weight = np.arange(4.0)[:, None], np.array([1.0, 0, 2, 5])
    shards = Shards(
        [Rows(X, start, start + 2, None, weight[start : start + 2]) for start in (0, 2)]
    )
    draws = [
        plus_plus(shards, DenseCentres, 1, rng) if greedy else at_random(shards, 1, rng)
        for _ in range(800)
    ]
    shares = np.bincount(np.ravel(draws).astype(int)) / len(draws)
    np.testing.assert_allclose(shares, weight / 8, atol=0.05)
    assert shares[1] == 0


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_restarts_keep_the_best(init, rng):
    X = rng.random((400, 2))
    inertias = [KMeans(15, init=init, n_init=n, random_state=0).fit(X).inertia_ for n in (1, 4, 30)]
    assert inertias[0] >= inertias[1] >= inertias[2] < inertias[0]


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_empty_clusters_are_repaired_with_rows_that_count(convert, rng):
    X = np.vstack([np.repeat(rng.normal(size=(30, 2)), 5, axis=0), [[500, 500]]])
    weight = np.append(np.ones(150), 0)
    model = KMeans(6, init=np.full((6, 2), 99.0), tol=0).fit(convert(X), sample_weight=weight)
    means = [X[:150][model.labels_[:150] == label].mean(axis=0) for label in range(6)]
    np.testing.assert_allclose(model.cluster_centers_, means)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_too_few_distinct_rows_get_a_warning(convert, rng):
    X = np.repeat(rng.normal(size=(3, 4)), 7, axis=0)
    with pytest.warns(ConvergenceWarning, match="Only 3 of the 5"):
        model = KMeans(5, random_state=0).fit(convert(X))
    assert model.inertia_ < 1e-12
    assert model.n_iter_ < 10


def test_the_first_of_equally_near_centres_wins():
    model = KMeans(1).fit(np.zeros((1, 1)))
    model.cluster_centers_ = np.where(np.isin(np.arange(600), [7, 9, 16, 520]), 1.0, 5)[:, None]
    assert model.predict(np.zeros((1, 1))) == 7


def test_bad_input_is_refused(rng):
    X = rng.normal(size=(10, 2))
    with pytest.raises(ValueError, match="more clusters than rows"):
        KMeans(11).fit(X)
    with pytest.raises(ValueError, match="init has shape"):
        KMeans(3, init=X[:2]).fit(X)
    with pytest.raises(ValueError, match="overflow float32"):
        KMeans(2).fit(np.float32(X * 1e30))
    model = KMeans(2).fit(X)
    for method in (model.fit, model.predict, model.transform):
        for convert in (np.asarray, sparse.csr_array):
            with pytest.raises(ValueError, match="NaN"):
                method(convert(np.where(X[3, 1] == X, np.nan, X)))
    model.cluster_centers_ = np.zeros((2, 5))
    with pytest.raises(ValueError, match="cluster_centers_ has shape"):
        model.predict(X)
