"""A table with every kind of column, and the check that its shards are encoded as it is."""

import dataclasses
from itertools import pairwise

import numpy as np

from tenfold.table.types import BLANK, Column, Format, Levels, Table
from tenfold.workflow.column_encoders import Style, Training
from tenfold.workflow.encoding import TableEncoder
from tenfold.workflow.splitter import Splitter

TREES, STANDARD = Style(for_trees=True, one_hot=False), Style(for_trees=False, one_hot=True)
SOFT = STANDARD._replace(scaling="soft")
STYLES = {
    "trees": TREES,
    "one-hot trees": TREES._replace(one_hot=True),
    "effects": TREES._replace(all_effects=True),
    "crosses": TREES._replace(expansion="crosses"),
    "combinations": TREES._replace(expansion="combinations"),
    "standard": STANDARD,
    "soft": SOFT,
    "pixels": STANDARD._replace(scaling="pixels", single=True),
    "polynomial": SOFT._replace(expansion="polynomial"),
    "spline": SOFT._replace(expansion="spline"),
    "kernel": SOFT._replace(expansion="kernel"),
    "steps": SOFT._replace(expansion="steps", single=True),
}


def table_of(cells, rows=slice(None)):
    """From {name: (kind, list)}, with None for a blank. The levels are those of these rows."""
    columns = {}
    for name, (kind, values) in cells.items():
        values = values[rows]
        if kind in ("number", "date"):
            columns[name] = Column(Format(name, kind), np.array(values, float))
        else:
            labels = sorted(set(values) - {None})
            code_of = {label: code for code, label in enumerate(labels)} | {None: BLANK}
            codes = np.array([code_of[value] for value in values], np.int32)
            columns[name] = Column(Format(name, kind), codes, Levels(labels))
    return Table("a test", columns, np.arange(len(values)), {}, str)


def example(n_rows, style, n_classes=0, split="random", weighted=False):
    """The cells and the training."""
    rng, steps = np.random.default_rng(n_rows), np.arange(n_rows)
    shop, till, size = rng.zipf(1.3, n_rows) % 90, rng.integers(40, size=n_rows), rng.random(n_rows)
    words = [f"w{word}" for word in rng.zipf(1.4, 4 * n_rows) % 200]
    notes = [" ".join(words[4 * row : 4 * row + row % 5]) + "!" for row in steps]

    def gappy(values, blank):
        return [None if gap else value for value, gap in zip(values, blank, strict=True)]

    cells = {
        "size": ("number", gappy(size, steps == n_rows // 2)),
        "till": ("number", list(till)),
        "wild": ("number", list(np.where(steps % 50 == 7, np.inf, rng.lognormal(size=n_rows)))),
        "nothing": ("number", [None] * n_rows),
        "day": ("date", gappy(1.7e9 + 86400 * (steps // 9), steps < 5)),
        "colour": ("category", gappy(rng.choice(["red", "é", "Red", "z"], n_rows), size < 0.1)),
        "half": ("category", ["late" if step > n_rows / 2 else "early" for step in steps]),
        "shop": ("category", gappy([f"s{each}" for each in shop], steps % 31 == 0)),
        "serial": ("category", [f"n{step}" for step in steps]),
        "note": ("text", gappy(notes, steps % 7 == 0)),
    }
    y = 1000 + size + shop % 3 + 2 * rng.normal(size=40)[till] + rng.normal(size=n_rows)
    if n_classes:
        y = np.argsort(np.argsort(y)) * n_classes // n_rows
    splitter = Splitter(
        n_rows,
        seed=3,
        strata=y if n_classes else None,
        groups=steps // 3 if "group" in split else None,
        times=rng.permutation(steps // 4) if "time" in split else None,
    )
    weight = rng.exponential(size=n_rows) * (steps % 11 > 0) if weighted else np.ones(n_rows)
    return cells, Training(y, n_classes > 0, weight, splitter, style)


def cut_up(cells, edges):
    return [table_of(cells, slice(*bounds)) for bounds in pairwise(edges)]


def assert_alike(found, expected):
    if dataclasses.is_dataclass(expected):
        assert type(found) is type(expected)
        assert_alike(vars(found), vars(expected))
    elif isinstance(expected, dict):
        assert list(found) == list(expected)
        for key, value in expected.items():
            assert_alike(found[key], value)
    elif isinstance(expected, np.ndarray | float):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-10)
    else:
        assert found == expected


def check_shards(shards, sizes, cells, training):
    whole = table_of(cells)
    expected, rows = TableEncoder.learn(list(whole.columns.values()), training)
    found, sharded = TableEncoder.learn_shards(shards, sizes, dataclasses.replace(training))
    assert_alike(found.encoders, expected.encoders)
    assert_alike(found.shift, expected.shift)
    assert_alike(found.scale, expected.scale)
    assert sharded.categorical == rows.categorical
    assert (sharded.X.shape, sharded.X.dtype) == (rows.X.shape, rows.X.dtype)
    tolerance = 1e-5 if training.style.single or training.style.expansion == "kernel" else 1e-8
    np.testing.assert_allclose(sharded.X[:], rows.X, tolerance, tolerance)
    np.testing.assert_allclose(found.encode(whole), expected.encode(whole), tolerance, tolerance)
    return found, sharded
