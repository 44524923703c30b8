import os
import signal
import socket
import sys

import psutil
import pytest

import tenfold
from tenfold.native.threads import thread_limit
from tenfold.remote import connection
from tenfold.remote.connection import connected


def test_an_unreachable_scheduler(customers, monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(tenfold.InputError, match=f"No Dask scheduler answered at {address}"):
            tenfold.fit(customers, "left", scheduler=address)


def test_what_is_no_address(customers, monkeypatch):
    import distributed

    tried, start = [], distributed.Client.start
    monkeypatch.setattr(
        distributed.Client,
        "start",
        lambda self, **named: tried.append(self) or start(self, **named),
    )
    with pytest.raises(tenfold.InputError, match="cannot be used.*tcp://HOST:8786"):
        tenfold.fit(customers, "left", scheduler="nonsense://127.0.0.1:1")
    assert [client.status for client in tried] == ["closed"]
    assert connection.active_client() is None


def test_workers_of_another_version(client, customers, monkeypatch):
    theirs = tenfold.__version__
    monkeypatch.setattr(tenfold, "__version__", "99.0")
    with pytest.raises(tenfold.InputError, match=f"has Tenfold {theirs}, and this is Tenfold 99.0"):
        tenfold.fit(customers, "left", scheduler=client.scheduler.address)


def test_a_scheduler_with_no_workers(new_cluster, customers, monkeypatch):
    monkeypatch.setattr(connection, "_WORKER_SECONDS", 0.2)
    with (
        new_cluster(n_workers=0) as cluster,
        pytest.raises(tenfold.InputError, match="no workers. Start one with: dask worker"),
    ):
        tenfold.fit(customers, "left", scheduler=cluster.scheduler_address)


@pytest.mark.parametrize("moment", ["Reading", "Training on all"])
def test_a_scheduler_that_goes_away(new_cluster, customers, monkeypatch, moment):
    import distributed

    monkeypatch.setattr("tenfold.workflow.sample._FEWEST_CELLS_THERE", 0)
    with new_cluster(n_workers=1) as cluster, distributed.Client(cluster) as client:

        def close(step, _):
            if step.startswith(moment):
                cluster.close()

        options = {"models": "linear", "sample": 200, "scheduler": client, "progress": close}
        with pytest.raises(tenfold.InputError, match="scheduler no longer answers"):
            tenfold.fit(customers, "value", **options)


def test_without_the_extra_the_install_command_is_given(customers, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(tenfold.InputError, match=r'pip install "\.\[dask\]"'):
        tenfold.fit(customers, "left", scheduler="local")


def test_a_local_cluster_listens_on_loopback_alone_and_is_stopped():
    with connected("local") as client:
        workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
        listening = {
            each.laddr.ip
            for process in (psutil.Process(), *workers)
            for each in process.net_connections()
            if each.status == psutil.CONN_LISTEN
        }
    assert listening == {"127.0.0.1"}
    assert not psutil.wait_procs(workers, timeout=120)[1]


def test_a_local_worker_may_take_its_time_to_start_again(until):
    import dask

    def pids():
        found = client.run(os.getpid, on_error="return").values()
        return {pid for pid in found if isinstance(pid, int)}

    impatient = dask.config.set({"distributed.deploy.lost-worker-timeout": "1ms"})
    with impatient, thread_limit(1), connected("local") as client:
        [first] = pids()
        os.kill(first, signal.SIGKILL)
        until(lambda: pids() - {first})
        assert len(client.cluster.workers) == 1


def test_tls_comes_from_dasks_own_configuration(new_cluster, customers, tmp_path):
    pytest.importorskip("cryptography")
    import dask
    import distributed

    security = distributed.Security.temporary()
    files = {}
    for key, name in (
        ("ca-file", "ca_file"),
        ("client.cert", "client_cert"),
        ("client.key", "client_key"),
    ):
        (tmp_path / name).write_text(getattr(security, f"tls_{name}"))
        files[f"distributed.comm.tls.{key}"] = str(tmp_path / name)
    with new_cluster(n_workers=1, security=security, protocol="tls://") as cluster:
        options = {"scheduler": cluster.scheduler_address, "models": "linear", "sample": 200}
        customers.to_csv(tmp_path / "data.csv", index=False)
        with pytest.raises(tenfold.InputError, match="TLS"):
            tenfold.fit(tmp_path / "data.csv", "value", **options)
        with dask.config.set(files):
            assert tenfold.fit(tmp_path / "data.csv", "value", **options).rows["train"] == 320
