"""How many components to keep."""

import numpy as np
from scipy.special import gammaln

from tenfold.core.arrays import Array

_NEGLIGIBLE = 1e-15


def count_for_share(squares: Array, share: float) -> int:
    """The fewest leading components that explain more than `share` of the variance."""
    explained = np.cumsum(squares)
    return min(int(np.searchsorted(explained, share * explained[-1], "right")) + 1, len(squares))


def most_likely_count(variances: Array, n_rows: int) -> int:
    """The count k with the most evidence under probabilistic PCA: equation 30 of Minka (2000)."""
    d = len(variances)
    counts = range(1, min(d, int((variances > _NEGLIGIBLE).sum()) + 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        evidence = [_log_evidence(variances, k, n_rows) for k in counts]
    return 1 + int(np.argmax(evidence)) if evidence else 1


def _log_evidence(variances: Array, k: int, n: int) -> float:
    d, kept = len(variances), variances[:k]
    noise = max(variances[k:].mean(), _NEGLIGIBLE)
    halves = (d - np.arange(k)) / 2
    log_prior = (gammaln(halves) - halves * np.log(np.pi) - np.log(2)).sum()
    log_likelihood = -n / 2 * (np.log(kept).sum() + (d - k) * np.log(noise))
    modelled = np.append(kept, np.full(d - k, noise))
    i, j = np.triu_indices(k, 1, d)
    curvatures = n * (1 / modelled[j] - 1 / modelled[i]) * (variances[i] - variances[j])
    log_volume = (len(i) + k) * np.log(2 * np.pi) - np.log(curvatures).sum() - k * np.log(n)
    return log_prior + log_likelihood + log_volume / 2
