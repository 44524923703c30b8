import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tenfold.core.folds import deal_folds, hold_out

class_sizes = st.lists(st.integers(1, 60), min_size=1, max_size=6)


@given(class_sizes, st.floats(0.05, 0.9))
def test_hold_out_keeps_classes_in_proportion_and_a_row_of_each(sizes, share):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    kept, held = hold_out(len(strata), share, np.random.default_rng(0), strata)
    assert sorted([*kept, *held]) == list(range(len(strata)))
    assert set(strata[kept]) == set(strata)
    assert (
        np.abs(np.bincount(strata[held], minlength=len(sizes)) - share * np.array(sizes)).max() < 2
    )


@given(class_sizes, st.integers(2, 10))
def test_folds_get_even_shares_of_each_class(sizes, n_folds):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    folds = deal_folds(len(strata), n_folds, np.random.default_rng(0), strata)
    for stratum in range(len(sizes)):
        assert np.ptp(np.bincount(folds[strata == stratum], minlength=n_folds)) <= 1
