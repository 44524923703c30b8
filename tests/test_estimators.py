"""What holds for every public estimator."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import all_estimators
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import tenfold

CLASSES = [
    value
    for value in (getattr(tenfold, name) for name in tenfold.__all__)
    if isinstance(value, type) and issubclass(value, BaseEstimator)
]
THEIRS = dict(all_estimators())


def quick(cls):
    model = cls()
    wanted = {"random_state": 0}
    if "Boosting" in cls.__name__:
        wanted |= {"max_iter": 15, "min_samples_leaf": 5}
    if "Forest" in cls.__name__ or "ExtraTrees" in cls.__name__:
        wanted["n_estimators"] = 10
    return model.set_params(**{k: v for k, v in wanted.items() if k in model.get_params()})


def expected_failures(estimator):
    """Only checks that scikit-learn's own class of that name is also excused from."""
    name = type(estimator).__name__
    if name.startswith(("HistGradientBoosting", "LogisticRegression", "RandomForest", "AdaBoost")):
        reason = "row counts or the stopping point differ between weighted and repeated rows"
        return {
            f"check_sample_weight_equivalence_on_{kind}_data": reason
            for kind in ("dense", "sparse")
        }
    return {}


@parametrize_with_checks([quick(cls) for cls in CLASSES], expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("cls", CLASSES)
def test_column_names_are_checked(cls):
    check_dataframe_column_names_consistency(cls.__name__, quick(cls))


@pytest.mark.parametrize("cls", [cls for cls in CLASSES if cls.__name__ in THEIRS])
def test_parameters_and_defaults_are_scikit_learns(cls):
    ours = inspect.signature(cls).parameters
    for name, theirs in inspect.signature(THEIRS[cls.__name__]).parameters.items():
        assert (ours[name].default, ours[name].kind) == (theirs.default, theirs.kind), name


@pytest.mark.parametrize("cls", CLASSES)
def test_a_bad_parameter_is_named(cls, rng):
    X, y = rng.random((30, 2)), np.arange(30) % 2
    for name in cls().get_params():
        with pytest.raises(ValueError, match=f"'{name}' parameter of {cls.__name__} must be"):
            cls(**{name: object()}).fit(X, y)


def table(cls, rng, n_rows, n_columns=6):
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows)
    return X, np.digitize(y, [-1, 1]) if is_classifier(cls()) else y


def answer(model, X):
    method = next(m for m in ("predict_proba", "predict", "transform") if hasattr(model, m))
    return getattr(model, method)(X)


@pytest.mark.parametrize("cls", CLASSES)
def test_a_saved_model_gives_the_same_answers(cls, rng, tmp_path):
    X, y = table(cls, rng, 200)
    model = quick(cls).fit(X, y)
    tenfold.save(model, tmp_path / "model.tenfold")
    loaded = tenfold.load(tmp_path / "model.tenfold")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(answer(loaded, X), answer(model, X))


@pytest.mark.parametrize("shape", [(60_000, 12), (2_500, 210)])
@pytest.mark.parametrize("cls", CLASSES)
def test_the_model_is_the_same_at_any_thread_count(cls, shape, rng, tmp_path):
    X, y = table(cls, rng, *shape)
    weight, files = rng.random(len(y)), set()
    for threads in (1, 2, 5):
        with tenfold.thread_limit(threads):
            tenfold.save(quick(cls).fit(X, y, sample_weight=weight), tmp_path / "model")
        files.add((tmp_path / "model").read_bytes())
    assert len(files) == 1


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
    np.testing.assert_allclose(got, expected, atol=1e-5)
    np.testing.assert_array_equal(X, before)
