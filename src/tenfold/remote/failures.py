"""What can go wrong with a crew. These can be caught without importing Dask."""

from tenfold.core.errors import InputError


class ClusterError(InputError):
    """The cluster cannot go on, which is no fault of the work that it was doing."""


class WorkerLostError(Exception):
    """A task's worker has gone, or has yet to be given the data."""


def scheduler_lost() -> ClusterError:
    return ClusterError(
        "The Dask scheduler no longer answers, or the client is closed. The scheduler's log may "
        "say why. Start it again, and repeat the work."
    )
