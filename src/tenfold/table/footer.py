"""Finding where the table ends: notes, a source line or a total may follow it."""

import re
from collections.abc import Sequence

from tenfold.table.layout import Layout
from tenfold.table.shapes import VALUE, WORD, Row, Shapes

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)
_OPENS_NOTE = re.compile(r"(sources?|notes?)\b.*:|[#*]", re.IGNORECASE)


def count_footer(rows: Sequence[Row], layout: Layout, declared: int | None) -> int:
    """How many of these last rows are notes, a total or empty. The user may have `declared` it."""
    shapes = Shapes(rows)
    used = [row for row, filled in enumerate(shapes.filled) if filled]
    if declared is not None:
        del used[max(len(used) - declared, 0) :]
    while declared is None and used and _is_note(shapes, used[-1], layout):
        used.pop()
    return len(rows) - (used[-1] + 1 if used else 0)


def _is_note(shapes: Shapes, row: int, layout: Layout) -> bool:
    text, shape = shapes.first_text(row), shapes.shapes[row]
    first = len(shape) - len(shape.lstrip())
    is_ragged = len(shapes.rows[row]) != layout.width
    if is_ragged and not any(map(str.isalnum, "".join(shapes.rows[row]))):
        return True  # A rule, or the fence of a code block.
    if shape[first] != WORD or layout.width == 1:
        return False
    is_misplaced = first in layout.valued
    is_phrase, is_sentence = " " in text or ":" in text, text.count(" ") >= 3 or ":" in text
    set_apart = 0 in shapes.filled[max(0, row - 4) : row]
    is_sparse = shapes.filled[row] <= max(1, layout.width // 3)
    has_values = shapes.count(row, VALUE, layout.valued) > 0

    if _OPENS_NOTE.match(text) and (
        is_ragged or (set_apart and is_sentence) or (is_sparse and not has_values)
    ):
        return True
    if is_ragged and (is_misplaced or is_phrase):
        return not has_values or set_apart or (is_misplaced and (is_sentence or is_sparse))
    if is_sparse and not has_values:
        return is_misplaced or is_sentence or (is_phrase and set_apart)
    return (is_sentence and set_apart and is_misplaced) or _is_total(shapes, row, layout)


def _is_total(shapes: Shapes, row: int, layout: Layout) -> bool:
    """A row of values that is labelled as a total, where no other row is."""
    labelled = [
        other for other in range(len(shapes.rows)) if _TOTAL.fullmatch(shapes.first_text(other))
    ]
    return (
        labelled == [row]
        and row > 1
        and shapes.shapes[row].count(WORD) == 1
        and bool(layout.valued)
    )
