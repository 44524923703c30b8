"""Saving and loading: a safetensors file whose metadata describes the model. No code is stored."""

import hashlib
import json
import os
from typing import Any

import safetensors
import safetensors.numpy
from numpy.ma import MaskError
from sklearn.utils.validation import check_is_fitted

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError
from tenfold.core.files import atomic_path, user_path
from tenfold.store.description import UnknownClassError, describe, rebuild

FORMAT_VERSION = 1
_MALFORMED = (
    MaskError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted Tenfold estimator, a Pipeline of them, or a `Result`'s model.

    The file appears whole or not at all, and the same model always gives the same bytes.
    """
    content = serialised(model)
    with atomic_path(user_path(path)) as draft:
        draft.write_bytes(content)


def serialised(model: Any) -> bytes:
    arrays: dict[str, Array] = {}
    description = json.dumps(describe(model, arrays), separators=(",", ":"))
    if hasattr(model, "fit"):
        check_is_fitted(model)
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "checksum": _checksum(description, arrays),
        "model": description,
    }
    return _with_sorted_header(safetensors.numpy.save(arrays, metadata))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file written by `save` or by `tenfold fit`. Raises `InputError` if it is not whole."""
    if not (path := user_path(path)).is_file():
        raise InputError(f"There is no model file at {path}.")
    try:
        with safetensors.safe_open(path, framework="np") as file:
            metadata = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version = int(metadata["format_version"])
    except (safetensors.SafetensorError, *_MALFORMED):
        raise InputError(
            f"{path} is not a Tenfold model file, or it is damaged or cut short. "
            "Copy it again, or fit the model again."
        ) from None
    newer = f"{path} was written by a newer Tenfold. Upgrade Tenfold to open it."
    if version > FORMAT_VERSION:
        raise InputError(newer)
    description = metadata.get("model", "")
    if version < 1 or metadata.get("checksum") != _checksum(description, arrays):
        raise _altered(path, "its checksum does not match")
    try:
        return rebuild(json.loads(description), arrays)
    except UnknownClassError as error:
        raise InputError(f"{newer} It holds a {str(error)!r}, which this one lacks.") from None
    except _MALFORMED as error:
        raise _altered(path, error) from None


def _altered(path: str | os.PathLike[str], sign: object) -> InputError:
    return InputError(
        f"{path} was altered or damaged after it was saved: {sign}. "
        "Copy it again, or fit the model again."
    )


def _checksum(description: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _with_sorted_header(content: bytes) -> bytes:
    """safetensors writes metadata in a random order, so equal models would look different."""
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.dumps(json.loads(content[8:end]), sort_keys=True, separators=(",", ":")).encode()
    return content[:8] + header.ljust(end - 8) + content[end:]
