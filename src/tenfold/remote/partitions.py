"""Cutting Dask arrays and frames into blocks of whole rows that go together."""

from typing import Any

import numpy as np

from tenfold.core.errors import InputError


def row_sources(X: Any, columns: list[Any]) -> list[Any]:
    """For each partition, its rows of X and of the columns.

    They come from one graph, since a shuffle need not give the same order twice.
    """
    import dask

    if hasattr(X, "columns") and not columns:
        return [dask.delayed((frame,)) for frame in X.to_delayed()]
    is_known = hasattr(X, "chunks") and not np.isnan(X.shape[0])
    blocks = [row_blocks(each, X.chunks[0] if is_known else None) for each in (X, *columns)]
    if len(set(map(len, blocks))) > 1:
        raise _unaligned()
    return [dask.delayed(parts) for parts in zip(*blocks, strict=True)]


def row_blocks(data: Any, sizes: tuple[int, ...] | None = None) -> list[Any]:
    """Whole rows, in these numbers if it can be cut so.

    Optimised one by one, collections would no longer share the tasks that they have in common.
    """
    if not hasattr(data, "chunks"):
        if sizes is None:
            return list(data.to_delayed(optimize_graph=False))
        data = data.to_dask_array(lengths=True)
    chunks: dict[int, Any] = dict.fromkeys(range(1, data.ndim), -1)
    if sizes is not None and data.shape[0] == sum(sizes):
        chunks[0] = sizes
    return list(data.rechunk(chunks).to_delayed(optimize_graph=False).ravel())


def checked_parts(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """What a source gave."""
    block, *columns = parts
    if hasattr(block, "tocsr") or hasattr(block, "todense"):
        raise InputError("Dask arrays of sparse blocks are not supported. Use dense ones.")
    if any(len(column) != len(block) for column in columns):
        raise _unaligned()
    return parts


def _unaligned() -> InputError:
    return InputError(
        "X, y and sample_weight do not have the same rows in each partition. Take them from one "
        "frame, or pass y and sample_weight as NumPy arrays."
    )
