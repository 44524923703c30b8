"""Estimators' methods on Dask arrays and frames."""

import copy
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, is_dask, refuse_dask
from tenfold.core.errors import InputError
from tenfold.core.memory import refuse_too_large
from tenfold.core.shards import Partitioned, Shards
from tenfold.core.wording import listing
from tenfold.remote.connection import active_client, as_worker
from tenfold.remote.partitions import checked_parts, row_blocks, row_sources

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

# Work on a shard needs room for a few copies of it.
_SHARD_CELLS = 1 << 23
_NUMERIC = "biuf"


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
        beside = {name: value for name, value in given.items() if is_dask(value)}
        reset = fit.__name__ != "partial_fit" or not hasattr(self, "n_features_in_")
        matrix, columns = partitioned(self, X, list(beside.values()), reset=reset)
        given |= dict(zip(beside, columns, strict=True))
        return fit(self, matrix, *(given.pop(place) for place in range(len(others))), **given)

    vars(method)["takes_partitions"] = True
    return cast(F, method)


def partitioned(
    estimator: Any, X: Any, columns: list[Any], *, reset: bool = True
) -> tuple[Partitioned, list[Array]]:
    """X on the workers, and the columns that go with it here."""
    _check_outline(estimator, X)
    outline = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
    validate_data(estimator, outline, reset=reset, skip_check_array=True)
    prepare = getattr(estimator, "_prepare_blocks", None)
    read = functools.partial(_read, None if prepare else clone(estimator))
    sources = row_sources(X, columns)
    if (client := active_client()) is None:
        blocks, summaries = _load_here(X, sources, read)
    else:
        from tenfold.remote.shards import load

        blocks, summaries = load(client, sources, read)
    if not summaries:
        raise InputError("X has no rows.")
    sizes, dtypes, *parts = zip(*summaries, strict=True)
    matrix = Partitioned(blocks, sizes, outline.shape[1], dtypes[0])
    if prepare:
        matrix = prepare(matrix)
    elif len(set(dtypes)) > 1:
        matrix = matrix.transformed(np.asarray, np.float64)
    return matrix, [np.concatenate(each) for each in parts]


def _check_outline(estimator: Any, X: Any) -> None:
    """Refuse what can be refused without computing anything."""
    if X.ndim != 2:
        raise InputError(f"X must have rows and columns, but it has {X.ndim} dimensions.")
    if not hasattr(X, "columns"):
        if np.isnan(X.shape[1]):
            raise InputError("The number of columns of X is unknown. Call X.compute_chunk_sizes().")
    elif not hasattr(estimator, "_prepare_blocks") and (
        names := [name for name, dtype in X.dtypes.items() if dtype.kind not in _NUMERIC]
    ):
        raise InputError(
            f"{type(estimator).__name__} needs numbers, but these columns of X hold something "
            f"else: {listing(names)}. Drop them, or encode them as numbers."
        )


def refuse_unless_partitioned(estimator: Any, X: Any) -> None:
    """A method may be shared with estimators whose `fit` does not take Dask collections."""
    if not hasattr(estimator.fit, "takes_partitions"):
        refuse_dask(estimator, X)


