import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import decomposition

from tenfold import PCA
from tenfold.learners.principal.centred import Tall
from tenfold.learners.principal.refined import is_promising, refined
from tenfold.native.threads import thread_limit


def table(rng, n_rows, width, decay=0.8):
    side = min(n_rows, width)
    axes = np.linalg.qr(rng.normal(size=(width, side)))[0]
    spreads = 0.01 + decay ** np.arange(side)
    return (rng.normal(size=(n_rows, side)) * spreads) @ axes.T + rng.normal(size=width)


def assert_same(ours, theirs, atol=1e-8):
    assert ours.n_components_ == theirs.n_components_
    for name in ["components", "explained_variance", "explained_variance_ratio", "singular_values"]:
        assert_allclose(getattr(ours, f"{name}_"), getattr(theirs, f"{name}_"), atol=atol)
    assert_allclose(ours.mean_, theirs.mean_, atol=atol)
    assert_allclose(ours.noise_variance_, theirs.noise_variance_, atol=atol)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("wanted", [1, 4, 0.9])
@pytest.mark.parametrize("shape", [(200, 8), (40, 40), (30, 90), (30_000, 20), (60, 10_000)])
def test_it_matches_a_full_decomposition(shape, wanted, whiten, order, rng):
    X = np.asarray(table(rng, *shape), order=order)
    ours = PCA(wanted, whiten=whiten).fit(X)
    theirs = decomposition.PCA(wanted, whiten=whiten, svd_solver="full").fit(X)
    assert_same(ours, theirs)
    scores = theirs.transform(X)
    assert_allclose(ours.transform(X), scores, atol=1e-8)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-8)


@pytest.mark.parametrize("rank", [0, 3, None])
@pytest.mark.parametrize("shape", [(300, 12), (12, 12), (12, 50), (1, 4), (9, 1)])
def test_all_components_are_orthonormal_and_lose_nothing(shape, rank, rng):
    X = rng.normal(size=shape)
    if rank is not None:
        X = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1])) + 0.1
    model = PCA(whiten=True).fit(X)
    assert_allclose(model.components_ @ model.components_.T, np.eye(min(shape)), atol=1e-9)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-9)


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(20, 150), (30, 12)])
def test_whitening_does_not_blow_up_rounding(shape, dtype, convert, rng):
    rows = rng.normal(size=(4, shape[1])) * (rng.random((4, shape[1])) < 0.5)
    X = convert(rows[np.arange(shape[0]) % 4].astype(dtype))
    spreads = PCA(whiten=True).fit_transform(X).std(axis=0, ddof=1)
    assert_allclose(spreads[:3], 1, rtol=1e-5)
    assert spreads[3:].max() < 1


def test_whitening_scales_up_a_column_in_small_units(rng):
    X = (rng.normal(size=(200, 3)) * [1e4, 1, 1e-5]).astype(np.float32)
    assert_allclose(PCA(whiten=True).fit_transform(X).std(axis=0, ddof=1), 1, rtol=1e-4)


@pytest.mark.parametrize("shape", [(1500, 700), (700, 1500)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_randomised_search_finds_the_leading_axes(shape, dtype, rng):
    X = table(rng, *shape).astype(dtype)
    ours = PCA(3, random_state=0).fit(X)
    assert_same(ours, PCA(3, svd_solver="full").fit(X), atol=1e-4)
    assert ours.transform(X).dtype == dtype


@pytest.mark.parametrize("shape", [(1500, 700), (700, 1500)])
def test_the_randomised_search_survives_low_rank(shape, rng):
    X = rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1]))
    model = PCA(4, random_state=0).fit(X)
    assert_allclose(model.components_ @ model.components_.T, np.eye(4), atol=1e-9)
    assert_allclose(model.explained_variance_ratio_.cumsum()[1:], 1)


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("shape", [(40_000, 15), (30, 200), (900, 700)])
def test_means_may_dwarf_the_spread(shape, convert, rng):
    far = table(rng, *shape) + 1.7e9
    ours, near = (PCA(3, random_state=0).fit(X) for X in (convert(far), far - 1.7e9))
    assert_allclose(ours.explained_variance_, near.explained_variance_, rtol=1e-8)
    assert_allclose(ours.transform(far), near.transform(far - 1.7e9), atol=1e-5)


