"""Finding where the table starts among the first rows of a text file or a sheet.

The main sign of a header is words in the columns that hold numbers or dates further down.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tenfold.table.shapes import BLANK_WORD, EMPTY, VALUE, WORD, Row, Shapes
from tenfold.table.types import fold

# The header is looked for in this many rows at the top, and notes in as many at the bottom.
MARGIN_ROWS = 60
_DATE = re.compile(r"\d+[-/]\d|\d+\.\d+\.\d|[^\W\d]{3}[a-z]*[- ]\d")
_DEFAULT_NAME = re.compile(r"column_\d+")


@dataclass(frozen=True)
class Layout:
    header: int | None  # its position among the rows
    first_data: int
    width: int  # of the usual row
    valued: frozenset[int]  # the columns that hold numbers or dates


def usual_width(row_widths: Iterable[int]) -> tuple[int, float]:
    """The commonest number of cells in the rows, and the share of them that have it."""
    widths = Counter(row_widths)
    if not widths:
        return 0, 0.0
    # Titles and notes are single cells, and may outnumber the rows of a short table.
    width = max(widths, key=lambda w: (widths[w] * (0.2 if w == 1 else 1), w))
    return width, widths[width] / widths.total()


def find_layout(
    rows: Sequence[Row], header: int | None, headless: bool, expected: Collection[str]
) -> Layout:
    """The layout, given the user's word on the header, if any, and column names to expect."""
    top = _Top(rows, header or 0)
    if not top.used:
        return Layout(None, len(rows), 0, frozenset())
    if header is not None:
        return Layout(header, header + 1, top.width, top.valued)
    first = next(row for index, row in enumerate(top.used) if not top.is_title(index))
    if not headless:
        header = top.row_with_names(first, expected)
        expects_none = bool(expected) and all(map(_DEFAULT_NAME.fullmatch, expected))
        if header is None and top.is_header(first, expects_none):
            header = first
    if header is None:
        return Layout(None, first, top.width, top.valued)
    return Layout(header, header + 1 + top.holds_units(header + 1), top.width, top.valued)


