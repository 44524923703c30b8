"""A stretch of delimited text as records, and their cells as columns."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.native.threads import parallel_map, thread_count
from tenfold.table import scanning

_BYTES_WORTH_A_THREAD = 1 << 18
_MOST_SLOTS = 1 << 18
# From this many rows on, a column with few spellings is kept as codes.
_ROWS_WORTH_CODES = 20_000


@dataclass(frozen=True)
class Records:
    """Arrays have an entry for each line, from 0; those of `lines`, where records start, count."""

    text: Array
    lines: Array
    starts: Array
    widths: Array  # the number of cells
    reaches: Array  # the same, up to the last cell with any content
    keys: Array
    # Why the scan stopped, and where.
    status: int
    end: int
    end_line: int

    @classmethod
    def scan(cls, data: bytes, separator: str, n_columns: int) -> Self:
        """`data` holds whole lines. Only the first `n_columns` cells of a record are kept."""
        source, text = (
            np.frombuffer(data, np.uint8),
            np.empty(len(data) + scanning.PADDING, np.uint8),
        )
        text[len(data) :] = scanning.NEWLINE
        n_pieces = max(1, min(thread_count(), len(data) // _BYTES_WORTH_A_THREAD))
        edges = [
            0,
            *(
                data.find(b"\n", len(data) * piece // n_pieces - 1) + 1
                for piece in range(1, n_pieces + 1)
            ),
        ]
        pieces = list(itertools.pairwise(edges))

        def copy(piece: tuple[int, int]) -> int:
            text[slice(*piece)] = source[slice(*piece)]
            return scanning.count_lines(text[slice(*piece)])

        first_lines = np.cumsum([0, *parallel_map(copy, pieces)]).tolist()
        facts, keys = (
            np.zeros((3, first_lines[-1]), np.int64),
            np.empty((n_columns, first_lines[-1]), np.int64),
        )

        def scan(start: int, stop: int, line: int) -> tuple[int, int, int]:
            return scanning.scan(text, start, stop, line, ord(separator), facts, keys)

        # Each piece is read as if it began with a record. If a quoted cell proves that wrong, the
        # rest is read again.
        outcomes = parallel_map(
            lambda index: scan(*pieces[index], first_lines[index]), range(n_pieces)
        )
        index = next(
            i
            for i, o in enumerate(outcomes)
            if o[:2] != (scanning.FINISHED, edges[i + 1]) or i == n_pieces - 1
        )
        status, end, end_line = outcomes[index]
        if index < n_pieces - 1:
            facts[:, first_lines[index + 1] :] = 0
            if status == scanning.FINISHED:
                status, end, end_line = scan(end, len(data), end_line)
        return cls(
            text,
            np.flatnonzero(facts[1]),
            facts[0],
            facts[1],
            facts[2],
            keys,
            status,
            end,
            end_line,
        )

    def text_from(self, line: int | None) -> bytes:
        """From the record on `line`, or else from where the scan stopped, to the end."""
        return self.text[
            self.end if line is None else self.starts[line] : -scanning.PADDING
        ].tobytes()

    def rows(self) -> list[list[str]]:
        """Every record's cells."""
        keys = [self.keys[: self.widths[line], line] for line in self.lines]
        cells = iter(
            self._texts(np.concatenate([np.empty(0, np.int64), *keys]), len(self.text) + 1)
        )
        return [list(itertools.islice(cells, len(row))) for row in keys]

    def frame(self, lines: Array) -> pl.DataFrame:
        """The cells of the records on these lines. An empty or absent cell is null."""
        spread = parallel_map if len(lines) >= _ROWS_WORTH_CODES else map
        return pl.DataFrame(
            list(spread(lambda column: self._column(column, lines), range(len(self.keys))))
        )

    def _column(self, column: int, lines: Array) -> pl.Series:
        slots = np.zeros(min(_MOST_SLOTS, 1 << len(lines).bit_length()), np.int32)
        distinct, codes = np.empty(len(lines), np.int64), np.empty(len(lines), np.uint32)
        count, n_bytes = scanning.find_distinct(
            self.text, self.keys[column], self.widths, column, lines, slots, distinct, codes
        )
        texts = self._texts(distinct[:count], n_bytes)
        empty = np.flatnonzero(distinct[:count] == 0)
        texts = texts.scatter(empty, None) if len(empty) else texts
        if len(lines) >= _ROWS_WORTH_CODES and 4 * count < len(slots):
            texts = texts.cast(pl.Enum(texts.drop_nulls().unique(maintain_order=True)))
        return (texts if count == len(lines) else texts.gather(codes)).alias(str(column))

    def _texts(self, keys: Array, most_bytes: int) -> pl.Series:
        out = np.empty(most_bytes, np.uint8)
        joined = str(out[: scanning.spell(self.text, keys, out)].data, "utf-8")
        return pl.Series([joined]).str.split("\0")[0][:-1]


def read_rows(data: bytes, separator: str) -> tuple[list[list[str]], Array]:
    """The cells of a few records, and the line that each starts on."""
    widest = int(Records.scan(data, separator, 0).widths.max(initial=0))
    records = Records.scan(data, separator, widest)
    return records.rows(), records.lines
