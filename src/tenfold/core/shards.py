"""The seam between an algorithm and where it runs.

An algorithm asks each shard of rows for a statistic and adds the answers in shard order. Where
floating-point sums are involved, the cut into shards depends on the data's shape alone, so the
answer is the same on any number of threads. On a cluster, each partition is a shard.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Generic, Self, TypeAlias, TypeVar

import numpy as np

from tenfold.core.arrays import Array, Matrix, aligned_empty, read_only
from tenfold.native.threads import Spares, parallel_map

S = TypeVar("S")
R = TypeVar("R")
Each: TypeAlias = Sequence[Any] | None

_MOST_SHARDS = 32
# Below this many cells a shard's work takes no longer than handing it to a thread.
_SHARD_CELLS = 1 << 18


class Totals:
    """A tally's total for each thread. Their memory serves again, as fresh pages are slow."""

    def __init__(self) -> None:
        self._memory: list[Array] = []

    def begin(self, shape: tuple[int, ...]) -> None:
        self._shape, self._spares = shape, Spares(self._zeros)
        self._begun: list[Array] = []
        self._memory = [each for each in self._memory if len(each) >= math.prod(shape)]
        self._unused = list(self._memory)

    def _zeros(self) -> Array:
        size = math.prod(self._shape)
        try:
            memory = self._unused.pop()
        except IndexError:
            self._memory.append(memory := aligned_empty((size,), np.int64))
        self._begun.append(total := memory[:size].reshape(self._shape))
        total.fill(0)
        return total

    def add(self, function: Callable[..., None], shard: Any, *arguments: Any) -> None:
        function(shard, total := self._spares.take(), *arguments)
        self._spares.give_back(total)

    def finish(self) -> Array:
        """Good until the next is begun."""
        return functools.reduce(operator.iadd, self._begun)


class Shards(Generic[S]):
    """Shards held in this process, and worked on by its threads. `remote` has the other kind.

    A function and its arguments may be sent to another process, so they must not refer to what
    is large, and only the answer comes back. `each` holds a further argument for each shard, which
    goes before the others.
    """

    def __init__(self, parts: Sequence[S]) -> None:
        self.parts = parts

    def __len__(self) -> int:
        return len(self.parts)

    def map(self, function: Callable[..., R], *arguments: Any, each: Each = None) -> list[R]:
        """`function(shard, *arguments)` for each shard, in order."""
        if each is None:
            return parallel_map(lambda part: function(part, *arguments), self.parts)
        pairs = list(zip(self.parts, each, strict=True))
        return parallel_map(lambda pair: function(*pair, *arguments), pairs)

    def sum(self, function: Callable[..., R], *arguments: Any, each: Each = None) -> R:
        return functools.reduce(operator.add, self.map(function, *arguments, each=each))

    def tally(
        self, function: Callable[..., None], shape: tuple[int, ...], *arguments: Any
    ) -> Array:
        """A large sum of integers, to which `function(shard, total, *arguments)` adds in place."""
        totals = Totals()
        totals.begin(shape)
        self.map(functools.partial(totals.add, function), *arguments)
        return totals.finish()

    def keep(
        self, function: Callable[..., R], *arguments: Any, each: Each = None, changing: bool = False
    ) -> "Shards[R]":
        """The answers as new shards, which stay where these are.

        Later calls may alter them only if they are `changing`. Those calls are then remembered,
        so that a lost shard can be brought back to the same state.
        """
        return Shards(self.map(function, *arguments, each=each))


@dataclass(frozen=True)
class Rows:
    """Rows `start` to `stop` of X, with their own targets and weights."""

    X: Matrix
    start: int
    stop: int
    y: Any
    weight: Array | None

    def blocks(self, n_rows: int) -> Iterator["Rows"]:
        """These rows, `n_rows` at a time."""
        for start in range(self.start, self.stop, n_rows):
            stop = min(start + n_rows, self.stop)
            within = slice(start - self.start, stop - self.start)
            yield Rows(self.X, start, stop, take(self.y, within), take(self.weight, within))

    @property
    def features(self) -> Matrix:
        whole = self.stop - self.start == self.X.shape[0]
        return self.X if whole else self.X[self.start : self.stop]