@pytest.mark.parametrize("n_rows", [12, 2000])
def test_columns_may_differ_greatly_in_size(n_rows, rng):
    X = rng.normal(size=(n_rows, 5)) @ rng.normal(size=(5, 5)) * [1, 1e-4, 1e5, 1e2, 1e-3]
    expected = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
    assert_allclose(PCA().fit(X).singular_values_, expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(300, 40), (400, 900), (700, 1200), (1200, 700)])
def test_sparse_input_matches_dense(shape, rng):
    X = sparse.random_array(shape, density=0.05, rng=rng, format="csc")
    ours, dense = PCA(4, random_state=0).fit(X), X.toarray()
    assert_same(ours, decomposition.PCA(4, svd_solver="full").fit(dense))
    assert_allclose(ours.transform(X), ours.transform(dense), atol=1e-10)
    assert_allclose(ours.score_samples(X), ours.score_samples(dense))


@pytest.mark.parametrize("unit", [1, 1e-15])
@pytest.mark.parametrize("count", [5, 20])
@pytest.mark.parametrize("shape", [(2000, 600), (600, 900)])
def test_equally_common_categories_are_all_found(shape, count, unit, rng):
    X = sparse.eye_array(shape[1], format="csr")[rng.integers(shape[1], size=shape[0])]
    model = PCA(count, random_state=0).fit(unit * X)
    expected = np.linalg.svd(X.toarray() - X.mean(axis=0), compute_uv=False)[:count]
    assert_allclose(model.singular_values_ / unit, expected, rtol=1e-8)
    assert_allclose(np.linalg.norm(model.transform(unit * X), axis=0) / unit, expected, rtol=1e-8)
    assert_allclose(model.components_ @ model.components_.T, np.eye(count), atol=1e-9)


@pytest.mark.parametrize("n_copies", [2, 200])
@pytest.mark.parametrize("count", [None, 0, 0.7, 8])
def test_a_few_distinct_sparse_rows_of_many_columns(count, n_copies, rng):
    rows = sparse.random_array((6, 3000), density=0.01, rng=rng, format="csr")
    X = rows[np.arange(6 * n_copies) % 6]
    ours = PCA(count, random_state=0).fit(X)
    expected = np.linalg.svd(X.toarray() - ours.mean_, compute_uv=False)[: ours.n_components_]
    assert_allclose(ours.singular_values_, expected, atol=1e-9)
    assert_allclose(np.linalg.norm(ours.transform(X), axis=0), expected, atol=1e-9)
    assert_allclose(ours.components_ @ ours.components_.T, np.eye(len(expected)), atol=1e-9)


@pytest.mark.parametrize("count", [0, 2, 6])
def test_the_density_is_the_gaussian_of_the_covariance(count, rng):
    X = table(rng, 400, 6)
    model = PCA(count).fit(X)
    covariance = model.get_covariance()
    assert_allclose(covariance, decomposition.PCA(count).fit(X).get_covariance(), atol=1e-10)
    assert_allclose(model.get_precision() @ covariance, np.eye(6), atol=1e-10)
    assert_allclose(
        model.score_samples(X), stats.multivariate_normal(model.mean_, covariance).logpdf(X)
    )


@pytest.mark.parametrize("rank", [1, 3, 7])
def test_the_most_likely_count_is_the_rank(rank, rng):
    X = rng.normal(size=(500, rank)) @ rng.normal(size=(rank, 12)) + rng.normal(0, 0.1, (500, 12))
    assert PCA("mle").fit(X).n_components_ == rank


