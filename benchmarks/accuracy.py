"""`tenfold fit` beside its peers: python -m benchmarks.accuracy FOLDER [TABLE...] [options]

Every tool runs in a process of its own, from the same files, and never sees the test's targets.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.tables import error, tables

_RESAMPLES = 200


def measured(*command):
    """The seconds that a command takes, and the peak megabytes of it and its children."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            except psutil.Error:
                pass
            time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read().decode()[-2000:])
    return time.perf_counter() - start, peak / 1e6


def with_tenfold(folder, entry, options):
    """Through the command line and its files, as a user would."""
    tenfold, run = (sys.executable, "-m", "tenfold"), folder / "run"
    task = "regression" if entry["task"] == "regression" else "classification"
    flags = ["--target", entry["target"], "--task", task, "--holdout", 0, "--out", run]
    flags += ["--time", options.time] if options.time else []
    cost = measured(*tenfold, "fit", folder / "train.csv", *flags)
    measured(*tenfold, "predict", run, folder / "test.csv", "-o", folder / "tenfold.csv")
    if options.verbose:
        for each in json.loads((run / "result.json").read_text())["leaderboard"]:
            print(
                "   ", *(each[key] for key in ("model", "cv_score", "seconds", "weight", "status"))
            )
    return cost


def with_peer(name, folder, entry, options):
    script = Path(__file__).with_name("accuracy_peers.py")
    return measured(options.python, script, name, folder, entry["target"], entry["task"])


def ratio_interval(task, truth, ours, theirs, classes):
    """The 5% and 95% points of the ratio of errors, resampling the same test rows for both."""
    rng, ratios = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        rows = rng.integers(len(truth), size=len(truth))
        errors = [error(task, truth[rows], each[rows], classes) for each in (ours, theirs)]
        ratios.append(errors[0] / max(errors[1], 1e-12))
    return np.nanquantile(ratios, [0.05, 0.95])


def compare(entry, frame, is_test, options):
    """One row of the table, and the ratio of errors to each peer."""
    task, y = entry["task"], frame[entry["target"]].to_numpy()
    classes = None if task == "regression" else np.unique(y[~is_test])
    columns = "prediction" if classes is None else [f"probability_{label}" for label in classes]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frame[~is_test].to_csv(folder / "train.csv", index=False)
        frame[is_test].drop(columns=entry["target"]).to_csv(folder / "test.csv", index=False)
        costs = {"tenfold": with_tenfold(folder, entry, options)}
        costs |= {peer: with_peer(peer, folder, entry, options) for peer in options.peers}
        answers = {tool: pd.read_csv(folder / f"{tool}.csv")[columns].to_numpy() for tool in costs}
    errors = {tool: error(task, y[is_test], answers[tool], classes) for tool in costs}
    cells = [f"{errors[tool]:.5g} ({s:.1f} s, {mb:.0f} MB)" for tool, (s, mb) in costs.items()]
    ratios = [errors["tenfold"] / errors[peer] for peer in options.peers]
    for peer, ratio in zip(options.peers, ratios, strict=True):
        low, high = ratio_interval(task, y[is_test], answers["tenfold"], answers[peer], classes)
        cells.append(f"{ratio:.3f} ({low:.2f} to {high:.2f})")
    print(f"| {entry['name']} | {' | '.join(cells)} |", flush=True)
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--time", type=float, help="Tenfold's budget in seconds")
    parser.add_argument("--seed", type=int, default=0, help="of the split")
    parser.add_argument(
        "--peers", nargs="*", default=["lightgbm"], choices=["lightgbm", "autogluon"]
    )
    parser.add_argument("--python", default=sys.executable, help="the one that has the peers")
    parser.add_argument("--verbose", action="store_true", help="print the leaderboards")
    options = parser.parse_args()
    header = ["Table", "Tenfold", *options.peers, *(f"Ratio to {peer}" for peer in options.peers)]
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    ratios = [
        compare(*each, options) for each in tables(options.folder, options.tables, options.seed)
    ]
    for peer, mean in zip(options.peers, np.exp(np.log(ratios).mean(axis=0)), strict=True):
        print(f"Geometric mean of the ratios to {peer}: {mean:.3f}")


if __name__ == "__main__":
    main()
