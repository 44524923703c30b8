"""Kernels that find the cells in UTF-8 text, and the distinct spellings in a column of them.

A cell is described by a *key*. One of up to 7 bytes is its own key: its bytes, under its length in
the top byte. Any other has a negative key that holds its place in the text. The text ends in
PADDING newlines, so reading ahead is safe.
"""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.native.jit import inline, kernel, signed, unsigned
from tenfold.native.simd import load, load_word, lowest_bit, mask_bits

PADDING = 128
LONGEST_CELL = (1 << 26) - 1
QUOTE, NEWLINE, SPACE = b'"\n '
_WINDOW = 64
_FAR, _ESCAPED, _START_BITS = -(1 << 63), 1 << 62, 36
_MIXER = 0x2545F4914F6CDD1D

FINISHED, RAN_OUT, BAD_QUOTE, TOO_LONG = range(4)


@kernel
def count_lines(text: Array) -> int:
    total = 0
    for position in range(len(text)):
        total += text[position] == NEWLINE
    return total


@inline
def _edges(text: Array, position: int, separator: int) -> int:
    """A bit for each separator or newline in the window that starts at `position`."""
    window = load(text, position, _WINDOW)
    return mask_bits((window == separator) | (window == NEWLINE))


@inline
def _next_edge(text: Array, position: int, separator: int) -> int:
    edges = _edges(text, position, separator)
    while edges == 0:
        position += _WINDOW
        edges = _edges(text, position, separator)
    return position + lowest_bit(edges)


@inline
def _past_spaces(text: Array, position: int, separator: int) -> int:
    while text[unsigned(position)] == SPACE and separator != SPACE:
        position += 1
    return position


@inline
def _closing_quote(text: Array, position: int, size: int) -> tuple[int, int, bool]:
    """Its position, or `size`; the newlines before it; and whether any quote was doubled."""
    newlines, escaped = 0, False
    while position < size:
        position = _next_edge(text, position, QUOTE)
        if text[unsigned(position)] == NEWLINE:
            newlines, position = newlines + 1, position + 1
        elif text[unsigned(position + 1)] == QUOTE:
            escaped, position = True, position + 2
        else:
            return position, newlines, escaped
    return size, newlines, escaped


@kernel
def scan(
    text: Array, position: int, stop: int, line: int, separator: int, facts: Array, keys: Array
) -> tuple[int, int, int]:
    """Read the records that start from `position` up to `stop`.

    For the line that each starts on, `facts` gets its position, its number of cells, and that up to
    the last with any content; and `keys` gets the cells that it has room for. Returns the status,
    and the position and line of the first record that was not read.
    """
    size = len(text) - PADDING
    window, edges = position, _edges(text, position, separator)
    while position < stop:
        record, record_line, width, reach = position, line, 0, 0
        while True:
            while edges == 0:
                window += _WINDOW
                edges = _edges(text, window, separator)
            start, end, escaped = position, window + lowest_bit(edges), False
            position, filled, edges = end, end > start, edges & (edges - 1)
            if text[unsigned(start)] | 2 == QUOTE:  # or a space
                first = _past_spaces(text, start, separator)
                filled = end > first
                if text[unsigned(first)] == QUOTE:
                    closing, newlines, doubled = _closing_quote(text, first + 1, size)
                    if closing == size:
                        return RAN_OUT, record, record_line
                    after = _past_spaces(text, closing + 1, separator)
                    if text[unsigned(after)] == separator or text[unsigned(after)] == NEWLINE:
                        start, end, escaped = first + 1, closing, doubled
                        position, line = after, line + newlines
                        filled = end > _past_spaces(text, start, separator)
                        window, edges = after + 1, _edges(text, after + 1, separator)
                    elif newlines:
                        return BAD_QUOTE, record, record_line
                    # Otherwise the quotes are part of the cell, as in "Big" Joe.
            length = end - start
            if length < 8 and not escaped:
                key = (load_word(text, start) & ((1 << 8 * length) - 1)) | (length << 56)
            elif length <= LONGEST_CELL:
                key = _FAR | (_ESCAPED if escaped else 0) | (length << _START_BITS) | start
            else:
                return TOO_LONG, record, record_line
            if width < len(keys):
                keys[unsigned(width), unsigned(record_line)] = key
            width, position = width + 1, position + 1
            reach = width if filled else reach
            if text[unsigned(position - 1)] == NEWLINE:
                break
        facts[0, record_line], facts[1, record_line], facts[2, record_line] = record, width, reach
        line += 1
    return FINISHED, position, line


