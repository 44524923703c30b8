"""Delimited text: its separator, its header, and its rows as batches of cells."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import IO

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.memory import refuse_too_large
from tenfold.core.wording import counted, excerpt
from tenfold.table import scanning
from tenfold.table.cells import Cells, check_width
from tenfold.table.decoding import find_encoding, read_chunks, undecodable
from tenfold.table.grid import Grid
from tenfold.table.layout import MARGIN_ROWS, usual_width
from tenfold.table.options import ReadOptions
from tenfold.table.records import Records, read_rows

# Of two that fit equally well, the earlier is less likely to be part of the cells.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
_HEAD_LINES, _HEAD_BYTES, _FEWEST_HEAD_LINES = 200, 1 << 16, 12
_FEW_COLUMNS = 64


def read_delimited(
    opener: Callable[[], IO[bytes]],
    source: str,
    options: ReadOptions,
    expected: Collection[str],
    whole: bool,
) -> Iterator[Cells]:
    """The file's cells: `whole`, or else in batches of a few megabytes."""
    encoding = options.encoding or find_encoding(opener, source)
    try:
        with opener() as stream:
            chunks = read_chunks(stream, encoding, source, whole)
            data, first_line = next(chunks, b""), 1
            if declared := re.match(rb'"?sep=([ -~\t])"?[,;\t]*\n', data, re.IGNORECASE):
                data, first_line = data[declared.end() :], 2
            if not re.search(rb"\S", data):
                raise InputError(f"{source} is empty.")
            head = _head(data, options.header_row or 0)
            separator = options.separator or (
                declared[1].decode() if declared else _separator(head)
            )
            kind = f"{_SEPARATORS.get(separator, repr(separator))}-separated {encoding} text"
            reader = _Reader(Grid(source, "line", options), separator, first_line)
            reader.find_layout(head, kind, expected)
            is_first = True
            for following in chunks:
                cells, rest = reader.batch(data, is_first, is_last=False)
                data, is_first = rest + following, False
                yield cells
            yield reader.batch(data, is_first, is_last=True)[0]
    except UnicodeError:
        raise undecodable(source, encoding) from None


def _head(data: bytes, n_extra: int) -> bytes:
    """The first lines: enough to show the layout, and fewer if they are long."""
    end = 0
    for line in range(-n_extra, _HEAD_LINES):
        if end == len(data) or (line >= _FEWEST_HEAD_LINES and end > _HEAD_BYTES):
            break
        end = data.index(b"\n", end) + 1
    return data[:end]


def _separator(head: bytes) -> str:
    """The one that gives the most rows the same number of cells, above one."""
    if re.fullmatch(rb"[^,;|\t\n]+\n(-?\d+(,\d+)?\n|\n)+", head):
        return ";"  # A single column, whose commas are decimal ones.
    votes = {}
    for mark in _SEPARATORS:
        if mark.encode() in head:
            records = Records.scan(head, mark, 0)
            width, share = usual_width(records.widths[records.reaches > 0].tolist())
            if width > 1:
                votes[mark] = round(
                    share
                    * (records.end / len(head) if records.status == scanning.BAD_QUOTE else 1),
                    2,
                )
    return max(votes, key=votes.__getitem__, default=",")


