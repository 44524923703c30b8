"""`tenfold warm`: running a little of everything, so that its kernels are compiled and cached."""

import contextlib
import inspect
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.utils import get_tags

import tenfold
from tenfold.cli import terminal
from tenfold.core.files import scratch_folder
from tenfold.workflow.choosing.portfolio import FAMILIES

# Several learners change their method with the table's shape.
_SHAPES = ((300, 4), (2600, 50), (60, 120))
_BRIEF = {"max_iter": 3, "n_estimators": 2, "random_state": 0, "reg_param": 0.1, "cv": 2}


def warm() -> None:
    with terminal.progress() as progress, warnings.catch_warnings(action="ignore"):
        progress("Compiling the commands", 0)
        _warm_commands()
        classes = list(_estimators())
        for done, cls in enumerate(classes):
            progress("Compiling the learners", 0.3 + 0.7 * done / len(classes))
            _warm_estimator(cls)
    terminal.say("Compiled.")


def _warm_commands() -> None:
    rng = np.random.default_rng(0)
    with scratch_folder() as folder:
        for n_rows, n_columns in _SHAPES[:2]:
            X, path = rng.normal(size=(n_rows, n_columns)).round(3), folder / "table.csv"
            lines = [
                ",".join(["amount", "two", "three", "label", *(f"x{j}" for j in range(n_columns))])
            ]
            for row, noise in zip(X.tolist(), rng.normal(size=n_rows).tolist(), strict=True):
                y = row[0] + noise
                targets = round(float(np.exp(y)), 2), "ab"[y > 0], "abc"[(y > 0) + (y > 1)]
                lines.append(",".join(map(str, [*targets, f"k{rng.integers(5)}", *row])))
            path.write_text("\n".join(lines))
            tenfold.explore(path, out=folder / "run", force=True)
            for target in (names := ("amount", "two", "three")):
                others = [name for name in names if name != target]
                lacking = ("adaboost", "bayes", "density") * (target == "amount")
                for models in (None, [family for family in FAMILIES if family not in lacking]):
                    options = {"drop": others, "models": models, "folds": 2, "force": True}
                    tenfold.fit(path, target, out=folder / "run", **options)  # type: ignore[arg-type]
                    tenfold.evaluate(folder / "run", path)


def _estimators() -> Iterator[Any]:
    """Those that learn from rows by themselves."""
    for name in dir(tenfold):
        cls: Any = getattr(tenfold, name)
        if hasattr(cls, "get_params"):
            needed = [p for p in inspect.signature(cls).parameters.values() if p.default is p.empty]
            if not needed and "X" in inspect.signature(cls.fit).parameters:
                yield cls


def _warm_estimator(cls: Any) -> None:
    model, rng = cls(), np.random.default_rng(0)
    model.set_params(**{name: _BRIEF[name] for name in _BRIEF.keys() & model.get_params()})
    for shape in _SHAPES:
        X = rng.random(shape)
        y = X[:, 0] if is_regressor(model) else np.arange(len(X)) % (2 + (shape == _SHAPES[0]))
        forms: list[Any] = [X, X.astype(np.float32), np.asfortranarray(X)]
        for form in forms + [sparse.csr_matrix(X)] * get_tags(model).input_tags.sparse:
            # Not every class takes every shape.
            with contextlib.suppress(ValueError):
                model.fit(form, y)
                for method in ("predict", "transform", "score_samples", "kneighbors"):
                    if hasattr(model, method):
                        getattr(model, method)(form)
                        getattr(model, method)(form[:1])
