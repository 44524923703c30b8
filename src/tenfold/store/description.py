"""A fitted object as JSON plus named arrays, and back.

None, booleans, integers, finite floats, strings and lists stand for themselves. Everything else is
an object with a "type".
"""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.store.classes import class_named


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
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            fields = value.dtype.names
            return {"type": "records", "names": fields, "fields": each(value[f] for f in fields)}
        if value.dtype.kind in "OU" and value.ndim == 1:
            return {
                "type": "labels",
                "objects": value.dtype.kind == "O",
                "items": each(value.tolist()),
            }
        if value.dtype.kind in "biuf":
            name = str(len(arrays))
            arrays[name] = np.array(value, order="C", copy=None)
            return {"type": "array", "name": name}
    name = type(value).__name__
    if class_named(name) is not type(value):
        raise InputError(
            f"A model file cannot hold a {type(value).__module__}.{name}: "
            "only Tenfold's own estimators, and Pipelines of them."
        )
    state: dict[str, Any] = vars(value)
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
        "labels": lambda: np.array(each(d["items"]), object if d["objects"] else str),
        "array": lambda: np.array(arrays.pop(d["name"])),
        "object": lambda: _object(
            d["class"], dict(zip(d["state"], each([*d["state"].values()]), strict=True))
        ),
    }
    return builders[d["type"]]()


def _random_state(state: Any) -> np.random.RandomState:
    if not 0 <= state[2] <= len(state[1]):
        raise ValueError("its random state is out of range")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


def _records(names: list[str], fields: list[Array]) -> Array:
    dtype = np.dtype([(n, field.dtype) for n, field in zip(names, fields, strict=True)], align=True)
    records = np.zeros(len(fields[0]), dtype)
    for name, field in zip(names, fields, strict=True):
        records[name] = field
    return records


def _object(name: str, state: dict[str, Any]) -> Any:
    """Through the constructor, which checks a plain record and defaults a newer parameter."""
    cls = class_named(name)
    if cls is None:
        raise UnknownClassError(name)
    parameters = inspect.signature(cls).parameters
    built = cls(**{key: value for key, value in state.items() if key in parameters})
    for key in state.keys() - parameters.keys():
        if hasattr(cls, key) or not hasattr(cls, "get_params"):
            raise ValueError(f"{name} has no state named {key}")
    vars(built).update({key: value for key, value in state.items() if key not in parameters})
    return built
