"""A fitted object as JSON plus named arrays, and back.

None, booleans, integers, finite floats, strings and lists stand for themselves. Everything else is
an object with a "type".
"""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Matrix
from tenfold.core.errors import InputError
from tenfold.store.classes import class_named, distribution_named, function_named, own_function

_MOST_CLAIMED = 1 << 24


class UnknownClassError(ValueError):
    pass


def describe(value: Any, arrays: dict[str, Array]) -> Any:
    """The JSON for `value`. Its arrays are added to `arrays`."""

    def each(values: Any) -> list[Any]:
        return [describe(item, arrays) for item in values]

    if isinstance(value, np.generic):
        return {"type": "scalar", "array": describe(np.array([value]), arrays)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "text": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return {"type": "tuple", "items": each(value)}
    if isinstance(value, dict):
        return {"type": "dict", "keys": each(value), "values": each(value.values())}
    if isinstance(value, np.random.RandomState):
        return {"type": "random_state", "state": describe(value.get_state(), arrays)}
    if isinstance(value, range):
        return {"type": "range", "items": [value.start, value.stop, value.step]}
    if isinstance(value, np.ndarray) and (value.dtype.names or value.dtype.kind in "biufOU"):
        return _describe_array(value, arrays)
    if isinstance(value, sparse.csr_matrix | sparse.csr_array) and value.ndim == 2:
        return {
            "type": "csr",
            "matrix": isinstance(value, sparse.csr_matrix),
            "shape": [int(size) for size in value.shape],
            "parts": each([value.data[: value.nnz], value.indices[: value.nnz], value.indptr]),
        }
    if own_function(value):
        return {"type": "function", "name": value.__name__}
    if isinstance(value, functools.partial) and own_function(value.func) and not value.args:
        keywords = describe(value.keywords, arrays)
        return {"type": "partial", "name": value.func.__name__, "keywords": keywords}
    if _is_frozen_distribution(value):
        arguments = each([value.args, value.kwds])
        return {"type": "distribution", "name": value.dist.name, "arguments": arguments}
    return _describe_object(value, arrays)


def _describe_array(value: Array, arrays: dict[str, Array]) -> dict[str, Any]:
    if isinstance(value, np.ma.MaskedArray):
        # What lies under the mask may be anything, and would make equal models differ.
        parts = [value.filled(np.zeros(1, value.dtype)[0]), np.ma.getmaskarray(value)]
        return {"type": "masked", "parts": describe(parts, arrays)}
    if names := value.dtype.names:
        fields = describe([value[name] for name in names], arrays)
        return {"type": "records", "names": names, "fields": fields}
    if value.dtype.kind not in "OU":
        name = str(len(arrays))
        arrays[name] = np.array(value, value.dtype.newbyteorder("="), order="C", copy=None)
        return {"type": "array", "name": name}
    if value.ndim != 1:
        return {"type": "reshaped", "shape": value.shape, "flat": describe(value.ravel(), arrays)}
    items = describe(value.tolist(), arrays)
    return {"type": "labels", "objects": value.dtype.kind == "O", "items": items}


def _is_frozen_distribution(value: Any) -> bool:
    family = getattr(value, "dist", None)
    name = getattr(family, "name", None)
    return isinstance(name, str) and type(distribution_named(name)) is type(family)


def _describe_object(value: Any, arrays: dict[str, Array]) -> dict[str, Any]:
    name = type(value).__name__
    if class_named(name) is not type(value):
        function = f" ({value.__name__})" if inspect.isfunction(value) else ""
        raise InputError(
            f"A model file cannot hold a {type(value).__module__}.{name}{function}: "
            "only Tenfold's own estimators, and Pipelines of them."
        )
    # A repeated splitter keeps n_splits among the arguments of the splitter that it repeats.
    state: dict[str, Any] = vars(value) | vars(value).get("cvargs", {})
    names = state if hasattr(value, "get_params") else inspect.signature(type(value)).parameters
    return {
        "type": "object",
        "class": name,
        "state": {n: describe(state[n], arrays) for n in names},
    }


def rebuild(description: Any, arrays: dict[str, Array]) -> Any:
    """Undo `describe`, using each array once. A malformed description raises a built-in error."""

    def each(items: list[Any]) -> list[Any]:
        return [rebuild(item, arrays) for item in items]

    if isinstance(description, list):
        return each(description)
    if not isinstance(description, dict):
        return description
    d = description
    builders: dict[str, Callable[[], Any]] = {
        "scalar": lambda: rebuild(d["array"], arrays)[0],
        "float": lambda: float(d["text"]),
        "tuple": lambda: tuple(each(d["items"])),
        "dict": lambda: dict(zip(each(d["keys"]), each(d["values"]), strict=True)),
        "random_state": lambda: _random_state(rebuild(d["state"], arrays)),
        "records": lambda: _records(d["names"], each(d["fields"])),
        "labels": lambda: _labels(each(d["items"]), d["objects"]),
        "reshaped": lambda: _modest(rebuild(d["flat"], arrays).reshape(d["shape"])),
        "masked": lambda: np.ma.MaskedArray(*each(d["parts"])),
        "range": lambda: _range(*d["items"]),
        "csr": lambda: _csr(d["matrix"], d["shape"], *each(d["parts"])),
        "function": lambda: _known(function_named, d["name"]),
        "partial": lambda: functools.partial(
            _known(function_named, d["name"]), **rebuild(d["keywords"], arrays)
        ),
        "distribution": lambda: _distribution(d["name"], *each(d["arguments"])),
        "array": lambda: np.array(_modest(arrays.pop(d["name"]))),
        "object": lambda: _object(
            d["class"], dict(zip(d["state"], each([*d["state"].values()]), strict=True))
        ),
    }
    return builders[d["type"]]()


def _known(look_up: Callable[[str], Any], name: str) -> Any:
    found = look_up(name)
    if found is None:
        raise UnknownClassError(name)
    return found


def _claim(count: int) -> None:
    """A few bytes of a file can stand for something huge."""
    if count > _MOST_CLAIMED:
        raise ValueError(f"it claims {count:,} values that it does not hold")


def _modest(array: Array) -> Array:
    _claim(0 if array.size else math.prod(filter(None, array.shape)))
    return array


def _range(*bounds: int) -> range:
    _claim(len(values := range(*bounds)))
    return values


def _labels(items: list[Any], objects: bool) -> Array:
    if not objects:
        lengths = list(map(str.__len__, items))
        _claim(len(items) * max(lengths, default=0) - 100 * sum(lengths))
    # np.array would unpack items that are sequences into another dimension.
    return np.fromiter(items, object, len(items)) if objects else np.array(items, str)


def _csr(matrix: bool, shape: list[int], values: Array, columns: Array, starts: Array) -> Matrix:
    """SciPy's routines check no index, and its own test of the format lets some through."""
    n_rows, n_columns = shape
    if not (
        columns.dtype.kind == starts.dtype.kind == "i"
        and values.dtype.kind in "biuf"
        and starts.shape == (n_rows + 1,)
        and values.shape == columns.shape == (starts[-1],)
        and starts[0] == 0
        and (starts[:-1] <= starts[1:]).all()
        and ((columns >= 0) & (columns < n_columns)).all()
    ):
        raise ValueError("its sparse matrix is not well formed")
    kind = sparse.csr_matrix if matrix else sparse.csr_array
    return kind((values, columns, starts), (n_rows, n_columns))


def _distribution(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return _known(distribution_named, name)(*arguments, **keywords)


def _random_state(state: Any) -> np.random.RandomState:
    if not 0 <= state[2] <= len(state[1]):
        raise ValueError("its random state is out of range")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


def _records(names: list[str], fields: list[Array]) -> Array:
    if len({field.shape for field in fields}) != 1:
        raise ValueError("the fields of its records differ in length")
    dtype = np.dtype([(n, field.dtype) for n, field in zip(names, fields, strict=True)], align=True)
    records = np.zeros(len(fields[0]), dtype)
    for name, field in zip(names, fields, strict=True):
        records[name] = field
    return records


def _object(name: str, state: dict[str, Any]) -> Any:
    """Through the constructor, which checks a plain record and defaults a newer parameter."""
    cls = _known(class_named, name)
    parameters = inspect.signature(cls).parameters
    built = cls(**{key: value for key, value in state.items() if key in parameters})
    for key in state.keys() - parameters.keys():
        if hasattr(cls, key) or not hasattr(cls, "get_params"):
            raise ValueError(f"{name} has no state named {key}")
    vars(built).update({key: value for key, value in state.items() if key not in parameters})
    return built
