import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from tenfold.native import threads
from tenfold.native.elementary import exp, log
from tenfold.native.team import meet, run_team
from tenfold.native.threads import parallel_map, thread_count, thread_limit

call_exp, call_log = njit(lambda x: exp(x)), njit(lambda x: log(x))


@given(st.floats(-700, 700))
def test_exp(x):
    assert call_exp(x) == pytest.approx(np.exp(x), rel=1e-15, abs=0)


@given(st.floats(1e-300, 1e300))
def test_log(x):
    assert call_log(x) == pytest.approx(np.log(x), rel=1e-15, abs=1e-17)


def test_parallel_map_keeps_order_and_does_not_nest():
    with thread_limit(3):
        assert parallel_map(lambda i: (i, thread_count()), range(50)) == [(i, 1) for i in range(50)]
        assert thread_count() == 3


def test_parallel_map_uses_the_threads_that_it_is_given():
    everyone = threading.Barrier(4, timeout=30)
    with thread_limit(4):
        assert sorted(parallel_map(lambda _: everyone.wait(), range(4))) == [0, 1, 2, 3]


def test_parallel_map_raises_the_first_error():
    with thread_limit(2), pytest.raises(ZeroDivisionError):
        parallel_map(lambda i: 1 / (i - 7), range(100))


def test_an_inner_map_stops_when_the_outer_one_fails():
    begun, failed, ended, done = threading.Event(), threading.Event(), threading.Event(), []
    caller, both = threading.current_thread(), threading.Barrier(2, timeout=30)

    def inner(item):
        begun.set()
        failed.wait(30)
        done.append(item)

    def outer(_):
        both.wait()
        if threading.current_thread() is caller:
            begun.wait(30)
            raise KeyError
        try:
            parallel_map(inner, range(100))
        finally:
            ended.set()

    with thread_limit(4), pytest.raises(KeyError):
        parallel_map(outer, range(2))
    failed.set()
    assert ended.wait(30)
    assert len(done) <= 2


@njit(nogil=True)
def relay(thread, team, counter):
    if not meet(team):
        return
    for turn in range(300):
        if turn % team[0] == thread:
            counter[0] += 1
        meet(team)


def test_a_team_takes_turns():
    counter = np.zeros(1)
    run_team(lambda thread, team: relay(thread, team, counter), 5)
    assert counter[0] == 300


@pytest.mark.parametrize("failing", [0, 2])
def test_a_team_does_not_wait_for_a_member_that_failed(failing):
    def member(thread, team):
        if thread == failing:
            raise KeyError
        relay(thread, team, np.zeros(1))

    with pytest.raises(KeyError):
        run_team(member, 3)


def test_a_team_disbands_if_a_thread_cannot_start(monkeypatch):
    start, started, seats = threads._start, [], []

    def start_only_one(task, finished):
        if started:
            raise RuntimeError("can't start new thread")
        started.append(finished)
        start(task, finished)

    def member(thread, team):
        seats.append(thread)
        relay(thread, team, np.zeros(1))

    monkeypatch.setattr(threads, "_start", start_only_one)
    with pytest.raises(RuntimeError):
        run_team(member, 3)
    started[0].get(timeout=60)
    assert len(seats) <= 1


def test_kernels_run_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    code = "from tenfold.metrics import roc_auc_score as f; print(f([0, 1, 1], [0.2, 0.1, 0.3]))"
    environment = os.environ | {"TENFOLD_CACHE_DIR": str(tmp_path / "file" / "cache")}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"0.5"