def _read(checker: Any, parts: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    block, *columns = checked_parts(parts)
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

    if hasattr(X, "chunks") and not np.isnan(X.nbytes):
        refuse_too_large(X.nbytes, "With no Dask client, X", "Start a dask.distributed.Client.")
    pairs = [pair for parts in dask.compute(*sources) for pair in read(parts)]
    return Shards([shard for shard, _ in pairs]), [summary for _, summary in pairs]


def by_partition(method: F) -> F:
    """Lets a fitted estimator's `method(X)` take a Dask collection, and give a lazy one."""

    @functools.wraps(method)
    def answer(self: Any, X: Any, *others: Any, **named: Any) -> Any:
        if type(X) is np.ndarray or not is_dask(X):
            return method(self, X, *others, **named)
        return _lazy_answers(self, method.__name__, X, *others, **named)

    return cast(F, answer)


def transforms_partitions(kind: C) -> C:
    """`by_partition` for a class's `transform`, `fit_transform` and `inverse_transform`.

    It goes around scikit-learn's `set_output` wrappers, which would compute the answer.
    """
    methods: Any = kind
    in_memory = methods.fit_transform

    @functools.wraps(in_memory)
    def fit_transform(self: Any, X: Any, y: Any = None, **named: Any) -> Any:
        if is_dask(X):
            return self.fit(X, y, **named).transform(X)
        return in_memory(self, X, y, **named)

    methods.fit_transform = fit_transform
    for name in {"transform", "inverse_transform"} & vars(kind).keys():
        setattr(kind, name, by_partition(vars(kind)[name]))
    return kind


def answers_here(estimator: Any, name: str, X: Any, *columns: Any) -> list[Any]:
    """A method's answer for each row of X, and the columns that go with X, in this process."""
    if not is_dask(X):
        return [getattr(estimator, name)(X), *columns]
    import dask

    empty = np.asarray(_empty_answer(estimator, name, X))
    ask = dask.delayed(_asker(estimator, name, empty), traverse=False)
    lazy = [column for column in columns if is_dask(column)]
    parts = dask.compute(*(dask.delayed(_beside)(ask, each) for each in row_sources(X, lazy)))
    answers, *found = map(np.concatenate, zip(*parts, strict=True))
    return [answers, *(found.pop(0) if is_dask(column) else column for column in columns)]


def _beside(ask: Callable[[Any], Any], parts: tuple[Any, ...]) -> tuple[Array, ...]:
    block, *columns = checked_parts(parts)
    return ask(block), *map(np.asarray, columns)


def _lazy_answers(estimator: Any, name: str, X: Any, *others: Any, **named: Any) -> Any:
    import dask
    import dask.array

    empty = _empty_answer(estimator, name, X, *others, **named)
    asker = _asker(estimator, name, empty, *others, **named)
    if hasattr(empty, "iloc") and hasattr(X, "map_partitions"):
        return X.map_partitions(asker, meta=empty, enforce_metadata=False)
    ask = dask.delayed(asker, traverse=False)
    answers = [dask.delayed(operator.call)(ask, block) for block in row_blocks(X)]
    if hasattr(empty, "iloc"):
        import dask.dataframe

        return dask.dataframe.from_delayed(answers, meta=empty, verify_meta=False)
    sizes = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(answers)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(answer, (size, *empty.shape[1:]), meta=empty)
            for answer, size in zip(answers, sizes, strict=True)
        ]
    )


def _empty_answer(estimator: Any, name: str, X: Any, *others: Any, **named: Any) -> Any:
    """A made-up row shows the answers' shape and type, and any mistake in the columns."""
    learner = getattr(estimator, "_inner_learner", estimator)
    refuse_unless_partitioned(learner, X)
    _check_outline(learner, X)
    if hasattr(X, "columns"):
        example = X._meta_nonempty.iloc[:1].copy()
        for place, dtype in enumerate(example.dtypes):
            if dtype.kind in _NUMERIC:
                example.iloc[0, place] = dtype.type(0)
    else:
        example = np.zeros((1, X.shape[1]), X.dtype)
    with np.errstate(all="ignore"):
        answer = getattr(estimator, name)(example, *others, **named)
    return answer.iloc[:0] if hasattr(answer, "iloc") else np.asarray(answer)[:0]


def _asker(estimator: Any, name: str, empty: Any, *others: Any, **named: Any) -> Any:
    """The method for one block, as the estimator is now, whatever it is fitted to later."""
    model = copy.copy(estimator)
    # A clusterer's label for each training row need not travel.
    vars(model).pop("labels_", None)
    model = copy.deepcopy(model)

    def ask(block: Any) -> Any:
        if not block.shape[0]:
            return empty
        with as_worker(1):
            answer = np.asarray(getattr(model, name)(block, *others, **named))
        if hasattr(empty, "iloc"):
            return type(empty)(answer, getattr(block, "index", None), empty.columns)
        return answer

    return ask
