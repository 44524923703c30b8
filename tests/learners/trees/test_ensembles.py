import numpy as np
import pytest
from sklearn import ensemble, metrics, tree

import tenfold
from tenfold import (
    AdaBoostClassifier,
    DecisionTreeClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)


def table(rng, n, n_classes=0):
    X = rng.normal(size=(n, 6)).astype(np.float32)
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(0, 0.5, n)
    return X, np.digitize(y, np.linspace(-2, 2, n_classes + 1)[1:-1]) if n_classes else y


@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_forest_is_as_good_as_scikit_learns(family, n_classes, rng):
    (X, y), (X_new, y_new) = table(rng, 1500, n_classes), table(rng, 4000, n_classes)
    name = family + ("Classifier" if n_classes else "Regressor")
    ours, theirs = (
        getattr(library, name)(60, random_state=0).fit(X, y) for library in (tenfold, ensemble)
    )
    assert ours.score(X_new, y_new) == pytest.approx(theirs.score(X_new, y_new), abs=0.015)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.02)


def test_averaging_and_voting(rng):
    X, y = table(rng, 300, 3)
    soft, hard = (
        RandomForestClassifier(7, max_depth=3, voting=way, random_state=0).fit(X, y)
        for way in ("soft", "hard")
    )
    np.testing.assert_allclose(
        soft.predict_proba(X), np.mean([each.predict_proba(X) for each in soft.estimators_], axis=0)
    )
    votes = np.mean([np.eye(3)[each.predict(X)] for each in soft.estimators_], axis=0)
    np.testing.assert_allclose(hard.predict_proba(X), votes)


def test_a_forests_trees_know_their_sizes(rng):
    X, y = table(rng, 300, 3)
    options = {"min_samples_leaf": 20, "max_features": None}
    member = RandomForestClassifier(1, bootstrap=False, **options).fit(X, y).estimators_[0]
    lone = tree.DecisionTreeClassifier(**options).fit(X, y)
    assert member.get_depth() == lone.get_depth()
    assert member.n_classes_ == 3
    assert RandomForestRegressor(1).fit(X, 0 * y).estimators_[0].get_depth() == 0


def test_out_of_bag_predictions_come_from_the_trees_that_missed_the_row(rng):
    # A full tree returns a row's own target exactly if, and only if, it drew the row.
    X, y = rng.random((200, 3)), rng.normal(size=200)
    forest = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, y)
    each = np.array([member.predict(X) for member in forest.estimators_])
    assert np.mean(each == y) == pytest.approx(1 - 1 / np.e, abs=0.02)
    np.testing.assert_allclose(forest.oob_prediction_, np.mean(each, axis=0, where=each != y))
    assert forest.oob_score_ == pytest.approx(metrics.r2_score(y, forest.oob_prediction_))
    with pytest.warns(UserWarning, match="no out-of-bag prediction"):
        few = RandomForestClassifier(2, oob_score=True).fit(X, y > 0)
    assert np.isnan(few.oob_decision_function_).any()
    assert 0 < few.oob_score_ < 1


@pytest.mark.parametrize("cls", [RandomForestClassifier, RandomForestRegressor])
def test_with_no_row_out_of_bag_the_score_is_blank(cls):
    with pytest.warns(UserWarning, match="no out-of-bag prediction"):
        assert np.isnan(cls(2, oob_score=True).fit([[0]], [0]).oob_score_)


def test_a_row_of_no_weight_is_never_drawn(rng):
    X, weight = rng.random((100, 2)), np.arange(100) % 2
    assert (RandomForestRegressor(20).fit(X, weight, weight).predict(X) == 1).all()


@pytest.mark.parametrize(
    "cls",
    [
        *(DecisionTreeClassifier, RandomForestClassifier, tenfold.HistGradientBoostingClassifier),
        *(tenfold.LogisticRegression, tenfold.LinearSVC, tenfold.GradientDescentClassifier),
    ],
)
def test_class_weights_that_leave_no_row_are_refused(cls, rng):
    X, y = table(rng, 50, 2)
    model = cls(class_weight={0: 0, 1: 1})
    for each in (model, AdaBoostClassifier(model)):
        with pytest.raises(ValueError, match="at least one non-zero"):
            each.fit(X, y, sample_weight=1 - y)