class _Top(Shapes):
    def __init__(self, rows: Sequence[Row], start: int) -> None:
        super().__init__(rows)
        self.used = [row for row in range(start, len(rows)) if self.filled[row]]
        if self.used:
            self.width, _ = usual_width(len(rows[row]) for row in self.used)
            self.fullest = max(self.filled[row] for row in self.used)
            usual = [row for row in self.used if len(rows[row]) == self.width]
            body = [row for row in usual if self.filled[row] >= min(2, self.fullest)] or usual
            self.valued = self.valued_columns(body[len(body) // 2 :])
            self.usually_filled = sorted(self.filled[row] for row in body)[len(body) // 2]

    def _values(self, row: int) -> int:
        return self.count(row, VALUE, self.valued)

    def _names_values(self, row: int) -> bool:
        return self.count(row, WORD, self.valued) > self._values(row)

    def is_title(self, index: int) -> bool:
        """Whether the index-th used row stands above the table."""
        row, below = self.used[index], self.used[index + 1 : index + MARGIN_ROWS]
        if not below or self.width == 1:
            return False
        shape, filled, is_short = (
            self.shapes[row],
            self.filled[row],
            len(self.rows[row]) < self.width,
        )
        header_below = self._header_among(below)
        if filled == 1:
            names_all_but_index = shape == EMPTY + WORD and self.usually_filled == 2
            sparse_data = not is_short and self._values(row) == 1
            return header_below is not None or not (names_all_but_index or sparse_data)
        set_apart = below[0] > row + 1
        if header_below is not None:
            is_comment = self.first_text(row).startswith(("#", "//"))
            is_prose = self._has_spaced_cells(row) and not self._has_spaced_cells(header_below)
            is_misfit = filled < self.filled[header_below] or len(shape) > self.width
            if is_misfit or is_comment or is_prose or (set_apart and not self._names_values(row)):
                return True
            return set_apart
        is_narrow = 2 * len(shape) <= self.usually_filled and WORD in shape
        return is_narrow and (
            set_apart or (is_short and (len(shape) == 2 or not self._values(below[0])))
        )

    def _header_among(self, rows: Sequence[int]) -> int | None:
        """The first of the rows that looks like a full header, unless data comes first."""
        for row in rows:
            is_full = self.filled[row] >= max(2, self.usually_filled - 1)
            if is_full and len(self.shapes[row]) <= self.width and self._names_values(row):
                return row
            if self.filled[row] >= self.usually_filled and self._values(row):
                return None
        return None

    def _has_spaced_cells(self, row: int) -> bool:
        """As a sentence has, after each of its commas."""
        return any(cell.startswith(" ") for cell in self.rows[row])

    def row_with_names(self, first: int, expected: Collection[str]) -> int | None:
        wanted = set(map(fold, expected))

        def has_names(row: int) -> bool:
            n_found = len(wanted.intersection(map(fold, self.rows[row])))
            is_full = 2 * self.filled[row] > min(self.fullest, self.width)
            return is_full and 2 * n_found >= len(wanted) > 0

        if has_names(first):
            return first
        rows = list(filter(has_names, self.used[:MARGIN_ROWS])) if wanted else []
        # Rows of data hold the name too, if the user mistook a label for its column.
        if len(rows) == 1 and self.is_header(rows[0], expects_none=False):
            return rows[0]
        return next(filter(self._names_values, rows), None)

    def is_header(self, row: int, expects_none: bool) -> bool:
        if self._names_values(row):
            return True
        below = [other for other in self.used if other > row]
        values = self.cells(row, VALUE)
        if self._values(row):
            # Numbers can be names too, such as years or 0, 1, 2; but then no data looks like them.
            is_distinct = len(set(self.rows[row])) == len(self.rows[row])
            has_words = (
                self.count(row, WORD, self.valued) > 0 and BLANK_WORD not in self.shapes[row]
            )
            look_named = (
                all(map(_is_year, values))
                or self.count(row, WORD, self.valued) > 1
                or _rise(values)
            )
            if has_words and is_distinct and look_named:
                return True
            if len(values) > 1 and all(map(_DATE.match, values)) and below:
                return not any(map(_DATE.match, self.cells(below[0], VALUE)))
            data_alike = any(_are_names(self.cells(other, VALUE)) for other in below[:3])
            return _are_names(values) and not data_alike and not expects_none
        # Among words alone, a header is a row whose cells do not come again in their columns.
        cells = [cell.strip() for cell in self.rows[row]]
        recurring = {
            column
            for other in below
            if list(self.rows[other]) != list(self.rows[row])
            for column, (cell, name) in enumerate(zip(self.rows[other], cells, strict=False))
            if name and cell.strip() == name
        }
        return not expects_none and 2 * len(recurring) < self.filled[row]

    def holds_units(self, row: int) -> bool:
        """Whether the row under the header has units or dashes where the values should be."""
        if row not in self.used[:-1] or self._values(row):
            return False
        is_rule = not "".join(self.rows[row]).strip("-–—=: ")
        labels = [
            cell.strip() for column, cell in enumerate(self.rows[row]) if column not in self.valued
        ]
        only_units = all(not label.strip("-–—") or label.startswith(("(", "[")) for label in labels)
        return is_rule or (only_units and self.count(row, WORD, self.valued) > 0)


def _is_year(cell: str) -> bool:
    return cell.isdecimal() and len(cell) == 4 and 1900 <= int(cell) <= 2100


def _rise(cells: Sequence[str]) -> bool:
    """Whether these are several plain numbers in rising order, as wavelengths are."""
    plain = all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell) for cell in cells)
    return plain and len(cells) > 2 and all(float(a) < float(b) for a, b in pairwise(cells))


def _are_names(cells: Sequence[str]) -> bool:
    """Whether these numbers are evenly spaced years, or count up from 0 or 1."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    first, step = int(cells[0]), int(cells[1]) - int(cells[0])
    if step == 0 or any(int(cell) != first + index * step for index, cell in enumerate(cells)):
        return False
    return all(map(_is_year, cells)) or (step == 1 and first <= 1 and len(cells) > 2)
