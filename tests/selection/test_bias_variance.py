import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import make_pipeline

import tenfold
from tenfold import bias_variance


def test_the_mean_has_the_variance_of_a_mean_and_all_the_signal_as_bias(rng):
    X = rng.normal(size=(4000, 1))
    truth = 2 * X[:, 0]
    y = truth + rng.normal(size=4000)
    found = bias_variance(
        DummyRegressor(), X, y, truth=truth, train_size=20, n_rounds=600, random_state=0
    )
    assert found.variance == pytest.approx(5 / 20, rel=0.15)
    assert (found.bias, found.noise) == pytest.approx((4, 1), rel=0.06)
    assert found.loss == pytest.approx(found.bias + found.variance + found.noise, rel=0.03)


def test_least_squares_is_unbiased_with_the_variance_of_a_gaussian_design(rng):
    X, n, p = rng.normal(size=(4000, 5)), 40, 5
    truth = X @ np.arange(p)
    y = truth + 2 * rng.normal(size=4000)
    options = {"train_size": n, "n_rounds": 300, "random_state": 0}
    model = tenfold.LinearRegression(fit_intercept=False)
    known = bias_variance(model, X, y, truth=truth, **options)
    assert known.variance == pytest.approx(4 * p / (n - p - 1), rel=0.1)
    assert abs(known.bias) < 0.07

    unknown = bias_variance(model, X, y, **options)
    assert unknown.noise is None
    assert unknown.variance == known.variance
    assert unknown.bias == pytest.approx(4, rel=0.06)
    assert unknown.loss == pytest.approx(unknown.bias + unknown.variance)


@pytest.mark.parametrize("k", [1, 4, 10])
def test_k_neighbours_have_a_kth_of_the_noise_as_variance(k, rng):
    X, y = rng.random((3000, 2)), rng.normal(size=3000)
    model = tenfold.KNeighborsRegressor(k)
    found = bias_variance(model, X, y, truth=np.zeros(3000), random_state=0)
    assert found.train_size == 1200
    assert found.variance == pytest.approx(1 / k, rel=0.1)
    assert abs(found.bias) < 0.06 / k


def test_one_neighbour_under_flipped_labels(rng):
    X, flip = rng.random((4000, 1)), 0.2
    truth = np.where(X[:, 0] > 0.5, "high", "low")
    y = np.where((X[:, 0] > 0.5) ^ (rng.random(4000) < flip), "high", "low")
    found = bias_variance(tenfold.KNeighborsClassifier(1), X, y, truth=truth, random_state=0)
    assert found[:4] == pytest.approx(
        (2 * flip * (1 - flip), flip**2, flip * (1 - flip), flip), abs=0.015
    )


def test_a_constant_answer_is_all_bias(rng):
    y = np.arange(1000) % 4
    model = DummyClassifier(strategy="constant", constant=0)
    found = bias_variance(model, np.zeros((1000, 1)), y, random_state=0)
    assert found.variance == 0
    assert found.bias == pytest.approx(0.75, abs=0.02)


def test_frames_pipelines_and_threads_give_one_answer(rng):
    X, y = rng.normal(size=(100, 3)), rng.normal(size=100)
    model = make_pipeline(tenfold.StandardScaler(), tenfold.RandomForestRegressor(5))
    options = {"n_rounds": 4, "random_state": 1}
    framed = bias_variance(model, pd.DataFrame(X), pd.Series(y), n_jobs=1, **options)
    assert framed == pytest.approx(bias_variance(model, X, y, n_jobs=2, **options))
    assert model[-1].random_state is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "log"}, "loss"),
        ({"train_size": 0.5}, "train_size"),
        ({"train_size": 5}, "cannot be drawn from 10 rows"),
        ({"truth": np.zeros(3)}, "shape of y"),
        ({"y": list("ababababab")}, "zero_one"),
        ({"y": [np.nan] * 10}, "blank"),
        ({"y": None}, "needs y"),
    ],
)
def test_bad_input_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        bias_variance(DummyRegressor(), np.zeros((10, 1)), **{"y": np.zeros(10)} | options)
