"""Dataclasses of arrays as bytes, without pickle: JSON, then the arrays that it points into."""

import dataclasses
import json
import types
import typing
from enum import Enum
from functools import cache
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class DamageError(ValueError):
    """Stored bytes are not as they were written."""


def pack(value: object) -> bytes:
    arrays = bytearray()

    def plain(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            offset = len(arrays)
            arrays.extend(part.tobytes())
            return {"dtype": part.dtype.str, "shape": part.shape, "offset": offset}
        return {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}

    return json.dumps(value, default=plain, separators=(",", ":")).encode() + b"\n" + arrays


def unpack(kind: type[T], packed: bytes) -> T:
    """Builds only the classes that `kind`'s annotations name. A missing field gets its default."""
    head, _, arrays = packed.partition(b"\n")
    try:
        return typing.cast(T, _build(kind, json.loads(head), arrays))
    except (ValueError, KeyError, TypeError) as error:
        raise DamageError(f"its {kind.__name__} cannot be read") from error


_hints: Any = cache(typing.get_type_hints)


def _build(kind: Any, value: Any, arrays: bytes) -> Any:
    origin, args = typing.get_origin(kind), typing.get_args(kind)
    if value is None or kind in (int, float, str, bool):
        return value
    if origin in (types.UnionType, typing.Union):
        return _build(args[0], value, arrays)
    if origin in (list, tuple):
        return origin(_build(args[0], item, arrays) for item in value)
    if origin is dict:
        return {key: _build(args[1], item, arrays) for key, item in value.items()}
    if dataclasses.is_dataclass(kind):
        fields = {name: _build(_hints(kind)[name], item, arrays) for name, item in value.items()}
        return typing.cast(Any, kind)(**fields)
    if isinstance(value, dict):
        size = int(np.prod(value["shape"]))
        array = np.frombuffer(arrays, value["dtype"], size, value["offset"])
        return array.reshape(value["shape"]).copy()
    return kind(value) if issubclass(kind, Enum) else kind(*value)  # or a named tuple
