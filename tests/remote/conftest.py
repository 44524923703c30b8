import os
import signal
import time

import pytest

from tenfold.remote import connection

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

# Only a test that is failing waits this long.
PATIENCE_SECONDS = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="session")
def until():
    return wait_until


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine, connecting or restarting a worker takes longer than a user would wait."""
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", PATIENCE_SECONDS)
    monkeypatch.setattr(connection, "_WORKER_SECONDS", PATIENCE_SECONDS)


def start_cluster(**settings):
    """Worker processes on loopback. Its clients are not the default one unless they say so."""
    return distributed.LocalCluster(
        **{"n_workers": 2, "threads_per_worker": 1, "memory_limit": "3GB", "host": "127.0.0.1"}
        | settings,
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    )


@pytest.fixture(scope="session")
def new_cluster():
    return start_cluster


@pytest.fixture(scope="package")
def cluster():
    with dask.config.set(connection.KEEP_LOST_WORKERS), start_cluster() as running:
        yield running


@pytest.fixture
def client(cluster):
    """The active client, for this test alone. Both workers live, and have no earlier tasks."""

    def n_tasks(dask_worker):
        return len(dask_worker.state.executing)

    with distributed.Client(cluster) as connected:
        wait_until(lambda: not cluster.scheduler.tasks)
        wait_until(lambda: list(connected.run(n_tasks, on_error="return").values()) == [0, 0])
        yield connected


@pytest.fixture
def kill_worker(client):
    """Kills a worker's process outright. Its nanny starts another."""

    def kill(address=None):
        pids = client.run(os.getpid)
        os.kill(pids[address or min(pids)], signal.SIGKILL)

    return kill
