"""Estimators' methods on Dask arrays and frames."""

import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import clone

from tenfold.core.arrays import Array
from tenfold.core.checks import check_columns, check_features, is_dask
from tenfold.core.errors import InputError
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import Partitioned, Shards
from tenfold.remote.connection import active_client, as_worker

F = TypeVar("F", bound=Callable[..., Any])

# Work on a shard needs room for a few copies of it.
_SHARD_CELLS = 1 << 23


def takes_partitions(fit: F) -> F:
    """Lets `fit(X, y, sample_weight)` take Dask collections, and so get a `Partitioned` X.

    The blocks are checked as `check_features` would. If the estimator has `_prepare_blocks(X)`,
    they are left as they are, and that makes the matrix.
    """

    @functools.wraps(fit)
    def method(self: Any, X: Any, *others: Any, **named: Any) -> Any:
        if not is_dask(X):
            return fit(self, X, *others, **named)
        given: dict[Any, Any] = dict(enumerate(others)) | named
        beside = {
            name: given[name] for name in (0, 1, "y", "sample_weight") if is_dask(given.get(name))
        }
        matrix, columns = partitioned(self, X, list(beside.values()))
        given |= dict(zip(beside, columns, strict=True))
        return fit(self, matrix, *(given.pop(place) for place in range(len(others))), **given)

    return cast(F, method)


def partitioned(estimator: Any, X: Any, columns: list[Any]) -> tuple[Partitioned, list[Array]]:
    """X on the workers, and the columns that go with it here."""
    if X.ndim != 2:
        raise InputError(f"X must have rows and columns; its shape is {X.shape}.")
    is_frame, prepare = hasattr(X, "columns"), getattr(estimator, "_prepare_blocks", None)
    vars(estimator).pop("feature_names_in_", None)
    if is_frame:
        check_columns(estimator, X._meta, reset=True)
    read = functools.partial(_read, None if prepare else clone(estimator))
    sources = _sources(X, columns)
    if (client := active_client()) is not None:
        from tenfold.remote.shards import load

        blocks, summaries = load(client, sources, read)
    else:
        blocks, summaries = _load_here(X, sources, read)
    if not summaries:
        raise InputError("X has no rows.")
    sizes, dtypes, *parts = zip(*summaries, strict=True)
    matrix = Partitioned(blocks, sizes, X.shape[1], dtypes[0])
    if prepare:
        matrix = prepare(matrix)
    elif len(set(dtypes)) > 1:
        matrix = matrix.transformed(np.asarray, np.float64)
    return matrix, [np.concatenate(each) for each in parts]


def _sources(X: Any, columns: list[Any]) -> list[Any]:
    """For each partition, its rows of X and of the columns.

    They come from one graph, since a shuffle need not give the same order twice.
    """
    import dask

    if hasattr(X, "columns") and all(hasattr(each, "index") and each.ndim == 1 for each in columns):
        beside = {f"beside X: {place}": column for place, column in enumerate(columns)}
        _refuse_unaligned(X, [column.npartitions for column in columns])
        return [
            dask.delayed(_unpack)(frame, list(beside)) for frame in X.assign(**beside).to_delayed()
        ]
    is_known = hasattr(X, "chunks") and not np.isnan(X.shape[0])
    blocks = [_blocks(each, X.chunks[0] if is_known else None) for each in (X, *columns)]
    _refuse_unaligned(X, list(map(len, blocks)))
    return [dask.delayed(parts) for parts in zip(*blocks, strict=True)]


def _blocks(data: Any, sizes: tuple[int, ...] | None) -> list[Any]:
    """Whole rows, in these numbers if it can be cut so."""
    if not hasattr(data, "chunks"):
        if sizes is None:
            return list(data.to_delayed(optimize_graph=False))
        data = data.to_dask_array(lengths=True)
    chunks: dict[int, Any] = dict.fromkeys(range(1, data.ndim), -1)
    if sizes is not None and data.shape[0] == sum(sizes):
        chunks[0] = sizes
    return list(data.rechunk(chunks).to_delayed(optimize_graph=False).ravel())


def _refuse_unaligned(X: Any, counts: list[int]) -> None:
    n_partitions = X.numblocks[0] if hasattr(X, "chunks") else X.npartitions
    if any(count != n_partitions for count in counts):
        raise _unaligned()


def _unaligned() -> InputError:
    return InputError(
        "X, y and sample_weight do not have the same rows in each partition. Take them from one "
        "frame, or pass y and sample_weight as NumPy arrays."
    )


def _unpack(frame: Any, names: list[str]) -> tuple[Any, ...]:
    return frame.drop(columns=names), *(frame[name] for name in names)


def _read(checker: Any, parts: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    block, *columns = parts
    if hasattr(block, "tocsr") or hasattr(block, "todense"):
        raise InputError("Dask arrays of sparse blocks are not supported. Use dense ones.")
    if any(len(column) != len(block) for column in columns):
        raise _unaligned()
    step = max(1, _SHARD_CELLS // max(block.shape[1], 1))
    for start in range(0, len(block), step):
        rows = slice(start, start + step)
        shard = getattr(block, "iloc", block)[rows]
        if checker is not None:
            shard = check_features(copy.copy(checker), shard, reset=True)
        beside = [np.asarray(column)[rows] for column in columns]
        yield shard, (len(shard), getattr(shard, "dtype", None), *beside)


def _load_here(X: Any, sources: list[Any], read: Any) -> tuple[Shards[Any], list[Any]]:
    import dask

    if hasattr(X, "nbytes"):
        refuse_too_large(X.nbytes, "With no Dask client, X", "Start a dask.distributed.Client.")
    pairs = [pair for parts in dask.compute(*sources) for pair in read(parts)]
    return Shards([shard for shard, _ in pairs]), [summary for _, summary in pairs]


def by_partition(method: F) -> F:
    """Lets a fitted estimator's `method(X)` take a Dask collection, and give a lazy Dask array."""

    @functools.wraps(method)
    def answer(self: Any, X: Any, *others: Any, **named: Any) -> Any:
        if type(X) is np.ndarray or not is_dask(X):
            return method(self, X, *others, **named)
        return _lazy_answers(self, method.__name__, X)

    return cast(F, answer)


def _lazy_answers(estimator: Any, name: str, X: Any) -> Any:
    import dask
    import dask.array

    is_frame = hasattr(X, "columns")
    # A made-up row shows the answers' shape and type, and any mistake in the columns.
    example = X._meta_nonempty if is_frame else np.zeros((1, *X.shape[1:]), X.dtype)
    empty = np.asarray(getattr(estimator, name)(example))[:0]
    model = dask.delayed(copy.copy(estimator), traverse=False)
    blocks = _blocks(X, None)
    sizes = [np.nan] * len(blocks) if is_frame else X.chunks[0]
    return dask.array.concatenate(
        [
            dask.array.from_delayed(
                dask.delayed(_answer)(model, name, block, empty),
                (size, *empty.shape[1:]),
                meta=empty,
            )
            for block, size in zip(blocks, sizes, strict=True)
        ]
    )


def _answer(estimator: Any, name: str, block: Any, empty: Array) -> Array:
    if not len(block):
        return empty
    with as_worker(1):
        return np.asarray(getattr(estimator, name)(block))
