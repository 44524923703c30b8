import numpy as np
import pytest
from sklearn.model_selection import KFold

from tenfold import FeatureCrosses
from tenfold.features.target_statistics import CrossFitting
from tenfold.selection.combinations import CombinationEffects


@pytest.mark.parametrize("cross", [np.subtract, np.divide, np.multiply])
def test_the_cross_behind_the_target_comes_first(cross, rng):
    X = rng.normal(size=(3000, 12))
    hidden = cross(X[:, 4], X[:, 9])
    y = np.sin(3 * np.clip(hidden, -3, 3)) + 2 * np.tanh(hidden) + X[:, 4] + X[:, 9]
    X[0, 4] = np.nan
    crosses = FeatureCrosses(3).fit(X, y)
    assert set(crosses.pairs_[0]) == {4, 9}
    first = crosses.transform(X)[:, 0]
    assert np.isnan(first[0])
    assert any(
        np.allclose(abs(first[1:]), abs(each[1:]), atol=0.3) for each in (hidden, 1 / hidden)
    )


def test_combinations_find_a_pair_and_a_numbered_label_without_leaking(rng):
    shop, product, clerk = (rng.integers(count, size=6000) for count in (25, 25, 300))
    X = np.column_stack([shop, product, rng.integers(9, size=6000), 7.0 * clerk])
    y = (
        rng.normal(size=(25, 25))[shop, product]
        + rng.normal(size=300)[clerk]
        + rng.normal(size=6000)
    )
    folds = list(KFold(5).split(X))

    def learn(y):
        fitting = CrossFitting(y[:, None], np.ones(6000), folds)
        effects, by_fold, (cohorts,) = CombinationEffects.learn(X, fitting, np.ones(4, bool))
        return effects, effects.cross_fitted(X, by_fold, cohorts)

    effects, own = learn(y)
    assert {frozenset(each.columns) for each in effects.combinations[:2]} == {
        frozenset([0, 1]),
        frozenset([3]),
    }
    assert not effects.transform(X + 0.5).any()
    y[folds[0][1]] = rng.permutation(y[folds[0][1]])
    again, own_again = learn(y)
    assert again.combinations[0].columns == effects.combinations[0].columns
    np.testing.assert_allclose(own_again[folds[0][1], 0], own[folds[0][1], 0])
    assert not learn(rng.normal(size=6000))[0].combinations
