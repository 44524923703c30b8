import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn import tree as theirs

import tenfold
from tenfold import DecisionTreeClassifier, DecisionTreeRegressor
from tenfold.learners.trees.cart import grower

KINDS = {"variance": 0, "gini 2": 2, "gini 4": 4, "entropy 2": 2, "entropy 3": 3}


def model_for(kind, **params):
    if kind == "variance":
        return DecisionTreeRegressor(**params)
    return DecisionTreeClassifier(criterion=kind.split()[0], **params)


def answers(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def cost(kind, y, weight):
    if kind == "variance":
        return weight @ (y - np.average(y, weights=weight)) ** 2
    shares = np.bincount(y, weight) / weight.sum()
    shares = shares[shares > 0]
    return weight.sum() * (1 - shares @ shares if "gini" in kind else -shares @ np.log2(shares))


@st.composite
def tables(draw, most_rows=300):
    rng, kind = (
        np.random.default_rng(draw(st.integers(0, 10**6))),
        draw(st.sampled_from(list(KINDS))),
    )
    n = draw(st.integers(8, most_rows))
    X = rng.integers(draw(st.sampled_from([3, 20, 10**6])), size=(n, 3)).astype(float)
    X[rng.random(X.shape) < draw(st.sampled_from([0, 0.2]))] = np.nan
    y = rng.integers(KINDS[kind], size=n) if KINDS[kind] else rng.standard_t(2, n)
    return kind, X, y, rng


@given(tables(), st.sampled_from([1, 4]), st.booleans())
def test_a_split_is_the_best_by_brute_force(table, min_leaf, chained):
    kind, X, y, rng = table
    weight = rng.random(len(y)) + 0.05
    sides = [side for x in X.T for limit in np.unique(x) for side in (x <= limit, ~(x > limit))]
    costs = [
        cost(kind, y[s], weight[s]) + cost(kind, y[~s], weight[~s])
        for s in sides
        if min(s.sum(), (~s).sum()) >= min_leaf
    ]
    with pytest.MonkeyPatch.context() as patch:
        # With the smallest histogram, columns of many values are searched through chains.
        patch.setattr(grower, "_HISTOGRAM_SIZE", 1024 if chained else 1 << 15)
        leaves = model_for(kind, max_depth=1, min_samples_leaf=min_leaf).fit(X, y, weight).apply(X)
    found = sum(cost(kind, y[leaves == leaf], weight[leaves == leaf]) for leaf in np.unique(leaves))
    assert found == pytest.approx(min([*costs, cost(kind, y, weight)]), rel=1e-8, abs=1e-9)


@given(
    st.integers(0, 9999), st.sampled_from(["variance", "gini 2", "entropy 2"]), st.integers(10, 150)
)
def test_a_categorical_split_is_the_best_subset(seed, kind, n):
    rng = np.random.default_rng(seed)
    codes, y, weight = rng.integers(6, size=n), rng.integers(2, size=n), rng.random(n) + 0.05
    X = np.where(codes == 5, np.nan, codes)[:, None]
    sides = [
        np.isin(codes, subset)
        for size in (1, 2, 3)
        for subset in itertools.combinations(range(6), size)
    ]
    best = min(
        cost(kind, y[s], weight[s]) + cost(kind, y[~s], weight[~s])
        for s in sides
        if 0 < s.sum() < n
    )
    leaves = model_for(kind, max_depth=1, categorical_features=[0]).fit(X, y, weight).apply(X)
    assert sum(
        cost(kind, y[leaves == i], weight[leaves == i]) for i in np.unique(leaves)
    ) == pytest.approx(best, abs=1e-6)


@given(tables(most_rows=120), st.sampled_from([1, 4]), st.sampled_from([None, [0]]))
def test_a_random_split_is_the_best_of_each_features_own(table, min_leaf, categorical):
    kind, X, y, rng = table
    X[:, 0] %= 7
    X[:3, 1] = -np.inf, np.inf, np.nan
    weight, seed = rng.random(len(y)) + 0.05, int(rng.integers(1000))

    def leaves(X, **params):
        params |= {"max_depth": 1, "categorical_features": categorical, "random_state": seed}
        found = model_for(kind, splitter="random", **params).fit(X, y, weight).apply(X)
        return [found == leaf for leaf in np.unique(found)]

    def total(sides):
        return sum(cost(kind, y[side], weight[side]) for side in sides)

    # A feature's cut follows from the seed and its own values, so it is found with the rest at 0.
    offered = [leaves(np.where(np.arange(3) == feature, X, 0)) for feature in range(3)]
    whole = cost(kind, y, weight)
    best = min([whole, *(total(sides) for sides in offered if min(map(sum, sides)) >= min_leaf)])
    assert total(leaves(X, min_samples_leaf=min_leaf)) == pytest.approx(best, rel=1e-8, abs=1e-9)
    if (gain := (whole - best) / weight.sum()) > 1e-6:
        for factor, n_leaves in ((0.999, 2), (1.001, 1)):
            found = leaves(X, min_samples_leaf=min_leaf, min_impurity_decrease=factor * gain)
            assert len(found) == n_leaves


@given(tables(most_rows=120), st.sampled_from([None, [0]]))
def test_weight_zero_drops_a_row_and_weight_two_repeats_it(table, categorical):
    kind, X, y, rng = table
    X[:, 0] %= 7
    y[: KINDS[kind]] = range(KINDS[kind])
    weight = np.append(np.ones(4, int), rng.integers(3, size=len(y) - 4))
    weighted, repeated = (
        model_for(kind, random_state=0, categorical_features=categorical) for _ in range(2)
    )
    weighted.fit(X, y, weight)
    repeated.fit(X.repeat(weight, axis=0), y.repeat(weight))
    known = np.isin(X[:, 0], X[weight > 0, 0]) | np.isnan(X[:, 0])
    np.testing.assert_allclose(answers(weighted, X[known]), answers(repeated, X[known]), atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 5},
        {"max_leaf_nodes": 17},
        {"min_impurity_decrease": 0.003},
        {"ccp_alpha": 0.004},
        {"min_samples_split": 0.1, "min_weight_fraction_leaf": 0.02},
    ],
)
def test_it_grows_scikit_learns_tree(kind, params, rng):
    X, weight = rng.normal(size=(12_000, 4)).astype(np.float32), rng.random(12_000) + 0.1
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X))
    y = np.digitize(y, np.linspace(-2, 2, KINDS[kind] + 1)[1:-1]) if KINDS[kind] else y
    ours = model_for(kind, min_samples_leaf=20, **params).fit(X, y, weight)
    reference = getattr(theirs, type(ours).__name__)(
        criterion=ours.criterion, min_samples_leaf=20, **params
    ).fit(X, y, weight)
    np.testing.assert_allclose(answers(ours, X), answers(reference, X), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, reference.feature_importances_, atol=1e-9)
    assert (ours.get_depth(), ours.get_n_leaves()) == (
        reference.get_depth(),
        reference.get_n_leaves(),
    )