def test_a_share_of_weights_that_are_not_counts_does_not_pass_unnoticed(rng):
    (X, y), forest = table(rng, 200), RandomForestRegressor(2, max_samples=0.5)
    with pytest.warns(UserWarning, match="each tree draws only 1 of"):
        forest.fit(X, y, np.full(200, 1 / 200))
    with pytest.raises(ValueError, match="each tree would draw"):
        forest.fit(X, y, np.full(200, 1e12))


def test_each_split_draws_its_features_evenly(rng):
    X = rng.random((100, 4))
    stumps = RandomForestRegressor(400, max_depth=1, max_features=1, random_state=0).fit(X, X[:, 0])
    assert stumps.feature_importances_ == pytest.approx([0.25] * 4, abs=0.07)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("cls", [DecisionTreeClassifier, tree.DecisionTreeClassifier])
def test_adaboost_is_scikit_learns(cls, n_classes, rng):
    (X, y), weight = table(rng, 500, n_classes), rng.random(500)
    options, base = (
        {"n_estimators": 25, "learning_rate": 0.7},
        {"max_depth": 2, "min_samples_leaf": 15},
    )
    ours = AdaBoostClassifier(cls(**base), **options).fit(X, y, weight)
    theirs = ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(**base), **options).fit(
        X, y, weight
    )
    for name in ("estimator_weights_", "estimator_errors_", "feature_importances_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    for name in ("staged_predict", "staged_predict_proba", "staged_decision_function"):
        np.testing.assert_allclose(
            list(getattr(ours, name)(X)), list(getattr(theirs, name)(X)), atol=1e-9
        )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


def test_adaboost_ends_at_its_last_stage_with_categories_and_blanks(rng):
    X, y = table(rng, 500, 3)
    X[:, 1], X[::7, 0] = (y + rng.integers(0, 9, 500)) % 11, np.nan
    member = DecisionTreeClassifier(max_depth=3, categorical_features=[1])
    model = AdaBoostClassifier(member, n_estimators=12).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), list(model.staged_predict_proba(X))[-1])


def test_adaboost_lets_no_weight_vanish(rng):
    model = AdaBoostClassifier(n_estimators=1).fit([[0], [1], [1]], [0, 1, 0], [1, 1, 1e-310])
    assert model.estimator_weights_ == pytest.approx(-np.log(np.finfo(float).eps))
    # At this rate, weights that underflowed to 0 would make a round seem flawless.
    model = AdaBoostClassifier(learning_rate=3, random_state=0).fit(*table(rng, 200, 2))
    assert len(model.estimators_) == 50
    assert model.estimator_errors_.min() > 0


@pytest.mark.parametrize(
    "member", [tenfold.KNeighborsClassifier(), tenfold.DecisionTreeRegressor()]
)
def test_adaboost_refuses_what_it_cannot_boost(member, rng):
    with pytest.raises(ValueError, match="a classifier whose fit takes sample_weight"):
        AdaBoostClassifier(member).fit(*table(rng, 50, 2))


def test_adaboost_stops_when_flawless_and_refuses_chance():
    assert len(AdaBoostClassifier().fit([[0], [1]], [0, 1]).estimators_) == 1
    with pytest.raises(ValueError, match="no better than chance"):
        AdaBoostClassifier().fit([[0], [0]], [0, 1])


@pytest.mark.parametrize("quantile", [0.1, 0.9])
@pytest.mark.parametrize("weighted", [False, True])
def test_quantile_boosting_leaves_that_share_below(quantile, weighted, rng):
    X = rng.random((30_000, 2))
    y, weight = X[:, 0] * rng.exponential(size=len(X)), rng.random(len(X)) if weighted else None
    model = tenfold.HistGradientBoostingRegressor(
        "quantile", quantile=quantile, max_leaf_nodes=6
    ).fit(X, y, weight)
    assert np.mean(y < model.predict(X)) == pytest.approx(quantile, abs=0.015)
    assert model.predict([[0.5, 0.5]]) == pytest.approx(-0.5 * np.log(1 - quantile), rel=0.15)


def test_absolute_error_finds_each_leafs_median():
    X, y = np.repeat([[0], [1]], 5, axis=0), np.array([1, 2, 3, 4, 9, 20, 30, 40, 50, 1e6])
    model = tenfold.HistGradientBoostingRegressor(
        "absolute_error", max_iter=1, learning_rate=1, min_samples_leaf=1
    )
    assert model.fit(X, y).predict([[0], [1]]).tolist() == [3, 40]