@inline
def _span(key: int) -> tuple[int, int]:
    return key & ((1 << _START_BITS) - 1), (key >> _START_BITS) & LONGEST_CELL


@inline
def _hash(text: Array, key: int) -> int:
    start, length = _span(key)
    total = length
    for position in range(start, start + length - 8, 8):
        total = (total ^ load_word(text, position)) * _MIXER
        total ^= total >> 29
    return total ^ load_word(text, start + length - 8) if length >= 8 else total ^ text[start]


@inline
def _same_text(text: Array, key: int, other: int) -> bool:
    start, length = _span(key)
    other_start = _span(other)[0]
    if (key ^ other) >> _START_BITS or length < 8:
        return False
    differences = load_word(text, start + length - 8) ^ load_word(text, other_start + length - 8)
    for offset in range(0, length - 8, 8):
        differences |= load_word(text, start + offset) ^ load_word(text, other_start + offset)
    return differences == 0


@kernel
def find_distinct(
    text: Array,
    keys: Array,
    widths: Array,
    column: int,
    lines: Array,
    slots: Array,
    distinct: Array,
    codes: Array,
) -> tuple[int, int]:
    """Give the column's cell on each line a position among the `distinct` keys.

    `slots` is a zeroed hash table whose size is a power of two. Once it is a quarter full, the
    column counts as one that seldom repeats, and every further cell is listed anew. Returns the
    number of keys, and a bound on their bytes.
    """
    n_distinct, n_bytes, mask = 0, 0, len(slots) - 1
    for row in range(len(lines)):
        line = unsigned(lines[row])
        key, code = keys[line] if column < widths[line] else 0, -1
        if 4 * n_distinct <= mask:
            slot = ((key if key >= 0 else _hash(text, key)) * _MIXER >> 40) & mask
            while slots[unsigned(slot)]:
                known = distinct[unsigned(slots[unsigned(slot)] - 1)]
                if known == key or (key < 0 and _same_text(text, key, known)):
                    code = signed(slots[unsigned(slot)] - 1)
                    break
                slot = (slot + 1) & mask
            if code < 0:
                slots[unsigned(slot)] = n_distinct + 1
        if code < 0:
            code, distinct[unsigned(n_distinct)] = n_distinct, key
            n_distinct, n_bytes = (
                n_distinct + 1,
                n_bytes + 1 + (key >> 56 if key >= 0 else _span(key)[1]),
            )
        codes[row] = code
    return n_distinct, n_bytes


@kernel
def spell(text: Array, keys: Array, out: Array) -> int:
    """Write the keys' texts, each followed by a zero byte. Returns how many bytes that took."""
    at = 0
    for index in range(len(keys)):
        key = keys[index]
        if key >= 0:
            for byte in range(key >> 56):
                out[unsigned(at + byte)] = np.uint8(key >> 8 * byte)
            at += key >> 56
        else:
            position, length = _span(key)
            end, escaped = position + length, key & _ESCAPED != 0
            while position < end:
                out[unsigned(at)] = text[unsigned(position)]
                at, position = (
                    at + 1,
                    position + 1 + (escaped and text[unsigned(position)] == QUOTE),
                )
        out[unsigned(at)] = 0
        at += 1
    return at
