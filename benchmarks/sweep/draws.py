"""Random shapes, types and containers for each subject, and their data."""

import functools
import json
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from sklearn.utils import get_tags

from benchmarks import data
from benchmarks.sweep.subjects import SUBJECTS, Subject
from benchmarks.tables import tables

PUBLIC = Path(__file__).parents[3] / "shared" / "data"
NEW_ROWS = 2_000
_CONTAINERS = ("C", "Fortran", "pandas", "Polars")


class Draw(NamedTuple):
    source: str  # "made", "sparse", or a public table
    n_rows: int
    n_columns: int
    dtype: str
    container: str
    n_classes: int
    subject: Subject

    @property
    def label(self):
        held = self.container if self.source == "made" else f"{self.source}, {self.container}"
        shape = f"{self.n_rows:,}" + f" × {self.n_columns:,}" * (self.subject.kind != "metric")
        return f"{self.subject.name}: {shape}, {self.dtype}, {held}"


def draws(seed):
    """For each subject: 100 rows, 10,000, its most, and a public table."""
    widths = np.random.default_rng(seed)
    narrow, middling, wide = (int(widths.integers(*b)) for b in ((4, 13), (25, 45), (150, 400)))
    found = []
    for subject in SUBJECTS:
        rng = np.random.default_rng([seed, zlib.crc32(subject.name.encode())])
        is_estimator = subject.kind == "estimator"
        sparse = is_estimator and get_tags(subject.make("scikit-learn")).input_tags.sparse
        sparse = sparse and subject.most_columns > wide and not subject.name.endswith("CV")
        for n_rows in sorted({100, min(10_000, subject.most_rows), subject.most_rows}):
            wider = wide if n_rows <= 10_000 and wide <= subject.most_columns else middling
            width = int(rng.choice([narrow, wider if wider <= subject.most_columns else narrow]))
            n_classes = {"amount": 0, "two classes": 2}.get(subject.target, int(rng.choice([2, 5])))
            dtype, source = str(rng.choice(["float32", "float64"])), "made"
            container = str(rng.choice(_CONTAINERS + ("CSR",) * (sparse and n_rows <= 10_000)))
            if container == "CSR":
                source, width = "sparse", 10 * wide
            found.append(Draw(source, n_rows, width, dtype, container, n_classes, subject))
        if subject.kind != "metric" and (suited := _public_tables(subject)):
            name, n_rows, width = suited[rng.integers(len(suited))]
            n_rows = min(n_rows, subject.most_rows)
            found.append(Draw(name, n_rows, width, "float64", "pandas", 0, subject))
    return sorted(found, key=lambda draw: draw[:3])


def _public_tables(subject):
    if not PUBLIC.is_dir():
        return []
    tasks = {"amount": ["regression"], "two classes": ["binary"]}.get(
        subject.target, ["binary", "multiclass"]
    )
    return [
        (entry["name"], len(X) * 3 // 4, X.shape[1])
        for entry in json.loads((PUBLIC / "datasets.json").read_text())
        if entry["task"] in tasks
        and 3 < (X := _public(entry["name"])[0]).shape[1] <= min(subject.most_columns, 100)
    ]


@functools.cache
def _public(name):
    """Its numeric columns, standardised and shuffled."""
    [(entry, frame, _)] = tables(PUBLIC, [name])
    frame = frame.sample(frac=1, random_state=0)
    y, X = frame.pop(entry["target"]), frame.select_dtypes("number")
    X = ((X - X.mean()) / X.std()).dropna(axis=1, how="all").fillna(0).to_numpy()
    amounts = entry["task"] == "regression"
    return X, ((y - y.mean()) / y.std()).to_numpy() if amounts else y.factorize()[0]


@functools.lru_cache(1)
def _made(source, n_rows, n_columns):
    return (data.text if source == "sparse" else data.table)(n_rows + NEW_ROWS, n_columns)


def rows_of(draw):
    """X and y to learn from, and X and y that are new."""
    if draw.source in ("made", "sparse"):
        X, y = _made(*draw[:3])
        if draw.n_classes:
            y = np.digitize(y, np.quantile(y, np.arange(1, draw.n_classes) / draw.n_classes))
    else:
        X, y = _public(draw.source)
    if draw.subject.cells == "counts":
        X = X.ceil() if draw.source == "sparse" else np.minimum(abs(X), 3).round()
    old, new = slice(draw.n_rows), slice(draw.n_rows, draw.n_rows + NEW_ROWS)
    if draw.subject.kind == "metric":
        series = {"pandas": pd.Series, "Polars": pl.Series}.get(draw.container, np.asarray)
        noisy = y[old] + X[old, 1]
        labels = np.clip(noisy.round(), 0, draw.n_classes - 1).astype(int)
        scores = (1 / (1 + np.exp(-noisy))).astype(draw.dtype)
        return {"labels": series(labels), "scores": series(scores)}, series(y[old]), None, None
    return _held(X[old], draw), y[old], _held(X[new], draw), y[new]


def _held(X, draw):
    if draw.container == "CSR":
        return X.astype(draw.dtype)
    X = np.asarray(X, draw.dtype, order="F" if draw.container == "Fortran" else "C")
    names = [f"x{column}" for column in range(X.shape[1])]
    if draw.container == "Polars":
        return pl.DataFrame(X, names, orient="row")
    return pd.DataFrame(X, columns=names) if draw.container == "pandas" else X
