"""Delimited text: its encoding, its separator, and its records as blocks of cells."""

import contextlib
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterator
from typing import IO

import charset_normalizer
import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.wording import counted, excerpt
from tenfold.table.cells import Cells, check_width
from tenfold.table.grid import Grid
from tenfold.table.layout import MARGIN_ROWS, Layout, count_notes, find_layout, usual_width
from tenfold.table.options import ReadOptions
from tenfold.table.records import Block, parse_rows, read_blocks

CHUNK = 1 << 22
# Of two that fit equally well, the earlier is less likely to be part of the cells.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
_ENCODINGS = {"ascii": "UTF-8", "utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_HEAD_ROWS, _HEAD_CELLS = 200, 200_000


def read_delimited(
    opener: Callable[[], IO[bytes]],
    source: str,
    options: ReadOptions,
    expected: Collection[str],
    whole: bool,
) -> Iterator[Cells]:
    """The file's cells: `whole`, or else in blocks of a few megabytes."""
    encoding = options.encoding or _encoding(opener, source)
    with io.TextIOWrapper(opener(), encoding) as text:
        chunks = _chunks(text, source, encoding)
        first, first_line = next(chunks, "").removeprefix("\ufeff"), 1
        if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', first, re.IGNORECASE):
            first, first_line = first[declared.end() :], 2
        if not first.strip():
            raise InputError(f"{source} is empty.")
        separator = options.separator or (declared[1] if declared else _separator(first))
        check_width(source, usual_width(_sample(first, separator, 3))[0])
        blocks = read_blocks(itertools.chain([first], chunks), separator, source, first_line)
        name = f"{_SEPARATORS.get(separator, repr(separator))}-separated {_ENCODINGS.get(encoding, encoding)} text"
        reader = _Reader(blocks, source, name, options, expected)
        parts = reader.parts()
        if whole or reader.in_one_block:
            frames, lines = zip(*parts, strict=True)
            batches = iter(
                [reader.grid.cells(pl.concat(frames), np.concatenate(lines), whole=True)]
            )
        else:
            batches = (reader.grid.cells(*part, whole=False) for part in parts)
        for cells in batches:
            cells.likely_decimal = "," if separator == ";" else None
            yield cells


def _encoding(opener: Callable[[], IO[bytes]], source: str) -> str:
    with opener() as stream:
        # Plain ASCII fits several encodings, so the first stretch that is anything else decides.
        stretches = iter(lambda: stream.read(CHUNK), b"")
        telling = next((part for part in stretches if not part.isascii() or b"\0" in part), b"")
        telling += b"" if b"\0" in telling else stream.readline(CHUNK)
    best = charset_normalizer.from_bytes(
        telling, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if best is None:
        raise _undecodable(source, "UTF-8, UTF-16 or Windows-1252")
    return best.encoding


def _undecodable(source: str, encoding: str) -> InputError:
    return InputError(
        f"{source} is not text in {encoding}. Save it as CSV in UTF-8, or name its encoding with --encoding."
    )


def _chunks(text: IO[str], source: str, encoding: str) -> Iterator[str]:
    try:
        while chunk := text.read(CHUNK):
            if "\0" in chunk:
                raise _undecodable(source, encoding)
            yield chunk + text.readline()
    except UnicodeError:
        raise _undecodable(source, encoding) from None


def _sample(text: str, separator: str, n_rows: int) -> list[list[str]]:
    lines = text.split("\n", n_rows)[:n_rows]
    return list(parse_rows("\n".join(lines), separator))


def _separator(text: str) -> str:
    """The one that gives the most rows the same number of cells, above one."""
    n_rows = int(np.clip(_HEAD_CELLS * (text.count("\n") + 1) // len(text), 8, _HEAD_ROWS))
    samples = {mark: _sample(text, mark, n_rows) for mark in _SEPARATORS if mark in text}
    votes = {
        mark: share
        for mark, rows in samples.items()
        for width, share in [usual_width(rows)]
        if width > 1
    }
    best = max(votes, key=lambda mark: round(votes[mark], 2), default=",")
    if best == "," and "," in samples and len(samples[","][0]) == 1:
        # A single column of decimal commas.
        cells = [",".join(row) for row in samples[","][1:] if row]
        if all(re.fullmatch(r"-?\d+(,\d+)?", cell) for cell in cells):
            return ";"
    return best


class _Reader:
    """Finds the layout in the first block, and then gives the rows of the table."""

    def __init__(
        self,
        blocks: Iterator[Block],
        source: str,
        name: str,
        options: ReadOptions,
        expected: Collection[str],
    ) -> None:
        self.options = options
        block = next(blocks)
        with contextlib.suppress(StopIteration):
            while len(block) < max(MARGIN_ROWS, options.header_row or 0):
                block += next(blocks)
        self.blocks, following = blocks, next(blocks, None)
        self.in_one_block = following is None
        self.blocks = itertools.chain([following] if following is not None else [], blocks)

        header = (
            int(np.searchsorted(block.lines, options.header_row)) if options.header_row else None
        )
        if header is not None and header >= len(block):
            raise InputError(
                f"--header-row is {options.header_row}, but {source} ends before that line."
            )
        check_width(source, int(np.median(block.widths)))
        n_rows = int(np.clip(np.searchsorted(np.cumsum(block.widths), _HEAD_CELLS), 12, _HEAD_ROWS))
        head = block.between(0, (header or 0) + n_rows)
        rows = head.rows()
        self.layout: Layout = find_layout(
            rows, header, False if options.header_row == 0 else None, expected
        )
        header, start = self.layout.header, self.layout.first_data
        where = "no header" if header is None else f"its header on line {head.lines[header]:,}"
        self.grid = Grid(
            source,
            "line",
            None if header is None else rows[header],
            f"{source} is {name}, with {where}.",
        )
        above = start if header is None else header
        self.grid.skip_notes(rows[:above], head.lines[:above].tolist(), "above", "--header-row")
        self.first = block.between(start, len(block))
        self.width = self._width(rows[start:])

    def _width(self, rows: list[list[str]]) -> int:
        """The number of columns: those that the header names, and any more that many rows fill."""
        header = self.grid.header
        reaches = sorted(_reach(row) for row in rows if len(row) == self.layout.width)
        if header is None:
            return max(self.layout.width, 1)
        usual_reach = reaches[len(reaches) // 2] if reaches else 0
        # R writes a table's row names in quotes, and gives their column no name in the header.
        if (
            usual_reach == len(header) + 1
            and self.first.data.startswith(b'"')
            and len({row[0] for row in rows if row}) == len(rows)
        ):
            header.insert(0, "")
        unnamed = len(header) - _reach(header)
        filled_often = reaches[len(reaches) * 9 // 10] if len(reaches) >= 2 else usual_reach
        del header[
            max(_reach(header), min(len(header), filled_often)) if unnamed else len(header) :
        ]
        return len(header)

    def parts(self) -> Iterator[tuple[pl.DataFrame, Array]]:
        """Frames of the table's rows, each with their lines."""
        block = self.first
        margin = max(MARGIN_ROWS, self.options.footer_rows or 0)
        for following in self.blocks:
            # The last rows are held back, since they may turn out to be notes.
            keep = max(0, len(block) - max(0, margin - len(following)))
            yield self._checked(block.between(0, keep))
            block = block.between(keep, len(block)) + following if keep < len(block) else following
        tail = block.between(max(0, len(block) - margin), len(block))
        rows = tail.rows()
        n_notes = count_notes(rows, self.layout, self.options.footer_rows)
        self.grid.skip_notes(
            rows[len(rows) - n_notes :],
            tail.lines[len(rows) - n_notes :].tolist(),
            "below",
            "--footer-rows",
        )
        yield self._checked(block.between(0, len(block) - n_notes))

    def _checked(self, block: Block) -> tuple[pl.DataFrame, Array]:
        widest = int(block.widths.max(initial=0))
        check_width(self.grid.source, widest)
        if widest > self.width:
            self._refuse_extra_cells(block)
        frame = block.frame(self.width)
        short = np.flatnonzero(block.widths < self.width)
        short = (
            short[
                frame[short]
                .select(pl.any_horizontal(pl.all().str.strip_chars() != ""))
                .to_series()
                .fill_null(False)
                .to_numpy()
            ]
            if len(short)
            else short
        )
        self.grid.note_rows(
            "short_rows",
            block.lines[short],
            f"with fewer than {self.width:,} cells, whose last cells are read as blank",
            "adjusted",
        )
        return frame, block.lines

    def _refuse_extra_cells(self, block: Block) -> None:
        """Cells past the last column may only be empty."""
        long = np.flatnonzero(block.widths > self.width)
        text, extra = np.frombuffer(block.data, np.uint8), block.widths[long] - self.width
        # Most such rows simply end in separators.
        others = np.append(-1, np.flatnonzero(text != ord(block.separator)))
        trailing = block.ends[long] - 2 - others[np.searchsorted(others, block.ends[long] - 1) - 1]
        for record in long[trailing < extra].tolist():
            row = block.between(record, record + 1).rows()[0]
            if _reach(row) > self.width:
                raise InputError(
                    f"The row on {self.grid.place(int(block.lines[record]))} has {_reach(row):,} cells, but the "
                    f"table has {counted(self.width, 'column')}: {excerpt(block.separator.join(row), 80)}. Put quotes around a cell "
                    f"that holds {block.separator!r}, or name the header's line with --header-row."
                )


def _reach(row: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((index for index in range(len(row), 0, -1) if row[index - 1].strip()), 0)