class _Reader:
    def __init__(self, grid: Grid, separator: str, first_line: int) -> None:
        self.grid, self.separator = grid, separator
        self.first_line = first_line  # the number of the next batch's first line

    def find_layout(self, head: bytes, kind: str, expected: Collection[str]) -> None:
        records = Records.scan(head, self.separator, 0)
        check_width(self.grid.source, int(records.widths.max()))
        if len(records.lines) < 2:
            self._check_status(records, is_last=not len(records.lines))
        rows, lines = read_rows(head, self.separator)
        first_data = self.grid.find_layout(
            rows, lines + self.first_line, f"{self.grid.source} is {kind}", expected
        )
        self.first_data_line = self.first_line + (
            lines[first_data] if first_data < len(lines) else records.end_line
        )
        body = lines[first_data:]
        reaches = np.sort(records.reaches[body][records.widths[body] == self.grid.layout.width])
        header, self.width = self.grid.header, max(self.grid.layout.width, 1)
        if header is None:
            return
        named = max((index for index, name in enumerate(header, 1) if name.strip()), default=0)
        usual, common = (
            reaches[[len(reaches) // 2, len(reaches) * 9 // 10]] if len(reaches) else (0, 0)
        )
        # R writes a table's row names in quotes, and gives their column no name in the header.
        if (
            usual == len(header) + 1
            and all(head[start] == scanning.QUOTE for start in records.starts[body])
            and len({row[0] for row in rows[first_data:]}) == len(body)
        ):
            header.insert(0, "")
            named += 1
        # A separator at the header's end is only a column if many rows fill it.
        del header[max(named, common, 1) :]
        self.width = len(header)

    def batch(self, data: bytes, is_first: bool, is_last: bool) -> tuple[Cells, bytes]:
        """The cells, and the text that is held back: a cut record, and rows that may be notes."""
        if self.width > _FEW_COLUMNS:
            # Short or empty lines take the room of whole rows.
            n_lines = data.count(b"\n")
            what = f"{n_lines:,} lines of {self.grid.source}, with {self.width:,} columns,"
            refuse_too_large(8 * self.width * n_lines, what, "Remove its short or empty lines.")
        grid, records = self.grid, Records.scan(data, self.separator, self.width)
        self._check_status(records, is_last)
        lines = records.lines[
            np.searchsorted(records.lines, self.first_data_line - self.first_line) :
        ]
        tail = lines[-max(MARGIN_ROWS, grid.options.footer_rows or 0) :]
        tail = tail[
            -max(
                1 + (_HEAD_BYTES // self.width), _FEWEST_HEAD_LINES, grid.options.footer_rows or 0
            ) :
        ]
        rest = records.text_from(tail[0] if len(tail) else None)
        n_held = len(tail)
        if is_last:
            check_width(grid.source, int(records.widths.max(initial=0)))
            n_held = grid.skip_footer(read_rows(rest, self.separator)[0], tail + self.first_line)
        lines = lines[: len(lines) - n_held]
        self._refuse_extra_cells(records, lines)
        filled = records.reaches[lines] > 0
        short = lines[filled & (records.widths[lines] < self.width)] + self.first_line
        grid.note_rows(
            "short_rows",
            short,
            f"with fewer than {self.width:,} cells, whose last cells are read as blank",
            "adjusted",
        )
        grid.note_empty_rows(lines[~filled] + self.first_line)
        lines = lines[filled]
        cells = grid.cells(
            records.frame(lines), lines + self.first_line, whole=is_first and is_last
        )
        cells.likely_decimal = "," if self.separator == ";" else None
        self.first_line += int(tail[0]) if len(tail) else records.end_line
        return cells, rest

    def _check_status(self, records: Records, is_last: bool) -> None:
        place = self.grid.place(self.first_line + records.end_line)
        if records.status == scanning.TOO_LONG:
            raise InputError(
                f"A cell on {place} is longer than {scanning.LONGEST_CELL + 1 >> 20} MB. Shorten "
                "it."
            )
        endless = is_last or len(records.text) - records.end > scanning.LONGEST_CELL
        if records.status == scanning.BAD_QUOTE or (records.status == scanning.RAN_OUT and endless):
            raise InputError(
                f'A cell in the row on {place} opens with a quote (") that is not closed where the '
                "cell ends. Close the quote, or remove it."
            )

    def _refuse_extra_cells(self, records: Records, lines: Array) -> None:
        """Cells past the last column may only be empty."""
        too_long = lines[records.reaches[lines] > self.width]
        if len(too_long):
            line = int(too_long[0])
            text = (
                records.text[records.starts[line] :][:200]
                .tobytes()
                .split(b"\n")[0]
                .decode(errors="replace")
            )
            raise InputError(
                f"The row on {self.grid.place(self.first_line + line)} has "
                f"{records.reaches[line]:,} cells, but the table has "
                f"{counted(self.width, 'column')}: {excerpt(text, 80)}. Put quotes around a cell "
                f"that holds {self.separator!r}, or name the header's line with --header-row."
            )