def test_the_pruning_path(rng):
    X, y = rng.random((200, 3)).astype(np.float32), rng.normal(size=200)
    path = DecisionTreeRegressor(min_samples_leaf=5).cost_complexity_pruning_path(X, y)
    expected = theirs.DecisionTreeRegressor(min_samples_leaf=5).cost_complexity_pruning_path(X, y)
    np.testing.assert_allclose(
        [path.ccp_alphas, path.impurities], [expected.ccp_alphas, expected.impurities]
    )
    for alpha, impurity in zip(path.ccp_alphas, path.impurities, strict=True):
        pruned = DecisionTreeRegressor(min_samples_leaf=5, ccp_alpha=alpha).fit(X, y)
        assert np.mean((pruned.predict(X) - y) ** 2) == pytest.approx(impurity)


def test_a_tree_thousands_of_levels_deep(tmp_path):
    X, y = 1.7e9 + np.arange(5000.0)[:, None], np.arange(5000) % 2
    model = DecisionTreeClassifier().fit(X, y)
    assert model.get_depth() == 4999
    tenfold.save(model, tmp_path / "deep")
    np.testing.assert_array_equal(tenfold.load(tmp_path / "deep").predict(X), y)
    assert tenfold.export_text(model, max_depth=None, spacing=1).count("class") == 5000
    assert model.cost_complexity_pruning_path(X, y).impurities[-1] == pytest.approx(0.5)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_full_tree_fits_any_distinct_rows(splitter, rng):
    X = np.column_stack(
        [
            rng.choice([-np.inf, 0, np.inf, np.nan], 3000),
            rng.integers(700, size=3000),
            rng.random(3000),
        ]
    )
    y = 1e9 + rng.random(3000)
    model = DecisionTreeRegressor(splitter=splitter, categorical_features=[1], random_state=0).fit(
        X, y
    )
    np.testing.assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_weights_does_not_matter(kind, unit, rng):
    X, weight = rng.random((100, 2)), rng.random(100) + 0.05
    y = rng.integers(KINDS[kind] or 100, size=100)
    plain, scaled = (
        model_for(kind, min_samples_leaf=5, ccp_alpha=0.002, random_state=0).fit(X, y, each)
        for each in (weight, weight * unit)
    )
    np.testing.assert_allclose(answers(scaled, X), answers(plain, X), atol=1e-9)
    np.testing.assert_allclose(scaled._weights, plain._weights * unit)