def test_signs_of_two_standardised_columns_do_not_depend_on_the_order_of_rows(rng):
    X = stats.zscore(rng.normal(size=(100, 2)) @ [[1, 1], [0, 1]])
    for _ in range(10):
        assert (PCA().fit(rng.permutation(X)).components_[:, 0] > 0).all()


@pytest.mark.parametrize("shape", [(50, 4), (4, 50)])
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (np.inf, "infinity"), (1e200, "too large")]
)
def test_unusable_values_are_named(shape, value, message, rng):
    X = rng.normal(size=shape)
    X[2, 3] = value
    for convert in (np.array, sparse.csr_array):
        with pytest.raises(ValueError, match=message):
            PCA(2).fit(convert(X))


def test_impossible_requests_are_refused(rng):
    with pytest.raises(ValueError, match="between 0 and"):
        PCA(5).fit(rng.normal(size=(4, 9)))
    with pytest.raises(ValueError, match="small number"):
        PCA().fit(sparse.eye_array(2_000_000, format="csr"))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("count", [1, 12, 13])
def test_scores_of_many_rows_follow_the_formula(count, dtype, order, rng):
    X = np.asarray(table(rng, 20_003, 37) + 100, dtype, order=order)
    model = PCA(count).fit(X)
    scores = model.transform(X)
    assert scores.dtype == dtype
    assert_allclose(scores, (X - model.mean_) @ model.components_.T, atol=50 * np.finfo(dtype).eps)


def with_spectrum(rng, spreads, n_rows=3001):
    """Centred rows with exactly these singular values, and their axes."""
    noise = rng.normal(size=(n_rows, len(spreads)))
    axes = np.linalg.qr(rng.normal(size=(len(spreads), len(spreads))))[0]
    return (np.linalg.qr(noise - noise.mean(axis=0))[0] * spreads) @ axes, axes


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("count", [1, 10, 11])
@pytest.mark.parametrize("decay", [0.8, 0.99, 0.9999])
def test_a_refined_float32_scatter_has_the_accuracy_of_float64(decay, count, order, rng):
    spreads = decay ** np.arange(61)
    X, axes = with_spectrum(rng, spreads)
    rows = Tall(np.asarray(X + 3, order=order))
    found = refined(rows, count)
    assert_allclose(found.squares, spreads[:count] ** 2, rtol=1e-12)
    assert_allclose(abs(found.directions @ axes.T), np.eye(count, 61), atol=1e-9)
    assert_allclose(rows.squares, spreads @ spreads, rtol=1e-13)
    assert_allclose(rows.mean, 3, rtol=1e-14)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("decay", "unit"), [(1 - 1e-8, 1), (0.1, 1), (0.9, 1e-25), (0.9, 1e25)])
def test_refinement_declines_what_float32_cannot_resolve(decay, unit, rng):
    assert refined(Tall(with_spectrum(rng, unit * decay ** np.arange(61))[0]), 10) is None


def test_a_large_table_is_refined_alike_on_any_number_of_threads(rng):
    X = rng.random((60_000, 200)) * np.linspace(1, 2, 200) + 1e9
    assert is_promising(Tall(X), 10)
    ours, near = PCA(10).fit(X), X - 1e9
    exact = decomposition.PCA(10, svd_solver="covariance_eigh").fit(near - near.mean(axis=0))
    assert_allclose(ours.components_, exact.components_, atol=1e-10)
    assert_allclose(ours.noise_variance_, exact.noise_variance_, rtol=1e-12)
    with thread_limit(1):
        assert np.array_equal(PCA(10).fit(X).components_, ours.components_)
    X[0, 0] = 1e30
    assert_allclose(PCA(10).fit(X).components_[0], np.eye(200)[0], atol=1e-9)
    X[77, 5] = np.nan
    for refusing in (PCA(10).fit, ours.transform):
        with pytest.raises(ValueError, match="NaN"):
            refusing(X)
