import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble

import tenfold
from tenfold import HistGradientBoostingClassifier as Classifier
from tenfold import HistGradientBoostingRegressor as Regressor


def rough_table(rng, n=2000):
    """Few enough distinct values for any binning to be exact, and some blanks."""
    X = rng.normal(size=(n, 7)).round(1)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, 0.3, n)
    X[rng.random(n) < 0.2, 1] = np.nan
    return X, y


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"max_depth": 3, "l2_regularization": 4},
        {"max_leaf_nodes": None, "min_samples_leaf": 30},
        {"loss": "poisson"},
        {"loss": "gamma"},
    ],
)
def test_regressor_grows_scikit_learns_trees(params, rng):
    X, y = rough_table(rng)
    y, params = np.exp(y / 3), {"max_iter": 8} | params
    theirs = ensemble.HistGradientBoostingRegressor(**params).fit(X, y)
    np.testing.assert_allclose(
        Regressor(**params).fit(X, y).predict(X), theirs.predict(X), atol=1e-5
    )


@pytest.mark.parametrize("edges", [[0], [-0.5, 0.5]])
def test_classifier_grows_scikit_learns_trees(edges, rng):
    X, y = rough_table(rng)
    y, weight, params = (
        np.digitize(y, edges),
        1 + rng.random(len(y)),
        {"max_iter": 5, "max_leaf_nodes": 6},
    )
    X[:, :] = np.clip(X, -2, 2)
    theirs = ensemble.HistGradientBoostingClassifier(**params).fit(X, y, weight)
    np.testing.assert_allclose(
        Classifier(**params).fit(X, y, weight).predict_proba(X), theirs.predict_proba(X), atol=1e-5
    )


@given(
    st.integers(0, 9999),
    st.sampled_from([0, 1.5]),
    st.sampled_from([0, 3]),
    st.sampled_from([0, 4]),
    st.sampled_from([0, 6]),
    st.integers(1, 8),
)
def test_a_stump_is_the_best_by_brute_force(seed, l1, l2, min_gain, min_weight, min_rows):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random((30, 5)) < 0.2, np.nan, rng.integers(6, size=(30, 5)))
    y, weight = rng.normal(size=30), rng.random(30) + 0.1
    mean = np.average(y, weights=weight)

    def leaf(rows):
        total, mass = weight[rows] @ (y[rows] - mean), weight[rows].sum() + l2
        value = np.sign(total) * max(abs(total) - l1, 0) / mass
        return value, value**2 * mass

    everything = np.ones(30, bool)
    best, expected = leaf(everything)[1] + min_gain + 1e-9, np.full(30, leaf(everything)[0])
    for column in X.T:
        for limit in np.unique(column[~np.isnan(column)]):
            for left in (column <= limit, ~(column > limit)):
                if all(
                    side.sum() >= min_rows and weight[side].sum() >= min_weight
                    for side in (left, ~left)
                ):
                    (a, a_score), (b, b_score) = leaf(left), leaf(~left)
                    if a_score + b_score > best:
                        best, expected = a_score + b_score, np.where(left, a, b)
    model = Regressor(
        max_iter=1,
        learning_rate=1,
        max_leaf_nodes=2,
        min_samples_leaf=min_rows,
        l1_regularization=l1,
        l2_regularization=l2,
        min_split_gain=min_gain,
        min_child_weight=min_weight,
    )
    np.testing.assert_allclose(model.fit(X, y, weight).predict(X), mean + expected, atol=1e-8)


@pytest.mark.parametrize("container", ["codes", "pandas", "polars", "objects"])
def test_one_split_parts_any_two_sets_of_categories(container, rng):
    high = rng.random(60) < 0.5
    codes = np.append(np.arange(60).repeat(12), [60, 61])

    def table(codes):
        if container == "codes":
            return np.where(codes == 61, np.nan, codes * 1.5)[:, None]
        names = [None if code == 61 else f"c{code}" for code in codes]
        if container == "objects":
            return np.array(names, object)[:, None]
        if container == "pandas":
            return pd.DataFrame({"c": pd.Categorical(names)})
        return pl.DataFrame({"c": pl.Series(names, dtype=pl.Categorical)})

    chosen = "from_dtype" if container in ("pandas", "polars") else [0]
    model = Regressor(max_iter=1, learning_rate=1, max_leaf_nodes=2, categorical_features=chosen)
    predicted = model.fit(table(codes[:-2]), high[codes[:-2]]).predict(table(codes))
    np.testing.assert_allclose(predicted[:-2], high[codes[:-2]], atol=1e-9)
    assert predicted[-2] == predicted[-1], "a new category counts as a blank"


def test_too_many_categories_are_refused_by_name():
    with pytest.raises(ValueError, match="'zip' has 300 categories"):
        Regressor().fit(pd.DataFrame({"zip": pd.Categorical(range(300))}), np.arange(300))


def test_blanks_can_be_the_whole_signal_beside_infinities():
    x = np.tile([-np.inf, 0, 1, np.inf, np.nan], 40)[:, None]
    model = Regressor(max_iter=1, learning_rate=1, max_leaf_nodes=2).fit(x, np.isnan(x[:, 0]))
    for rows in (x, x[:5]):
        np.testing.assert_allclose(model.predict(rows), np.isnan(rows[:, 0]), atol=1e-9)


