"""A few columns that add up to the target: y = c + Σ coefficient · column, on nearly every row."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.wording import excerpt
from tenfold.table.types import Table

_MOST_PARTS, _MOST_PICKS, _MOST_COLUMNS = 6, 14, 300
_FEWEST_ROWS, _ROWS_PER_PICK = 15, 4
_MOST_BLANKS, _TYPOS = 0.25, 0.05
_TRIMMED, _TRIMMINGS = 0.12, 5
_LARGEST = 1e100


class Sum(NamedTuple):
    coefficients: dict[str, float]
    constant: float

    def __str__(self) -> str:
        terms = [(value, excerpt(name)) for name, value in self.coefficients.items()]
        words = ""
        for value, name in sorted(terms, key=lambda term: term[0] < 0):
            factor = f"{abs(value):.3g}"
            words += f" {'-' if value < 0 else '+'} {'' if factor == '1' else factor + ' × '}{name}"
        if self.constant:
            words += f" {'-' if self.constant < 0 else '+'} {abs(self.constant):.4g}"
        return words.removeprefix(" +").strip()


def find_sum(table: Table, names: list[str], y: Array) -> Sum | None:
    """Least squares on greedily picked columns, trimming the worst rows so that typos fall out."""
    names, X = _candidates(table, names, y)
    if len(names) < 2 or len(y) < _FEWEST_ROWS:
        return None
    blanks, rows = np.isnan(X), np.arange(len(y))
    X = np.where(blanks, np.nanmean(X, axis=0), X)
    spread = float(np.mean(np.abs(y - np.median(y))))
    for trimming in range(_TRIMMINGS):
        picks = _pick(X[rows], y[rows])
        coefficients, constant = _least_squares(X[rows][:, picks], y[rows])
        errors = np.abs(y - constant - X[:, picks] @ coefficients)
        sizes = np.abs(coefficients) * X[:, picks].std(axis=0)
        parts = np.sort(picks[sizes > max(np.median(errors), 1e-6 * spread)])
        complete = blanks[:, parts].sum(axis=1) == 0
        if not 2 <= len(parts) <= _MOST_PICKS or not complete.any():
            return None
        if len(parts) <= _MOST_PARTS:
            fitted = rows[complete[rows]]
            found = _verified(X[:, parts], y, fitted, complete, spread)
            if found is not None:
                return Sum({names[j]: c for j, c in zip(parts, found[0], strict=True)}, found[1])
        if trimming and np.median(errors) > 0.2 * spread:
            return None
        rows = np.flatnonzero(complete & (errors <= np.quantile(errors[complete], 1 - _TRIMMED)))
    return None


def _candidates(table: Table, names: list[str], y: Array) -> tuple[list[str], Array]:
    """The columns of numbers and dates; of very many, those that go most with the target."""
    strengths, centred = {}, y - y.mean()
    for name in names:
        column = table.columns[name]
        if column.levels is not None or column.blanks.mean() > _MOST_BLANKS:
            continue
        known = ~column.blanks
        x = column.values[known]
        if np.abs(x).max() < _LARGEST and (deviation := x.std()) > 0:
            strengths[name] = abs(np.sum((x - x.mean()) / deviation * centred[known]))
    best = set(sorted(strengths, key=strengths.__getitem__)[-_MOST_COLUMNS:])
    names = [name for name in names if name in best]
    return names, np.array([table.columns[name].values for name in names]).T


def _pick(X: Array, y: Array) -> Array:
    """Forward selection: each pick is the column that removes the most squared error."""
    X = X - X.mean(axis=0)
    X /= np.maximum(np.linalg.norm(X, axis=0), 1e-300)
    gram, moments, picks = X.T @ X, X.T @ (y - y.mean()), []
    negligible = 1e-16 * len(y) * y.var()
    for _ in range(min(_MOST_PICKS, len(y) // _ROWS_PER_PICK)):
        left = np.diag(gram)
        gains = np.where(left > 1e-10, moments**2 / np.maximum(left, 1e-10), 0)
        if gains[best := int(gains.argmax())] <= negligible:
            break
        picks.append(best)
        along = gram[best] / gram[best, best]
        gram, moments = gram - np.outer(along, gram[best]), moments - along * moments[best]
    return np.array(picks, np.intp)


def _least_squares(X: Array, y: Array) -> tuple[Array, float]:
    mean, scale = X.mean(axis=0), np.maximum(X.std(axis=0), 1e-100)
    coefficients = np.linalg.lstsq((X - mean) / scale, y - y.mean())[0] / scale
    return coefficients, float(y.mean() - mean @ coefficients)


def _verified(
    X: Array, y: Array, fitted: Array, complete: Array, spread: float
) -> tuple[list[float], float] | None:
    """The coefficients and the constant, if they hold to within rounding, a few typos aside."""
    if len(fitted) < _ROWS_PER_PICK * X.shape[1]:
        return None
    coefficients, constant = _least_squares(X[fitted], y[fitted])
    distinct, counts = np.unique(y[complete], return_counts=True)
    if len(distinct) < 2:
        return None
    rounding = np.diff(distinct).min() * (X.shape[1] + 1) / 2 if len(y) >= 100 else 0
    tolerance = 1e-4 * spread + min(rounding, 0.03 * spread)
    n_misses = np.sum(np.abs(y - constant - X @ coefficients)[complete] > tolerance)
    if n_misses > _TYPOS * (counts.sum() - counts.max()):
        return None
    return coefficients.tolist(), constant if abs(constant) > tolerance else 0.0
