"""Further features: products, splines or a kernel's for linear models, and crosses for trees."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.association import bins_of, explained
from tenfold.core.shards import Each
from tenfold.features.kernel_map import Nystroem
from tenfold.features.polynomials import PolynomialFeatures
from tenfold.features.splines import SplineTransformer
from tenfold.features.target_statistics import FoldEffects
from tenfold.selection.combinations import CombinationEffects
from tenfold.selection.crosses import FeatureCrosses
from tenfold.workflow.column_encoders import Training
from tenfold.workflow.sampling import sample_rows

_MOST_FEATURES, _FEWEST_FEATURES, _CELLS = 600, 60, 2.5e7
_SAMPLE_ROWS, _BLOCK_ROWS = 20_000, 4096
_RELEVANCE_ROWS = 3000
_DECIMALS = 10
_FEWEST_CURVE_VALUES = 5
# Products are of values held within this many deviations, so that no outlier is squared.
_PRODUCT_REACH = 3.0


@dataclass(frozen=True)
class Expansion:
    columns: Array  # those that the transformer takes
    transformer: Any
    reach: float  # they are first held within this of 0
    scale: float  # weighs the new features against the old under the penalty

    def apply(self, X: Array, new: Array | None = None) -> Array:
        """X and its new features, which training rows may bring with them."""
        width = X.shape[1]
        # Block by block, so that the new features are never held twice.
        for start in range(0, max(len(X), 1), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = self._features(X[rows]) if new is None else new[rows]
            if not start:
                n_new = block.shape[1]
                out = np.empty((len(X), width + n_new), order="C" if n_new > 30 else "F")
            out[rows, :width] = X[rows]
            np.multiply(block, self.scale, out=out[rows, width:])
        return out

    def _features(self, X: Array) -> Array:
        return self.transformer.transform(np.clip(X[:, self.columns], -self.reach, self.reach))


def kernel_width(X: Array) -> float:
    """The γ at which the RBF kernel of a typical pair of rows is exp(-2)."""
    return 1 / (float(X.var(axis=0).sum()) or 1)


def most_features(n_rows: int) -> int:
    return int(np.clip(_CELLS / n_rows, _FEWEST_FEATURES, _MOST_FEATURES))


def learn_expansion(
    X: Matrix, roles: Array, training: Training
) -> tuple[Expansion | None, Callable[..., Array] | None, Each]:
    """The style's expansion, or None if no feature suits it.

    Also the function that expands a block of the training rows, and any argument for each block.
    """
    kind, amounts = training.style.expansion, np.isin(roles, ("amount", "statistic"))
    assert kind is not None
    if kind == "combinations":
        effects, own, cohorts = CombinationEffects.learn(
            X, training.cross_fitting, roles != "statistic"
        )
        combining = Expansion(np.arange(X.shape[1]), effects, math.inf, 1.0)
        return combining, partial(_combined, combining, own), cohorts
    sample = sample_rows(len(X), _SAMPLE_ROWS)
    targets, budget = training.targets[sample].astype(np.float64), most_features(len(X))
    rows = X[sample]
    if not training.style.for_trees:
        # Knots and bins count distinct values, which must not hang on how the sums were rounded.
        rows.round(_DECIMALS, out=rows)
    expansion = _KINDS[kind](rows, amounts, targets, budget, training.splitter.seed)
    return expansion, None if expansion is None else expansion.apply, None


def _combined(expansion: Expansion, own: list[FoldEffects], X: Array, cohorts: Array) -> Array:
    return expansion.apply(X, expansion.transformer.cross_fitted(X, own, cohorts))


def _products(X: Array, amounts: Array, targets: Array, budget: int, seed: int) -> Expansion:
    columns = _most_relevant(X, np.arange(X.shape[1]), targets, math.isqrt(2 * budget) - 1)
    products = PolynomialFeatures((2, 2), include_bias=False).fit(X[:, columns])
    return Expansion(columns, products, _PRODUCT_REACH, 0.4)


def _curves(
    X: Array, amounts: Array, targets: Array, budget: int, seed: int, degree: int = 3
) -> Expansion | None:
    varied = [j for j in np.flatnonzero(amounts) if len(np.unique(X[:, j])) >= _FEWEST_CURVE_VALUES]
    if not varied:
        return None
    n_knots = int(np.clip(min(len(X) ** 0.3 / 1.5, budget / len(varied) - 2), 4, 12))
    columns = _most_relevant(X, np.array(varied), targets, budget // (n_knots + 2))
    # Halfway between the quantiles of the rows and of the distinct values, so knots never tie.
    shares = np.linspace(0, 1, n_knots)
    knots = [np.quantile(x, shares) + np.quantile(np.unique(x), shares) for x in X[:, columns].T]
    splines = SplineTransformer(degree=degree, knots=np.transpose(knots) / 2).fit(X[:, columns])
    return Expansion(columns, splines, math.inf, 2.0 if degree > 1 else 1.0)


def _landmarks(X: Array, amounts: Array, targets: Array, budget: int, seed: int) -> Expansion:
    mapping = Nystroem(gamma=kernel_width(X) / 2, n_components=budget, random_state=seed).fit(X)
    return Expansion(np.arange(X.shape[1]), mapping, math.inf, 10.0)


def _crosses(X: Array, amounts: Array, targets: Array, budget: int, seed: int) -> Expansion | None:
    if len(columns := np.flatnonzero(amounts)) < 2:
        return None
    return Expansion(columns, FeatureCrosses().fit(X[:, columns], targets), math.inf, 1.0)


def _most_relevant(X: Array, columns: Array, targets: Array, count: int) -> Array:
    """Those whose bins explain most of the targets' variance, so that a curve counts too."""
    if len(columns) <= count:
        return columns
    rows = sample_rows(len(X), _RELEVANCE_ROWS)
    binned = (bins_of(X[rows, j]) for j in columns)
    scores = np.array([sum(explained(bins, y) for y in targets[rows].T) for bins in binned])
    return np.sort(columns[np.argsort(-scores, kind="stable")[:count]])


_KINDS: dict[str, Callable[[Array, Array, Array, int, int], Expansion | None]] = {
    "polynomial": _products,
    "spline": _curves,
    "kernel": _landmarks,
    "steps": partial(_curves, degree=1),
    "crosses": _crosses,
}
