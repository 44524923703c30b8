import itertools
import os
import signal

import numpy as np
import psutil
import pytest

from tenfold import InputError
from tenfold.remote.stowing import Stowage

distributed = pytest.importorskip("distributed")
from tenfold.remote import holder, holdings  # noqa: E402
from tenfold.remote.shards import load  # noqa: E402


def tens(client, n_sources=8):
    """Two shards from each source: 10 × its number, and that plus 1."""
    return load(
        client,
        range(n_sources),
        lambda source: ((np.full(3, 10 * source + place), place) for place in range(2)),
    )


TOTALS = [3 * (10 * source + place) for source in range(8) for place in range(2)]


def test_answers_come_in_order(client):
    shards, summaries = tens(client)
    assert summaries == [0, 1] * 8
    assert shards.map(np.sum) == TOTALS
    assert shards.sum(lambda part, own, extra: part.sum() * own + extra, 1, each=range(16)) == sum(
        total * own + 1 for own, total in enumerate(TOTALS)
    )
    assert os.getpid() not in shards.map(lambda _: os.getpid())


def test_an_error_comes_back_as_it_is(client):
    def fail(_):
        raise OSError(28, "No space left on device")

    shards, _ = tens(client)
    with pytest.raises(OSError, match="No space left"):
        shards.map(fail)
    assert shards.map(np.sum) == TOTALS


@pytest.mark.parametrize("during_a_call", [False, True])
def test_changed_shards_survive_their_worker(client, tmp_path, during_a_call):
    def add(part, amount, victim):
        part += amount
        if os.getpid() == victim:
            os.kill(victim, signal.SIGKILL)
        return part.sum()

    doubled = tens(client)[0].keep(lambda part: 2 * part)
    state = doubled.keep(np.copy, changing=True)
    amount = np.array([1, 1, 1])
    state.map(add, amount, None)
    amount[:] = 5
    victim = doubled.map(lambda _: os.getpid())[0]
    if not during_a_call:
        os.kill(victim, signal.SIGKILL)
    assert state.sum(add, amount, victim) == 2 * sum(TOTALS) + 16 * 18
    assert state.map(np.sum) == [2 * total + 18 for total in TOTALS]
    assert victim not in doubled.map(lambda _: os.getpid())


def test_a_worker_that_is_shutting_down_counts_as_lost(client, kill_worker, monkeypatch):
    shards, _ = tens(client)
    address, ask = shards._family.holdings.home_of[0].address, holdings.Holdings.ask
    # A closing worker stops its threads before it stops listening.
    client.run(lambda dask_worker: dask_worker.executors["actor"].shutdown(), workers=[address])

    def ask_and_finish_closing(self, requests):
        monkeypatch.setattr(holdings.Holdings, "ask", ask)
        try:
            return ask(self, requests)
        finally:
            kill_worker(address)

    monkeypatch.setattr(holdings.Holdings, "ask", ask_and_finish_closing)
    assert shards.map(np.sum) == TOTALS


def test_a_source_that_changes_is_noticed(client):
    shards, _ = load(client, range(4), lambda source: [(source, os.getpid())])
    os.kill(shards.map(lambda _: os.getpid())[0], signal.SIGKILL)
    with pytest.raises(InputError, match="came out differently"):
        shards.map(abs)


def test_workers_let_go_of_what_is_not_wanted(client):
    shards, _ = tens(client)
    token = shards._family.holdings.token

    def held(dask_worker):
        return sum(map(len, holder._holders[token, dask_worker.address].held.values()))

    kept = shards.keep(np.copy)
    assert sum(client.run(held).values()) == 32
    del kept
    shards.map(len)
    assert sum(client.run(held).values()) == 16


def test_mapped_pages_are_released_with_no_call_being_made(tmp_path, until):
    stowage = Stowage(1, str(tmp_path))
    stowed = stowage.stow(np.ones(10**7))
    assert stowed.sum() == 10**7

    def resident():
        maps = psutil.Process().memory_maps()
        return sum(each.rss for each in maps if each.path.startswith(str(tmp_path)))

    until(lambda: not resident())


def test_stowed_arrays_keep_their_values_and_their_kind(tmp_path, rng):
    stowage = Stowage(psutil.Process().memory_info().rss, str(tmp_path))
    fixed, changing = np.asfortranarray(rng.normal(size=(5000, 7))), np.arange(100_000)
    fixed.setflags(write=False)
    stowed = stowage.stow({"fixed": fixed, "changing": changing, "again": changing})
    assert not np.shares_memory(stowed["changing"], changing)
    stowed["changing"] += 1
    stowage.relieve()
    np.testing.assert_array_equal(stowed["again"], changing + 1)
    np.testing.assert_array_equal(stowed["fixed"], fixed)
    assert stowed["fixed"].flags.f_contiguous
    assert not stowed["fixed"].flags.writeable
    assert np.shares_memory(stowage.stow([stowed["fixed"]])[0], stowed["fixed"])
    assert not list(tmp_path.iterdir())


def test_the_last_attempt_to_place_the_sources_counts(client, monkeypatch):
    compute, attempts = holdings.Holdings._compute, itertools.count(1)

    def fail_at_first(self, indices):
        is_last = next(attempts) == holdings.MOST_ATTEMPTS
        return compute(self, indices) if is_last else [None] * len(indices)

    monkeypatch.setattr(holdings.Holdings, "_compute", fail_at_first)
    assert tens(client)[0].map(np.sum) == TOTALS
