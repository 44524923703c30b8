"""Kernels give the same answers whichever instructions they are compiled to."""

import platform
import re
from pathlib import Path

import numpy as np
import pytest

import tenfold
from tenfold.table.read import read_table
from tests.estimators import answer, quick

BUILDS = {
    "SSE": {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
    "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""},
}
# Between them they use every vector operation. The SVM stops within its `tol`.
TOLERANCES = {
    "HistGradientBoostingClassifier": 1e-9,
    "LogisticRegression": 1e-6,
    "SVC": 5e-3,
    "KMeans": 1e-9,
    "NearestNeighbors": 1e-12,
    "MLPRegressor": 1e-6,
}


def all_answers():
    X = np.random.default_rng(0).normal(size=(3000, 24))
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2], [-0.5, 0.5])
    return {name: answer(quick(getattr(tenfold, name)).fit(X, y), X) for name in TOLERANCES}


def save_answers(folder):
    table = read_table(Path(folder, "data.csv"))
    np.savez(Path(folder, "found.npz"), table=table.columns["spend"].values, **all_answers())


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are builds for x86")
@pytest.mark.parametrize("build", BUILDS)
def test_a_build_agrees_with_this_processors(build, python, output_of, customers, tmp_path):
    if build == "AVX2" and "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor lacks AVX2")
    customers.to_csv(tmp_path / "data.csv", index=False)
    code = f"from tests.hardship.test_builds import save_answers; save_answers({str(tmp_path)!r})"
    output_of(python("-c", code, env=BUILDS[build], cwd=Path(__file__).parents[2]))
    found = np.load(tmp_path / "found.npz")
    np.testing.assert_array_equal(found["table"], customers["spend"])
    for name, expected in all_answers().items():
        np.testing.assert_allclose(found[name], expected, atol=TOLERANCES[name], err_msg=name)


def test_no_instruction_is_named():
    """Only llvmlite could name one, and only this package may import it."""
    source = "".join(p.read_text() for p in Path(tenfold.__file__).parent.glob("native/*.py"))
    assert set(re.findall(r'"llvm\.(\w+)', source)) == {"prefetch", "fmuladd"}
    assert not re.search(r"InlineAsm|\.asm\(", source)
