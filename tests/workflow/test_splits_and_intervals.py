import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenfold.workflow.intervals import interval
from tenfold.workflow.scoring import METRICS, Outcome
from tenfold.workflow.splitter import Splitter


@given(st.integers(0, 999), st.integers(10, 200), st.booleans(), st.booleans())
def test_every_split_obeys_groups_and_time(seed, n, by_group, by_time):
    rng = np.random.default_rng(seed)
    groups = rng.integers(n // 2, size=n) if by_group else None
    times = rng.integers(n // 3, size=n).astype(float) if by_time else None
    splitter = Splitter(n, seed, rng.integers(3, size=n), groups, times)
    for train, test in [splitter.hold_out(0.2), *splitter.folds(4)]:
        assert not set(train) & set(test)
        assert not by_group or not set(groups[train]) & set(groups[test])
        assert not (by_time and len(test) and len(train)) or times[train].max() < times[test].min()
    if not by_time:
        assert sorted(np.concatenate([test for _, test in splitter.folds(4)])) == list(range(n))


def test_groups_are_dealt_in_proportion(rng):
    groups = rng.integers(300, size=3000)
    strata = (groups < 20).astype(int)
    _, test = Splitter(3000, 0, strata, groups).hold_out(0.2)
    assert len(test) == pytest.approx(600, abs=25)
    assert strata[test].sum() == pytest.approx(strata.sum() / 5, abs=15)


@pytest.mark.parametrize("n", [400, 60_000])
def test_the_interval_of_a_mean_is_the_textbooks(n, rng):
    errors = rng.random(n)
    half = 1.96 * errors.std() / np.sqrt(n)
    bounds = interval(METRICS["mae"], Outcome(errors, np.zeros(n)), None, 0)
    assert bounds == pytest.approx([errors.mean() - half, errors.mean() + half], abs=half / 6)


def test_copies_within_a_group_add_no_certainty(rng):
    errors, groups = rng.random(50), np.arange(50).repeat(16)
    outcome = Outcome(errors[groups], np.zeros(800))
    widths = [np.ptp(interval(METRICS["mae"], outcome, each, 0)) for each in (groups, None)]
    assert widths[0] / widths[1] == pytest.approx(4, rel=0.15)


def test_a_flawless_small_test_is_not_called_certain():
    truth = np.arange(20) % 2
    low, high = interval(METRICS["accuracy"], Outcome(truth, np.eye(2)[truth]), None, 0)
    assert (low, high) == pytest.approx((20 / (20 + 1.96**2), 1), abs=1e-4)