def test_class_weights_undo_a_dominant_class():
    X, y = np.repeat([0, 1, 1], [900, 90, 10])[:, None], np.repeat([0, 0, 1], [900, 90, 10])
    assert DecisionTreeClassifier().fit(X, y).predict([[1]]) == 0
    assert DecisionTreeClassifier(class_weight="balanced").fit(X, y).predict([[1]]) == 1


@pytest.mark.parametrize("cls", [DecisionTreeClassifier, tenfold.HistGradientBoostingClassifier])
def test_a_frame_with_categories_is_checked_like_any_other(cls):
    X, y = pd.DataFrame({"city": pd.Categorical(["Oslo", "Rome"])}), np.arange(2)
    with pytest.raises(ValueError, match="no rows"):
        cls().fit(X[:0], y[:0])
    for column in (pd.date_range("2020", periods=2), pd.to_timedelta([1, 2]), ["a", "b"], 1j):
        with pytest.raises(ValueError, match="Feature 'other' does not hold numbers"):
            cls().fit(X.assign(other=column), y)


def test_rules_use_the_users_names():
    X = pd.DataFrame(
        {
            "city": pd.Categorical(["Oslo", "Rome", "Lima", "Lima", "Lima"]),
            "age": [20, 40, 20, 40, np.nan],
        }
    )
    model = DecisionTreeClassifier().fit(X, ["a", "a", "young", "old", "old"])
    assert sorted(tenfold.export_text(model).splitlines()) == sorted(
        [
            "|--- city = Lima",
            "|   |--- age <= 30.00",
            "|   |   |--- class: young",
            "|   |--- age >  30.00 or blank",
            "|   |   |--- class: old",
            "|--- city in {Oslo, Rome}",
            "|   |--- class: a",
        ]
    )
    boxes = tenfold.plot_tree(model, ax=Figure().add_subplot(), filled=True)
    assert "city = Lima\ngini: 0.444\nrows: 3\nclass: old" in [box.get_text() for box in boxes]
    assert len({box.xy for box in boxes}) == 5


def test_numeric_rules_read_as_scikit_learns(rng):
    X, y = rng.random((200, 3)).astype(np.float32) + 1, rng.integers(2, size=200)
    models = (
        cls(max_depth=2, min_samples_leaf=9).fit(X, y)
        for cls in (DecisionTreeClassifier, theirs.DecisionTreeClassifier)
    )
    assert tenfold.export_text(next(models), show_weights=True) == theirs.export_text(
        next(models), show_weights=True
    )
