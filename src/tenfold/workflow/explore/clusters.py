"""Finding clusters, and telling real ones from slices of a single cloud.

k-means cuts any cloud into k parts. Two clusters are real only if the rows thin out between them.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array
from tenfold.learners.cluster.kmeans import KMeans
from tenfold.metrics import silhouette_score

MOST_CLUSTERS = 12
_FEWEST_MEMBERS = 5
_RESTARTS, _REFINEMENTS = 5, 6
# A valley must be this many standard errors below both peaks, and at most this share of them.
_SIGNIFICANT, _DEEP = 2.3, 0.85
# Blurred by this many of its steps, a column of few values has no valleys of its own.
_BLUR = 0.7
_SILHOUETTE_ROWS = 2000


class Attempt(NamedTuple):
    """One number of clusters, tried on a sample."""

    n_clusters: int
    apart: float  # the share of the pairs of clusters that have a valley between them
    silhouette: float
    metric: Array  # distances are those of points @ metric
    centres: Array  # in that space


@dataclass(frozen=True)
class Sample:
    points: Array  # rows, as their leading principal components
    blur: Array  # a covariance that hides the steps of discrete columns
    seed: int

    @classmethod
    def of(cls, X: Array, points: Array, directions: Array, seed: int) -> "Sample":
        steps = np.array([np.median(np.diff(np.unique(x))) if np.ptp(x) else 0 for x in X.T])
        return cls(points, (directions * (_BLUR * steps) ** 2) @ directions.T, seed)

    @property
    def n_distinct(self) -> int:
        return len(np.unique(self.points.round(9), axis=0))

    def attempts(self) -> list[Attempt]:
        most = min(MOST_CLUSTERS, len(self.points) // _FEWEST_MEMBERS, self.n_distinct)
        tried = [self.attempt(count, _FEWEST_MEMBERS) for count in range(2, most + 1)]
        best = {each.n_clusters: each for each in sorted(tried, key=lambda each: each.apart)}
        return [best[count] for count in sorted(best) if count > 1]

    def attempt(self, count: int, fewest_members: int = 1) -> Attempt:
        """k-means, then again in units of the spread within the clusters, so they may be oblong."""
        points = self.points
        labels = KMeans(count, n_init=_RESTARTS, random_state=self.seed).fit(points).labels_
        for _ in range(_REFINEMENTS):
            sizes = np.bincount(labels)
            kept = np.flatnonzero(sizes >= min(fewest_members, sizes.max()))
            groups = [points[labels == label] for label in kept]
            metric = np.linalg.cholesky(np.linalg.inv(self._cautious(_within(groups), len(points))))
            start = np.array([group.mean(axis=0) for group in groups]) @ metric
            model = KMeans(len(kept), init=start, n_init=1, max_iter=5).fit(points @ metric)
            labels, before = model.labels_, labels
            if np.array_equal(labels, before):
                break
        groups = [points[labels == label] for label in np.unique(labels)]
        valleys = [self._has_valley(*pair) for pair in itertools.combinations(groups, 2)]
        some, some_labels = points[:_SILHOUETTE_ROWS], labels[:_SILHOUETTE_ROWS]
        scorable = 1 < len(np.unique(some_labels)) < len(some)
        return Attempt(
            len(model.cluster_centers_),
            float(np.mean(valleys or [False])),
            float(silhouette_score(some, some_labels)) if scorable else 0.0,
            metric,
            model.cluster_centers_,
        )

    def _cautious(self, within: Array, n_rows: int) -> Array:
        """A covariance drawn towards a sphere, the more so the fewer rows it rests on."""
        width = len(within)
        shrinkage = np.trace(within) / width * (0.02 + 3 * width / n_rows) + 1e-9
        return within + self.blur + shrinkage * np.eye(width)

    def _has_valley(self, first: Array, second: Array) -> bool:
        """Along Fisher's direction, with the two centres at 0 and 1, does the density dip?"""
        origin, within = first.mean(axis=0), _within([first, second])
        gap = second.mean(axis=0) - origin
        direction = np.linalg.solve(self._cautious(within, len(first) + len(second)), gap)
        direction /= direction @ gap
        along = (np.vstack([first, second]) - origin) @ direction
        variance = direction @ (within / 4 + self.blur) @ direction + 1e-4
        bumps = np.exp(-((np.linspace(-0.1, 1.1, 25)[:, None] - along) ** 2) / (2 * variance))
        density = bumps.sum(axis=1)

        def is_below(peak: np.intp, low: int) -> bool:
            error = np.linalg.norm(bumps[peak] - bumps[low])
            drop = density[peak] - density[low]
            return bool(drop > max(_SIGNIFICANT * error, (1 - _DEEP) * density[peak]))

        return any(
            is_below(density[:low].argmax(), low) and is_below(low + density[low:].argmax(), low)
            for low in range(3, 22)
            if density[low] <= density[low - 1 : low + 2].min()
        )


def _within(groups: list[Array]) -> Array:
    """The pooled covariance."""
    deviations = np.vstack([group - group.mean(axis=0) for group in groups])
    return deviations.T @ deviations / len(deviations)
