import numpy as np
import pytest
from scipy import sparse
from sklearn import preprocessing

from tenfold import MeanNormalizer, MinMaxScaler, StandardScaler

SCALERS = [StandardScaler, MinMaxScaler, MeanNormalizer]


@pytest.fixture(params="CF")
def X(rng, request):
    X = rng.lognormal(size=(40_000, 15)) * 10.0 ** np.arange(-7, 8)
    X[rng.random(X.shape) < 0.1] = np.nan
    X[:, 3] = 0.1
    return np.array(X, order=request.param)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("StandardScaler", {}),
        ("StandardScaler", {"with_mean": False}),
        ("StandardScaler", {"with_std": False}),
        ("MinMaxScaler", {"feature_range": (-2, 5), "clip": True}),
    ],
)
def test_agrees_with_scikit_learn(name, params, X):
    ours, theirs = globals()[name](**params).fit(X), getattr(preprocessing, name)(**params).fit(X)
    np.testing.assert_allclose(ours.transform(2 * X), theirs.transform(2 * X), rtol=1e-8, atol=1e-9)


def test_mean_normalizer_is_its_formula():
    scaled = MeanNormalizer().fit_transform([[1, 7], [2, 7], [6, 7]])
    np.testing.assert_allclose(scaled, [[-0.4, 0], [-0.2, 0], [0.6, 0]])


@pytest.mark.parametrize("cls", SCALERS)
def test_inverse_and_partial_fit(cls, X):
    whole, parts = cls().fit(X), cls()
    for part in np.array_split(X, 7):
        parts.partial_fit(part)
    np.testing.assert_allclose(parts.transform(X), whole.transform(X), atol=1e-10)
    np.testing.assert_allclose(whole.inverse_transform(whole.transform(X)), X, rtol=1e-10)


@pytest.mark.parametrize("cls", SCALERS)
def test_weights_are_repeats(cls, X, rng):
    weight = rng.integers(3, size=len(X))
    repeated = cls().fit(X.repeat(weight, axis=0))
    np.testing.assert_allclose(
        cls().fit(X, sample_weight=weight).transform(X), repeated.transform(X), atol=1e-9
    )


def test_a_large_mean_costs_the_variance_nothing():
    assert StandardScaler().fit(1e15 + np.array([[0.0], [2], [4]])).var_ == pytest.approx(
        8 / 3, rel=1e-14
    )


def test_sparse_equals_dense(rng):
    X, weight = sparse.random_array((300, 8), density=0.2, rng=0), rng.random(300)
    scaled = StandardScaler(with_mean=False).fit_transform(X, sample_weight=weight)
    dense = StandardScaler(with_mean=False).fit_transform(X.toarray(), sample_weight=weight)
    np.testing.assert_allclose(scaled.toarray(), dense)


@pytest.mark.parametrize("cls", SCALERS)
def test_infinity_is_refused(cls):
    with pytest.raises(ValueError, match="infinity"):
        cls().fit([[1], [np.inf]])
    with pytest.raises(ValueError, match="infinity"):
        cls().fit([[1], [2]]).transform([[-np.inf]])


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_wide_table_is_shared_out_by_columns(order, rng):
    X, weight = np.asarray(rng.normal(5, 2, (30, 40_000)), order=order), rng.random(30)
    mean = np.average(X, 0, weight)
    expected = (X - mean) / np.sqrt(np.average((X - mean) ** 2, 0, weight))
    got = StandardScaler().fit(X, sample_weight=weight).transform(X)
    np.testing.assert_allclose(got, expected, atol=1e-12)


def test_a_large_sparse_table_and_one_with_a_wrong_index(rng):
    X = sparse.csr_array(rng.normal(size=(40_000, 30)).clip(0))
    scaler = StandardScaler(with_mean=False)
    dense = X.toarray()
    np.testing.assert_allclose(scaler.fit_transform(X).toarray(), dense / dense.std(axis=0))
    X.indices[-1] = 30
    for method in (scaler.transform, scaler.fit):
        with pytest.raises(ValueError, match="outside its shape"):
            method(X)
