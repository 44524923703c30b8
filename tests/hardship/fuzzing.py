"""Damaged tables and model files. Each case follows from its number alone.

For a longer run than the tests make, with the kernels' indices checked:

    NUMBA_BOUNDSCHECK=1 python -m tests.hardship.fuzzing tables|models FIRST LAST
"""

import faulthandler
import functools
import gzip
import io
import json
import random
import resource
import sys
import tempfile
import traceback
import warnings
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import safetensors.numpy

import tenfold
from tenfold.store import model_file
from tenfold.table.read import read_table
from tests.store import test_released_files as released

_SECONDS, _MOST_BYTES, _MOST_GROWTH = 120, 8 << 30, 600e6
_TOKENS = [
    *(b'"', b",", b";", b"\t", b"\n", b"\r", b"\0", b"\xff\xfe", b"\xef\xbb\xbf", b"-", b"."),
    *(b"1e999", b"9" * 30, b"99999", b"1048576", b"XFD", b"sep=", b"{", b"[", b"]", b"null"),
    *(b"\\ud800", b"2024-13-45", b"0000-00-00", b"T25:61+99:99", b"%", b"(", b"\xf0\x9f"),
]
_VALUES = [-1, 0, 1, 2, 1000, 2**31, 10**12, -(10**12), 0.5, None, True, "", "text", [], [[]], {}]


@functools.cache
def _tables():
    frame = pl.DataFrame(released.ROWS[:25])
    parquet, workbook = io.BytesIO(), io.BytesIO()
    frame.write_parquet(parquet, compression="uncompressed")
    frame.write_excel(workbook)
    text = frame.write_csv()
    return {
        "a.csv": text.encode(),
        "b.csv": ("Title\r\n" + frame.write_csv(separator=";", quote_style="always")).encode(
            "utf-16"
        ),
        "a.csv.gz": text.encode(),
        "a.jsonl": frame.write_ndjson().encode(),
        "a.json": frame.write_json().encode(),
        "a.parquet": parquet.getvalue(),
        "a.xlsx": workbook.getvalue(),
    }


def _damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(len(content) + 1)
        piece = content[at : at + rng.choice([1, 3, 40])]
        put = rng.choice([b"", rng.randbytes(len(piece)), piece * 50, *rng.sample(_TOKENS, 3)])
        content = content[:at] + put + content[at + len(piece) * rng.randrange(2) :]
    return content[: rng.randrange(len(content) + 1)] if rng.random() < 0.05 else content


def _with_bytes_changed(content, rng):
    changed = bytearray(content)
    for _ in range(rng.choice([1, 2, 4])):
        changed[rng.randrange(len(changed))] = rng.choice([0, 1, 127, 128, 255, rng.randrange(256)])
    return changed


def _with_sheet_damaged(workbook, rng):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(changed, "w") as new:
        victim = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 12])
        for name in old.namelist():
            new.writestr(name, _damaged(old.read(name), rng) if name == victim else old.read(name))
    return changed.getvalue()


def try_table(rng, folder):
    name, content = rng.choice(list(_tables().items()))
    if name.endswith("xlsx"):
        content = rng.choice([_with_sheet_damaged] * 3 + [_with_bytes_changed])(content, rng)
    elif name.endswith("gz"):
        content = rng.choice([bytes, lambda c: _damaged(c, rng)])(
            gzip.compress(_damaged(content, rng), mtime=0)
        )
    else:
        content = (_with_bytes_changed if name.endswith("parquet") else _damaged)(content, rng)
    (folder / name).write_bytes(content)
    table = read_table(folder / name)
    assert {len(column.values) for column in table.columns.values()} == {len(table)}


def _places(description):
    """Each container in the JSON, with each of its keys."""
    keys = description if isinstance(description, dict) else range(min(len(description), 6))
    for key in keys:
        yield description, key
        if isinstance(description[key], dict | list):
            yield from _places(description[key])


def _damaged_array(array, rng):
    way, axis = rng.randrange(5), rng.randrange(max(array.ndim, 1))
    if way == 0 or not (array.size and array.ndim):
        return rng.choice([array[None], array.ravel()[:0], np.empty((10**9, 0), array.dtype)])
    if way == 1:
        return np.delete(array, slice(rng.choice([1, -1]), None), axis)
    if way == 2:
        return np.concatenate([array, array], axis)
    changed = array.copy()
    odd = [np.nan, np.inf, -1, 0, 1e30] if array.dtype.kind == "f" else [-1, -99, 0, 99, 2**31 - 1]
    changed.flat[rng.randrange(array.size)] = np.array(rng.choice(odd)).astype(array.dtype)
    return changed


def try_model(rng, folder):
    """Most cases get a checksum that fits, as a file that was made on purpose would."""
    source, path = rng.choice(sorted(released.HERE.glob("format-*/*.tenfold"))), folder / "model"
    with safetensors.safe_open(source, framework="np") as file:
        metadata, arrays = file.metadata(), {n: file.get_tensor(n) for n in sorted(file.keys())}
    description = json.loads(metadata["model"])
    if arrays and rng.random() < 0.6:
        name = rng.choice(list(arrays))
        arrays[name] = np.ascontiguousarray(_damaged_array(arrays[name], rng))
    else:
        container, key = rng.choice(list(_places(description)))
        container[key] = rng.choice(_VALUES)
        if rng.random() < 0.2:
            del container[key]
    metadata["model"] = json.dumps(description)
    metadata["checksum"] = model_file._checksum(metadata["model"], arrays)
    content = safetensors.numpy.save(arrays, metadata)
    path.write_bytes(_damaged(content, rng) if rng.random() < 0.1 else content)
    model = tenfold.load(path)
    try:
        released.answers(model)
    except MemoryError:
        raise
    except Exception as error:
        # Nonsense may fail as it likes in Python, but must not lead a kernel astray.
        assert str(error) != "index is out of bounds", source.stem  # noqa: PT017


def main(kind, first, last):
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    n_failed, attempt = 0, {"tables": try_table, "models": try_model}[kind]
    with tempfile.TemporaryDirectory() as folder:
        for case in range(int(first), int(last)):
            print(case, end="\r", flush=True)
            faulthandler.dump_traceback_later(_SECONDS, exit=True)
            before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            try:
                try:
                    attempt(random.Random(case), Path(folder))
                finally:
                    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
                    assert 1000 * growth < _MOST_GROWTH, "it took a huge amount of memory"
            except tenfold.InputError:
                pass
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                n_failed += 1
                frames = traceback.extract_tb((error.__context__ or error).__traceback__)
                place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
                print(f"\nCase {case}: {error!r:.150} at {place.filename}:{place.lineno}")
    return n_failed > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
