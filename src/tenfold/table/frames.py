"""Sources whose columns have types: data frames, Parquet and JSON."""

import codecs
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import numpy as np
import polars as pl

from tenfold.core.errors import InputError
from tenfold.core.findings import Finding
from tenfold.table.cells import Cells, check_width, tidy_names

_BATCH_CELLS = 1 << 21
_BATCH_BYTES = 1 << 23


def cells_of_frame(
    frame: pl.DataFrame,
    source: str,
    description: str,
    first_row: int = 1,
    names: list[str] | None = None,
) -> Cells:
    while nested := [name for name, dtype in frame.schema.items() if isinstance(dtype, pl.Struct)]:
        frame, names = frame.unnest(nested, separator="."), None
    check_width(source, frame.width)
    if not (frame.height and frame.width):
        raise InputError(f"{source} has no rows.")
    findings: list[Finding] = []
    names = tidy_names(names or frame.columns, findings)
    flat = pl.DataFrame(
        [_flat(column).alias(name) for name, column in zip(names, frame, strict=True)]
    )
    reading = [f"{source} is {description}."] if description else []
    return Cells(
        source,
        flat,
        lambda row: f"row {first_row + row:,} of {source}",
        reading,
        findings,
        typed=True,
    )


def _flat(column: pl.Series) -> pl.Series:
    """Lists and other objects as text."""
    if not (column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary)):
        return column
    return pl.Series(
        [None if value is None else str(value) for value in column.to_list()], dtype=pl.String
    )


def read_lazy(query: pl.LazyFrame, source: str, description: str, whole: bool) -> Iterator[Cells]:
    """A Parquet file: `whole`, or else in batches."""
    width = len(query.collect_schema())
    check_width(source, width)
    first_row = 1
    for frame in (
        [query.collect()]
        if whole
        else query.collect_batches(chunk_size=1 + _BATCH_CELLS // max(width, 1))
    ):
        if frame.height:
            yield cells_of_frame(frame, source, description, first_row)
        first_row += frame.height
    if first_row == 1:
        raise InputError(f"{source} has no rows.")


def read_json_lines(opener: Callable[[], IO[bytes]], source: str, whole: bool) -> Iterator[Cells]:
    """An object on each line: `whole`, or else in batches that all have every key."""

    def chunks() -> Iterator[bytes]:
        with opener() as stream:
            while chunk := stream.read(-1 if whole else _BATCH_BYTES):
                yield (chunk + stream.readline()).removeprefix(codecs.BOM_UTF8)

    def parse(chunk: bytes) -> pl.DataFrame:
        return pl.read_ndjson(chunk, infer_schema_length=None)

    schema = (
        None
        if whole
        else pl.concat([parse(chunk).clear() for chunk in chunks()], how="diagonal_relaxed").schema
    )
    first_row = 1
    for chunk in chunks():
        frame = parse(chunk) if schema is None else pl.read_ndjson(chunk, schema=schema)
        yield cells_of_frame(frame, source, "JSON Lines", first_row)
        first_row += frame.height


def read_in_memory(data: Any) -> Cells:
    """A pandas or Polars frame, a dict of columns, or a list of dicts."""
    source = "the data frame"
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return cells_of_frame(data, source, "")
    if hasattr(data, "iloc") and data.ndim == 2:
        check_width(source, data.shape[1])
        columns = [_from_pandas(column).alias(str(i)) for i, (_, column) in enumerate(data.items())]
        names = [
            " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
            for name in data.columns
        ]
        return cells_of_frame(pl.DataFrame(columns), source, "", names=names)
    if isinstance(data, Mapping) and all(np.ndim(value) == 0 for value in data.values()):
        data = [data]
    if isinstance(data, Mapping) or (
        isinstance(data, list) and all(isinstance(row, Mapping) for row in data)
    ):
        return cells_of_frame(
            pl.DataFrame(data, strict=False, infer_schema_length=None), source, ""
        )
    raise InputError(
        f"A table must be a file's path, a pandas or Polars frame, or dicts of named values; got {type(data).__name__}."
    )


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
    values = np.where(missing, None, column.to_numpy(object)).tolist()
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({str}, {bool}):
        return pl.Series(values, dtype=kinds.pop())
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
