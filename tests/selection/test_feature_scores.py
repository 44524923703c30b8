import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import feature_selection

import tenfold
from tenfold.selection.plane_neighbours import neighbour_distances

CONTAINERS = [
    np.asarray,
    np.asfortranarray,
    pd.DataFrame,
    np.float32,
    sparse.csc_array,
    sparse.csr_matrix,
]


def table(rng, n_rows, n_columns=6):
    X = rng.normal(size=(n_rows, n_columns)).astype(np.float32).astype(np.float64)
    X[:, 1], X[:, 2] = X[:, 1].round(), X[:, 2] > 0.5
    return X, X[:, 0] ** 2 + X[:, 1] + rng.normal(size=n_rows)


@pytest.mark.parametrize("convert", CONTAINERS)
@pytest.mark.parametrize("n_classes", [2, 7])
def test_f_classif_is_the_analysis_of_variance(n_classes, convert, rng):
    X, y = table(rng, 30_000, 20)
    y = np.array(list("abcdefg"))[y.astype(int) % n_classes]
    expected = stats.f_oneway(*(X[y == label] for label in np.unique(y)))
    np.testing.assert_allclose(tenfold.f_classif(convert(X), y), expected, rtol=1e-7)


@pytest.mark.parametrize("convert", CONTAINERS)
@pytest.mark.parametrize("center", [True, False])
def test_f_regression_is_scikit_learns(center, convert, rng):
    X, y = table(rng, 500)
    expected = feature_selection.f_regression(X, y, center=center)
    np.testing.assert_allclose(tenfold.f_regression(convert(X), y, center=center), expected, 1e-9)


@pytest.mark.parametrize("score", [tenfold.f_classif, tenfold.f_regression])
def test_a_large_mean_costs_no_digits(score, rng):
    X, y = rng.integers(10, size=(200, 3)).astype(float), rng.integers(3, size=200)
    np.testing.assert_allclose(score(X + 1e12, y), score(X, y), rtol=1e-9)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_constant_and_perfect_columns(convert):
    y = np.arange(30) % 3
    X = convert(np.column_stack([np.full(30, 0.1), 0.7 * y]))
    with pytest.warns(UserWarning, match="constant"):
        np.testing.assert_array_equal(tenfold.f_classif(X, y), [[np.nan, np.inf], [np.nan, 0]])
    np.testing.assert_array_equal(tenfold.f_regression(X, y), [[0, np.finfo(float).max], [1, 0]])
    np.testing.assert_array_equal(
        tenfold.f_regression(X, y, force_finite=False), [[np.nan, np.inf], [np.nan, 0]]
    )


@pytest.mark.parametrize("discrete", ["auto", [1, 2], np.arange(6) == 2])
@pytest.mark.parametrize("k", [1, 3, 8])
@pytest.mark.parametrize("name", ["mutual_info_classif", "mutual_info_regression"])
def test_mutual_information_is_scikit_learns(name, k, discrete, rng):
    X, y = table(rng, 1500)
    X[:, 1], X[:, 5] = X[:, 1].clip(-2, 2), 0
    if name == "mutual_info_classif":
        y = np.append(np.digitize(y[1:], [0, 2]), 9)
    options = {"n_neighbors": k, "discrete_features": discrete, "random_state": 3}
    expected = getattr(feature_selection, name)(X, y, **options)
    np.testing.assert_allclose(getattr(tenfold, name)(X, y, **options), expected, atol=1e-9)


@pytest.mark.parametrize("name", ["mutual_info_classif", "mutual_info_regression"])
def test_mutual_information_of_sparse_counts(name, rng):
    counts = rng.poisson(0.4, (3000, 40)).clip(0, 2) * (np.arange(40) % 13 > 0)
    y = counts[:, 1] + rng.integers(3, size=3000)
    X = sparse.csr_array(counts)
    X.data[0] = 0
    expected = getattr(feature_selection, name)(X, y, random_state=0)
    np.testing.assert_allclose(getattr(tenfold, name)(X, y, random_state=0), expected, atol=1e-9)


def test_mutual_information_of_a_gaussian_pair(rng):
    x, y = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 20_000).T
    estimate = tenfold.mutual_info_regression(x[:, None], y, random_state=0)
    assert estimate == pytest.approx(-np.log(1 - 0.8**2) / 2, abs=0.02)


@pytest.mark.parametrize(("n", "k"), [(2, 1), (17, 16), (33, 3), (300, 1), (300, 40)])
def test_neighbour_distances_against_brute_force(n, k, rng):
    points = rng.normal(size=(2, n))
    points[0] = points[0].round()
    expected = np.sort(abs(points[:, None] - points[:, :, None]).max(axis=0))[:, k]
    np.testing.assert_array_equal(neighbour_distances(points, points.argsort(), k), expected)


@pytest.mark.parametrize(
    "name", ["f_classif", "f_regression", "mutual_info_classif", "mutual_info_regression"]
)
def test_bad_input_is_refused(name):
    score, y = getattr(tenfold, name), np.arange(6) % 2
    with pytest.raises(ValueError, match="NaN"):
        score(np.where(np.eye(6), np.nan, 1), y)
    with pytest.raises(ValueError, match="inconsistent"):
        score(np.eye(5), y)
    with pytest.raises(ValueError, match="outside its shape"):
        score(sparse.csr_array((np.ones(6), np.arange(6), np.arange(7)), (6, 2)), y)


def test_bad_options_are_refused():
    X, y = np.eye(4), np.arange(4.0)
    with pytest.raises(ValueError, match="n_neighbors must be below"):
        tenfold.mutual_info_regression(X, y, n_neighbors=4)
    with pytest.raises(ValueError, match="mask of 4 columns"):
        tenfold.mutual_info_regression(X, y, discrete_features=[7])
    with pytest.raises(ValueError, match="continuous"):
        tenfold.mutual_info_regression(sparse.csr_array(X), y, discrete_features=False)


@pytest.mark.parametrize("convert", [sparse.csr_array, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("k", [1, 7, 30])
def test_the_chosen_columns_of_a_sparse_matrix(k, convert, rng):
    X = rng.normal(size=(80, 30)) * (rng.random((80, 30)) < 0.1)
    X[0] = 1
    selector = tenfold.SelectKBest(k=k).fit(X, np.arange(80) % 2)
    chosen = selector.transform(convert(X))
    chosen.check_format()
    np.testing.assert_array_equal(chosen.toarray(), X[:, selector.get_support()])
