"""Finding where the table ends: notes, a source line or a total may follow it."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from tenfold.table.layout import Layout
from tenfold.table.numbers import read_numbers
from tenfold.table.shapes import VALUE, WORD, Row, Shapes

_TOTAL = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt|totaal|totale)\b.{0,12}", re.IGNORECASE
)
_AVERAGE = re.compile(r"(average|avg|mean|median)\b.{0,12}", re.IGNORECASE)
_OPENS_NOTE = re.compile(r"(sources?|notes?)\b.*:|[#*]", re.IGNORECASE)
# More rows than this, with nothing to set them apart, are data with blanks at the end.
_MOST_UNMARKED_NOTES = 5


def count_footer(rows: Sequence[Row], layout: Layout, declared: int | None) -> int:
    """How many of these last rows are notes, totals or empty. The user may have `declared` it."""
    shapes = Shapes(rows)
    used = [row for row, filled in enumerate(shapes.filled) if filled]
    n_data = len(used) if declared is None else max(len(used) - declared, 0)
    while (
        declared is None
        and n_data
        and (
            _is_note(shapes, used[n_data - 1], layout) or _is_summary(shapes, used[:n_data], layout)
        )
    ):
        n_data -= 1
    if declared is None and len(used) - n_data > _MOST_UNMARKED_NOTES:
        first = used[n_data]
        if not (_is_set_apart(shapes, first) or _OPENS_NOTE.match(shapes.first_text(first))):
            n_data = len(used)
    return len(rows) - (used[n_data - 1] + 1 if n_data else 0)


def _is_set_apart(shapes: Shapes, row: int) -> bool:
    return 0 in shapes.filled[max(0, row - 4) : row]


def _is_note(shapes: Shapes, row: int, layout: Layout) -> bool:
    text, shape = shapes.first_text(row), shapes.shapes[row]
    first = len(shape) - len(shape.lstrip())
    is_ragged = len(shapes.rows[row]) != layout.width
    if is_ragged and not any(map(str.isalnum, "".join(shapes.rows[row]))):
        return True  # A rule, or the fence of a code block.
    if shape[first] != WORD or layout.width == 1:
        return False
    is_misplaced, set_apart = first in layout.valued, _is_set_apart(shapes, row)
    is_phrase, is_sentence = " " in text or ":" in text, text.count(" ") >= 3 or ":" in text
    is_sparse = shapes.filled[row] <= max(1, layout.width // 3)
    has_values = shapes.count(row, VALUE, layout.valued) > 0

    if _OPENS_NOTE.match(text) and (
        is_ragged or (is_sentence and (set_apart or (is_sparse and not has_values)))
    ):
        return True
    if is_ragged and (is_misplaced or is_phrase):
        return not has_values or set_apart or (is_misplaced and (is_sentence or is_sparse))
    if is_sparse and not has_values:
        return (is_misplaced and is_sentence) or (set_apart and (is_misplaced or is_phrase))
    return is_sentence and set_apart and is_misplaced


def _is_summary(shapes: Shapes, used: Sequence[int], layout: Layout) -> bool:
    """Whether the last of the rows sums up the others, by its label and by its size."""
    *above, row = used
    label = shapes.rows[row][0].strip()
    labels = [shapes.rows[other][0].strip() for other in above]
    if len(above) < 2 or label in labels or not shapes.count(row, VALUE, layout.valued):
        return False
    if _AVERAGE.fullmatch(label):
        return len(set(labels)) == len(labels)
    if _TOTAL.fullmatch(label) and (0 in layout.valued or _is_set_apart(shapes, row)):
        return True
    is_unlabelled = not label and WORD not in shapes.shapes[row] and len(above) >= 10
    return bool(_TOTAL.fullmatch(label) or is_unlabelled) and any(
        _outweighs(shapes, used, column) for column in layout.valued
    )


def _outweighs(shapes: Shapes, used: Sequence[int], column: int) -> bool:
    """Whether the column's last number is at least the sum of those above it."""
    cells = ["".join(shapes.rows[row][column : column + 1]).strip() for row in used]
    readings = read_numbers(pl.Series(cells), blank=np.zeros(len(cells), bool))
    values = readings.values(readings.decimal_shown(np.ones(len(cells))) or ".")
    return bool(
        values[-1] >= 0.999 * np.nansum(np.abs(values[:-1])) > np.nanmax(values[:-1], initial=0)
    )
