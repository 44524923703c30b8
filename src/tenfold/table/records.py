"""Cutting delimited text into blocks of whole records that Polars reads exactly as they are."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError

_QUOTE, _NEWLINE = b'"\n'
_LONGEST_RECORD = 1 << 26


@dataclass(frozen=True)
class Block:
    """Records in UTF-8, each ending in a newline, and with quotes only around whole cells."""

    data: bytes
    separator: str
    ends: Array  # just past each record
    widths: Array  # each record's number of cells
    lines: Array  # the line that each record starts on

    def __len__(self) -> int:
        return len(self.ends)

    def between(self, start: int, stop: int) -> "Block":
        stop = max(start, min(stop, len(self)))
        offset, end = (int(self.ends[i - 1]) if 0 < i <= len(self) else 0 for i in (start, stop))
        return Block(
            self.data[offset:end],
            self.separator,
            self.ends[start:stop] - offset,
            self.widths[start:stop],
            self.lines[start:stop],
        )

    def __add__(self, other: "Block") -> "Block":
        pairs = (
            (self.ends, other.ends + len(self.data)),
            (self.widths, other.widths),
            (self.lines, other.lines),
        )
        return Block(self.data + other.data, self.separator, *map(np.concatenate, pairs))

    def rows(self) -> list[list[str]]:
        return list(parse_rows(self.data.decode(), self.separator))

    def frame(self, width: int) -> pl.DataFrame:
        """The first `width` cells of each record, as text."""
        schema = {str(column): pl.String for column in range(width)}
        # A first line of the full width keeps Polars from judging by the first record.
        ruler = (self.separator.join(schema) + "\n").encode()
        frame = pl.read_csv(
            ruler + self.data, schema=schema, separator=self.separator, truncate_ragged_lines=True
        )
        assert frame.height == len(self), "Polars and Tenfold disagree on where the records end"
        return frame


def parse_rows(text: str, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_RECORD))
    return csv.reader(io.StringIO(text), delimiter=separator)


def read_blocks(
    chunks: Iterator[str], separator: str, source: str, first_line: int
) -> Iterator[Block]:
    """A block for each chunk of whole lines. A quoted cell may run on into the next chunk."""
    rest = b""
    for chunk in chunks:
        data = rest + chunk.encode() + (b"" if chunk.endswith("\n") else b"\n")
        quotes = _positions(data, _QUOTE)
        if not _quotes_are_regular(data, quotes, separator):
            data = _requote(data.decode(), separator, source, first_line).encode()
            quotes = _positions(data, _QUOTE)
        newlines = _positions(data, _NEWLINE)
        closing = np.flatnonzero(_unquoted(newlines, quotes))
        ends, marks = newlines[closing] + 1, _positions(data, ord(separator))
        widths = 1 + np.diff(
            np.searchsorted(marks[_unquoted(marks, quotes)] if len(quotes) else marks, ends),
            prepend=0,
        )
        lines = first_line + np.append(0, closing + 1)
        cut = int(ends[-1]) if len(ends) else 0
        rest, first_line = data[cut:], int(lines[-1])
        if len(rest) > _LONGEST_RECORD:
            break
        yield Block(data[:cut], separator, ends, widths, lines[:-1])
    if rest:
        raise _open_quote(source, first_line)


def _open_quote(source: str, line: int) -> InputError:
    return InputError(
        f'A cell in the row on line {line:,} of {source} opens with a quote (") that is not closed '
        "where the cell ends. Close the quote, or remove it."
    )


def _positions(data: bytes, byte: int) -> Array:
    return (
        np.flatnonzero(np.frombuffer(data, np.uint8) == byte)
        if byte in data
        else np.empty(0, np.intp)
    )


def _unquoted(positions: Array, quotes: Array) -> Array:
    return np.searchsorted(quotes, positions) & 1 == 0


def _quotes_are_regular(data: bytes, quotes: Array, separator: str) -> bool:
    """Whether every other quote opens a cell and the next one closes it, or they are doubled."""
    at_edge = np.zeros(256, bool)
    at_edge[[_QUOTE, _NEWLINE, ord(separator)]] = True
    # Before the first byte comes the last, which is a newline.
    text = np.frombuffer(data, np.uint8)
    return bool(at_edge[text[quotes[::2] - 1]].all() and at_edge[text[quotes[1::2] + 1]].all())


def _requote(text: str, separator: str, source: str, first_line: int) -> str:
    """Drop the padding around quoted cells, and quote the cells with a stray quote, as in 5" nail."""
    mark, pad = re.escape(separator), "" if separator == " " else " *"
    cell = re.compile(
        rf'(?<![^{mark}\n])(?:{pad}("(?:[^"]|"")*+"){pad}(?=[{mark}\n])'  # quoted
        rf'|{pad}("(?:[^"]|"")*+\Z)'  # quoted, and running on past this chunk
        rf'|([^{mark}\n"]*+"[^{mark}\n]*))'  # with a stray quote
    )

    def regular(match: re.Match[str]) -> str:
        stray = match[3]
        if stray is None:
            return match[1] or match[2]
        if stray.startswith('"') and stray.count('"') == 1 and len(stray) > 1:
            raise _open_quote(source, first_line + text.count("\n", 0, match.start()))
        return '"' + stray.replace('"', '""') + '"'

    return cell.sub(regular, text)
