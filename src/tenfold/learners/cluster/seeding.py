"""Drawing the first centres from sharded rows. The draws do not depend on the cut into shards."""

import numpy as np

from tenfold.core.arrays import Array, Matrix
from tenfold.core.shards import Rows, Shards
from tenfold.learners.cluster.centres import Centres
from tenfold.native.jit import kernel
from tenfold.native.simd import add_any_order


def dense_rows(X: Matrix, chosen: Array) -> Array:
    return X[chosen] if isinstance(X, np.ndarray) else X[chosen].toarray()


class _Pool:
    """A shard's rows, each with its weighted squared distance to the nearest centre so far."""

    def __init__(self, rows: Rows, n_trials: int) -> None:
        count = rows.stop - rows.start
        self.rows = rows
        self.weight = np.ones(count) if rows.weight is None else rows.weight
        self.potential = np.full(count, np.inf)
        self.trials = np.empty((count, n_trials), rows.X.dtype)

    def total_weight(self) -> float:
        return float(self.weight.sum())

    def try_out(self, candidates: Centres) -> Array:
        """The shard's potential if each of the candidates became a centre."""
        candidates.distances(self.rows, self.trials)
        totals = np.zeros(len(candidates.points))
        _potentials(self.trials, self.weight, self.potential, totals)
        return totals

    def draw(self, shares: Array, winner: int | None) -> Array:
        """Adopt the winning candidate, and give the rows at these shares of the shard's mass."""
        if winner is not None:
            _adopt(self.trials, winner, self.weight, self.potential)
        chosen = np.empty(len(shares), np.intp)
        _locate(self.weight if winner is None else self.potential, shares, chosen)
        return dense_rows(self.rows.X, self.rows.start + chosen)


def plus_plus(shards: Shards[Rows], kind: type, n_clusters: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++: draw rows in proportion to weight × squared distance to the nearest
    centre, and keep the one of 2 + ln k that lowers the sum of those most."""
    n_trials = 2 + int(np.log(n_clusters))
    pools = shards.keep(_Pool, n_trials, changing=True)
    masses, winner, centres = np.array(pools.map(_Pool.total_weight)), None, []
    for _ in range(n_clusters):
        shares = np.sort(rng.random(1 if winner is None else n_trials))
        candidates = np.concatenate(pools.map(_Pool.draw, winner, each=_share_out(shares, masses)))
        potentials = np.array(pools.map(_Pool.try_out, kind(candidates)))
        winner = int(potentials.sum(axis=0).argmin())
        masses = potentials[:, winner].copy()
        centres.append(candidates[winner])
    return np.array(centres)


def _share_out(shares: Array, masses: Array) -> list[Array]:
    """Rising shares of the whole mass, as shares of the shards in which they fall."""
    if len(masses) == 1:
        return [shares]
    owners, ends = np.empty(len(shares), np.intp), masses.cumsum()
    _locate(masses, shares, owners)
    own = masses[owners]
    within = (shares * ends[-1] - (ends[owners] - own)) / np.where(own > 0, own, 1)
    return [within[owners == shard] for shard in range(len(masses))]


def at_random(shards: Shards[Rows], n_clusters: int, rng: np.random.Generator) -> Array:
    """Distinct rows, drawn in proportion to weight: those whose exponential clocks ring first."""
    starts = np.cumsum([0, *shards.map(lambda rows: rows.stop - rows.start)])[:-1].tolist()
    rung = shards.map(_first_to_ring, int(rng.integers(2**62)), n_clusters, each=starts)
    times, points = map(np.concatenate, zip(*rung, strict=True))
    return points[np.argsort(times, kind="stable")[:n_clusters]]


def _first_to_ring(rows: Rows, start: int, seed: int, count: int) -> tuple[Array, Array]:
    # Each row takes the number at its own place in one stream.
    stream = np.random.Generator(np.random.PCG64(seed).advance(start))
    times = -np.log(1 - stream.random(rows.stop - rows.start))
    if rows.weight is not None:
        with np.errstate(divide="ignore", over="ignore"):
            times /= rows.weight
    first = np.argpartition(times, min(count, len(times)) - 1)[:count]
    return times[first], dense_rows(rows.X, rows.start + first)


@kernel
def _potentials(trials: Array, weight: Array, potential: Array, totals: Array) -> None:
    for trial in range(len(totals)):
        total = 0.0
        for row in range(len(weight)):
            total = add_any_order(total, min(potential[row], weight[row] * trials[row, trial]))
        totals[trial] = total


@kernel
def _adopt(trials: Array, winner: int, weight: Array, potential: Array) -> None:
    for row in range(len(weight)):
        potential[row] = min(potential[row], weight[row] * trials[row, winner])


@kernel
def _locate(mass: Array, shares: Array, out: Array) -> None:
    """Where the running sum of the masses passes each of the rising shares of their total."""
    total = 0.0
    for row in range(len(mass) if len(shares) else 0):
        total = add_any_order(total, mass[row])
    row, passed = 0, mass[0]
    for draw in range(len(shares)):
        while passed <= shares[draw] * total and row < len(mass) - 1:
            row += 1
            passed += mass[row]
        out[draw] = row
