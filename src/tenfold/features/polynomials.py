"""Products and powers of columns, with which a linear model fits a polynomial."""

import itertools
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from tenfold.core import params
from tenfold.core.arrays import Array, Matrix
from tenfold.core.checks import check_features, check_fitted
from tenfold.core.errors import InputError
from tenfold.core.finite import check_finite
from tenfold.core.memory import refuse_too_large
from tenfold.features.expansion import input_names
from tenfold.features.monomials import WAY_OUT, Terms, expand_dense, expand_sparse

_DEGREE = params.integer(0)
_DEGREES = params.Rule(
    lambda x: np.shape(x) == (2,) and all(map(_DEGREE.allows, x)) and x[0] <= x[1],
    "a pair (lowest, highest) of them",
)
_BYTES_PER_NAME = 80


class PolynomialFeatures(TransformerMixin, BaseEstimator):
    """Every product of at most `degree` columns: (a, b) becomes (1, a, b, a², ab, b²).

    p columns become C(p + degree, degree). Sparse input gives sparse output. A result that would
    not fit in memory is refused before any work, with its size.

    Parameters
    ----------
    degree : int or (lowest, highest), default=2
    interaction_only : bool, default=False
        Whether to leave out the terms in which a column appears more than once.
    include_bias : bool, default=True
        Whether the first column is the constant 1.
    order : "C" or "F", default="C"
        The memory layout of a dense result.

    Attributes
    ----------
    n_output_features_ : int
    powers_ : array of shape (n_output_features_, n_features_in_), each term's exponents
    """

    _rules: ClassVar = {
        "degree": _DEGREE | _DEGREES,
        "interaction_only": params.FLAG,
        "include_bias": params.FLAG,
        "order": params.one_of("C", "F"),
    }

    def __init__(
        self,
        degree: int | tuple[int, int] = 2,
        *,
        interaction_only: bool = False,
        include_bias: bool = True,
        order: str = "C",
    ) -> None:
        self.degree = degree
        self.interaction_only = interaction_only
        self.include_bias = include_bias
        self.order = order

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Count the terms."""
        terms = self._terms()
        matrix = check_features(self, X, reset=True, sparse=True)
        check_finite(matrix)
        if terms.up_to(terms.high, matrix.shape[1]) >= 2**63 - 1:
            raise InputError(
                f"Degree {terms.high} on {matrix.shape[1]:,} columns gives over 9 × 10¹⁸ terms, "
                f"too many to index or to hold in memory. {WAY_OUT}"
            )
        self.n_output_features_ = terms.count(matrix.shape[1])
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """The terms of each row, in X's precision."""
        matrix, terms = check_features(self, X, reset=False, sparse=True), self._fitted_terms()
        check_finite(matrix)
        if isinstance(matrix, np.ndarray):
            return expand_dense(matrix, terms, self.order)
        expanded = expand_sparse(matrix, terms)
        return expanded.tocsc() if getattr(X, "format", None) == "csc" else expanded

    @property
    def powers_(self) -> Array:
        terms = self._fitted_terms()
        shape = self.n_output_features_, self.n_features_in_
        refuse_too_large(8 * shape[0] * shape[1], "The table of powers", WAY_OUT)
        powers = np.zeros(shape, np.int64)
        for exponents, factors in zip(powers, _factors(terms, range(shape[1])), strict=True):
            for column in factors:
                exponents[column] += 1
        return powers

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Names such as "1", "a", "a^2" and "a b"."""
        terms, names = self._fitted_terms(), input_names(self, input_features)
        refuse_too_large(_BYTES_PER_NAME * self.n_output_features_, "The terms' names", WAY_OUT)

        def name(factors: tuple[int, ...]) -> str:
            powers = ((names[column], factors.count(column)) for column in dict.fromkeys(factors))
            return " ".join(f"{base}^{n}" if n > 1 else f"{base}" for base, n in powers) or "1"

        return np.array([name(factors) for factors in _factors(terms, range(len(names)))], object)

    def _terms(self) -> Terms:
        params.check_params(self, self._rules)
        degree: Any = self.degree
        low, high = (0, degree) if _DEGREE.allows(degree) else degree
        if high == 0 and not self.include_bias:
            raise ValueError("Degree 0 with include_bias=False leaves no columns.")
        return Terms(
            max(int(low), 1), int(high), bool(self.interaction_only), bool(self.include_bias)
        )

    def _fitted_terms(self) -> Terms:
        check_fitted(self, "n_output_features_")
        terms = self._terms()
        if terms.count(self.n_features_in_) != self.n_output_features_:
            raise ValueError("The parameters do not match the fitted state. Call 'fit' again.")
        return terms

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _factors(terms: Terms, columns: range) -> Iterator[tuple[int, ...]]:
    """The columns that each term multiplies."""
    choose = itertools.combinations if terms.distinct else itertools.combinations_with_replacement
    if terms.bias:
        yield ()
    high = min(terms.high, len(columns)) if terms.distinct else terms.high
    for degree in range(terms.low, high + 1):
        yield from choose(columns, degree)
