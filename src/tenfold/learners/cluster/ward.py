"""Ward linkage from the clusters' means, in memory linear in the rows.

Merging A and B raises the sum of squares by ‖a - b‖² / (1/|A| + 1/|B|), and the height is the
root of twice that. A merged cluster is never cheaper to join than the cheaper of its parts. So all
clusters that are each other's cheapest partner can merge at once, and only those who lose their
partner must search again.
"""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.distances import SQUARED_DISTANCE, to_panels
from tenfold.learners.cluster.dendrogram import Merges
from tenfold.learners.cluster.nearest import Points, cheapest_partners, padded
from tenfold.native.jit import inline, kernel

_UNKNOWN, _GONE = -1, -2
_FEWEST_SEARCHES, _SEARCHES_PER_MERGE = 24, 12
_FEW_CLUSTERS = 128


def ward(X: Array) -> Merges:
    n_rows = len(X)
    merges = Merges.empty(n_rows - 1)
    clusters, done, budget = _Clusters(X), 0, n_rows
    while done < n_rows - 1:
        clusters.search(budget)
        count = clusters.merge(merges, done)
        done += count
        # Where all want the same partner, searching for everyone would be wasted.
        budget = _FEWEST_SEARCHES + _SEARCHES_PER_MERGE * count
        if _FEW_CLUSTERS < n_rows - done < 0.85 * len(clusters.means):
            clusters.compact()
    return merges


class _Clusters:
    def __init__(self, X: Array) -> None:
        # Means are finest near the origin. Subtracting a value of the column keeps ties.
        sample = np.sort(X[:: len(X) // 64 + 1], axis=0)
        self.means = np.subtract(X, sample[len(sample) // 2], dtype=np.float64, order="C")
        self.member, self.size = np.arange(len(X)), np.ones(len(X))
        self.partner, self.cost = np.full(len(X), _UNKNOWN), np.empty(len(X))
        self._lay_out()

    def _lay_out(self) -> None:
        give, group = padded(1 / self.size, np.nan), padded(np.arange(len(self.size)), -1)
        # Ties that go to the least i ^ j pair off many equal rows at once.
        self.points = Points(SQUARED_DISTANCE, to_panels(self.means), give, group, group)

    def search(self, budget: int) -> None:
        chosen = np.empty_like(self.partner)
        chosen = chosen[: _choose(self.partner, budget, np.zeros(len(chosen), bool), chosen)]
        self.partner[chosen], self.cost[chosen] = cheapest_partners(self.points, self.means, chosen)

    def merge(self, merges: Merges, done: int) -> int:
        state = self.means, self.points.panels, self.points.give, self.size, self.member
        changed = np.zeros(len(self.means), bool)
        return _merge_pairs(state, self.partner, self.cost, changed, tuple(merges), done)

    def compact(self) -> None:
        """Drop the places of clusters that have merged into others."""
        alive = self.partner != _GONE
        partner, place = self.partner[alive], np.cumsum(alive) - 1
        self.partner = np.where(partner == _UNKNOWN, _UNKNOWN, place[partner])
        del self.points
        self.means, self.member = self.means[alive], self.member[alive]
        self.size, self.cost = self.size[alive], self.cost[alive]
        self._lay_out()


@kernel
def _choose(partner: Array, budget: int, wanted: Array, chosen: Array) -> int:
    """Of the clusters with no partner: all that another wants, and `budget` more."""
    for cluster in range(len(partner)):
        if partner[cluster] >= 0:
            wanted[partner[cluster]] = True
    count = 0
    for cluster in range(len(partner)):
        if partner[cluster] == _UNKNOWN and (wanted[cluster] or budget > 0):
            chosen[count] = cluster
            count += 1
            budget -= not wanted[cluster]
    return count


@inline
def _absorb(state: tuple, kept: int, gone: int) -> None:
    means, panels, give, size, _ = state
    size[kept] += size[gone]
    give[kept], give[gone] = 1 / size[kept], np.nan
    share, (panel, lane) = size[gone] / size[kept], divmod(kept, panels.shape[2])
    for column in range(means.shape[1]):
        means[kept, column] += share * (means[gone, column] - means[kept, column])
        panels[panel, column, lane] = means[kept, column]


@inline
def _break_circle(partner: Array, cost: Array) -> None:
    """Ties can leave all with a partner and none with a mutual one. The cheapest pair may merge."""
    cheapest = -1
    for cluster in range(len(partner)):
        other = partner[cluster]
        if other == _UNKNOWN or (other >= 0 and partner[other] == cluster):
            return
        if other >= 0 and (cheapest < 0 or cost[cluster] < cost[cheapest]):
            cheapest = cluster
    partner[partner[cheapest]], cost[partner[cheapest]] = cheapest, cost[cheapest]


@kernel
def _merge_pairs(
    state: tuple, partner: Array, cost: Array, changed: Array, merges: tuple, done: int
) -> int:
    _break_circle(partner, cost)
    (left, right, height), member, at = merges, state[4], done
    for kept in range(len(partner)):
        gone = partner[kept]
        if gone > kept and partner[gone] == kept:
            left[at], right[at], height[at] = member[kept], member[gone], np.sqrt(2 * cost[kept])
            at += 1
            _absorb(state, kept, gone)
            changed[kept] = changed[gone] = True
            partner[gone] = _GONE
    for cluster in range(len(partner)):
        if partner[cluster] >= 0 and changed[partner[cluster]]:
            partner[cluster] = _UNKNOWN
    return at - done
