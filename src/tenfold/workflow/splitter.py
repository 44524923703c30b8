"""Splitting rows: at random with classes in proportion, by group, or by time."""

import dataclasses
import heapq
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.folds import deal_folds, hold_out
from tenfold.core.shards import take
from tenfold.selection.folds import Fold

# Only so many groups are dealt one by one.
_DEALT_SINGLY = 1000
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Splitter:
    """Every split of a run comes from here, inner ones too, so that all obey the same rule."""

    n_rows: int
    seed: int
    strata: Array | None = None
    groups: Array | None = None  # codes from 0, of the user's groups or of copies of a row
    times: Array | None = None

    def take(self, rows: Array) -> Self:
        parts = {name: take(getattr(self, name), rows) for name in ("strata", "groups", "times")}
        return dataclasses.replace(self, n_rows=len(rows), **parts)

    def hold_out(self, share: float) -> Fold:
        """Training rows and test rows. Either can be empty if groups or times are too few."""
        rng = np.random.default_rng(self.seed)
        if self.times is not None:
            return self._around(self._cuts([1 - share])[0], np.inf)
        if self.groups is not None:
            held = self._deal_groups(np.array([1 - share, share]), rng) == 1
            held = self._sparing_classes(held)
            return np.flatnonzero(~held), np.flatnonzero(held)
        return hold_out(self.n_rows, share, rng, self.strata)

    def folds(self, n_folds: int) -> list[Fold]:
        """Up to `n_folds` folds. By time, each tests a stretch and trains on all before it."""
        rng = np.random.default_rng([self.seed, 1])
        if self.times is not None:
            cuts = [*np.unique(self._cuts(np.arange(1, n_folds + 1) / (n_folds + 1))), np.inf]
            folds = list(map(self._around, cuts, cuts[1:]))
        else:
            if self.groups is not None:
                fold_of = self._deal_groups(np.ones(n_folds), rng)
            else:
                fold_of = deal_folds(self.n_rows, n_folds, rng, self.strata)
            folds = [
                (np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in range(n_folds)
            ]
        return [fold for fold in folds if len(fold[0]) and len(fold[1])]

    def _sparing_classes(self, held: Array) -> Array:
        """Without the groups of any class that would have no training row, if others remain."""
        assert self.groups is not None
        if self.strata is None:
            return held
        unseen = np.flatnonzero(~np.isin(self.strata, self.strata[~held]))
        firsts = unseen[np.unique(self.strata[unseen], return_index=True)[1]]
        spared = held & ~np.isin(self.groups, self.groups[firsts])
        return spared if 2 * spared.sum() >= held.sum() else held

    def _cuts(self, shares: Array | list[float]) -> Array:
        """The times that have about these shares of the rows before them."""
        assert self.times is not None
        distinct, counts = np.unique(self.times, return_counts=True)
        if len(distinct) == 1:
            return distinct
        before = np.cumsum(counts)[:-1] / self.n_rows
        return distinct[1:][[np.abs(before - share).argmin() for share in shares]]

    def _around(self, start: float, stop: float) -> Fold:
        """The rows before `start`, and those from then to `stop` whose group is new."""
        assert self.times is not None
        earlier, tested = self.times < start, (self.times >= start) & (self.times < stop)
        if self.groups is not None:
            tested &= ~np.isin(self.groups, self.groups[earlier])
        return np.flatnonzero(earlier), np.flatnonzero(tested)

    def _deal_groups(self, shares: Array, rng: np.random.Generator) -> Array:
        """A side for each row. Each group goes to the side that is furthest short of its share.

        Groups are dealt by their rarest class, so that classes spread evenly too.
        """
        assert self.groups is not None
        _, groups, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        rarest = np.zeros(len(sizes), np.intp)
        if self.strata is not None:
            rarity = np.argsort(np.argsort(-np.bincount(self.strata), kind="stable"))
            np.maximum.at(rarest, groups, rarity[self.strata])
        shuffled = rng.permutation(len(sizes))
        # Very large groups go first, while the rest can still even things out.
        large = sizes * (sizes > self.n_rows * shares.min() / shares.sum() / 2)
        order = shuffled[np.lexsort((-rarest[shuffled], -large[shuffled]))]
        first = order
        if len(order) > 2 * _DEALT_SINGLY:
            first = order[np.sort(np.argsort(-sizes[order], kind="stable")[:_DEALT_SINGLY])]
        sides, side_of = [(0.0, side) for side in range(len(shares))], np.full(len(sizes), -1)
        for group, size in zip(first.tolist(), sizes[first].tolist(), strict=True):
            fullness, side_of[group] = sides[0]
            heapq.heapreplace(sides, (fullness + size / shares[sides[0][1]], sides[0][1]))
        if len(rest := order[side_of[order] < 0]):
            # Multiples of the golden ratio spread evenly over any stretch of the small groups.
            dealt = np.bincount(side_of[first], sizes[first], len(shares))
            room = np.cumsum(np.maximum(self.n_rows * shares / shares.sum() - dealt, 0))
            places = np.arange(len(rest)) * _GOLDEN_RATIO % 1 * room[-1]
            side_of[rest] = np.searchsorted(room[:-1], places, side="right")
        return side_of[groups]
