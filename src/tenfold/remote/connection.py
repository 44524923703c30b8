"""Finding or starting a cluster, and making sure that its workers can do Tenfold's work."""

import contextlib
import logging
import math
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import tenfold
from tenfold.core.errors import InputError
from tenfold.core.memory import available_bytes
from tenfold.native.blas import serial_blas
from tenfold.native.threads import thread_count, thread_limit
from tenfold.remote.failures import ClusterError, scheduler_lost

_CONNECT_SECONDS, _WORKER_SECONDS, _PROBE_SECONDS = 4, 10, 1
# The rest of the free memory is left to the process that starts a local cluster.
_WORKERS_SHARE, _LEAST_WORKER_BYTES = 0.7, 10**9
_LOOPBACK = "127.0.0.1"
# Otherwise a local cluster drops, for good, a worker that is absent 15 seconds after it died.
KEEP_LOST_WORKERS = {"distributed.deploy.lost-worker-timeout": "1d"}

_on_worker = ContextVar("on_worker", default=False)


@contextlib.contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for an address, for "local", or the client that is given. None gives None."""
    if scheduler is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In a clone of Tenfold, run: pip install ".[dask]"'
        ) from None
    with contextlib.ExitStack() as stack:
        client = scheduler
        if scheduler == "local":
            client = stack.enter_context(_local_client())
        elif not isinstance(scheduler, distributed.Client):
            client = stack.enter_context(_client_at(scheduler))
        try:
            check_workers(client)
            yield client
        except ClusterError:
            raise
        except Exception:
            # A lost scheduler shows as errors of many kinds, some of which blame the workers.
            if not _answers(client):
                raise scheduler_lost() from None
            raise


def _answers(client: Any) -> bool:
    with contextlib.suppress(OSError, RuntimeError):
        return client.status == "running" and client.nthreads() is not None
    return False


def _client_at(address: Any) -> Any:
    import distributed

    class Client(distributed.Client):
        def start(self, **settings: Any) -> None:
            # One that fails would stay the default, and could deadlock when it is collected.
            try:
                super().start(**settings)
            except Exception:
                self.close()
                raise

    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except OSError:
        raise InputError(
            f"No Dask scheduler answered at {address} within {_CONNECT_SECONDS} seconds. Check the "
            "address that `dask scheduler` printed, and any TLS settings; or use --scheduler local."
        ) from None
    except (TypeError, ValueError) as error:
        raise InputError(
            f"--scheduler {address} cannot be used: {str(error).rstrip('.')}. Give an address such "
            "as tcp://HOST:8786, or local."
        ) from None


@contextlib.contextmanager
def _local_client() -> Iterator[Any]:
    import dask
    import distributed

    memory = int(_WORKERS_SHARE * available_bytes())
    n_workers = max(1, min(thread_count(), memory // _LEAST_WORKER_BYTES))
    with (
        dask.config.set(KEEP_LOST_WORKERS),
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=memory // n_workers,
            host=_LOOPBACK,
            # Without an address, the status pages would listen on every interface.
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            env={"POLARS_MAX_THREADS": os.environ.get("POLARS_MAX_THREADS", "1")},
        ) as cluster,
        distributed.Client(cluster, direct_to_workers=True) as client,
    ):
        yield client


def wait_for_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        address = client.scheduler.address
        raise InputError(
            f"The scheduler at {address} has no workers. Start one with: dask worker {address}"
        ) from None


def check_workers(client: Any) -> None:
    """Raise unless there are workers, and they have this version of Tenfold."""
    wait_for_worker(client)
    # A lambda is sent as code, so it also runs on a worker that lacks Tenfold. All are asked,
    # because Dask would spend half a minute on one that is named and has just gone.
    versions = client.run(lambda: __import__("tenfold").__version__, on_error="return")
    for address, version in versions.items():
        # An OSError is a worker that has just gone.
        if version != tenfold.__version__ and not isinstance(version, OSError):
            theirs = f"Tenfold {version}" if isinstance(version, str) else "no Tenfold"
            raise InputError(
                f"The worker at {address} has {theirs}, and this is Tenfold {tenfold.__version__}. "
                "Install the same version on every worker, and start them again."
            )


def go_direct(client: Any, worker: str) -> None:
    """Unless told otherwise, bypass the scheduler if possible: it doubles every message."""
    if client.direct_to_workers is None:
        with contextlib.suppress(OSError):
            client.sync(client.rpc(worker).identity, callback_timeout=_PROBE_SECONDS)
            client.direct_to_workers = True


def least_worker_memory(client: Any) -> float:
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return min((worker["memory_limit"] or math.inf for worker in workers), default=math.inf)


def active_client() -> Any:
    """The caller's Dask client, or None. Work that is on a worker already stays there."""
    if "distributed" not in sys.modules or _on_worker.get():
        return None
    import distributed

    with contextlib.suppress(ValueError):
        distributed.get_worker()
        return None
    try:
        client = distributed.Client.current()
    except ValueError:
        return None
    return None if client.asynchronous else client


@contextlib.contextmanager
def as_worker(n_threads: int) -> Iterator[None]:
    """Run a block as a worker's share of the work, which `active_client` then leaves there."""
    token = _on_worker.set(True)
    try:
        with thread_limit(n_threads), serial_blas:
            yield
    finally:
        _on_worker.reset(token)
