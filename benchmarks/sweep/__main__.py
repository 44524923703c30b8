"""Every class and function beside its peers, on shapes that are drawn at random."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

from benchmarks.learners import COMPARABLE, benchmark_environment
from benchmarks.sweep.report import chart, summary

LIBRARIES = (
    "tenfold",
    "scikit-learn",
    "sklearnex",
    "lightgbm",
    "xgboost",
    "fastcluster",
    "pytorch",
)


def run(library, seed, words, folder):
    command = [sys.executable, "-m", "benchmarks.sweep.timing", library, str(seed), *words]
    with (folder / f"{library}.jsonl").open("a") as file:
        subprocess.run(command, stdout=file, env=benchmark_environment(), check=True)


def read(path):
    """A later line for a draw replaces an earlier one."""
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(json.loads(line) for line in lines if line.startswith('["'))


def compared(folder):
    """A row for each draw and job that Tenfold and scikit-learn both ran."""
    found = {library: read(folder / f"{library}.jsonl") for library in LIBRARIES}
    rows = []
    for label, ours in found.pop("tenfold").items():
        peers = {name: each[label] for name, each in found.items() if label in each}
        peers = {name: each for name, each in peers.items() if "failed" not in each}
        if (reference := peers.get("scikit-learn")) is None:
            continue
        if "failed" in ours:
            sys.exit(f"Tenfold failed on {label}: {ours['failed']}")
        error = reference.get("error", 0)
        for job in ours.keys() - {"error"}:
            seconds, fastest = min(
                (each[job], name)
                for name, each in peers.items()
                if job != "fit" or each.get("error", 0) <= COMPARABLE * error
            )
            rows.append(
                {
                    "draw": label,
                    "job": job,
                    "ms": 1000 * ours[job],
                    "fastest": fastest,
                    "ratio": seconds / ours[job],
                    "to scikit-learn": reference[job] / ours[job],
                    "error": ours["error"] / error if error else None,
                }
            )
    return pd.DataFrame(rows).sort_values("ratio")


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the timings and the chart")
    parser.add_argument("words", nargs="*", help="run only the draws whose labels hold one")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--libraries", nargs="*", default=LIBRARIES, help="keep the others' timings"
    )
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for library in options.libraries:
        run(library, options.seed, options.words, options.folder)
    table = compared(options.folder)
    table.to_csv(options.folder / "sweep.csv", index=False)
    chart(table, options.folder / "sweep.png")
    print(summary(table))


main()
