import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from tenfold import InputError, NearestNeighbors, thread_limit

TABLES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(3, size=shape).astype(float),
    "timestamps": lambda rng, shape: 1.7e9 + rng.integers(2000, size=shape) / 1024,
    "heavy tails": lambda rng, shape: np.round(rng.standard_cauchy(shape) * 100),
    "finer than the screen": lambda rng, shape: (
        rng.integers(2, size=(shape[0], 1)) * 1e5 + rng.integers(60, size=shape)
    ),
    "all equal": lambda rng, shape: np.ones(shape),
}


def assert_exact(model, queries, truth, k):
    expected = np.argsort(truth, axis=1, kind="stable")[:, :k]
    distances, indices = model.kneighbors(queries, k)
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, expected, 1), atol=1e-12)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
@pytest.mark.parametrize(("n_rows", "width"), [(1, 1), (70, 2), (1501, 3), (403, 37)])
def test_searches_match_brute_force(n_rows, width, algorithm, metric, table, rng):
    X, queries = np.split(TABLES[table](rng, (n_rows + 23, width)), [n_rows])
    queries[0] += 1024
    truth = cdist(queries, X, metric)
    model = NearestNeighbors(algorithm=algorithm, metric=metric).fit(X)
    for k in (1, 7, 60, n_rows):
        assert_exact(model, queries, truth, min(k, n_rows))
    radius = np.sort(truth.ravel())[truth.size // 9] * (1 + 1e-9 * (table == "normal"))
    for row, found in zip(
        truth, model.radius_neighbors(queries, radius, sort_results=True)[1], strict=True
    ):
        np.testing.assert_array_equal(found, row.argsort(kind="stable")[: (row <= radius).sum()])


@pytest.mark.parametrize("width", [1, 2, 3, 800])
def test_the_screen_does_not_overflow_at_the_corners_of_its_cube(width, rng):
    X = rng.integers(-3, 4, size=(200, width)).astype(float)
    X[7::50], X[9::50] = 1e4, -1e4
    assert_exact(NearestNeighbors(algorithm="brute").fit(X), X[:12], cdist(X[:12], X), 199)


@pytest.mark.parametrize("width", [3, 20])
def test_many_float32_queries_at_any_thread_count(width, rng):
    X = rng.integers(50, size=(30_000, width)).astype(np.float32)
    model = NearestNeighbors().fit(X)
    with thread_limit(1):
        alone = model.kneighbors(X[:5000])
    with thread_limit(3):
        np.testing.assert_array_equal(model.kneighbors(X[:5000]), alone)
    truth = cdist(X[:5000:100], X).argsort(axis=1, kind="stable")[:, :5]
    np.testing.assert_array_equal(alone[1][::100], truth)


@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("asked", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
def test_sparse_and_dense_rows_with_empty_ones(metric, asked, rows, rng):
    X = rng.normal(size=(330, 25)) * (rng.random((330, 25)) < 0.3)
    X[:, 0], X[::40] = 0.1, 0
    truth = np.nan_to_num(cdist(X[300:], X[:300], metric), nan=1)
    assert_exact(NearestNeighbors(metric=metric).fit(rows(X[:300])), asked(X[300:]), truth, 12)


def test_sparse_rows_far_from_the_origin(rng):
    X = TABLES["timestamps"](rng, (300, 3))
    assert_exact(NearestNeighbors().fit(sparse.csr_array(X)), X[:20], cdist(X[:20], X), 6)


@pytest.mark.parametrize("p", [0.5, 3])
def test_other_powers(p, rng):
    X = rng.normal(size=(200, 4))
    truth = (abs(X[:20, None] - X) ** p).sum(axis=2) ** (1 / p)
    assert_exact(NearestNeighbors(p=p).fit(X), X[:20], truth, 6)


def test_precomputed_distances_and_graphs(rng):
    X = TABLES["ties"](rng, (90, 4))
    truth, direct = cdist(X, X), NearestNeighbors().fit(X)
    model = NearestNeighbors(metric="precomputed").fit(truth)
    assert_exact(model, truth[:9], truth[:9], 8)
    graph = direct.kneighbors_graph(X, 8, mode="distance")
    assert_exact(model.fit(graph), graph, truth, 8)
    with pytest.raises(InputError, match="precomputed graph"):
        model.kneighbors(graph, 9)
    within = direct.radius_neighbors_graph(radius=1.0).toarray()
    np.testing.assert_array_equal(within, (truth <= 1) & ~np.eye(90, dtype=bool))


def test_a_row_is_not_its_own_neighbour_among_its_copies(rng):
    X = TABLES["ties"](rng, (100, 2))
    truth = cdist(X, X) + np.diag(np.full(100, np.inf))
    assert_exact(NearestNeighbors().fit(X), None, truth, 4)


def test_a_radius_that_holds_more_pairs_than_a_batch(rng):
    X = rng.random((3000, 2))
    found = NearestNeighbors(radius=0.9).fit(X).radius_neighbors(X[:600], return_distance=False)
    assert list(map(len, found)) == (cdist(X[:600], X) <= 0.9).sum(axis=1).tolist()


def test_what_cannot_be_answered_is_refused(rng):
    model = NearestNeighbors().fit(rng.random((5, 2)))
    with pytest.raises(InputError, match="n_neighbors = 6 and n_samples_fit = 5"):
        model.kneighbors([[0, 0]], 6)
    with pytest.raises(InputError, match="n_neighbors < n_samples_fit"):
        model.kneighbors()
    with pytest.raises(InputError, match="overflow"):
        model.kneighbors([[1e200, 0]])
    model._fit_X = rng.random((5, 3))
    with pytest.raises(ValueError, match="2 columns"):
        model.kneighbors([[0, 0]])
    with pytest.raises(InputError, match="memory"):
        NearestNeighbors(n_neighbors=900_000).fit(np.zeros((10**6, 1))).kneighbors()


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_sparse_rows_within_a_wide_radius(metric, rng):
    X = rng.normal(size=(900, 30)) * (rng.random((900, 30)) < 0.4)
    X[1], X[2] = X[0], X[0] * (1 + 1e-9)
    truth = cdist(X, X, metric.replace("manhattan", "cityblock"))
    radius, rows = np.quantile(truth, 0.8) * (1 + 1e-9), sparse.csr_array(X)
    distances, indices = NearestNeighbors(metric=metric).fit(rows).radius_neighbors(rows, radius)
    for row in range(len(X)):
        assert sorted(indices[row]) == np.flatnonzero(truth[row] <= radius).tolist()
        np.testing.assert_allclose(distances[row], truth[row, indices[row]], 1e-12, 1e-15)
