"""What holds for every public estimator."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.utils import all_estimators, get_tags
from sklearn.utils._test_common.instance_generator import PER_ESTIMATOR_XFAIL_CHECKS
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

import tenfold
from tests.estimators import CLASSES, answer, quick

THEIRS = dict(all_estimators())
EXCUSED = {cls.__name__: checks for cls, checks in PER_ESTIMATOR_XFAIL_CHECKS.items()}
# Their time grows faster than the rows or the columns, so they get smaller tables.
COSTLY = (
    "SVC",
    "SVR",
    "Sequential",
    "Polynomial",
    "CV",
    "Agglomerative",
    "MLP",
    "KernelDensity",
    "DensityClassifier",
)


def expected_failures(estimator):
    """Only checks that scikit-learn's own class of that name is also excused from."""
    return dict.fromkeys(EXCUSED.get(type(estimator).__name__, ()), "as in scikit-learn")


@parametrize_with_checks([quick(cls) for cls in CLASSES], expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("cls", CLASSES)
def test_column_names_are_checked(cls):
    check_dataframe_column_names_consistency(cls.__name__, quick(cls))


def shown(default):
    """Functions by their name, and NaN equal to itself."""
    return getattr(default, "__name__", default if default == default else "NaN")


@pytest.mark.parametrize("cls", [cls for cls in CLASSES if cls.__name__ in THEIRS])
def test_parameters_and_defaults_are_scikit_learns(cls):
    ours = inspect.signature(cls).parameters
    for name, theirs in inspect.signature(THEIRS[cls.__name__]).parameters.items():
        assert ours[name].kind == theirs.kind, name
        assert shown(ours[name].default) == shown(theirs.default), name


@pytest.mark.parametrize("cls", CLASSES)
def test_a_bad_parameter_is_named(cls, rng):
    X, y = rng.random((30, 2)), np.arange(30) % 2
    for name in quick(cls).get_params(deep=False):
        with pytest.raises(ValueError, match=f"'{name}' parameter of {cls.__name__} must be"):
            quick(cls).set_params(**{name: object()}).fit(X, y)


def table(cls, rng, n_rows, n_columns=6):
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows)
    X = abs(X) if get_tags(quick(cls)).input_tags.positive_only else X
    return X, np.digitize(y, [-1, 1]) if is_classifier(
        quick(cls)
    ) or cls.__name__ == "SelectKBest" else y


@pytest.mark.parametrize("cls", CLASSES)
def test_a_saved_model_gives_the_same_answers(cls, rng, tmp_path):
    X, y = table(cls, rng, 200)
    model = quick(cls).fit(X, y)
    tenfold.save(model, tmp_path / "model.tenfold")
    loaded = tenfold.load(tmp_path / "model.tenfold")
    assert repr(loaded.get_params()) == repr(model.get_params())
    np.testing.assert_array_equal(answer(loaded, X), answer(model, X))


@pytest.mark.parametrize("shape", [(60_000, 12), (2_500, 210)])
@pytest.mark.parametrize("cls", CLASSES)
def test_the_model_is_the_same_at_any_thread_count(cls, shape, rng, tmp_path):
    if cls.__name__.startswith(COSTLY) or cls.__name__.endswith(COSTLY):
        shape = (4_000, 8) if shape[1] < 100 else (700, 12 if "Sequential" in cls.__name__ else 60)
    X, y = table(cls, rng, *shape)
    weights = (
        {"sample_weight": rng.random(len(y))} if has_fit_parameter(cls, "sample_weight") else {}
    )
    outcomes = set()
    for threads in (1, 2, 5):
        with tenfold.thread_limit(threads):
            model = quick(cls).fit(X, y, **weights)
            # A search also keeps how long it took.
            tenfold.save(getattr(model, "best_estimator_", model), tmp_path / "model")
            outcomes.add(((tmp_path / "model").read_bytes(), answer(model, X[:2000]).tobytes()))
    assert len(outcomes) == 1


@pytest.mark.parametrize("cls", CLASSES)
def test_answers_do_not_depend_on_the_threads_of_blas(cls, rng):
    """On rows that are too few for our threads, and enough for those of BLAS."""
    X, y = table(cls, rng, 200, 21)
    y = np.arange(len(y)) % 11 if y.dtype.kind == "i" else y
    model, X = quick(cls).fit(X, y), np.resize(X, (3001, 21))
    with threadpool_limits(1):
        expected = answer(model, X)
    np.testing.assert_array_equal(answer(model, X), expected)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        pd.DataFrame,
        pl.DataFrame,
        np.float32,
        lambda X: np.repeat(X, 2, 1)[:, ::2],
    ],
)
@pytest.mark.parametrize("cls", CLASSES)
def test_every_container_gives_the_same_answers(cls, convert, rng):
    X, y = table(cls, rng, 300)
    X = X.astype(np.float32).astype(np.float64)
    before = X.copy()
    expected = answer(quick(cls).fit(X, y), X)
    got = answer(clone(quick(cls)).fit(convert(X), y), convert(X))
    np.testing.assert_allclose(got, expected, atol=1e-4 if "MLP" in cls.__name__ else 1e-5)
    np.testing.assert_array_equal(X, before)
