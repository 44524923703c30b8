"""Where and how the package is run does not change its answers."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

import tenfold
from tests.estimators import answer, quick

AUC = "from tenfold.metrics import roc_auc_score as f; print(f([0, 1, 1], [0.2, 0.1, 0.3]))"
NAMES = [
    *("HistGradientBoostingClassifier", "RandomForestClassifier", "LogisticRegression", "Ridge"),
    *("KMeans", "KNeighborsClassifier", "MLPClassifier", "PCA", "StandardScaler", "GaussianNB"),
]


def rows():
    """Enough for the learners to start their own threads."""
    X = np.random.default_rng(0).normal(size=(30_000, 20))
    return X, (X[:, 0] + X[:, 1] * X[:, 2] > 0).astype(int)


def fitted(name):
    model = quick(getattr(tenfold, name))
    return model.set_params(**{"early_stopping": True} if "MLP" in name else {}).fit(*rows())


def answers(name):
    return answer(fitted(name), rows()[0][:500])


@pytest.fixture(scope="module")
def expected():
    return list(map(answers, NAMES))


def test_a_read_only_install_and_home(python, output_of, tmp_path):
    shutil.copytree(Path(tenfold.__file__).parent, tmp_path / "tenfold")
    for path in (tmp_path, *tmp_path.rglob("*")):
        path.chmod(0o555)
    before = sorted(tmp_path.rglob("*"))
    env = {"PYTHONPATH": tmp_path, "HOME": tmp_path, "XDG_CACHE_HOME": "", "TENFOLD_CACHE_DIR": ""}
    code = f"import tenfold; print(tenfold.__file__); {AUC}"
    printed = output_of(python("-c", code, env=env))
    assert printed.split() == [str(tmp_path / "tenfold" / "__init__.py"), "0.5"]
    assert sorted(tmp_path.rglob("*")) == before


def test_two_first_runs_at_once(python, output_of, tmp_path):
    """They compile the same kernels for other types, so each must file its own."""
    code = (
        "from tenfold.native import compiling; compiling.on_first_compile(lambda: print('new'))\n"
        "import numpy as np; from tenfold import StandardScaler\n"
        "for kind in {}: print(*StandardScaler().fit_transform(np.array([[1], [5]], kind)).flat)"
    )
    env = {"TENFOLD_CACHE_DIR": tmp_path}
    first = [python("-c", code.format([kind]), env=env) for kind in ("f4", "f8")]
    assert [output_of(each) for each in first] == ["new\n-1.0 1.0"] * 2
    assert output_of(python("-c", code.format(["f4", "f8"]), env=env)) == "-1.0 1.0\n-1.0 1.0"


def test_a_damaged_cache_is_compiled_again(python, output_of, tmp_path):
    env = {"TENFOLD_CACHE_DIR": tmp_path}
    assert output_of(python("-c", AUC, env=env)) == "0.5"
    for ending in ("nbc", "nbi"):
        paths = list(tmp_path.rglob(f"*.{ending}"))
        assert paths
        for path in paths:
            path.write_bytes(path.read_bytes()[:40])
        assert output_of(python("-c", AUC, env=env)) == "0.5"


def test_after_fork(python, output_of, trained):
    code = f"""
import multiprocessing, numpy as np, pickle, tenfold, threading
from tests.hardship.test_processes import NAMES, answers

def from_files(target):
    model = tenfold.fit({str(trained / "data.csv")!r}, target, models="linear", folds=2).model
    return model.predict({str(trained / "data.csv")!r})

def refusal(target):
    try:
        from_files(target)
    except tenfold.InputError as error:
        return str(error)

jobs = [*((answers, name) for name in NAMES), (from_files, "value"), (refusal, "valu")]
expected = [job(argument) for job, argument in jobs]
with multiprocessing.get_context("fork").Pool(1) as pool:
    found = [pool.apply_async(job, [argument]).get(120) for job, argument in jobs]
print(all(map(np.array_equal, found, expected)), "Did you mean" in found[-1])
"""
    assert output_of(python("-c", code, cwd=Path(__file__).parents[2])) == "True True"


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_under_joblib(backend, expected):
    found = joblib.Parallel(2, backend=backend)(map(joblib.delayed(answers), NAMES))
    assert all(map(np.array_equal, found, expected))


@pytest.mark.parametrize("name", NAMES)
def test_threads_share_a_model(name):
    model, X, together = fitted(name), rows()[0], threading.Barrier(4)

    def ask(size):
        together.wait()
        return [answer(model, X[:size]) for _ in range(3)]

    sizes = [1, 7, 300, 5000]
    with ThreadPoolExecutor(4) as pool:
        for size, found in zip(sizes, list(pool.map(ask, sizes)), strict=True):
            assert all(np.array_equal(each, answer(model, X[:size])) for each in found)


def test_whole_runs_in_threads(customers):
    def predictions(target):
        model = tenfold.fit(customers, target, models="linear,boosting", folds=2).model
        return model.predict(customers)

    targets = ["left", "value", "plan"]
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(predictions, targets))
    assert all(map(np.array_equal, found, map(predictions, targets)))


@pytest.mark.parametrize("limit", ["quota", "affinity"])
def test_a_containers_limit_on_cores(python, output_of, limit):
    quota = """
import builtins, io, os.path
LIMIT, opened, exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists
os.path.exists = lambda path: path == LIMIT or exists(path)
builtins.open = lambda p, *a, **k: io.StringIO("50000 100000") if p == LIMIT else opened(p, *a, **k)
"""
    code = """
import threading
from tests.hardship.test_processes import fitted
fitted("HistGradientBoostingClassifier"), fitted("RandomForestClassifier")
print(threading.active_count())
"""

    def pin():
        if limit == "affinity":
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    code = quota * (limit == "quota") + code
    assert output_of(python("-c", code, limit=pin, cwd=Path(__file__).parents[2])) == "1"
