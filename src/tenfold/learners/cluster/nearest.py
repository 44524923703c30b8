"""Each point's cheapest partner outside its own group, for Ward and single linkage."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, read_only, round_up
from tenfold.core.distances import TILE_ROWS, empty_tile, fill_tile, panels_per_tile
from tenfold.core.shards import cut
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.simd import load_line, lowest_bit, mask_bits
from tenfold.native.threads import parallel_map, stop_if_abandoned, thread_count

_LANES = 8
# Multiplications that repay waking a thread, and that one call may do before Ctrl-C is heard.
_LEAST_WORK, _MOST_WORK = 2e6, 1e9
_BLOCK_CELLS = 1 << 16


class Points(NamedTuple):
    """Joining points i and j costs measure(i, j) / (give[i] + give[j])."""

    measure: int
    panels: Array
    give: Array  # padded; NaN for a point that cannot be chosen
    group: Array  # padded
    tie_key: Array  # of equally cheap partners j, point i takes the least tie_key[i] ^ j


def padded(values: Array, filler: float) -> Array:
    out = np.full(round_up(len(values), _LANES), filler, values.dtype)
    out[: len(values)] = values
    return out


def cheapest_partners(points: Points, rows: Array, chosen: Array) -> tuple[Array, Array]:
    """The partner of each chosen point, and its cost. `rows` holds what the panels do."""
    partner, cost = np.zeros(len(chosen), np.intp), np.full(len(chosen), np.inf)

    def run(bounds: tuple[int, int]) -> None:
        stop_if_abandoned()
        at = slice(*bounds)
        block = read_only(rows[chosen[at]])
        _search(*points, block, chosen[at], empty_tile(rows.dtype), partner[at], cost[at])

    work = len(chosen) * len(rows) * (rows.shape[1] + 4)
    n_blocks = int(max(work / _MOST_WORK, len(chosen) * rows.shape[1] / _BLOCK_CELLS)) + 1
    if work > _LEAST_WORK:
        n_blocks = round_up(n_blocks, min(thread_count(), int(work / _LEAST_WORK) + 1))
    parallel_map(run, cut(len(chosen), n_blocks, TILE_ROWS))
    return partner, cost


@inline
def _improve(
    values: Array, start: int, traits: tuple, own: int, partner: int, cost: float
) -> tuple[int, float]:
    give, group, tie_key = traits
    own_give, own_group, key = give[own], group[own], tie_key[own]
    for at in range(0, len(values), _LANES):
        limit = (load_line(give, start + at) + own_give) * cost
        hits = mask_bits(limit >= load_line(values, at))
        if hits:
            hits &= ~mask_bits(load_line(group, start + at) == own_group)
            while hits:
                place = at + lowest_bit(hits)
                other, hits = start + place, hits & (hits - 1)
                offer = values[unsigned(place)] / (give[unsigned(other)] + own_give)
                if offer < cost or (offer == cost and key ^ other < key ^ partner):
                    partner, cost = other, offer
    return partner, cost


@kernel
def _search(
    measure: int,
    panels: Array,
    give: Array,
    group: Array,
    tie_key: Array,
    block: Array,
    chosen: Array,
    tile: Array,
    partner: Array,
    cost: Array,
) -> None:
    step, traits = panels_per_tile(panels), (give, group, tie_key)
    for panel in range(0, len(panels), step):
        some = panels[panel : panel + step]
        for first in range(0, len(block), TILE_ROWS):
            fill_tile(measure, block, first, some, tile)
            for at in range(first, min(first + TILE_ROWS, len(block))):
                values = tile[at - first, : len(some) * _LANES]
                partner[at], cost[at] = _improve(
                    values, panel * _LANES, traits, chosen[at], partner[at], cost[at]
                )
