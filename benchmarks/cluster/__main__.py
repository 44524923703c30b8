"""Tenfold on local Dask workers: python -m benchmarks.cluster [PART...]"""

import sys

from benchmarks.cluster import memory, search, traffic, xgboost

PARTS = {"memory": memory, "search": search, "xgboost": xgboost, "traffic": traffic}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"\n{PARTS[name].__doc__}\n", flush=True)
        PARTS[name].main()
