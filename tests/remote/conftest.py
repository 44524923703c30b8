import os
import signal

import pytest

distributed = pytest.importorskip("distributed")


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
    with start_cluster() as running:
        yield running


@pytest.fixture
def client(cluster):
    """The active client, for this test alone."""
    with distributed.Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


@pytest.fixture
def kill_worker(client):
    """Kills a worker's process outright. Its nanny starts another."""

    def kill(address=None):
        pids = client.run(os.getpid)
        os.kill(pids[address or min(pids)], signal.SIGKILL)

    return kill
