"""The limits are read through threadpoolctl, on the thread in question."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import scipy.linalg  # noqa: F401  So that both copies of BLAS are loaded.
from threadpoolctl import threadpool_info, threadpool_limits

from tenfold.native.blas import serial_blas
from tenfold.native.threads import parallel_map, thread_limit


def limits():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def limits_inside():
    with serial_blas:
        return limits()


@pytest.fixture
def usual():
    if limits() <= {1}:
        pytest.skip("BLAS has no threads to hold back here.")
    return limits()


@pytest.fixture
def elsewhere():
    """Calls a function on one other thread, which stays alive between calls."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function: pool.submit(function).result()


def test_threads_take_turns(usual, elsewhere):
    assert [limits_inside(), elsewhere(limits_inside), limits_inside()] == [{1}] * 3
    assert limits() == elsewhere(limits) == usual


def test_the_first_in_leaves_first(usual, elsewhere):
    with serial_blas:
        elsewhere(serial_blas.__enter__)
    still_inside = elsewhere(limits)
    elsewhere(serial_blas.__exit__)
    assert still_inside == {1}
    assert limits() == elsewhere(limits) == usual


def test_our_threads_follow_their_caller(usual):
    together = threading.Barrier(2)

    def look(_):
        together.wait(30)
        return limits()

    with thread_limit(2):
        with serial_blas:
            assert parallel_map(look, range(2)) == [{1}, {1}]
        assert parallel_map(look, range(2)) == [usual, usual]


def test_a_users_limit_on_another_thread(usual, elsewhere):
    def limited():
        with threadpool_limits(1):
            return limits()

    limits_inside()
    assert elsewhere(limited) == {1}
    with threadpool_limits(max(usual)):
        assert elsewhere(limits_inside) == {1}
        assert limits() == usual


def test_a_fork_while_another_thread_is_inside(usual, elsewhere):
    elsewhere(serial_blas.__enter__)
    try:
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(limits).get(60) == usual
    finally:
        elsewhere(serial_blas.__exit__)
