import ctypes
import os
import subprocess
import sys

import pytest

import tenfold

_DROP_CAPABILITY, _OVERRIDE_PERMISSIONS = 24, 1


@pytest.fixture(scope="session")
def python():
    """Starts an interpreter that obeys permissions, even for root. `limit` runs in it first."""
    if sys.platform != "linux":
        pytest.skip("these tests limit processes in Linux's ways")
    libc = ctypes.CDLL(None)

    def start(*arguments, limit=lambda: None, env=None, **more):
        def prepare():
            libc.prctl(_DROP_CAPABILITY, _OVERRIDE_PERMISSIONS, 0, 0, 0)
            limit()

        return subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            preexec_fn=prepare,
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **more,
        )

    return start


@pytest.fixture(scope="session")
def output_of():
    def finish(process):
        try:
            out, err = process.communicate(timeout=600)
        finally:
            process.kill()
        assert process.returncode == 0, f"{out[-500:]}\n{err[-3000:]}"
        return out.strip()

    return finish


@pytest.fixture(scope="session")
def trained(customers, tmp_path_factory):
    """A folder with data.csv and its run."""
    folder = tmp_path_factory.mktemp("trained")
    customers.to_csv(folder / "data.csv", index=False)
    tenfold.fit(folder / "data.csv", "value", models="linear", folds=2, out=folder / "run")
    return folder
