"""Putting the keys that occur in order without sorting: through a bitmap, and a summary of it."""

from tenfold.core.arrays import Array
from tenfold.learners.trees.cart.records import Scratch
from tenfold.native.jit import inline, signed, unsigned
from tenfold.native.simd import count_bits, lowest_bit

# Keys are listed this many at a time, needed or not, which spares most words a loop.
SLACK = 4


@inline
def list_keys(keys: Array, n_keys: int, scratch: Scratch) -> int:
    """Put the distinct keys in `scratch.listed`, rising, and return their number."""
    occupied, summary, listed = scratch.occupied, scratch.summary, scratch.listed
    # The fewer the keys, the more of the bitmap is built in a register.
    if n_keys <= 64:
        bits = 0
        for index in range(len(keys)):
            bits |= 1 << signed(keys[index])
        occupied[0], summary[0] = bits, 1
    elif n_keys <= 64 * 64:
        words = 0
        for index in range(len(keys)):
            key = signed(keys[index])
            occupied[unsigned(key >> 6)] |= 1 << (key & 63)
            words |= 1 << (key >> 6)
        summary[0] = words
    else:
        for index in range(len(keys)):
            key = signed(keys[index])
            occupied[unsigned(key >> 6)] |= 1 << (key & 63)
            summary[unsigned(key >> 12)] |= 1 << ((key >> 6) & 63)

    count = 0
    for group in range((n_keys + 4095) >> 12):
        words, summary[group] = summary[group], 0
        while words != 0:
            word = 64 * group + lowest_bit(words)
            bits, occupied[unsigned(word)], words = occupied[unsigned(word)], 0, words & (words - 1)
            at, count = count, count + count_bits(bits)
            while at < count:
                for offset in range(SLACK):
                    listed[unsigned(at + offset)] = 64 * word + lowest_bit(bits)
                    bits &= bits - 1
                at += SLACK
    return count


@inline
def chain_rows(keys: Array, heads: Array, links: Array) -> None:
    """Link the rows that share a key. A link is a position plus one, and 0 ends a chain."""
    for index in range(len(keys)):
        links[index], heads[keys[index]] = heads[keys[index]], index + 1
