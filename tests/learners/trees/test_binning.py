import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tenfold.learners.trees.binning import Binner
from tenfold.learners.trees.edges import learn_edges
from tenfold.learners.trees.layout import LARGEST


def binned(train, new, max_bins=255):
    edges = learn_edges(
        train[:, None].copy(), np.arange(len(train)), np.zeros(1, int), max_bins, None
    )
    bins = np.empty((1, len(new)), np.uint8)
    Binner.build(np.arange(1), edges).bin_into(new[:, None].copy(), 0, len(new), bins, 0)
    return edges[0, 1:], bins[0]


columns = arrays(float, st.integers(1, 600), elements=st.floats(), fill=st.nothing()) | st.builds(
    lambda seed, offset, power: offset + np.random.default_rng(seed).standard_cauchy(2000) ** power,
    st.integers(0, 99),
    st.sampled_from([0, 1.7e9]),
    st.sampled_from([1, 2, 7]),
)


@given(columns, columns, st.integers(2, 255))
def test_a_bin_counts_the_edges_below_its_value(train, new, max_bins):
    new = np.concatenate([new, train, binned(train, train, max_bins)[0]])
    edges, bins = binned(train, new, max_bins)
    expected = 1 + np.searchsorted(edges, np.minimum(new, LARGEST))
    np.testing.assert_array_equal(bins, np.where(np.isnan(new), 0, expected))
    assert bins.max() <= max_bins


def test_few_distinct_values_get_a_bin_each():
    values = np.array([-np.inf, 1, np.nextafter(1, 2), 1.7e9, 1.7e9 + 1, np.inf])
    assert binned(values.repeat([1, 900, 1, 1, 50, 1]), values)[1].tolist() == [1, 2, 3, 4, 5, 6]


def test_a_dominant_value_leaves_the_other_bins_to_the_rest(rng):
    values = np.append(np.zeros(9000), rng.random(1000) + 1)
    assert len(np.unique(binned(values, values)[1])) > 240
