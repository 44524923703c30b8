"""Run the cases whose names hold any of the given words: python -m benchmarks.learners [WORD...]"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import joblib

from benchmarks.cases import CASES

# A peer sets the pace unless it fits to an error this much above the reference's:
# scikit-learn's, or where it does not take part, the first peer's.
COMPARABLE = 1.04


def benchmark_environment():
    # These settings would hold every BLAS user to an older kernel.
    unwanted = ("OPENBLAS_CORETYPE", "OPENBLAS_L2")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


def contest(case, library, folder):
    command = [sys.executable, "-m", "benchmarks.contest", case.name, library, folder]
    done = subprocess.run(command, capture_output=True, text=True, env=benchmark_environment())
    if done.returncode:
        print(f"  {library:<14}failed: {(done.stderr.strip() or 'no message').splitlines()[-1]}")
        return None
    outcome = json.loads(done.stdout.splitlines()[-1])
    print(
        f"  {library:<14}{outcome['seconds']:>9.3f}{outcome['peak']:>10.0f}"
        f"{outcome['added']:>10.0f}{outcome['quality']:>14.8g}"
    )
    return outcome


def run(case):
    print(f"\n{case.name}: {case.size}{' (extra)' if case.extra else ''}")
    print(f"  {'':<14}{'seconds':>9}{'peak MB':>10}{'added MB':>10}{'quality':>14}")
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(case.data(), Path(folder, "data"))
        outcomes = {library: contest(case, library, folder) for library in ("tenfold", *case.peers)}
    ours = outcomes.pop("tenfold")
    reference = outcomes["scikit-learn" if "scikit-learn" in outcomes else case.peers[0]]
    if ours is None or reference is None:
        return f"| {case.name} | {case.size} | failed |"
    rivals = {
        name: o
        for name, o in outcomes.items()
        if o and (case.job != "fit" or o["quality"] <= COMPARABLE * reference["quality"])
    }
    fastest = min(rivals, key=lambda name: rivals[name]["seconds"])
    ratio = rivals[fastest]["seconds"] / ours["seconds"]
    print(f"  {ratio:.1f}× the fastest peer, {fastest}")
    return (
        f"| {case.name}{' †' if case.extra else ''} | {case.size} | {ours['seconds']:.3f} | "
        f"{fastest} {rivals[fastest]['seconds']:.3f} | {ratio:.1f}× | "
        f"{ours['quality'] / reference['quality'] - 1:+.2%} | {ours['added']:.0f} / "
        f"{reference['added']:.0f} | {ours['peak']:.0f} / {reference['peak']:.0f} |"
    )


def main(words):
    rows = [run(case) for case in CASES if not words or any(word in case.name for word in words)]
    print("\n| Case | Size | Tenfold, s | Fastest peer, s | Ratio | Error | Added MB | Peak MB |")
    print("|---|---|--:|---|--:|--:|--:|--:|", *rows, sep="\n")
    return any(row.endswith("failed |") for row in rows)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