@pytest.mark.parametrize("leaves", [31, 256, 300])
def test_a_rows_answer_does_not_depend_on_its_batch(leaves, rng):
    X, y = rough_table(rng, 5000)
    X[:, 3], X[:, 4] = rng.integers(200, size=len(X)), rng.normal(size=len(X))
    model = Classifier(
        max_iter=6, max_leaf_nodes=leaves, min_samples_leaf=2, categorical_features=[3]
    )
    model.fit(X, np.digitize(y + X[:, 3] % 3, [0, 1]))
    X[::9] = np.nan
    singly = np.vstack([model.predict_proba(X[row : row + 1]) for row in range(0, len(X), 7)])
    np.testing.assert_array_equal(model.predict_proba(X)[::7], singly)


def test_stages_and_paths_equal_shorter_runs(rng):
    X, y = rough_table(rng, 500)
    y, params = np.digitize(y, [-1, 1]), {"subsample": 0.7, "max_features": 0.5, "random_state": 3}
    stages = list(Classifier(max_iter=9, **params).fit(X, y).staged_predict_proba(X))
    assert len(stages) == 9
    for step in Classifier(**params).predict_path(X, y, None, X, [2, 3, 9]):
        alone = Classifier(**params, **step.params).fit(X, y).predict_proba(X)
        np.testing.assert_array_equal(step.predictions, alone)
        np.testing.assert_array_equal(stages[step.params["max_iter"] - 1], alone)


def test_early_stopping_watches_the_true_validation_loss(rng):
    (X, y), (X_val, y_val) = rough_table(rng, 600), rough_table(rng, 300)
    model = Regressor(
        max_iter=900, learning_rate=0.3, subsample=0.6, n_iter_no_change=4, random_state=0
    )
    model.fit(X, y, X_val=X_val, y_val=y_val)
    assert model.n_iter_ < 200
    for scores, rows, truth in (
        (model.validation_score_, X_val, y_val),
        (model.train_score_, X, y),
    ):
        np.testing.assert_allclose(
            -scores[1:], [np.mean((p - truth) ** 2) / 2 for p in model.staged_predict(rows)]
        )
    assert model.validation_score_[-4:].max() <= model.validation_score_[-5] + model.tol


def test_a_class_with_one_row_survives_early_stopping(rng):
    y = np.append(np.arange(199) % 2, 9)
    model = Classifier(early_stopping=True, random_state=0).fit(rng.random((200, 2)), y)
    assert model.classes_.tolist() == [0, 1, 9]


def test_sampling_draws_the_stated_shares(rng):
    X = rng.random((400, 4))
    stumps = Regressor(
        max_iter=400, learning_rate=1e-6, max_leaf_nodes=2, max_features=0.25, random_state=0
    )
    trees = stumps.fit(X, X[:, 0])._trees
    assert np.bincount(trees.nodes["probe"][trees.roots[:-1]] // 2) == pytest.approx(
        [100] * 4, abs=30
    )
    # Half of 400 rows cannot fill two leaves of 130.
    assert (
        np.ptp(
            Regressor(subsample=0.5, min_samples_leaf=130, random_state=0)
            .fit(X, X[:, 0])
            .predict(X)
        )
        == 0
    )


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_targets_unit_does_not_matter(scale, rng):
    X, y = rough_table(rng, 500)
    expected = Regressor(max_iter=10).fit(X, y).predict(X)
    np.testing.assert_allclose(
        Regressor(max_iter=10).fit(X, y * scale).predict(X) / scale, expected, atol=1e-9
    )


def test_an_outlier_does_not_blur_the_other_rows():
    x = np.arange(200.0)[:, None]
    y = np.where(x[:, 0] == 0, 1e7, x[:, 0] > 100)
    model = Regressor(max_iter=3, learning_rate=1, min_samples_leaf=1).fit(x, y)
    np.testing.assert_allclose(model.predict(x), y, atol=1e-5)


@pytest.mark.parametrize("shape", [(50_000, 9), (3000, 130)])
def test_sampling_and_categories_do_not_depend_on_threads(shape, rng):
    X = rng.normal(size=shape)
    X[:, 2] = rng.integers(30, size=len(X))
    y, answers = X[:, 0] + X[:, 2] % 3 + rng.normal(size=len(X)) > 1, set()
    for threads in (1, 2, 3):
        model = Classifier(
            max_iter=12, subsample=0.5, max_features=0.4, categorical_features=[2], random_state=1
        )
        with tenfold.thread_limit(threads):
            answers.add(model.fit(X, y).predict_proba(X).tobytes() + model.train_score_.tobytes())
    assert len(answers) == 1


def test_importances_point_at_the_signal(rng):
    X = rng.random((1000, 5))
    importances = Regressor(max_iter=20).fit(X, X[:, 3]).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[3] > 0.99


def test_few_random_thresholds_smooth_a_noisy_line(rng):
    X = rng.random((400, 1))
    y, grid = X[:, 0] + rng.normal(0, 0.3, 400), np.linspace(0.05, 0.95, 200)
    errors = []
    for most in (None, 1):
        model = Regressor(max_thresholds=most, max_depth=2, min_samples_leaf=2, random_state=0)
        errors.append(np.mean((model.fit(X, y).predict(grid[:, None]) - grid) ** 2))
    assert errors[1] < 0.6 * errors[0]
