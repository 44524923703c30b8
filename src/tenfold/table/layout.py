"""Finding the table among the rows of a text file or a sheet: its header, and the notes around it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from tenfold.table import blanks, dates, numbers
from tenfold.table.cells import default_name
from tenfold.table.options import ReadOptions
from tenfold.table.types import fold

# The header is looked for in this many rows at the top, and notes in as many at the bottom.
MARGIN_ROWS = 60
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    header: int | None  # its position among the rows
    first_data: int
    width: int  # of the usual row
    valued: frozenset[int]  # the columns that hold numbers or dates


class _Grid:
    """Some rows, with each cell sorted into blank (" "), value ("9") or word ("a")."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        cells = pl.Series([cell for row in rows for cell in row], dtype=pl.String).str.strip_chars()
        valued = cells.str.contains(f"{numbers.SHAPE}|{dates.SHAPE}.*[0-9zZmM]$|^[0-9]{{8}}$")
        blank = blanks.is_blank(cells, ReadOptions(), among_labels=False)
        sorts = pl.select(
            pl.when(cells == "")
            .then(pl.lit(" "))
            .when(blank)
            .then(pl.lit("?"))
            .when(valued)
            .then(pl.lit("9"))
            .otherwise(pl.lit("a"))
        )
        text, self.shapes, start = "".join(sorts.to_series()), [], 0
        for row in rows:
            self.shapes.append(text[start : start + len(row)].rstrip())
            start += len(row)
        self.filled = [len(shape) - shape.count(" ") for shape in self.shapes]

    def count(self, row: int, sort: str, columns: Collection[int]) -> int:
        return sum(
            cell == sort and column in columns for column, cell in enumerate(self.shapes[row])
        )

    def first_text(self, row: int) -> str:
        return next((cell.strip() for cell in self.rows[row] if cell.strip()), "")


def usual_width(row_widths: Iterable[int]) -> tuple[int, float]:
    """The commonest number of cells in the rows, and the share of them that have it."""
    widths = Counter(row_widths)
    if not widths:
        return 0, 0.0
    # Titles and notes are single cells, and may outnumber the rows of a short table.
    width = max(
        widths, key=lambda w: (widths[w] * (0.2 if w == 1 else 1), -w if widths[w] > 1 else w)
    )
    return width, widths[width] / widths.total()


