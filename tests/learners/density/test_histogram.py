from collections import Counter

import numpy as np
import pytest

from tenfold import HistogramDensity


@pytest.mark.parametrize("bounds", [None, [(-1, 1), (0, 2.5), (-9, 9)]])
@pytest.mark.parametrize("bins", [1, 10, [3, 20, 7]])
def test_it_is_numpys_histogram(bins, bounds, rng):
    # Rounding puts many rows on an edge.
    X, weight = rng.normal(size=(4000, 3)).round(1), rng.random(4000)
    expected, edges = np.histogramdd(X, bins, bounds, density=True, weights=weight)
    centres = np.stack(np.meshgrid(*[(e[1:] + e[:-1]) / 2 for e in edges], indexing="ij"), -1)
    model = HistogramDensity(bins, range=bounds).fit(X, sample_weight=weight)
    np.testing.assert_allclose(np.exp(model.score_samples(centres.reshape(-1, 3))), expected.flat)
    assert (model.score_samples(np.diag([99.0, -99, 99])) == -np.inf).all()


def test_scotts_rule_is_numpys(rng):
    X = rng.exponential(size=(3000, 1))
    assert HistogramDensity().fit(X).n_bins_ == len(np.histogram(X, "scott")[0])


def test_many_dimensions_need_no_grid(rng):
    X = rng.integers(2, size=(40, 500)).astype(float)[rng.integers(40, size=300)]
    X[:150, -1] = 1 - X[:150, -1]
    copies = Counter(map(tuple, X))
    model = HistogramDensity(10).fit(X)
    expected = np.log([copies[tuple(row)] / 300 for row in X]) + 500 * np.log(10)
    np.testing.assert_allclose(model.score_samples(X), expected)
    assert model.score(1 - X[:1]) == -np.inf


@pytest.mark.parametrize("bins", ["scott", 4])
def test_a_constant_column_changes_nothing(bins, rng):
    X = np.column_stack([rng.random(200), np.full(200, 1.7e9)])
    model = HistogramDensity(bins).fit(X)
    alone = HistogramDensity(model.n_bins_[:1]).fit(X[:, :1])
    np.testing.assert_allclose(model.score_samples(X), alone.score_samples(X[:, :1]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bins": [3]}, "each of the 2 columns"),
        ({"bins": [3, 0]}, "positive integer"),
        ({"range": [(0, 1), (1, 1)]}, "low < high"),
        ({"range": [(5, 6), (5, 6)]}, "Widen it"),
    ],
)
def test_a_bad_grid_is_named(settings, message, rng):
    with pytest.raises(ValueError, match=message):
        HistogramDensity(**settings).fit(rng.random((9, 2)))
