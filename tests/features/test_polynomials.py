import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing

from tenfold import InputError, PolynomialFeatures


@pytest.mark.parametrize("include_bias", [True, False])
@pytest.mark.parametrize("interaction_only", [True, False])
@pytest.mark.parametrize("degree", [1, 2, 3, 5, (2, 2), (0, 3), (3, 4)])
@pytest.mark.parametrize("n_columns", [1, 4, 9])
def test_terms_are_scikit_learns(n_columns, degree, interaction_only, include_bias, rng):
    X = rng.normal(size=(520, n_columns)) * (rng.random((520, n_columns)) < 0.6)
    options = {"interaction_only": interaction_only, "include_bias": include_bias}
    theirs = preprocessing.PolynomialFeatures(degree, **options).fit(X)
    ours = PolynomialFeatures(degree, **options).fit(X)
    assert ours.n_output_features_ == theirs.n_output_features_
    if not ours.n_output_features_:
        assert ours.transform(X).shape == (520, 0)
        return
    expected = theirs.transform(X)
    np.testing.assert_array_equal(ours.powers_, theirs.powers_)
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    np.testing.assert_array_equal(ours.transform(X), expected)
    for kind in (sparse.csr_array, sparse.csc_matrix):
        stored = ours.transform(kind(X))
        assert stored.format == kind(X).format
        np.testing.assert_array_equal(stored.toarray(), expected)
    by_columns = ours.set_params(order="F").transform(X)
    assert by_columns.flags.f_contiguous
    np.testing.assert_array_equal(by_columns, expected)


def test_degree_zero_is_the_constant():
    for X in (np.full((3, 2), 5.0), sparse.csr_array(np.full((3, 2), 5.0))):
        assert sparse.csr_array(PolynomialFeatures(0).fit_transform(X)).data.tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="no columns"):
        PolynomialFeatures(0, include_bias=False).fit(X)


def test_sparse_input_that_is_unsorted_repeated_and_very_wide():
    X = sparse.csr_array(([2.0, 1.0, 2.0], [99_999, 0, 0], [0, 3]), (1, 100_000))
    out = PolynomialFeatures().fit_transform(X)
    assert out.data.tolist() == [1, 3, 2, 9, 6, 4]
    assert out.indices.tolist() == [0, 1, 100_000, 100_001, 200_000, out.shape[1] - 1]
    assert X.indices.tolist() == [99_999, 0, 0]


def test_frames_keep_their_names_and_rows():
    X = pd.DataFrame({"a": [2, 3], "b": [5, 7]}, index=[10, 20])
    out = PolynomialFeatures().set_output(transform="pandas").fit_transform(X)
    assert out.loc[20].to_dict() == {"1": 1, "a": 3, "b": 7, "a^2": 9, "a b": 21, "b^2": 49}


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_too_large_an_expansion_is_refused_with_its_size(kind):
    X = kind(np.ones((1000, 1000)))
    with pytest.raises(InputError, match=r"1,000 × 42,084,793,751 would need \d+\.\d TB"):
        PolynomialFeatures(4).fit_transform(X)
    with pytest.raises(InputError, match="too many"):
        PolynomialFeatures(40).fit(X)


def test_parameters_changed_after_the_fit_are_noticed():
    with pytest.raises(ValueError, match="'fit' again"):
        PolynomialFeatures().fit(np.eye(3)).set_params(degree=3).transform(np.eye(3))
