"""Sources whose columns have types: data frames and Parquet."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.core.memory import refuse_too_large
from tenfold.core.wording import counted, listing
from tenfold.table.cells import Cells, check_width, tidy_names

_BATCH_CELLS = 1 << 21
_PLAIN_TYPES: dict[str, type] = {"b": bool, "i": int, "u": int, "f": float}


def cells_of_columns(
    columns: Iterable[tuple[str, pl.Series]], source: str, description: str = "", first_row: int = 1
) -> Cells:
    flat = [pair for name, column in columns for pair in _flatten(name, column.alias("cells"))]
    check_width(source, len(flat))
    if not (flat and len(flat[0][1])):
        raise InputError(f"{source} has no rows.")
    findings: list[Finding] = []
    names = tidy_names(dict(enumerate(name for name, _ in flat)), findings)
    named = {name: column for name, (_, column) in zip(names, flat, strict=True)}
    reading = [f"{source} is {description}."] if description else []
    return Cells(
        source,
        named,
        functools.partial(_place, source, first_row),
        reading,
        findings,
        typed=True,
    )


def _place(source: str, first_row: int, row: int) -> str:
    return f"row {first_row + row:,} of {source}"


def _flatten(name: str, column: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    """A struct's fields as columns of their own, and lists and other objects as text."""
    if isinstance(column.dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from _flatten(f"{name}.{field.name}", field.alias("cells"))
    elif column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        yield name, _from_objects(column.to_list())
    else:
        yield name, column


def read_lazy(
    query: pl.LazyFrame, source: str, description: str, whole: bool, start: int
) -> Iterator[Cells]:
    """A Parquet file: `whole`, or else in batches. `start` is the number of its first row."""
    width = len(query.collect_schema())
    check_width(source, width)
    first_row = start
    for frame in (
        [query.collect()]
        if whole
        else query.collect_batches(chunk_size=1 + _BATCH_CELLS // max(width, 1))
    ):
        if frame.height:
            yield cells_of_columns(frame.to_dict().items(), source, description, first_row)
        first_row += frame.height
    if first_row == start:
        raise InputError(f"{source} has no rows.")


def columns_of_records(
    rows: Sequence[Mapping[Any, Any]], names: Sequence[str] = ()
) -> Iterator[tuple[str, pl.Series]]:
    keys = dict.fromkeys([*names, *(key for row in rows for key in row)])
    check_width("The table", len(keys))
    what = f"A table of {len(rows):,} rows with {len(keys):,} different keys"
    refuse_too_large(16 * len(rows) * len(keys), what, "Give every row the same keys.")
    return ((str(key), _from_objects([row.get(key) for row in rows])) for key in keys)


def _from_objects(values: list[Any]) -> pl.Series:
    """Of their type if they share one, and otherwise as text."""
    kinds = set(map(type, values)) - {type(None)}
    if scalars := {kind for kind in kinds if issubclass(kind, np.generic)}:
        plain = {kind: _PLAIN_TYPES.get(np.dtype(kind).kind, str) for kind in scalars}
        values = [plain[type(value)](value) if type(value) in plain else value for value in values]
        kinds = kinds - scalars | set(plain.values())
    if kinds in ({str}, {bool}):
        return pl.Series(values, dtype=pl.String if str in kinds else pl.Boolean)
    if kinds <= {int, float} and all(
        type(value) is not int or abs(value) < 2**53 for value in values
    ):
        return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.Int64, strict=False)
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def read_in_memory(data: Any) -> Cells:
    """A pandas or Polars frame, a dict of columns, or a list of dicts."""
    source = "the data frame"
    if isinstance(data, Cells):
        return data
    if hasattr(data, "to_delayed"):
        raise InputError(
            "A Dask frame needs a cluster. Call .compute() on it or, in fit and evaluate, pass "
            "scheduler=client."
        )
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return cells_of_columns(data.to_dict().items(), source)
    if hasattr(data, "iloc") and data.ndim == 2:
        check_width(source, data.shape[1])
        names = (
            " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
            for name in data.columns
        )
        return cells_of_columns(
            zip(names, (_from_pandas(c) for _, c in data.items()), strict=True), source
        )
    if hasattr(data, "iloc"):
        data = data.to_dict()
    if isinstance(data, Mapping):
        data = _records(data)
    if isinstance(data, list) and all(isinstance(row, Mapping) for row in data):
        return cells_of_columns(columns_of_records(data), source)
    raise InputError(
        "A table must be a file's path, a pandas or Polars frame, or dicts of named values; got "
        f"{type(data).__name__}."
    )


def _records(data: Mapping[Any, Any]) -> list[Mapping[Any, Any]]:
    """The rows of a dict that holds one row, or a list of values for each column."""
    if data and all(isinstance(value, Mapping) for value in data.values()):
        raise InputError(
            "A dict of dicts is not a table. Pass the frame itself, or its to_dict('list')."
        )
    lengths = {
        name: len(value) if isinstance(value, list) or np.ndim(value) else None
        for name, value in data.items()
    }
    if set(lengths.values()) <= {None}:
        return [data]
    first = next(name for name, length in lengths.items() if length is not None)
    if others := [str(name) for name, length in lengths.items() if length != lengths[first]]:
        raise InputError(
            f"The column {str(first)!r} has {counted(lengths[first] or 0, 'value')}. Give "
            f"{listing(others)} a list of as many."
        )
    return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]


def _from_pandas(column: Any) -> pl.Series:
    """Without PyArrow, which pandas does not require."""
    dtype, missing = column.dtype, column.isna().to_numpy()
    if dtype.name == "category":
        labels = _from_pandas(dtype.categories.to_series())
        labels = (
            labels.cast(pl.String).str.strip_suffix(".0")
            if labels.dtype.is_float()
            else labels.cast(pl.String)
        )
        codes = pl.Series(column.cat.codes.to_numpy(), dtype=pl.Int64).set(pl.Series(missing), None)
        return labels.cast(pl.Categorical).gather(codes)
    if dtype.kind in "Mm":
        values = column.to_numpy(f"{'datetime64' if dtype.kind == 'M' else 'timedelta64'}[us]")
        return pl.Series(values)
    if dtype.kind in "fiub":
        wide = {"f": np.float64, "i": np.int64, "u": np.uint64, "b": np.bool_}[dtype.kind]
        series = pl.Series(
            column.to_numpy(wide, na_value=wide(0)) if missing.any() else column.to_numpy(wide)
        )
        return series.set(pl.Series(missing), None) if missing.any() else series
    return _from_objects(column.to_numpy(object, na_value=None).tolist())