class Partitioned:
    """A dense matrix whose rows lie in blocks, wherever the shards are. No block is empty.

    Targets and weights are not part of it: they are held whole, by the process that asks.
    """

    ndim = 2

    def __init__(
        self, blocks: Shards[Any], sizes: Sequence[int], width: int, dtype: np.dtype
    ) -> None:
        self.blocks, self.sizes, self.dtype = blocks, sizes, dtype
        self.starts = np.cumsum([0, *sizes])
        self.shape = int(self.starts[-1]), width
        self.size = self.shape[0] * width

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> Array:
        """A few of the rows, brought here in the order asked for."""
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        order = np.argsort(rows, kind="stable")
        shares = within_blocks(rows[order], self.starts)
        found: list[Any] = self.blocks.map(operator.getitem, each=shares)
        ordered = np.empty((len(rows), self.shape[1]), np.result_type(*{f.dtype for f in found}))
        for places in np.split(order, np.cumsum(list(map(len, found)))[:-1])[::-1]:
            ordered[places] = found.pop()
        return ordered

    def split(self, values: Any) -> list[Any]:
        """Each block's part of `values`, which has an entry for each row or is None."""
        return [take(values, slice(*bounds)) for bounds in pairwise(self.starts.tolist())]

    def rows(self, y: Any, weight: Array | None) -> Shards[Rows]:
        each = list(zip(self.split(y), self.split(weight), strict=True))
        return self.blocks.keep(_block_rows, each=each)

    def transformed(
        self, function: Callable[..., Array], *arguments: Any, each: Each = None
    ) -> Self:
        """The matrix of `function(block, *arguments)`, which has a row for each of the block's."""
        blocks = self.blocks.keep(function, *arguments, each=each)
        width, dtype = blocks.map(lambda block: (block.shape[1], block.dtype))[0]
        return type(self)(blocks, self.sizes, width, dtype)


def _block_rows(block: Array, targets: tuple[Any, Array | None]) -> Rows:
    return Rows(read_only(block), 0, len(block), *targets)


def within_blocks(rows: Array, starts: Array) -> list[Array]:
    """Rising row numbers, as those of each block counted from its start."""
    cuts = np.searchsorted(rows, starts).tolist()
    return [rows[a:b] - start for (a, b), start in zip(pairwise(cuts), starts, strict=False)]


def take(values: Any, rows: slice | Array) -> Any:
    """`values[rows]`, where values may be None."""
    return None if values is None else values[rows]


def cut(count: int, n_parts: int, multiple: int = 1) -> list[tuple[int, int]]:
    """At most `n_parts` even ranges that cover `count` items and start at multiples."""
    edges = [count * part // n_parts // multiple * multiple for part in range(n_parts)]
    return [(start, stop) for start, stop in pairwise([*edges, count]) if stop > start]


def row_ranges(n_rows: int, cells_per_row: int, min_rows: int = 1) -> list[tuple[int, int]]:
    """Ranges of rows worth a thread each. Their number is a power of two, to share out evenly."""
    worthwhile = min(n_rows * cells_per_row // _SHARD_CELLS, n_rows // min_rows, _MOST_SHARDS)
    if worthwhile < 2:
        return [(0, n_rows)]
    return cut(n_rows, 1 << (worthwhile.bit_length() - 1))


def shard_rows(
    X: Matrix, y: Array | None = None, weight: Array | None = None, *, min_rows: int = 1
) -> Shards[Rows]:
    """X cut by rows. `min_rows` bounds the number of shards where each answer is large."""
    if isinstance(X, Partitioned):
        return X.rows(y, weight)
    n_rows = X.shape[0]
    parts = []
    for start, stop in row_ranges(n_rows, -(-X.size // n_rows), min_rows):
        targets, weights = take(y, slice(start, stop)), take(weight, slice(start, stop))
        rows = Rows(X, start, stop, targets, weights)
        if not isinstance(X, np.ndarray):
            rows = Rows(_csr_view(X, start, stop), 0, stop - start, targets, weights)
        parts.append(rows)
    return Shards(parts)


def _csr_view(X: Matrix, start: int, stop: int) -> Matrix:
    """Rows of a CSR matrix that share its memory, which SciPy's own slicing would copy."""
    view = type(X)((stop - start, X.shape[1]), dtype=X.dtype)
    stored = slice(X.indptr[start], X.indptr[stop])
    view.data, view.indices = X.data[stored], X.indices[stored]
    view.indptr = X.indptr[start : stop + 1] - X.indptr[start]
    return view
