import numpy as np
import pytest
from scipy import stats

from tenfold import TreeDensity


def by_recursion(X, weight, low, high, least, min_gain):
    """Each row's weight per volume, from trying every cut."""
    best, total = (min_gain, None, None), weight.sum()
    for column, values in enumerate(X.T):
        distinct = np.unique(values)
        for cut in (distinct[1:] + distinct[:-1]) / 2:
            left = values < cut
            p, v = weight[left].sum() / total, (cut - low[column]) / (high - low)[column]
            gain = total * stats.entropy([p, 1 - p], [v, 1 - v])
            if gain > best[0] and least <= left.sum() <= len(X) - least:
                best = gain, column, cut
    _, column, cut = best
    result = np.full(len(X), total / (high - low).prod())
    if column is not None:
        left, at = X[:, column] < cut, np.arange(X.shape[1]) == column
        for side, *box in (
            (left, low, np.where(at, cut, high)),
            (~left, np.where(at, cut, low), high),
        ):
            result[side] = by_recursion(X[side], weight[side], *box, least, min_gain)
    return result


@pytest.mark.parametrize(("least", "min_gain"), [(1, 1.0), (8, 0.0), (5, 4.0)])
def test_it_takes_the_best_cuts(least, min_gain, rng):
    X, weight = rng.exponential(size=(120, 3)), rng.random(120)
    X[:, 1] = X[:, 1].round()
    model = TreeDensity(min_samples_leaf=least, min_gain=min_gain).fit(X, sample_weight=weight)
    expected = by_recursion(X, weight / weight.mean(), X.min(0), X.max(0), least, min_gain) / 120
    assert model.n_leaves_ > 2
    np.testing.assert_allclose(np.exp(model.score_samples(X)), expected)


def test_it_integrates_to_one_and_nears_the_truth(rng):
    truth = stats.multivariate_normal(cov=[[1, 0.7], [0.7, 1]])
    model = TreeDensity().fit(truth.rvs(20_000, rng))
    axis = np.linspace(-6, 6, 1201)
    grid = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    density = np.exp(model.score_samples(grid))
    assert density.sum() * 1e-4 == pytest.approx(1, abs=0.01)
    assert abs(density - truth.pdf(grid)).sum() * 1e-4 < 0.2


def test_limits_are_kept(rng):
    X = rng.normal(size=(2000, 2))
    assert TreeDensity(max_depth=2).fit(X).n_leaves_ == 4
    assert TreeDensity(min_samples_leaf=1001).fit(X).n_leaves_ == 1
    assert TreeDensity().fit(np.ones((50, 3))).score(np.ones((1, 3))) == 0
