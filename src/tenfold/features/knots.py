"""Where a spline's pieces meet. Knots are arrays of shape (n_knots, n_columns)."""

import numpy as np
from scipy.interpolate import BSpline

from tenfold.core.arrays import Array
from tenfold.core.moments import column_moments
from tenfold.core.shards import row_ranges
from tenfold.native.threads import parallel_map


def uniform_knots(X: Array, weight: Array | None, n_knots: int) -> Array:
    moments = column_moments(X, weight)
    low, high = (np.where(moments.weight > 0, end, 0) for end in (moments.low, moments.high))
    return np.linspace(low, high, n_knots)


def quantile_knots(X: Array, weight: Array | None, n_knots: int) -> Array:
    shares = np.linspace(0, 1, n_knots)

    def quantiles(column: Array) -> Array:
        counts = ~np.isnan(column) if weight is None else ~np.isnan(column) & (weight > 0)
        values = column[counts]
        if not len(values):
            return np.zeros(n_knots)
        if weight is not None:
            return np.quantile(values, shares, weights=weight[counts], method="inverted_cdf")
        values.sort()
        return np.quantile(values, shares, overwrite_input=True)

    parts = parallel_map(
        lambda span: [quantiles(np.ascontiguousarray(column)) for column in X.T[slice(*span)]],
        row_ranges(X.shape[1], 8 * len(X)),
    )
    return np.concatenate(parts, dtype=np.float64).T


def without_ties(knots: Array) -> Array:
    """Where a column's knots coincide, as many spread evenly along its distinct ones."""
    spread = knots.copy()
    for column in spread.T:
        distinct = np.unique(column)
        if len(distinct) == 1:
            distinct = np.append(distinct, distinct + max(1, abs(distinct[0])))
        ranks = np.linspace(0, len(distinct) - 1, len(column))
        column[:] = np.interp(ranks, np.arange(len(distinct)), distinct)
    return spread


def extended(knots: Array, degree: int, periodic: bool) -> Array:
    """One row for each column: its knots, with the `degree` more at each end that B-splines need.

    They go on at the spacing of the outermost pair, or else repeat with the period.
    """
    if periodic:
        period = knots[-1] - knots[0]
        before, after = knots[-degree - 1 : -1] - period, knots[1 : degree + 1] + period
    else:
        steps = np.arange(1, degree + 1)[:, None]
        before = knots[0] - steps[::-1] * (knots[1] - knots[0])
        after = knots[-1] + steps * (knots[-1] - knots[-2])
    return np.concatenate([before, knots, after]).T.copy()


def natural_end_shares(knots: Array, degree: int) -> Array:
    """How much of each outer B-spline every inner one takes on, to become a natural spline.

    Derivatives 2 to degree - 1 must vanish at both boundary knots. Those equations fix the
    coefficients of the degree - 2 B-splines at each end, given the rest. The result has shape
    (n_columns, outer, inner).
    """
    n_ends, n_splines = max(degree - 2, 0), len(knots) + degree - 1
    shares = np.empty((knots.shape[1], 2 * n_ends, n_splines - 2 * n_ends))
    if not n_ends:
        return shares
    inner, outer = slice(n_ends, -n_ends), np.r_[:n_ends, -n_ends:0]
    unit_knots = (knots - knots[0]) / (knots[-1] - knots[0])
    for share, t in zip(shares, extended(unit_knots, degree, False), strict=True):
        splines = BSpline.construct_fast(t, np.eye(n_splines), degree)
        equations = np.concatenate([splines([0.0, 1.0], nu) for nu in range(2, degree)])
        equations /= np.abs(equations).max(axis=1, keepdims=True)
        share[:] = -np.linalg.solve(equations[:, outer], equations[:, inner])
    return shares
