"""Start-up, reading and streaming: python -m benchmarks.commands TABLE.csv.gz TARGET"""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.contest import best_time
from tenfold.table.read import read_table


def command(*arguments, folder):
    """Its seconds and its peak megabytes. The folder holds a compile cache of its own."""
    environment = os.environ | {"TENFOLD_CACHE_DIR": str(folder / "cache")}
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(
        [sys.executable, "-m", "tenfold", *map(str, arguments)],
        cwd=folder,
        env=environment,
        **quiet,
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"tenfold {arguments[0]} failed")
    return f"{time.perf_counter() - start:.2f} s, {peak / 1e6:,.0f} MB"


def main(table, target):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for label, arguments in (("--help", "--help"), ("first demo", "demo"), ("demo", "demo")):
            print(f"{label}: {command(arguments, folder=folder)}")

        header, rows = gzip.decompress(Path(table).read_bytes()).split(b"\n", 1)
        once, tenfold_rows, few = (folder / f"{name}.csv" for name in ("once", "ten times", "few"))
        once.write_bytes(header + b"\n" + rows)
        tenfold_rows.write_bytes(header + b"\n" + rows * 10)
        few.write_bytes(b"\n".join([header, *rows.split(b"\n")[::100]]))
        for path in (Path(table), once, tenfold_rows):
            ours, theirs = (
                best_time(lambda r=read, p=path: r(p)) for read in (read_table, pd.read_csv)
            )
            print(f"read {path.name}: {ours:.3f} s; pandas {theirs:.3f} s; {theirs / ours:.2f}×")

        command(
            "fit", few, "--target", target, "--models", "boosting", "--out", "run", folder=folder
        )
        for path in (once, tenfold_rows):
            print(f"inspect {path.name}: {command('inspect', path, folder=folder)}")
            print(f"predict {path.name}: {command('predict', 'run', path, folder=folder)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
