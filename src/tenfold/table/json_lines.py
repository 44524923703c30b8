"""JSON Lines, or a JSON array: an object for each row. Nested objects give names such as a.b."""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from tenfold.core.errors import InputError
from tenfold.table.cells import Cells
from tenfold.table.decoding import read_chunks, undecodable
from tenfold.table.frames import cells_of_columns, columns_of_records


def read_json(
    opener: Callable[[], IO[bytes]], source: str, encoding: str, is_array: bool, whole: bool
) -> Iterator[Cells]:
    """The rows: `whole`, or else in batches that all have every key of the file."""

    def batches() -> Iterator[list[dict[str, Any]]]:
        lines = itertools.count(1)
        with opener() as stream:
            for chunk in read_chunks(stream, encoding, source, whole or is_array):
                if re.match(rb"\s*\{ *\n", chunk):
                    raise _one_document(source)
                texts = [chunk] if is_array else chunk.split(b"\n")[:-1]
                values = [
                    _parse(text, line, source)
                    for text, line in zip(texts, lines, strict=False)
                    if text.strip()
                ]
                if (
                    len(values) == 1
                    and isinstance(values[0], dict)
                    and all(isinstance(v, list | dict) for v in values[0].values())
                ):
                    raise _one_document(source)
                yield [_flatten(row, source) for row in (values[0] if is_array else values)]

    try:
        names = (
            []
            if whole or is_array
            else list({key: 0 for rows in batches() for row in rows for key in row})
        )
        first_row = 1
        for rows in batches():
            if rows:
                yield cells_of_columns(
                    columns_of_records(rows, names),
                    source,
                    "JSON" if is_array else "JSON Lines",
                    first_row,
                )
            first_row += len(rows)
    except UnicodeError:
        raise undecodable(source, encoding) from None
    if first_row == 1:
        raise InputError(f"{source} is empty.")


def _one_document(source: str) -> InputError:
    return InputError(
        f"{source} is one JSON document. Save an object for each row instead, as pandas does with "
        "to_json(orient='records')."
    )


def _parse(text: bytes, line: int, source: str) -> Any:
    try:
        return json.loads(text)
    except UnicodeError:
        raise
    except (ValueError, RecursionError) as error:
        place = line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"Line {place:,} of {source} is not JSON "
            f"({getattr(error, 'msg', 'too long or too deep')}). Correct it, or remove it."
        ) from None


def _flatten(row: Any, source: str) -> dict[str, Any]:
    if not isinstance(row, dict):
        raise InputError(
            f'Each row of {source} must be an object, such as {{"age": 3}}; one is {str(row)[:40]}.'
        )
    if dict not in map(type, row.values()):
        return row
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{name}": inner for name, inner in _flatten(value, source).items()}
        else:
            flat[key] = value
    return flat