def find_layout(
    rows: Sequence[Row], header: int | None, has_header: bool | None, expected: Collection[str]
) -> Layout:
    """The layout of the first `rows`, given the user's word on the header and names to expect."""
    grid = _Grid(rows)
    used = [row for row in range(header or 0, len(rows)) if grid.filled[row]]
    if not used:
        return Layout(None, len(rows), 0, frozenset())
    width, _ = usual_width(len(rows[row]) for row in used)
    most = max(grid.filled[row] for row in used)
    body = [
        row for row in used if len(rows[row]) == width and grid.filled[row] >= min(2, most)
    ] or used
    valued = _valued_columns(grid, body[len(body) // 2 :])
    if header is not None:
        return Layout(header, header + 1, width, valued)

    top = _top_row(grid, used[:MARGIN_ROWS], body, width, valued)
    named = _row_with_names(grid, [top, *used[:MARGIN_ROWS]], expected, most)
    if has_header is None and named is not None:
        return Layout(named, named + 1, width, valued)
    if has_header is None:
        nameless = bool(expected) and all(
            re.fullmatch(default_name(0)[:-1] + r"\d+", name) for name in expected
        )
        has_header = _is_header(grid, top, [row for row in used if row > top], valued, nameless)
    return Layout(top, top + 1, width, valued) if has_header else Layout(None, top, width, valued)


def _valued_columns(grid: _Grid, rows: Sequence[int]) -> frozenset[int]:
    width = max(len(grid.shapes[row]) for row in rows)
    columns = zip(*(grid.shapes[row].ljust(width) for row in rows), strict=True)
    return frozenset(
        i for i, cells in enumerate(columns) if cells.count("9") > 2 * cells.count("a")
    )


def _top_row(
    grid: _Grid, used: Sequence[int], body: Sequence[int], width: int, valued: Collection[int]
) -> int:
    """The first row of the table, be it the header or data."""
    typical = sorted(grid.filled[row] for row in body)[len(body) // 2]

    def names_values(row: int) -> bool:
        return grid.count(row, "a", valued) > grid.count(row, "9", valued)

    def is_title(index: int) -> bool:
        row, shape = used[index], grid.shapes[used[index]]
        if index + 1 == len(used):
            return False
        if grid.filled[row] == 1 and width > 1:
            index_name = shape == " a" and typical == 2
            return not index_name and (
                len(grid.rows[row]) < width
                or grid.count(row, "9", valued) == 0
                or any(map(names_values, used[index + 1 : index + 4]))
            )
        comment, gap = grid.first_text(row).startswith(("#", "//")), used[index + 1] > row + 1
        for later in used[index + 1 : index + 21]:
            if (
                names_values(later)
                and grid.filled[later] >= typical - 1
                and len(grid.shapes[later]) <= width
            ):
                prose = any(cell.startswith(" ") for cell in grid.rows[row]) and not any(
                    cell.startswith(" ") for cell in grid.rows[later]
                )
                if (
                    grid.filled[row] < grid.filled[later]
                    or len(shape) > width
                    or comment
                    or gap
                    or prose
                ):
                    return True
                break
            if grid.filled[later] >= typical and grid.count(later, "9", valued):
                break
        short = len(shape) <= typical / 2 and (len(grid.rows[row]) < width or gap)
        return (
            short
            and grid.filled[row] < typical
            and "a" in shape
            and (gap or not grid.count(used[index + 1], "9", valued) or len(shape) <= 2 < width - 2)
        )

    return next(row for index, row in enumerate(used) if not is_title(index))


def _row_with_names(
    grid: _Grid, rows: Sequence[int], expected: Collection[str], most: int
) -> int | None:
    wanted = set(map(fold, expected))
    for row in rows:
        found = len(wanted.intersection(map(fold, grid.rows[row])))
        if found and 2 * found >= len(wanted) and 2 * grid.filled[row] > most:
            return row
    return None


def _is_header(
    grid: _Grid, row: int, below: Sequence[int], valued: Collection[int], nameless: bool
) -> bool:
    cells = [cell.strip() for cell in grid.rows[row]]
    words, values = grid.count(row, "a", valued), grid.count(row, "9", valued)
    if words > values:
        return True
    columns: list[set[str]] = [set() for _ in cells]
    for other in below:
        for column, cell in zip(columns, grid.rows[other], strict=False):
            column.add(cell.strip())
    recurring = sum(
        bool(cell) and cell in column for cell, column in zip(cells, columns, strict=True)
    )
    if values:
        names = [
            cell
            for column, cell in enumerate(cells)
            if column in valued and grid.shapes[row][column : column + 1] == "9"
        ]
        distinct = len(set(cells)) == len(cells)
        return (
            words > 0
            and distinct
            and "?" not in grid.shapes[row]
            and (words > 1 or (2 * recurring < len(cells) - 1 and _is_year(names[0])))
        ) or (
            _is_sequence(names)
            and not nameless
            and not any(
                _is_sequence(
                    [
                        grid.rows[other][c].strip()
                        for c in sorted(valued)
                        if c < len(grid.rows[other])
                    ]
                )
                for other in below[:3]
            )
        )
    return not nameless and 2 * recurring < max(grid.filled[row], 2) + (len(cells) == 2)


def _is_year(cell: str) -> bool:
    return cell.isdecimal() and 1900 <= int(cell) <= 2100


def _is_sequence(cells: Sequence[str]) -> bool:
    """Whether the cells are years in order, or count up from 0 or 1, as names of columns do."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    first, step = int(cells[0]), int(cells[1]) - int(cells[0])
    even = all(int(cell) == first + index * step for index, cell in enumerate(cells))
    return even and (
        (step != 0 and all(map(_is_year, cells))) or (step == 1 and first <= 1 and len(cells) > 2)
    )


def count_notes(rows: Sequence[Row], layout: Layout, declared: int | None) -> int:
    """How many of these last rows are notes, a total or empty. The user may have `declared` it."""
    grid, n_notes = _Grid(rows), 0
    if declared is not None:
        used = [row for row, filled in enumerate(grid.filled) if filled]
        return len(rows) - (used[-declared - 1] + 1 if declared < len(used) else 0)
    for row in reversed(range(len(rows))):
        if grid.filled[row]:
            text, shape = grid.first_text(row), grid.shapes[row]
            first = len(shape) - len(shape.lstrip())
            wordy = shape[first] != "9" and shape[first] != "?"
            misplaced = wordy and first in layout.valued
            prose = wordy and (" " in text or ":" in text or text[0] in "#*([")
            sentence = prose and (text.count(" ") >= 3 or ":" in text)
            apart = 0 in grid.filled[max(0, row - 4) : row]
            sparse = grid.filled[row] <= max(1, layout.width // 3) and layout.width > 1
            other_width = len(rows[row]) != layout.width and layout.width > 1
            no_values = grid.count(row, "9", layout.valued) == 0
            is_note = (
                (
                    other_width
                    and (misplaced or prose)
                    and (no_values or sparse or apart or (sentence and misplaced))
                )
                or (sparse and no_values and (misplaced or sentence or (prose and apart)))
                or (
                    sentence
                    and apart
                    and (misplaced or text.lower().startswith(("source", "note")))
                )
                or _is_total(grid, row, layout)
            )
            if not is_note:
                break
        n_notes += 1
    return n_notes


def _is_total(grid: _Grid, row: int, layout: Layout) -> bool:
    """A last row that is labelled as a total, where no other row is."""
    labelled = [
        other for other in range(len(grid.rows)) if _TOTAL.fullmatch(grid.first_text(other))
    ]
    return (
        labelled == [row] and row > 1 and grid.shapes[row].count("a") == 1 and bool(layout.valued)
    )
