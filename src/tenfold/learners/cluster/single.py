"""Single linkage: the edges of a minimum spanning tree, in memory linear in the rows.

In each of Borůvka's rounds, every cluster takes the shortest edge that leaves it. A row's nearest
outsider stays so until it joins the row's cluster, and after that its distance is still a lower
bound. So few rows search twice.
"""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.pairwise import Pairwise
from tenfold.learners.cluster.dendrogram import Merges, root_of
from tenfold.learners.cluster.nearest import Points, cheapest_partners, padded
from tenfold.native.jit import kernel
from tenfold.native.threads import parallel_map


def single(pairwise: Pairwise) -> Merges:
    n_rows, done = pairwise.count, 0
    merges = Merges.empty(n_rows - 1)
    group, partner, distance = np.arange(n_rows), np.arange(n_rows), np.full(n_rows, -np.inf)
    while done < n_rows - 1:
        shortest, row_of = np.empty(n_rows), np.empty(n_rows, np.intp)
        _shortest_edges(group, partner, distance, shortest, row_of)
        stale = (group[partner] == group) & (distance < shortest[group])
        # The largest cluster can wait for the others to reach it.
        largest = int(np.bincount(group).argmax()) if done else -1
        chosen = np.flatnonzero(stale & (group != largest))
        partner[chosen], distance[chosen] = _nearest_outsiders(pairwise, group, chosen)
        _shortest_edges(group, partner, distance, shortest, row_of)
        done = _join(row_of, largest, partner, distance, group, tuple(merges), done)
        if pairwise.measure is not None:
            # A copy of an earlier row has nothing more to find.
            copies = (distance == 0) & (partner < np.arange(n_rows)) & (group[partner] == group)
            distance[copies] = np.inf
    if pairwise.measure is not None:
        pairwise.from_measure(merges.height)
    return merges


def _nearest_outsiders(pairwise: Pairwise, group: Array, chosen: Array) -> tuple[Array, Array]:
    if pairwise.measure is not None:
        halves = padded(np.full(len(group), 0.5), np.nan)
        points = Points(pairwise.measure, pairwise.panels, halves, padded(group, -1), 0 * group)
        return cheapest_partners(points, pairwise.points, chosen)
    partner, distance = np.empty_like(chosen), np.empty(len(chosen))

    def run(start: int) -> None:
        at = slice(start, start + pairwise.block_rows)
        distances = pairwise.block(chosen[at])
        distances[group[chosen[at], None] == group] = np.inf
        partner[at], distance[at] = distances.argmin(axis=1), distances.min(axis=1)

    parallel_map(run, range(0, len(chosen), pairwise.block_rows))
    return partner, distance


@kernel
def _shortest_edges(
    group: Array, partner: Array, distance: Array, shortest: Array, row_of: Array
) -> None:
    """For each cluster, the length of the shortest edge known to leave it, and its row or -1."""
    for cluster in range(len(group)):
        shortest[cluster], row_of[cluster] = np.inf, -1
    for row in range(len(group)):
        cluster = group[row]
        if group[partner[row]] != cluster and distance[row] < shortest[cluster]:
            shortest[cluster], row_of[cluster] = distance[row], row


@kernel
def _join(
    row_of: Array,
    waiting: int,
    partner: Array,
    distance: Array,
    group: Array,
    merges: tuple,
    done: int,
) -> int:
    left, right, height = merges
    for cluster in range(len(group)):
        row = row_of[cluster]
        if row >= 0 and cluster != waiting:
            a, b = root_of(group, row), root_of(group, partner[row])
            if a != b:
                group[max(a, b)] = min(a, b)
                left[done], right[done], height[done] = row, partner[row], distance[row]
                done += 1
    for row in range(len(group)):
        group[row] = root_of(group, row)
    return done
