"""Turning gradients into integers, and summing them by bin."""

import numpy as np

from tenfold.core.arrays import Array, aligned_empty
from tenfold.learners.trees.boosting.records import BLOCK, COARSE_BITS, LINE, PAIR_AT, Draw
from tenfold.native.elementary import ROUNDER, ROUNDER_BITS, random_bits
from tenfold.native.jit import inline, kernel, signed, stage, unsigned
from tenfold.native.simd import add_any_order, fma, load, prefetch, reinterpret, store

# Floating-point sums are taken over these fixed stretches of rows, whatever the shards.
STRETCH = 1024
# Rows are gathered in chunks, and counted a block at a time, which fits the first-level cache.
CHUNK = 1024
CHUNK_STRIDE = CHUNK + 16
CHUNK_BLOCKS = 16
_LOOKAHEAD = 24


@kernel
def measure(gradient: Array, hessian: Array, sums: Array) -> None:
    """Σ|gradient| and Σ hessian over each stretch of rows."""
    for stretch in range(len(sums)):
        gradients = gradient[stretch * STRETCH : (stretch + 1) * STRETCH]
        hessians = hessian[stretch * STRETCH :]
        gradient_sum, hessian_sum = 0.0, 0.0
        for row in range(len(gradients)):
            gradient_sum = add_any_order(gradient_sum, abs(gradients[row]))
            hessian_sum = add_any_order(hessian_sum, hessians[row])
        sums[stretch, 0], sums[stretch, 1] = gradient_sum, hessian_sum


@stage
def quantise(
    gradient: Array, hessian: Array, draw: Draw, first_row: int, bits: int, pairs: Array
) -> None:
    """Each row's (gradient, mass). Its rounding depends on its number among all rows alone."""
    per_gradient, per_hessian = draw.per_gradient, draw.per_hessian
    for row in range(len(gradient)):
        rounded = reinterpret(fma(gradient[row], per_gradient, ROUNDER), np.int64)
        pairs[2 * row] = rounded - ROUNDER_BITS
        rounded = reinterpret(fma(hessian[row], per_hessian, ROUNDER), np.int64)
        pairs[2 * row + 1] = ((rounded - ROUNDER_BITS) << bits) + 1
    key = random_bits(draw.seed, -1)
    for row in range(len(gradient) if bits > COARSE_BITS else 0):
        fraction = (random_bits(key, first_row + row) >> 40) * 2.0**-23
        pairs[2 * row + 1] = (signed(hessian[row] * per_hessian + fraction) << bits) + 1


def chunk_memory() -> tuple[Array, Array]:
    """The scratch arrays of `count`."""
    return np.empty(CHUNK_BLOCKS * CHUNK_STRIDE, np.uint32), aligned_empty((2 * CHUNK,), np.int64)


@inline
def _gather(
    words: Array, pairs: Array, rows: Array, first: int, last: int, chunk: Array, chunk_pairs: Array
) -> None:
    """Copy the first CHUNK rows' pairs, and their words for blocks `first` to `last`, by block."""
    width = words.shape[1]
    for index in range(min(CHUNK, len(rows))):
        row = signed(rows[index])
        coming = signed(rows[unsigned(min(index + _LOOKAHEAD, len(rows) - 1))])
        prefetch(words, coming * width + first)
        prefetch(words, coming * width + last - 1)
        prefetch(pairs, 2 * coming)
        store(chunk_pairs, 2 * index, load(pairs, 2 * row, 2))
        for block in range(last - first):
            store(chunk, block * CHUNK_STRIDE + index, load(words, row * width + first + block, 1))


@inline
def _count_block(words: Array, pairs: Array, histogram: Array) -> None:
    for index in range(len(words)):
        word, pair = signed(words[index]), load(pairs, 2 * index, 2)
        for slot in range(BLOCK):
            position = ((word >> (8 * slot)) & 0xFF) * LINE + PAIR_AT[slot]
            store(histogram, position, load(histogram, position, 2) + pair)


@stage
def count(
    histogram: Array,
    block_starts: Array,
    blocks: tuple[int, int],
    words: Array,
    pairs: Array,
    rows: Array,
    chunk: Array,
    chunk_pairs: Array,
    clears: bool,
) -> None:
    """Add `rows`, whose bins are in `words`, to a range of the histogram's blocks."""
    for first in range(blocks[0], blocks[1], CHUNK_BLOCKS):
        last = min(first + CHUNK_BLOCKS, blocks[1])
        for start in range(0, max(len(rows), 1), CHUNK):
            _gather(words, pairs, rows[start:], first, last, chunk, chunk_pairs)
            n_rows = min(CHUNK, len(rows) - start)
            for block in range(first, last):
                lines = histogram[block_starts[block] : block_starts[block + 1]]
                if clears and start == 0:
                    for position in range(len(lines)):
                        lines[position] = 0
                gathered = chunk[(block - first) * CHUNK_STRIDE :]
                _count_block(gathered[:n_rows], chunk_pairs, lines)


@stage
def add_into(total: Array, part: Array, sign: int) -> None:
    """total += sign * part, for a sign of 1 or -1."""
    flip = sign >> 1
    for position in range(len(part)):
        total[position] += (part[position] ^ flip) - flip
