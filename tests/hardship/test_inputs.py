"""No estimator changes its input, or follows a wrong shape or index."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from tests.estimators import CLASSES, answer, quick

pytestmark = pytest.mark.filterwarnings("ignore")
SPARSE = [cls for cls in CLASSES if get_tags(quick(cls)).input_tags.sparse]


def table(rng):
    return np.ceil(3 * rng.random((60, 5))) * (rng.random((60, 5)) < 0.7), np.arange(60) % 3


def untidy(X):
    """With its columns out of order and stored twice, which SciPy would tidy up in place."""
    tidy = sparse.csr_array(X[:, ::-1])
    indices = (X.shape[1] - 1 - tidy.indices).repeat(2)
    return sparse.csr_array((tidy.data.repeat(2) / 2, indices, 2 * tidy.indptr), X.shape)


def stored(value):
    parts = (value.data, value.indices, value.indptr) if sparse.issparse(value) else [value]
    return pickle.dumps([np.array(part) for part in parts])


@pytest.mark.parametrize("cls", CLASSES)
def test_the_input_is_not_changed(cls, rng):
    X, y = table(rng)
    model = quick(cls)
    model.set_params(
        **dict.fromkeys({"copy", "copy_X", "copy_x"} & model.get_params().keys(), False)
    )
    for convert in (np.array, np.float32, pd.DataFrame, *[untidy] * (cls in SPARSE)):
        given = [convert(X), y.astype(float), 0.5 + rng.random(len(y))]
        before = list(map(stored, given))
        weights = {"sample_weight": given[2]} if has_fit_parameter(cls, "sample_weight") else {}
        if convert is untidy and "with_mean" in model.get_params():
            model.set_params(with_mean=False)
        answer(model.fit(*given[:2], **weights), given[0])
        assert list(map(stored, given)) == before


@pytest.mark.parametrize("cls", SPARSE)
def test_entries_that_are_stored_twice_add_up(cls, rng):
    X, y = table(rng)
    tidy, twice = (
        answer(quick(cls).fit(each, y), each) for each in (sparse.csr_array(X), untidy(X))
    )
    dense = (each.toarray() if sparse.issparse(each) else each for each in (twice, tidy))
    np.testing.assert_allclose(*dense, atol=1e-2 if "SV" in cls.__name__ else 1e-4)


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("cls", SPARSE)
def test_a_sparse_matrix_with_a_wrong_index_is_refused(cls, layout, rng):
    X, y = table(rng)
    whole = sparse.csr_array(X).asformat(layout)
    model = quick(cls).fit(whole, y)
    for part, at, value in (("indices", 3, 10**8), ("indices", 3, -(10**8)), ("indptr", 2, 10**8)):
        broken = copy.deepcopy(whole)
        getattr(broken, part)[at] = value
        with pytest.raises(ValueError, match="sparse"):
            quick(cls).fit(broken, y)
        with pytest.raises(ValueError, match="sparse"):
            answer(model, broken)


@pytest.mark.parametrize("cls", CLASSES)
def test_a_wrong_shape_is_refused(cls, rng):
    X, y = table(rng)
    model, calls = quick(cls).fit(X, y), []
    if not cls.__name__.startswith("Agglomerative"):
        calls += [(answer, model, wrong) for wrong in (X[:, 1:], np.tile(X, 2), X[0], X[None])]
    if get_tags(model).target_tags.required:
        calls += [(quick(cls).fit, X, wrong) for wrong in (y[1:], np.tile(y, 2))]
    if has_fit_parameter(cls, "sample_weight"):
        calls += [(quick(cls).fit, X, y, np.ones(size)) for size in (59, 61)]
    for function, *arguments in [*calls, (quick(cls).fit, X[:0], y[:0])]:
        with pytest.raises(ValueError, match="."):
            function(*arguments)
